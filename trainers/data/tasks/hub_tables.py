"""Copies a labelled data set from the Hub."""

from pathlib import Path

from filelock import FileLock

from sb.search_spaces.seeds import fingerprint
from sb.trainers import hub
from sb.trainers.files import atomic

_SPLITS = ("train", "dev", "val", "valid", "validation", "eval", "test")


def save_hub_tables(name: str, configuration: str | None, parent: Path) -> Path:
    """A folder with the train, dev and test splits of a Hub data set as Parquet files, named by the revision."""
    import datasets

    with hub.downloading(f"the data set {name!r}", "give --data a labelled file, or a folder of them"):
        revision = hub.dataset_revision(name)
        folder = parent / fingerprint(name, configuration, revision, _SPLITS)
        with FileLock(parent / "lock"):
            if not folder.exists():
                is_csv = datasets.load_dataset_builder(name, configuration, revision=revision).name == "csv"
                options = {"keep_default_na": False} if is_csv else {}  # or pandas takes `n/a` for a missing value
                splits = datasets.load_dataset(name, configuration, revision=revision, **options)
                if "train" not in splits:
                    raise FileNotFoundError(f"it has no train split, only {', '.join(splits)}")
                with atomic(folder) as draft:
                    draft.mkdir()
                    for split in splits:
                        plain = split.removesuffix("_matched").removesuffix("_mismatched")  # as MNLI has them
                        if plain in _SPLITS and (split == plain or plain not in splits):
                            splits[split].to_parquet(draft / f"{split}.parquet")
                        else:  # so that it is named among the files that are not used
                            (draft / f"{split}.unread").touch()
    return folder
