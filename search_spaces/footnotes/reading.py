"""What is said of texts that a model cannot read whole."""

from sb.search_spaces.specs import FinetuneSpec

UNKNOWN_STATED, UNKNOWN_REFUSED = 0.01, 0.2  # shares of the tokens


def percent(share: float) -> str:
    return "under 0.1%" if 0 < share < 0.001 else f"{round(100 * share, 1):g}%"


def unknown_notes(share: float) -> list[str]:
    return [f"{percent(share)} of the tokens are unknown to the tokenizer"] if share > UNKNOWN_STATED else []


def reading_notes(spec: FinetuneSpec) -> list[str]:
    """Cutting GLUE's texts is part of the paper's protocol."""
    if spec.reading is None or spec.reading.cut is None:
        return []
    cut = f"{percent(spec.reading.cut)} of the rows are cut at {spec.settings['seq_len']} tokens"
    return [cut] * (not spec.task.in_paper and not spec.reading.has_windows) + unknown_notes(spec.reading.unknown)
