"""Finds a task's folder, and the files of each split in it. Needs no torch."""

import re
from collections.abc import Sequence
from pathlib import Path

from sb.search_spaces.errors import InputError
from sb.search_spaces.tasks import KNOWN_TASKS, Task, plain, spellings
from sb.trainers.data.readers.conll import CONLL
from sb.trainers.data.readers.opening import reading, uncompressed_name
from sb.trainers.data.readers.tables import SUFFIXES, WORKBOOKS, is_table

CLASS_NAMES = "mapping.txt"  # as TweetEval has it, beside files of texts and of labels
CLASS_NUMBERS = "label.json"  # as T-NER has it
CLASS_LISTS = (CLASS_NAMES, CLASS_NUMBERS, "labels.txt", "classes.txt", "emotions.txt", "tags.txt")
LABEL_LIST = "-labels.lst"  # after the stem of a file of JSON Lines, as AI2's sets have it
_DEV = "(?:dev|val|valid|validation)"
_STANDARD = {
    "train": "train(?:ing)?",
    "dev": f"{_DEV}(?:matched)?",
    "mismatched": f"{_DEV}mismatched",
    "test": "test(?:matched)?",
    "test_mismatched": "testmismatched",
    "diagnostic": "diagnostic|ax",
}
_SPLIT_WORDS = {
    word + ending: split
    for split, words in {
        "train": "train training",
        "dev": "dev devel development val valid validate validation eval evaluation testa",
        "test": "test testing testb",
    }.items()
    for word in words.split()
    for ending in ("", "set", "data")
}
_LABEL_WORDS = {"label", "labels", "target", "targets", "y"}
_IDLE_WORDS = {"set", "data", "dataset", "split", "text", "texts", "sentences", "x"}
_ABOUT = re.compile(r"(readme|licen[cs]e)(?![a-z])", re.IGNORECASE)
_SHARD = re.compile(r"-\d+-of-(\d+)(-[0-9a-f]+)?$")


def task_folder(task: Task, data: Path) -> Path:
    """`data` holds the task folders, or is this task's own."""
    if not data.is_dir():
        raise InputError(f"--data takes a folder, and {data} is not one.")
    with reading(data):
        folders = sorted(item for item in data.iterdir() if item.is_dir())
    named = [folder for folder in folders if plain(folder.name) in spellings(task)]
    if len(named) > 1:
        raise InputError(f"{data} has two folders for {task.name}: {named[0].name} and {named[1].name}. Name one.")
    if named:
        return named[0]
    for other in KNOWN_TASKS.values():  # RTE and QNLI, or MRPC and QQP, would otherwise pass for each other
        if other.name != task.name and not task.own and plain(data.name) in spellings(other):
            raise InputError(f"{data} is the folder of {other.name}, not of {task.name}.")
    if named_files(task, data, "train") or named_files(task, data, "test"):
        return data
    shown = ", ".join(folder.name for folder in folders[:20]) or "none"
    raise InputError(f"{data} has no folder for {task.name} and no train file of its own. Its folders: {shown}.")


def task_folders(tasks: Sequence[Task], data: Path) -> list[Path]:
    folders = [task_folder(task, data) for task in tasks]
    if len(tasks) > 1 and data in folders:
        raise InputError(f"{data} is one task's folder. For several tasks, give the folder that holds theirs.")
    return folders


def own_place(task: Task, data: Path) -> Path:
    """The file or the folder of a user's own task."""
    if not data.is_dir():
        return data
    tables = [path for path in _files(data) if _is_data(path) and path.name not in CLASS_LISTS]
    # A training file in a form that sb cannot read must not leave the test file to be trained on.
    others = {_SPLIT_WORDS.get(word) for path in _files(data) if path not in tables for word in _words(path)}
    is_alone = (
        len(tables) == 1 and not named_files(task, data, "train") and not (_split(tables[0]) and "train" in others)
    )
    return tables[0] if is_alone else task_folder(task, data)


def split_files(task: Task, place: Path) -> dict[str, list[Path]]:
    """`train`, `dev` and MNLI's `mismatched`. A user's own task may lack `dev`, or be a single file."""
    if task.own and place.is_file():
        return {"train": [place]}
    found = {name: files for name in ("train", "dev", "mismatched") if (files := named_files(task, place, name))}
    for name in ("train",) if task.own else ("train", "dev"):
        if name not in found:
            names = "train" if name == "train" else "dev, val, valid, validation or eval"
            raise InputError(f"{place} has no {name} file: one named {names}, ending in {', '.join(SUFFIXES)}.")
    return found


def named_files(task: Task, folder: Path, split: str) -> list[Path]:
    """One file, or the parts of one. A standard name wins over one that only has the split's word in it."""
    pattern = re.compile(f"(?:{'|'.join(spellings(task))})?(?:{_STANDARD[split]})")
    every = _files(folder)
    files = [path for path in every if _is_data(path) and pattern.fullmatch(plain(_stem(path)))]
    if not files and split in _SPLIT_WORDS:
        files = [path for path in every if _split(path) == split]
        files = [path for path in files if not _LABEL_WORDS & _words(path)] or files
        if split != "train" and files and (train := named_files(task, folder, "train")):
            # `sst_dev` goes with `sst_train`, and `eval_results` does not.
            subject = _subject(train[0]) | ({"gold"} if split == "test" else set())
            files = [path for path in files if _subject(path) <= subject or _is_conll(path)]
            files = [path for path in files if "gold" in _words(path) & subject] or files  # as SemEval adds its labels
    files = list(filter(_is_conll, files)) or files  # a treebank has its plain text beside it
    # A workbook or an archive often lies beside the file that was made from it.
    files = [path for path in files if path.suffix.lower() in {*SUFFIXES, *CONLL} - set(WORKBOOKS)] or files
    is_numbered = len(files) > 1 and all(_stem(path) == f"{split}{n:02}" for n, path in enumerate(files))
    if len({(_stem(path), path.suffix) for path in files}) > 1 and not is_numbered:
        raise InputError(f"{folder} has several {split} files: {', '.join(path.name for path in files)}. Keep one.")
    if files and (shard := _SHARD.search(uncompressed_name(files[0].name).stem)) and int(shard[1]) != len(files):
        raise InputError(f"{folder} has {len(files)} of the {int(shard[1])} parts of its {split} split.")
    return files


def labels_file(texts: Path) -> Path | None:
    """The one that goes with a file of texts alone: `train_labels.txt` for `train_text.txt`."""
    if texts.suffix == ".jsonl" and (listed := texts.with_name(texts.stem + LABEL_LIST)).is_file():
        return listed
    if _LABEL_WORDS & (words := _words(texts)) or not _split(texts):
        return None
    if uncompressed_name(texts.name).suffix not in (".txt", ".text", "") and not words & {"x", "text", "texts"}:
        return None
    named = (path for path in _files(texts.parent) if _LABEL_WORDS & _words(path))
    return next((path for path in named if (_split(path), _subject(path)) == (_split(texts), _subject(texts))), None)


def passed_over(folder: Path, read: Sequence[Path]) -> list[str]:
    labels = [found for path in read if (found := labels_file(path))]
    used = {*read, *labels, *([folder / CLASS_NAMES] if labels else [])}
    inner = [f"{path.name}/" for path in sorted(folder.iterdir()) if path.is_dir() and path.name[0] not in "._"]
    return [path.name for path in _files(folder) if path not in used] + inner


def _is_conll(path: Path) -> bool:
    return uncompressed_name(path.name).suffix in CONLL


def _is_data(path: Path) -> bool:
    return is_table(path.name) or _is_conll(path)


def _files(folder: Path) -> list[Path]:
    with reading(folder):
        found = (path for path in folder.iterdir() if not path.name.startswith((".", "~$")) and not path.is_dir())
        return sorted(path for path in found if _split(path) or not _ABOUT.match(path.name))


def _stem(path: Path) -> str:
    name = uncompressed_name(path.name)
    return _SHARD.sub("", name.stem if name.suffix in (*SUFFIXES, *CONLL) else name.name)


def _words(path: Path) -> set[str]:
    apart = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", path.name)
    if _is_conll(path):  # `engtrain.bio`
        apart = re.sub(r"(?=(train|dev|test)\.)", "_", apart)
    return set(re.findall(r"[^\W\d_]+", _stem(Path(apart))))


def _split(path: Path) -> str | None:
    """Of a table, or a file such as `cooking.train` or `train_5500.label`, whose name has one split's word in it."""
    splits = {_SPLIT_WORDS[word] for word in _words(path) if word in _SPLIT_WORDS}
    is_data = _is_data(path) or uncompressed_name(path.name).suffix[1:] in {
        "",
        *_SPLIT_WORDS,
        *_LABEL_WORDS,
        *_IDLE_WORDS,
    }
    return splits.pop() if is_data and len(splits) == 1 else None


def _subject(path: Path) -> set[str]:
    return _words(path) - {*_SPLIT_WORDS, *_LABEL_WORDS, *_IDLE_WORDS}
