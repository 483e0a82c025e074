"""Downloads from the Hugging Face Hub, and what to say when they fail. Needs no torch."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import huggingface_hub
from filelock import FileLock
from huggingface_hub import constants

from sb.search_spaces.errors import InputError, Outage
from sb.search_spaces.seeds import fingerprint
from sb.search_spaces.specs import Weights
from sb.search_spaces.tasks import Task
from sb.trainers.files import atomic

RETRY_SECONDS: Sequence[float] = (1, 2, 4)
# By name, since the HTTP library under the client differs between its releases.
_NETWORK_ERRORS = {"NetworkError", "TimeoutException", "RemoteProtocolError", "ConnectionError", "TimeoutError"}
_SMALL_FILES = ["*.json", "*.txt", "*.model"]  # configuration and tokenizer; never code
WEIGHT_FILES = ("model*.safetensors", "pytorch_model*.bin")
VOCABULARY_FILES = ("tokenizer.json", "vocab.*", "*.model")
NATIVE_TYPE = "smallbench"  # the model type of a shape that is stored in sb's own form
_LOCAL_MODEL = "give --model a folder that holds its config.json, weights and tokenizer"


@contextmanager
def downloading(wanted: str, instead: str) -> Iterator[None]:
    """Turns a failure into an `Outage` if waiting may mend it, and otherwise into an `InputError`."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the Hub's clients raise from several unrelated families
        root: BaseException = error
        while isinstance(root.__cause__, Exception):
            root = root.__cause__
        cause = (str(root).strip() or type(root).__name__).splitlines()[0].rstrip(".")
        kind = Outage if _is_outage(error) else InputError
        raise kind(
            f"Could not get {wanted} from the Hugging Face Hub ({cause}). To use local files, {instead}."
        ) from error


def retrying[T](request: Callable[[], T]) -> T:
    """The client backs off by itself while it lists or streams files, but not when it asks about a repository."""
    for pause in RETRY_SECONDS:
        try:
            return request()
        except Exception as error:
            if not _is_outage(error):
                raise
        time.sleep(pause)
    return request()


def remembered(question: str, request: Callable[[], Any], can_change: bool = True) -> Any:
    """The Hub's answer, as JSON data. While the Hub cannot be reached, its last answer to the same question."""
    path = Path(constants.HF_ASSETS_CACHE, "smallbench-nlp", f"{fingerprint(question)}.json")
    if path.exists() and not can_change:
        return json.loads(path.read_text())
    try:
        answer = request() if path.exists() else retrying(request)
    except Exception as error:
        if path.exists() and (constants.HF_HUB_OFFLINE or _is_outage(error)):
            return json.loads(path.read_text())
        raise
    with suppress(OSError), FileLock(path.with_name("lock")), atomic(path) as draft:  # a shared cache may be read-only
        draft.write_text(json.dumps(answer))
    return answer


def _is_outage(error: BaseException | None) -> bool:
    """The clients wrap what went wrong in errors of their own, so this follows the chain down."""
    while error and not constants.HF_HUB_OFFLINE:
        if status := getattr(getattr(error, "response", None), "status_code", None):
            return bool(status in (408, 429) or status >= 500)
        if any(kind.__name__ in _NETWORK_ERRORS for kind in type(error).__mro__):
            return True
        error = error.__cause__ or error.__context__
    return False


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
        return Path(retrying(lambda: huggingface_hub.hf_hub_download(name, "config.json"))).parent


def model_folder(weights: Weights) -> Path:
    """The files of a local or Hub model."""
    if weights.revision is None:
        return Path(weights.name)
    with downloading(f"the model {weights.name!r}", _LOCAL_MODEL):
        choices = [[*_SMALL_FILES, pattern] for pattern in WEIGHT_FILES]
        return _snapshot(weights.name, choices, WEIGHT_FILES, revision=weights.revision, ignore_patterns="*/*")


def tokenizer_folder(name: str) -> Path:
    if Path(name).is_absolute():
        return Path(name)
    with downloading(f"the tokenizer {name!r}", "give --tokenizer a folder, such as one from `sb tokenizer train`"):
        return _snapshot(name, [_SMALL_FILES], VOCABULARY_FILES, ignore_patterns="*/*")


def task_folder(task: Task, splits: Sequence[str] = ("train", "validation")) -> Path:
    """A folder with the Parquet files of a task that is known by name."""
    with downloading(f"{task.name} of {task.hub_id}", "queue the job with --data DIR, a folder of the tasks' folders"):
        patterns = [f"{task.name}/{split}*" for split in splits]
        return _snapshot(task.hub_id, [patterns], patterns, repo_type="dataset") / task.name


@contextmanager
def reading_corpus(name: str) -> Iterator[None]:
    with downloading(f"the corpus {name!r}", "queue the pretraining with --corpus PATH, a file or a folder of text"):
        yield


def corpus_revision(name: str) -> str | None:
    with reading_corpus(name):
        return dataset_revision(name)


def dataset_revision(name: str) -> str | None:
    revision: str | None = remembered(f"revision of {name}", lambda: huggingface_hub.dataset_info(name).sha)
    return revision


def _snapshot(name: str, choices: list[list[str]], needed: Sequence[str], **options: Any) -> Path:
    """The folder that the first of `choices`, each a list of file patterns, fills with one of the `needed` files."""

    def fetch() -> Path | None:
        for patterns in choices:
            folder = Path(huggingface_hub.snapshot_download(name, allow_patterns=patterns, **options))
            if any(any(folder.glob(pattern)) for pattern in needed):
                return folder
        return None

    def fetch_or_explain() -> Path:
        if folder := fetch():
            return folder
        # When the Hub fails, the client returns whatever the cache holds and hides the failure. These calls do not.
        asked: dict[str, Any] = {key: options.get(key) for key in ("repo_type", "revision")}
        huggingface_hub.repo_info(name, **asked)
        huggingface_hub.list_repo_files(name, **asked)
        if folder := fetch():
            return folder
        raise FileNotFoundError(f"it has no file like {' or '.join(needed)}")

    return retrying(fetch_or_explain)
