"""What a student takes from its teacher when it is queued, in pretraining or in finetuning."""

from collections.abc import Iterator, Mapping, Sequence

from sb.scheduler.adding.starts import Start, pretraining_defaults
from sb.scheduler.adding.task_sources import TaskSource
from sb.scheduler.naming import references
from sb.search_spaces.cost import Size, preset_vocabulary
from sb.search_spaces.errors import InputError
from sb.search_spaces.recipes import TEACHING
from sb.search_spaces.settings import SHAPE_KEYS, Pretraining, Value
from sb.search_spaces.spaces import Space, sizes
from sb.store.database import Store
from sb.store.records import Job
from sb.trainers.models.families import FAMILIES


class Teacher:
    def __init__(self, store: Store, start: Start) -> None:
        self.start = start
        self.shape = Pretraining.of({k: v for k, v in pretraining_defaults(store, start).items() if k in SHAPE_KEYS})
        vocabulary = start.config.get("vocab_size")
        if start.parent and start.has_papers_tokenizer:  # which need not be fetched
            vocabulary = preset_vocabulary(start.parent.trial({}))
        self.size = Size.of_settings(self.shape, vocabulary or start.vocabulary.size)

    def notes(self, student: Pretraining) -> list[str]:
        """A disentangled student takes its positions from any teacher. Others copy their own kind."""
        is_relative, name = self.shape.architecture == "deberta", self.start.name
        if student.architecture != "deberta" and student.rotary != self.shape.rotary:
            raise InputError("A student has rotary positions if its teacher has, and only then. Leave rotary unset.")
        for key in ("pre_norm", "gated_ffn"):
            if getattr(student, key) != getattr(self.shape, key):
                raise InputError(f"A student's layers are of its teacher's kind. Leave {key} unset.")
        if (student.teacher_layers or 0) > min(student.layers, self.shape.layers):
            raise InputError(
                f"teacher_layers is at most {min(student.layers, self.shape.layers)}: the layers of both models."
            )
        if student.pre_norm and student.architecture == "deberta":
            return [f"This student has the pre-norm of {name}, which no DeBERTa class has, so it cannot be exported."]
        if student.pre_norm and student.embedding not in (None, student.hidden):
            return [f"This student can be exported, as a ModernBERT, only with --set embedding={student.hidden}."]
        if is_relative and student.architecture != "deberta":
            return [
                f"{name} has no absolute positions, so this student must learn word order in training. "
                "--model electra_deberta would have it from the start."
            ]
        family = FAMILIES.get(self.start.config.get("model_type", ""))
        if family and family.distance_scores and student.architecture != "deberta":
            return [
                f"The heads of {name} have a score for each distance, which this student cannot hold, so shrinking "
                "keeps little. --model electra_deberta would keep more."
            ]
        return []

    def defaults(self, asked: Mapping[str, Value], space: Space) -> dict[str, Value]:
        """Shrinking keeps whole heads and whole FFN units, so the student's are of the teacher's kind."""
        shape, hidden = self.shape, asked.get("hidden", Pretraining.hidden)
        widths = sizes(space, "hidden", hidden)
        if max(widths) > shape.hidden:
            raise InputError(
                f"A student is no wider than its teacher, and {self.start.name} has hidden={shape.hidden}. "
                f"Add --set hidden={shape.hidden}, or less."
            )
        if len(set(widths)) > 1:
            raise InputError(
                "A student's heads should be as wide as its teacher's, so hidden cannot be searched. "
                "Queue a job for each width."
            )
        heads, rest = divmod(widths[0], shape.hidden // shape.heads)
        return TEACHING | {
            "pre_norm": shape.pre_norm,
            "gated_ffn": shape.gated_ffn,
            "rotary": shape.rotary and asked.get("architecture") != "deberta",
            **({} if rest else {"heads": heads}),
        }


def teaching_search(store: Store, names: Sequence[str], source: TaskSource) -> int | None:
    """The one of `names` that searches this task."""
    task, found = source.task, {job.id for job in _searches(store, names) if job.task == source.task.name}
    if names and task.kind == "qa":
        raise InputError("A task of questions takes no --teacher: two tokenizers do not share an answer's places.")
    if names and len(found) != 1:
        named = ", ".join(f"job {job.id} is on {job.task}" for job in _searches(store, names))
        raise InputError(f"--teacher must name one search on {task.name}, but {named}.")
    return found.pop() if found else None


def _searches(store: Store, names: Sequence[str]) -> Iterator[Job]:
    for name in names:
        if (job := references.own_search(store, name)) is None:
            raise InputError(f"--teacher takes a finetuning of this workspace, as in job:3, not {name!r}.")
        yield job


def check_teachers(store: Store, names: Sequence[str], sources: Sequence[TaskSource]) -> None:
    used = {teaching_search(store, names, source) for source in sources}
    for job in _searches(store, names):
        if job.id not in used:
            raise InputError(f"--teacher job:{job.id} is a search on {job.task}, which --task does not name.")
