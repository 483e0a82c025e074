"""Checks the files of a model or a tokenizer from outside the workspace, so that no fault in them waits for the run."""

from pathlib import Path

from sb.search_spaces.errors import InputError
from sb.trainers.data.vocabulary import Vocabulary
from sb.trainers.models.families import FAMILIES
from sb.trainers.models.formats.headers import is_plainly_whole, typed_config


def check_model(name: str, folder: Path, vocabulary: Vocabulary, to_pretrain: bool) -> None:
    """The headers clear most checkpoints at once. Any other is loaded as the run would load it."""
    config = typed_config(folder)
    # Decoders and XLNet classify by their last token.
    is_decoder = any(item.endswith(("LMHeadModel", "ForCausalLM")) for item in config.get("architectures") or ())
    reads_first = config["model_type"] in FAMILIES or not (is_decoder or config["model_type"] in ("gpt2", "xlnet"))
    if reads_first and not vocabulary.starts_with_special:
        raise InputError(
            f"The tokenizer of {name} puts no [CLS] token before a text, so a classifier would read only its first "
            "word's state. Save it with a post-processor that adds one, as BERT's does."
        )
    knows_segments = not vocabulary.marks_segments or config.get("type_vocab_size") != 1
    if is_plainly_whole(folder) and vocabulary.size <= config["vocab_size"] and knows_segments:
        return
    from sb.trainers.data.tokenizer import Tokenizer
    from sb.trainers.models.formats.load import FastWeights, load_weights

    weights = load_weights(folder, Tokenizer(folder, 8))
    if to_pretrain and not isinstance(weights, FastWeights):
        raise InputError(f"{name} differs from the encoders that sb pretrains. It can be finetuned.")


def check_pretraining_tokenizer(folder: Path, vocabulary: Vocabulary) -> None:
    if vocabulary.starts_with_special and vocabulary.has("[MASK]", "<mask>") and vocabulary.has("[PAD]", "<pad>"):
        return
    from sb.trainers.data.tokenizer import Tokenizer

    tokenizer = Tokenizer(folder, 8)
    _ = tokenizer.template, tokenizer.token_id("mask"), tokenizer.token_id("pad")  # each refuses what it lacks
