"""Downloads from the Hugging Face Hub, and what to say when they fail. Needs no torch."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import huggingface_hub

from sb.search_spaces.errors import InputError
from sb.search_spaces.seeds import fingerprint
from sb.search_spaces.specs import Weights
from sb.search_spaces.tasks import GLUE_ON_HUB

_SMALL_FILES = ["*.json", "*.txt", "*.model"]  # configuration and tokenizer; never code
WEIGHT_FILES = ("model*.safetensors", "pytorch_model*.bin")
NATIVE_TYPE = "smallbench"  # the model type of a shape that is stored in sb's own form
_LOCAL_MODEL = "give --model a folder that holds its config.json, weights and tokenizer"


@contextmanager
def downloading(wanted: str, instead: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the Hub's clients raise from several unrelated families
        root: BaseException = error
        while root.__cause__ and isinstance(root.__cause__, Exception):
            root = root.__cause__
        cause = (str(root).strip() or type(root).__name__).splitlines()[0].rstrip(".")
        raise InputError(
            f"Could not get {wanted} from the Hugging Face Hub ({cause}). To use local files, {instead}."
        ) from error


def read_config(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / "config.json").read_text(encoding="utf-8")))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{folder} is not a model that transformers saved: config.json: {error}") from error


def is_native(folder: Path) -> bool:
    return (folder / "config.json").exists() and read_config(folder).get("model_type") == NATIVE_TYPE


def weights_fingerprint(folder: Path) -> str:
    digests = []
    for path in sorted(path for pattern in ("config.json", *WEIGHT_FILES) for path in folder.glob(pattern)):
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return fingerprint(digests)


def fetch_config(name: str) -> Path:
    """A folder with the model's config.json. Its name is the revision."""
    with downloading(f"the model {name!r}", _LOCAL_MODEL):
        return Path(huggingface_hub.hf_hub_download(name, "config.json")).parent


def model_folder(weights: Weights) -> Path:
    """The files of a local or Hub model."""
    if weights.revision is None:
        return Path(weights.name)
    with downloading(f"the model {weights.name!r}", _LOCAL_MODEL):
        for pattern in WEIGHT_FILES:
            folder = _snapshot(weights.name, [*_SMALL_FILES, pattern], weights.revision)
            if any(folder.glob(pattern)):
                return folder
        raise FileNotFoundError("it has no PyTorch weights")


def tokenizer_folder(name: str) -> Path:
    if Path(name).is_absolute():
        return Path(name)
    with downloading(f"the tokenizer {name!r}", "give --tokenizer a folder, such as one from `sb tokenizer train`"):
        return _snapshot(name, _SMALL_FILES)


def glue_folder(name: str, splits: Sequence[str] = ("train", "validation")) -> Path:
    """A folder with the Parquet files of one of GLUE's tasks."""
    with downloading(f"{name} of {GLUE_ON_HUB}", "queue the job with --data DIR, a folder of GLUE's tasks"):
        patterns = [f"{name}/{split}*" for split in splits]
        folder = Path(huggingface_hub.snapshot_download(GLUE_ON_HUB, repo_type="dataset", allow_patterns=patterns))
        if not (folder / name).is_dir():
            raise FileNotFoundError("its files are not in the cache")
        return folder / name


@contextmanager
def reading_corpus(name: str) -> Iterator[None]:
    with downloading(f"the corpus {name!r}", "queue the pretraining with --corpus PATH, a file or a folder of text"):
        yield


def corpus_revision(name: str) -> str | None:
    with reading_corpus(name):
        return dataset_revision(name)


def dataset_revision(name: str) -> str | None:
    return huggingface_hub.dataset_info(name).sha


def _snapshot(name: str, patterns: list[str], revision: str | None = None) -> Path:
    return Path(
        huggingface_hub.snapshot_download(name, revision=revision, allow_patterns=patterns, ignore_patterns="*/*")
    )
