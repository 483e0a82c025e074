"""A real task that minutes of pretraining can help with: to tell the genre of an MNLI premise, from 500 examples.

So little pretraining teaches topics and style, which few labels cannot. GLUE's own labels need far more of it.
"""

import csv
from pathlib import Path

GENRE = {"text_columns": "premise", "label_column": "genre"}


def write_genres(glue: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for split, source, count in (("train", "train", 500), ("dev", "dev_matched", None)):
        with (glue / "MNLI" / f"{source}.tsv").open(encoding="utf-8") as file:
            rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
            genres = {row["sentence1"]: row["genre"] for row in rows}  # a premise comes up to three times
        with (folder / f"{split}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("premise", "genre"), *list(genres.items())[:count]])
