"""The versions and fingerprints that a result had, and how a colleague's differ."""

from collections.abc import Mapping, Sequence
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from sb.scheduler.adding.task_sources import TaskSource
from sb.search_spaces.facts import Facts
from sb.search_spaces.specs import RELEASE
from sb.store.database import Store
from sb.store.records import Job
from sb.store.results.leaderboard import Row

_LIBRARIES = ("torch", "transformers", "tokenizers", "numpy")


def provenance(store: Store, row: Row, pretraining: Job | None) -> dict[str, Any]:
    searches = {task: store.job(job) for task, job in row.jobs.items()}
    first = pretraining or next(iter(searches.values()))
    last = [event.detail for event in store.events(job=first.id) if event.kind == "attempt"][-1:]
    found = {key: attempt[key] for attempt in last for key in ("device", "precision", "threads", "versions")}
    found |= {"sb": first.spec.release, "weights": first.facts.weights, "tokenizer": first.facts.tokenizer}
    found |= {"revision": first.spec.weights and first.spec.weights.revision, "corpus_sample": first.facts.sample}
    found |= {"data": row.data, "test_data": row.test_data, "scores": row.scores, "test_scores": row.test_scores}
    return {key: value for key, value in found.items() if value}


def differences(
    stated: Mapping[str, Any], jobs: Sequence[Job], pretrainings: Sequence[Facts], sources: Sequence[TaskSource]
) -> list[str]:
    """Notes on what is not as the study's file says it was."""

    def entry(table: str, key: str) -> Any:
        return stated[table].get(key) if isinstance(stated.get(table), Mapping) else None

    pairs: list[tuple[str, object, object]] = [("sb", stated.get("sb"), RELEASE)]
    pairs += [(name, entry("versions", name), _version(name)) for name in _LIBRARIES]
    for job in jobs[:1]:
        pairs.append(("the model's revision", stated.get("revision"), job.spec.weights and job.spec.weights.revision))
        pairs.append(("the fingerprint of the weights", stated.get("weights"), (*pretrainings, job.facts)[0].weights))
    for source in sources:
        name = source.task.name
        pairs.append((f"the fingerprint of {name}", entry("data", name), source.facts.data))
        pairs.append((f"the fingerprint of the test set of {name}", entry("test_data", name), source.facts.test))
    return [
        f"The scores may differ from the file's: {what} was {then}, and is {now} here."
        for what, then, now in pairs
        if then and now and then != now
    ]


def _version(library: str) -> str | None:
    try:
        return version(library)
    except PackageNotFoundError:
        return None
