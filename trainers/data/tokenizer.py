"""A Hugging Face tokenizer, set up so that text is only ever text."""

import unicodedata
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers
import transformers
from numpy.typing import NDArray

from sb.search_spaces.errors import InputError
from sb.search_spaces.seeds import fingerprint
from sb.search_spaces.vocabularies import is_cased_unawares
from sb.trainers.data.sequences import Sequences, chunks
from sb.trainers.hub import is_native, read_config

# Tokenizing takes hundreds of bytes for each character, even of what is then cut off.
_CHARACTERS_A_TOKEN, _CHARACTERS_AT_ONCE = 100, 2_000_000  # the first is far more than any text has


def _is_in_word(character: str) -> bool:
    """A letter, a digit, an accent, or some of a character's bytes."""
    return character == "\N{REPLACEMENT CHARACTER}" or (bool(character) and unicodedata.category(character)[0] in "LMN")


@dataclass(frozen=True)
class Template:
    """The special tokens before, between and after two segments."""

    before: list[int]
    between: list[int]
    after: list[int]
    second_type: int


def _options(folder: Path) -> dict[str, Any]:
    """What transformers must be told, because the folder's files leave it unsaid."""
    options: dict[str, Any] = {"do_lower_case": False} if is_cased_unawares(folder) else {}
    config = read_config(folder) if (folder / "config.json").exists() else {}
    if is_native(folder):  # it would warn of a model type that it does not know
        options["config"] = transformers.PreTrainedConfig()
    elif "model_type" not in config and (folder / "vocab.txt").exists():
        options["config"] = transformers.BertConfig()
    return options


class Tokenizer:
    def __init__(self, folder: Path, seq_len: int) -> None:
        try:
            self.stock: Any = transformers.AutoTokenizer.from_pretrained(
                folder, trust_remote_code=False, local_files_only=True, model_max_length=seq_len, **_options(folder)
            )
            self.backend = tokenizers.Tokenizer.from_str(self.stock.backend_tokenizer.to_str())
        except Exception as error:  # each file format has errors of its own
            raise InputError(f"Cannot load a tokenizer from {folder}: {str(error).strip().splitlines()[0]}") from error
        self.special = np.array(sorted(self.stock.all_special_ids))
        if len(self) <= len(self.special):  # what transformers makes of a folder with no vocabulary
            raise InputError(f"{folder} holds no tokenizer. Save one there with the tokenizer's save_pretrained.")
        self.seq_len = seq_len
        self.backend.no_padding()
        self.backend.no_truncation()
        self.backend.encode_special_tokens = True  # "[SEP]" in a sentence is three tokens, not a separator
        self.with_types = "token_type_ids" in self.stock.model_input_names
        self.fingerprint = fingerprint(self.backend.to_str(), self.with_types)

    def __len__(self) -> int:
        return len(self.stock)

    def stock_with(self, backend: tokenizers.Tokenizer) -> Any:
        """A tokenizer of transformers with this one's special tokens, in a class that saves `backend` as it is."""
        return transformers.PreTrainedTokenizerFast(
            tokenizer_object=backend, model_input_names=self.stock.model_input_names, **self.stock.special_tokens_map
        )

    def token_id(self, role: str) -> int:
        found: int | None = getattr(self.stock, f"{role}_token_id")
        if found is None:
            raise InputError(f"The tokenizer has no {role} token, which pretraining needs. Choose another --tokenizer.")
        return found

    @cached_property
    def template(self) -> Template:
        pair = self.backend.encode("a", "b")
        first, second = (np.flatnonzero(np.array(pair.sequence_ids) == index) for index in (0, 1))
        if not len(first) or not len(second) or pair.ids[: first[0]] != [self.token_id("cls")]:
            raise InputError("This job needs a tokenizer that starts inputs with its cls token, as BERT's does.")
        ids, second_type = pair.ids, pair.type_ids[second[0]] * self.with_types
        return Template(ids[: first[0]], ids[first[-1] + 1 : second[0]], ids[second[-1] + 1 :], second_type)

    @cached_property
    def word_parts(self) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """For each token: whether it can continue a word, and whether a word can go on after it.

        Each kind of tokenizer marks this in its own way, so it is read from how the token decodes after a letter.
        """
        letter = self.backend.encode("a", add_special_tokens=False).ids
        skip = len(self.backend.decode(letter, skip_special_tokens=False))
        texts = self.backend.decode_batch([[*letter, token] for token in range(len(self))], skip_special_tokens=False)
        ends = np.array([(_is_in_word(text[skip : skip + 1]), _is_in_word(text[skip:][-1:])) for text in texts])
        return ends[:, 0], ends[:, 1]

    def encode_examples(self, examples: list[tuple[str, ...]]) -> Sequences:
        """Single texts or pairs with their special tokens, cut to `seq_len`, the longer text first."""
        most = _CHARACTERS_A_TOKEN * self.seq_len
        inputs = [(texts[0][:most], texts[1][:most]) if len(texts) == 2 else texts[0][:most] for texts in examples]
        longest = min(most, max(map(len, chain.from_iterable(examples))))
        ids, types, lengths = [], [], list[int]()
        self.backend.enable_truncation(self.seq_len, strategy="longest_first")
        try:
            for part in chunks(len(inputs), min(4096, _CHARACTERS_AT_ONCE // (longest + 1))):
                encodings = self.backend.encode_batch_fast(inputs[part])
                ids.append(np.fromiter(chain.from_iterable(item.ids for item in encodings), np.int32))
                types.append(np.fromiter(chain.from_iterable(item.type_ids for item in encodings), np.int8))
                lengths += map(len, encodings)
        finally:
            self.backend.no_truncation()
        return Sequences(np.concatenate(ids), np.concatenate(types) * self.with_types, np.array(lengths))
