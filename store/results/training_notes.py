"""What a model learned from, in pretraining and in finetuning, as its row's footnotes tell it."""

from sb.search_spaces.footnotes.errata import errata, pretraining_errata
from sb.search_spaces.footnotes.protocol import TRICKS, pretraining_departures
from sb.search_spaces.notation.paths import public_name
from sb.search_spaces.specs import FinetuneSpec, Weights
from sb.store.database import Store
from sb.store.lineage import earlier_searches, settled
from sb.store.results.provenance import pretraining_of, weights_step, weights_trial


def pretraining_notes(store: Store, weights: Weights) -> list[str]:
    """The departures of these weights and of those they came from."""
    if weights.job and isinstance(search := store.job(weights.job).spec, FinetuneSpec):  # as a teacher may be
        return [
            *pretraining_notes(store, search.model),
            f"finetuned on {search.task.name}",
            *(note for note in training_notes(store, search) if note not in _idle_tricks(search)),
            *errata(search),
        ]
    if (origin := pretraining_of(store, weights)) is None:
        return [f"{public_name(weights.name)} was pretrained elsewhere, not by the paper's recipe"]
    job, spec = origin
    steps = spec.steps(job.facts) or 0
    notes, at = pretraining_notes(store, spec.start) if spec.start else [], weights_step(weights, steps)
    notes += pretraining_departures(spec, weights_trial(store, job).params, at, job.trials)
    notes += pretraining_errata(spec, job.facts)
    if spec.teacher and spec.teacher.job:
        notes += [f"its teacher: {note}" for note in pretraining_notes(store, spec.teacher)]
    if spec.budget and (moves := [event for event in store.events(job=job.id) if event.kind == "moved"]):
        hours = weights_trial(store, job).seconds / 3600
        timed = f"a budget of {spec.budget / 3600:.3g} h that was timed on {job.device}"
        notes.append(f"{timed}, but took {hours:.3g} h after a move to {moves[-1].detail['device']}")
    if at != steps:
        notes.append(f"a milestone of a schedule of {steps:,} steps")
    return notes


def training_notes(store: Store, spec: FinetuneSpec) -> list[str]:
    """Where it did not simply learn its task. Searches share a row only if these are equal."""
    own, earlier = _own_notes(store, spec), earlier_searches(store, spec)[::-1]
    tricks = [f"trick: {text}" for key, text in TRICKS.items() if spec.settings[key]]
    notes = tricks + own
    # Under `from_mnli` the MNLI search stands in the row of those that follow it. Any other start makes a new row.
    names = {} if spec.settings["from_mnli"] else {job.id: f"{job.task} (job {job.id})" for job in earlier}
    if names:
        notes.append(f"finetuned first on {', and then on '.join(names.values())}")
    for job in earlier:
        assert isinstance(job.spec, FinetuneSpec)
        before = _own_notes(store, job.spec)
        if names:
            notes += [f"{names[job.id]}: {note}" for note in errata(job.spec)]
            before += [f"trick: {TRICKS['both_orders']}"] * bool(job.spec.settings["both_orders"])
            before = [note for note in before if note not in tricks + own + _idle_tricks(job.spec)]
        else:
            before = [] if before == own else before or ["trained on all its rows, with no teacher"]
            before += [note for note in errata(job.spec) if not errata(spec)]
        notes += [f"on {job.task} before: {note}" for note in before]
    return notes


def _idle_tricks(spec: FinetuneSpec) -> list[str]:
    """A trick marks every search of its row, even one that it does not change."""
    applies = {"both_orders": spec.task.symmetric, "from_mnli": spec.task.name != "mnli"}
    return [f"trick: {text}" for key, text in TRICKS.items() if not applies[key]]


def _own_notes(store: Store, spec: FinetuneSpec) -> list[str]:
    notes = [f"scored by {spec.task.folds}-fold cross-validation over the train and dev rows"] * bool(spec.task.folds)
    if rows := spec.settings["train_rows"]:
        notes.append(f"trained on a sample of {rows:,} rows" + f", of seed {spec.seed}" * bool(spec.seed))
    if spec.taught_by:
        teacher = store.job(spec.taught_by)
        theirs = teacher.spec
        assert isinstance(theirs, FinetuneSpec)
        notes.append(f"taught by {public_name(teacher.model)}, finetuned on the same task")
        is_new = theirs.model.job and settled(store, theirs.model) != settled(store, spec.model)
        origin = pretraining_notes(store, theirs.model) if is_new else []
        learned = [*origin, *training_notes(store, theirs), *errata(theirs)]
        notes += [f"its teacher on the task: {note}" for note in learned]
    return notes
