"""A few examples of each kind, to be written in one form or another and read back."""

import pandas

from own_kinds import write_lines
from sb.search_spaces.suites import OwnTask
from sb.trainers.kinds import kind_of
from sb.trainers.kinds.examples.describing import describe_task

TAGGED = [(["#", f"w{n}", "New", "York", '"'], ["O", "O", "B-loc", "I-loc", "O"]) for n in range(12)]
LABELLED = [(f"text {n}", [["a"], ["a", "c"], [], ["b", "c"], ["b"], ["c"]][n % 6]) for n in range(24)]
ASKED = [(f"q{n}?", f" Rome {n} and Rome.", [("Rome", 12 + len(str(n)))] * (n % 2)) for n in range(12)]
FLAT = [
    {"question": q, "context": c, "answers": {"text": [t for t, _ in a], "answer_start": [s for _, s in a]}}
    for q, c, a in ASKED
]
CHOSEN = [(f"why {n}", [f"x {n}", f"y {n}", f"z {n}"], n % 3) for n in range(12)]


def examples(path, **options):
    task, _ = describe_task(OwnTask.of("mine", **options), path)
    split = (kind := kind_of(task)).read([path])
    return task.kind, [(list(texts), kind.shown(label)) for texts, label in zip(split.texts, split.labels, strict=True)]


def write(folder, name, content):
    if isinstance(content, str):
        (folder / name).write_text(content)
    elif name.endswith(".jsonl"):
        write_lines(folder / name, content)
    elif name.endswith(".csv"):
        pandas.DataFrame(content).to_csv(folder / name, index=False)
    else:
        content.to_parquet(folder / name)
    return folder / name


def columns(line, top="", gap="\n"):
    return gap.join(top + "".join(line(n, *word) for n, word in enumerate(zip(*s, strict=True), 1)) for s in TAGGED)
