"""What the speed benchmark trains: models with random weights, on real text or on tokens of the same lengths."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import transformers

from sb.search_spaces.facts import Facts
from sb.search_spaces.presets import PRESETS, SEARCHES
from sb.search_spaces.settings import Finetuning, Pretraining
from sb.search_spaces.suites import OwnTask
from sb.search_spaces.tasks import KNOWN_TASKS, TASKS, Task
from sb.trainers import hub
from sb.trainers.data.corpus.corpus import Corpus
from sb.trainers.data.corpus.new_tokenizer import train_on
from sb.trainers.data.corpus.parts import Source
from sb.trainers.data.corpus.passages import open_sample
from sb.trainers.data.corpus.sample import draw_sample
from sb.trainers.data.corpus.shards import ShardCache
from sb.trainers.data.corpus.sources import corpus_sources
from sb.trainers.data.sequences import Sequences
from sb.trainers.data.tasks.encoded import Encoded
from sb.trainers.data.tasks.split_names import task_folder
from sb.trainers.data.tokenizer import Tokenizer
from sb.trainers.data.toy_language import ToyLanguage
from sb.trainers.finetune import Examples, Finetune, TaskData
from sb.trainers.jobs.task_data import TaskLoader
from sb.trainers.kinds.examples.describing import describe_task
from sb.trainers.messages import finish
from sb.trainers.models.encoder import Encoder
from sb.trainers.models.formats import configs
from sb.trainers.models.formats.load import FastWeights
from sb.trainers.models.initial import initialise
from sb.trainers.models.objectives import build_objective
from sb.trainers.models.shape import Shape
from sb.trainers.pretrain import Pretrain

# The shapes of google/bert_uncased_L-*: layers and width.
BERTS = {"bert-tiny": (2, 128), "bert-mini": (4, 256), "bert-small": (4, 512), "bert-base": (12, 768)}
_BASE = {"hidden_size": 768, "num_hidden_layers": 12, "num_attention_heads": 12, "intermediate_size": 3072}
_PAST_PADDING = _BASE | {"max_position_embeddings": 514, "layer_norm_eps": 1e-5, "pad_token_id": 1}
# Published configurations, as they differ from transformers' defaults.
BASES = {
    "base/distilbert": {"model_type": "distilbert"},
    "base/xlm-r": {"model_type": "xlm-roberta", **_PAST_PADDING, "vocab_size": 250_002, "type_vocab_size": 1},
    "base/mpnet": {"model_type": "mpnet", **_PAST_PADDING, "vocab_size": 30_527},
    "base/deberta-v3": {
        "model_type": "deberta-v2",
        **_BASE,
        "vocab_size": 128_100,
        "relative_attention": True,
        "position_buckets": 256,
        "position_biased_input": False,
        "pos_att_type": ["p2c", "c2p"],
        "share_att_key": True,
        "norm_rel_ebd": "layer_norm",
    },
    "base/modernbert": {"model_type": "modernbert", "classifier_pooling": "mean"},
}


class Published(NamedTuple):
    """A task's files, in a folder of such tasks."""

    folder: str
    batch_size: int  # of the first trial of a search
    columns: tuple[str, ...] = ()  # of a table with no header


# One of each kind that GLUE lacks. Every second one shares a core, so the dearest goes with the cheapest.
KINDS = {
    "squad2": Published("squad2", 16),
    "wnut17": Published("wnut17", 16),
    "copa": Published("superglue/COPA", 16),
    "goemotions": Published("goemotions", 32, ("text", "labels", "id")),
}
# The median length in tokens, and the spread of its logarithm.
_LENGTHS = {"cola": (11, 0.35), "sst2": (10, 0.65), "mrpc": (52, 0.25), "stsb": (24, 0.45)}
_LENGTHS |= {"qqp": (27, 0.4), "mnli": (36, 0.5), "qnli": (47, 0.35), "rte": (58, 0.55)}


def is_byte_level(model: str) -> bool:
    return model in ("roberta", "deberta")


def shape_of(model: str) -> Shape:
    if model in BASES:
        return configs.shape_of(transformers.AutoConfig.for_model(**BASES[model]))
    if model in BERTS:
        layers, hidden = BERTS[model]
        sizes = {"embedding": hidden, "hidden": hidden, "layers": layers, "heads": hidden // 64, "ffn": 4 * hidden}
        return Shape(family="bert", vocab=30_522, types=2, positions=512, relative=0, eps=1e-12, pad_id=0, **sizes)
    vocab = 50_265 if is_byte_level(model) else 30_522
    return Shape.of(Pretraining.of(PRESETS[model].settings), vocab, int(model == "roberta"), model != "roberta")


class Text(NamedTuple):
    """Where a corpus is. An open one is mapped into memory, and cannot be sent to another process."""

    folder: Path | None
    scratch: Path


@dataclass(frozen=True)
class Cell:
    kind: str  # finetune, evaluate or pretrain
    model: str
    data: TaskData | Text
    batch_size: int
    first_step: int = 0

    @property
    def name(self) -> str:
        return (
            f"{self.kind} {self.model} {self.data.task.name if self.kind != 'pretrain' else 'text'} {self.batch_size}"
        )

    def workload(self, execution: str = "auto") -> Finetune | Pretrain:
        shape, chosen = shape_of(self.model), {"batch_size": self.batch_size, "execution": execution}
        if isinstance(self.data, Text):
            settings = Pretraining.of(PRESETS[self.model].settings, chosen)
            return Pretrain(build_objective(shape, settings), corpus(self.model, *self.data), settings, seed=0)
        encoder = Encoder(shape)
        initialise(encoder)
        pooler = (
            encoder.layers[0].mix.state_dict(prefix="pooler.") if self.model in BERTS else None
        )  # as those checkpoints bring
        weights = FastWeights(shape, encoder.state_dict(), pooler)
        return Finetune(weights, self.data, Finetuning.of(SEARCHES["rtd"].first, chosen), seed=0)

    def batches(self, steps: int) -> list:
        """A base model reads BERT's tokens, so the smallest BERT draws the same batches."""
        workload = (replace(self, model="bert-tiny") if self.model in BASES else self).workload()
        return [batch for step in range(steps) for batch in workload.micro_batches(self.first_step + step)]

    def with_usual_padding(self, steps: int) -> "Cell":
        """From the step whose batches have the median share of padding, since one long row would flatter `sb`."""
        starts = 21
        lengths = [batch.inputs.lengths for batch in self.batches(starts + steps - 1)]
        real, padded = np.array([(rows.sum(), rows.max() * len(rows)) for rows in lengths]).T
        shares = np.convolve(real, np.ones(steps), "valid") / np.convolve(padded, np.ones(steps), "valid")
        return replace(self, first_step=int(shares.argsort()[starts // 2]))


def _toy_documents() -> Iterator[str]:
    """From memory, since reading a file takes libraries that a bare GPU machine lacks."""
    toy = ToyLanguage()
    return (" ".join(toy.document() for _ in range(12)) for _ in range(300))


@cache
def _tokenizer(byte_level: bool, real: bool, scratch: Path) -> Tokenizer:
    if real:  # DeBERTa's vocabulary is RoBERTa's in another order
        return Tokenizer(hub.tokenizer_folder(PRESETS["roberta" if byte_level else "bert"].tokenizer), 128)
    if not (scratch / "tokenizer").exists():
        train_on(_toy_documents(), "bpe", 512, False, scratch / "tokenizer")
    return Tokenizer(scratch / "tokenizer", 128)


def corpus(model: str, folder: Path | None, scratch: Path) -> Corpus:
    tokenizer = _tokenizer(is_byte_level(model), folder is not None, scratch)
    shards = ShardCache(scratch, tokenizer)
    sources = corpus_sources(str(folder)) if folder else [Source("toy", 1e6, _toy_documents)]
    text = open_sample(shards, finish(draw_sample(shards, sources, 0)))
    pairs = Pretraining.of(PRESETS[model].settings).input_form == "pair"
    return Corpus.of(text, None, tokenizer, pairs)


@cache
def task_data(name: str, byte_level: bool, folder: Path | None, scratch: Path) -> TaskData:
    task = TASKS[name]
    if folder:
        return TaskLoader(_tokenizer(byte_level, True, scratch), scratch).load(task, str(task_folder(task, folder)))
    rng, (median, spread), splits = np.random.default_rng(0), _LENGTHS[name], {}
    for split, count in zip(("train", "dev"), task.rows, strict=True):
        lengths = rng.lognormal(np.log(median), spread, count).clip(4, 128).astype(np.int64)
        ids = 4 + rng.zipf(1.3, lengths.sum()) % 30_000
        splits[split] = Examples(
            Encoded(Sequences(ids, 0 * ids, lengths), rng.integers(0, 2, count).astype(float)), [], []
        )
    return TaskData(task, splits, Facts())


def in_one_segment(data: TaskData) -> TaskData:
    """For a model that knows no second segment, and reads BERT's tokens in place of its own."""

    def unmarked(split: Examples) -> Examples:
        inputs = replace(split.encoded.inputs, types=0 * split.encoded.inputs.types)
        return replace(split, encoded=replace(split.encoded, inputs=inputs))

    return replace(data, splits={name: unmarked(split) for name, split in data.splits.items()})


def published_task(name: str, tasks: Path) -> tuple[Task, Path]:
    folder, _, columns = KINDS[name]
    if name in KNOWN_TASKS:
        return KNOWN_TASKS[name], tasks / folder
    return describe_task(OwnTask(name, columns=columns), tasks / folder)


@cache
def published_data(name: str, tasks: Path, scratch: Path) -> TaskData:
    task, place = published_task(name, tasks)
    return TaskLoader(_tokenizer(False, True, scratch), scratch).load(task, str(place))
