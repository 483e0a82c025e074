"""Paths and Hub ids as users type them: of files, corpora and tokenizers."""

import re
from pathlib import Path

from sb.search_spaces.errors import InputError, suggestion
from sb.search_spaces.notation.paths import user_path

_HUB_ID = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")


def local_path(text: str) -> Path | None:
    path = user_path(text)
    return path.resolve() if text and path.exists() else None


def is_hub_id(text: str) -> bool:
    return bool(_HUB_ID.fullmatch(text))


def nearest_path(text: str) -> str:
    """A sentence that names an existing path spelled much like `text`, or nothing."""
    path = user_path(text)
    missing = next((part for part in (path, *path.parents) if part.parent.is_dir()), path)
    hint = suggestion(missing.name, sorted(item.name for item in missing.parent.glob("*")))
    return hint if hint.startswith("Did you mean") else ""


def existing_path(option: str, text: str) -> Path:
    if path := local_path(text):
        return path
    raise InputError(f"{option}: {text} does not exist. {nearest_path(text)}".strip())


def corpus_reference(option: str, text: str) -> str:
    """An absolute path or a Hub id, checked as far as is quick."""
    from sb.trainers import hub
    from sb.trainers.data.corpus.documents import file_documents
    from sb.trainers.data.corpus.listing import list_corpus

    if local_path(text) or "/" not in text or not is_hub_id(text):
        path = existing_path(option, text)
        if not any(next(file_documents(file), None) for file in list_corpus(path).files):
            raise InputError(f"{option}: {path} holds no text.")
        return str(path)
    try:
        hub.corpus_revision(text)
    except InputError as error:
        raise InputError(f"{option}: {text} does not exist here. {nearest_path(text)}\n{error}") from error
    return text


def tokenizer_reference(text: str) -> str:
    from sb.trainers import hub

    local = local_path(text) or not is_hub_id(text)
    name = str(existing_path("--tokenizer", text)) if local else text
    check_vocabulary(hub.tokenizer_folder(name))
    return name


def check_vocabulary(folder: Path) -> None:
    if not any(any(folder.glob(pattern)) for pattern in ("tokenizer.json", "vocab.*", "*.model")):
        raise InputError(f"{folder} holds no vocabulary. Save the tokenizer there with its save_pretrained.")
