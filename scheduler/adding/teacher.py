"""What a student takes from its teacher when it is queued."""

from collections.abc import Mapping

from sb.scheduler.adding.starts import Start, pretraining_defaults
from sb.search_spaces.cost import Size, preset_vocabulary
from sb.search_spaces.errors import InputError
from sb.search_spaces.recipes import TEACHING
from sb.search_spaces.settings import SHAPE_KEYS, Pretraining, Value
from sb.search_spaces.spaces import Space, extremes
from sb.store.database import Store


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
        if is_relative and student.architecture != "deberta":
            return [
                f"{name} has no absolute positions, so this student must learn word order in training. "
                "--model electra_deberta would have it from the start."
            ]
        return []

    def defaults(self, asked: Mapping[str, Value], space: Space) -> dict[str, Value]:
        """Shrinking keeps whole heads and whole FFN units, so the student's are of the teacher's kind."""
        shape, hidden = self.shape, asked.get("hidden", Pretraining.hidden)
        widths = [int(width or 0) for width in (extremes(space["hidden"]) if "hidden" in space else [hidden])]
        if max(widths) > shape.hidden:
            raise InputError(
                f"A student is no wider than its teacher, and {self.start.name} has hidden={shape.hidden}. "
                f"Add --set hidden={shape.hidden}, or less."
            )
        heads, rest = divmod(min(widths), shape.hidden // shape.heads)
        return TEACHING | {
            "pre_norm": shape.pre_norm,
            "gated_ffn": shape.gated_ffn,
            "rotary": shape.rotary and asked.get("architecture") != "deberta",
            **({} if rest else {"heads": heads}),
        }
