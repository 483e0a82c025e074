"""What a finetuning learned from, where that is not simply its task."""

from sb.search_spaces.footnotes.errata import errata
from sb.search_spaces.footnotes.protocol import TRICKS
from sb.search_spaces.notation.paths import public_name
from sb.search_spaces.specs import FinetuneSpec
from sb.store.database import Store
from sb.store.lineage import earlier_searches


def training_notes(store: Store, spec: FinetuneSpec) -> list[str]:
    """Searches share a row only if these are equal."""
    own, earlier = _own_notes(store, spec), earlier_searches(store, spec)[::-1]
    notes = [f"trick: {text}" for key, text in TRICKS.items() if spec.settings[key]] + own
    # Under `from_mnli` the MNLI search stands in the row of those that follow it. Any other start makes a new row.
    names = {} if spec.settings["from_mnli"] else {job.id: f"{job.task} (job {job.id})" for job in earlier}
    if names:
        notes.append(f"finetuned first on {', and then on '.join(names.values())}")
    for job in earlier:
        assert isinstance(job.spec, FinetuneSpec)
        if names:
            notes += [f"{names[job.id]}: {note}" for note in errata(job.spec)]
        notes += [f"on {job.task} before: {note}" for note in _own_notes(store, job.spec) if note not in own]
    return notes


def _own_notes(store: Store, spec: FinetuneSpec) -> list[str]:
    notes = [f"scored by {spec.task.folds}-fold cross-validation over the train and dev rows"] * bool(spec.task.folds)
    if rows := spec.settings["train_rows"]:
        notes.append(f"trained on a sample of {rows:,} rows" + f", of seed {spec.seed}" * bool(spec.seed))
    if spec.taught_by:
        teacher = store.job(spec.taught_by)
        assert isinstance(teacher.spec, FinetuneSpec)
        notes.append(f"taught by {public_name(teacher.model)}, finetuned on the same task")
        notes += [f"its teacher on the task: {note}" for note in training_notes(store, teacher.spec)]
    return notes
