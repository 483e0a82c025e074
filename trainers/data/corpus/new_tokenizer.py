"""Trains a tokenizer on a corpus."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import tokenizers
import transformers
from tokenizers import decoders, models, normalizers, pre_tokenizers, processors, trainers

from sb.search_spaces.errors import InputError
from sb.trainers.data.corpus.sentences import sentences
from sb.trainers.data.corpus.sources import sample_text
from sb.trainers.files import atomic

_SPECIAL = {"pad": "[PAD]", "unk": "[UNK]", "cls": "[CLS]", "sep": "[SEP]", "mask": "[MASK]"}


def train_tokenizer(corpus: str, kind: str, vocab_size: int, lowercase: bool, characters: int, out: Path) -> int:
    """Learn from a sample of `characters`, write a folder for transformers, and return the vocabulary's size."""
    documents = sample_text(corpus, characters)
    if (first := next(documents, None)) is None:
        raise InputError(f"{corpus} holds no text.")
    return train_on(chain([first], documents), kind, vocab_size, lowercase, out)


def train_on(documents: Iterable[str], kind: str, vocab_size: int, lowercase: bool, out: Path) -> int:
    options: dict[str, Any] = {
        "vocab_size": vocab_size,
        "special_tokens": list(_SPECIAL.values()),
        "show_progress": False,
    }
    steps: list[normalizers.Normalizer] = [normalizers.Lowercase()] if lowercase else []
    trainer: trainers.Trainer
    if kind == "wordpiece":
        tokenizer = tokenizers.Tokenizer(models.WordPiece(unk_token=_SPECIAL["unk"]))
        # Accents stay: many languages need them.
        steps = [normalizers.BertNormalizer(lowercase=lowercase, strip_accents=False)]
        tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.BertPreTokenizer(), decoders.WordPiece()
        trainer = trainers.WordPieceTrainer(**options)
    elif kind == "bpe":
        tokenizer = tokenizers.Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True)
        tokenizer.decoder = decoders.ByteLevel()
        trainer = trainers.BpeTrainer(initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), **options)
    else:
        tokenizer = tokenizers.Tokenizer(models.Unigram())
        steps = [normalizers.NFKC(), normalizers.Replace(tokenizers.Regex(r"\s+"), " "), *steps]
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Metaspace(), pre_tokenizers.Punctuation()])
        tokenizer.decoder = decoders.Metaspace()
        trainer = trainers.UnigramTrainer(unk_token=_SPECIAL["unk"], **options)
    if steps:
        tokenizer.normalizer = normalizers.Sequence(steps)
    try:
        tokenizer.train_from_iterator(_lines(documents), trainer)
    except InputError:
        raise
    except Exception as error:  # tokenizers raises nothing narrower
        raise InputError(f"Cannot train a {kind} tokenizer of {vocab_size:,} tokens: {error}") from error
    tokenizer.post_processor = processors.TemplateProcessing(
        single="[CLS] $A [SEP]",
        pair="[CLS] $A [SEP] $B:1 [SEP]:1",
        special_tokens=[(token, tokenizer.token_to_id(token)) for token in ("[CLS]", "[SEP]")],
    )
    with atomic(out) as draft:
        transformers.PreTrainedTokenizerFast(
            tokenizer_object=tokenizer,
            model_input_names=["input_ids", "token_type_ids", "attention_mask"],
            **{f"{role}_token": token for role, token in _SPECIAL.items()},
        ).save_pretrained(draft)
    return int(tokenizer.get_vocab_size())


def _lines(documents: Iterable[str]) -> Iterator[str]:
    """No longer than a sentence, since the trainer's time and memory grow with the longest."""
    return (line for document in documents for text in sentences(document) for line in text.split("\n") if line)
