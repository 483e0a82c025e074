"""What a job learns at its start."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from sb.search_spaces.cost import Size


@dataclass(frozen=True, kw_only=True)
class Facts:
    """Each is None until it is known, and must then be the same in every later attempt."""

    data: str | None = None  # the fingerprint of a task's examples
    examples: str | None = None  # the same, unless the job began under a release that read its files otherwise
    test: str | None = None  # the fingerprint of its labelled test set
    rows: tuple[int, int] | None = None  # train and dev
    weights: str | None = None  # the fingerprint of those that it starts from
    tokenizer: str | None = None  # its fingerprint
    cased_tokenizer: str | None = None  # the one that it goes on with, if it began under a release that lower-cased
    parameters: int | None = None  # of the encoder
    size: Size | None = None
    files: str | None = None  # the fingerprint of a pretraining's local text and tokenizer
    steps: int | None = None  # of each trial of a pretraining
    sample: str | None = None  # the key that recalls the tokenized text that it reads
    eval_sample: str | None = None
    corpus: str | None = None  # those two keys, if it began under 0.1.0
    eval_corpus: str | None = None
    input_tokens: float | None = None  # in a training input, on average
    corpus_inputs: int | None = None  # in one pass over the whole corpus; estimated if it reads only a sample

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        """The inverse of `known`, after a trip through JSON."""
        values: dict[str, Any] = {key: tuple(value) if type(value) is list else value for key, value in data.items()}
        if "size" in values:
            values["size"] = Size(*values["size"])
        return cls(**values)

    @property
    def examples_were_mended(self) -> bool:
        """The job began on other examples than it went on with."""
        return self.examples not in (None, self.data) or self.cased_tokenizer is not None

    def known(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if value is not None}

    def __or__(self, other: "Facts") -> Self:
        return replace(self, **other.known())

    def contradicted_by(self, other: "Facts") -> list[str]:
        """The names of those that both know, and that differ."""
        known = self.known()
        return [key for key, value in other.known().items() if known.get(key, value) != value]


def fact_in_words(changed: list[str]) -> str:
    """What to tell a user of the names that `contradicted_by` returns."""
    return "test set" if changed == ["test"] else changed[0].replace("_", " ")
