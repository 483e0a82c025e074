"""What the trials of a student share beyond those of any pretraining: the teacher, and what is shrunk from it."""

import time
from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from sb.search_spaces.cost import student_vocabulary, taught_layers
from sb.search_spaces.errors import InputError
from sb.search_spaces.facts import Facts
from sb.search_spaces.seeds import fingerprint
from sb.search_spaces.settings import Pretraining
from sb.search_spaces.specs import PretrainSpec
from sb.trainers import hub
from sb.trainers.data.corpus.corpus import Corpus
from sb.trainers.data.corpus.fewer_words import with_fewer_words
from sb.trainers.data.corpus.passages import open_sample
from sb.trainers.data.corpus.sample import draw_sample
from sb.trainers.data.corpus.shards import ShardCache
from sb.trainers.data.corpus.sources import corpus_sources
from sb.trainers.data.sequences import Sequences
from sb.trainers.data.tokenizer import Tokenizer
from sb.trainers.device import Hardware
from sb.trainers.files import atomic
from sb.trainers.jobs.pretraining import PretrainJob
from sb.trainers.jobs.sharing import made_once
from sb.trainers.messages import SHRINKING, Assignment, Message, Notice, Working
from sb.trainers.models.formats.load import FastWeights, load_weights
from sb.trainers.models.shape import Shape
from sb.trainers.models.teaching.shrinking import shrink
from sb.trainers.models.teaching.student import Student
from sb.trainers.pretrain import Pretrain
from sb.trainers.teach import Teach

_SHRINKING_TOKENS = 65_536  # if the inputs were full; they are a little over half that


def copy_tokenizer(spec: PretrainSpec, assignment: Assignment) -> Iterator[Message]:
    """The teacher's becomes the job's own. A very large one keeps only the words that the corpus needs."""
    assert spec.teacher
    if assignment.tokenizer.exists():
        return
    tokenizer = Tokenizer(assignment.folder(spec.teacher), spec.trial({}).seq_len)
    stock, size = tokenizer.stock, student_vocabulary(len(tokenizer))
    if size < len(tokenizer):
        shards = ShardCache(assignment.cache, tokenizer)
        sample = yield from draw_sample(shards, corpus_sources(spec.corpus, spec.eval_corpus), 0)
        stock, note = with_fewer_words(Corpus.of(open_sample(shards, sample), None, tokenizer, True), size)
        yield Notice(note)
    with atomic(assignment.tokenizer) as draft:
        stock.save_pretrained(draft)


class TeachingJob(PretrainJob):
    workload_class = Teach

    def __init__(self, spec: PretrainSpec, assignment: Assignment) -> None:
        super().__init__(spec, assignment)
        assert spec.teacher
        folder, self.cache = assignment.folder(spec.teacher), assignment.cache / "weights"
        theirs = Tokenizer(folder, self.fixed.seq_len)
        weights = load_weights(folder, theirs, self.registry.attentions)
        if not isinstance(weights, FastWeights):
            raise InputError(f"{spec.teacher.name} differs from the encoders that sb runs itself, so it cannot teach.")
        ours, numbers = self.tokenizer.backend.get_vocab(), theirs.backend.get_vocab()
        words = [numbers[token] for token in sorted(ours, key=ours.__getitem__)]
        table = {"embeddings.words.weight": weights.state["embeddings.words.weight"][words]}
        self.teacher = FastWeights(replace(weights.shape, vocab=len(words)), weights.state | table)
        self.facts |= Facts(weights=hub.weights_fingerprint(folder))

    def first_weights(self, settings: Pretraining) -> Working[None]:
        """Shrinks the teacher, once for all trials of one shape. An interrupted shrinking begins again."""

        def make(draft: Path) -> Working[None]:
            began, student = time.monotonic(), self._student(settings, "fp32")
            yield from shrink(student, self._examples(settings))
            save_file(student.cpu().state_dict(), draft, {"seconds": str(time.monotonic() - began)})

        return made_once(self._path(settings), make, SHRINKING)

    def workload(self, assignment: Assignment) -> Generator[Message, None, Pretrain]:
        yield from self.first_weights(self.spec.trial(assignment.params))
        workload = yield from super().workload(assignment)
        if self.spec.budget and not workload.steps:
            workload.notices.append("Shrinking the teacher took the whole budget, so this student is not trained.")
        return workload

    def _shape(self, settings: Pretraining) -> Shape:
        """A rotary student turns as its teacher does, and sees as far."""
        shape, theirs = super()._shape(settings), self.teacher.shape
        if not shape.rotary:
            return shape
        local = tuple(n for n, source in enumerate(self._sources(settings)) if source in theirs.local)
        types = 0 if shape.pre_norm and not theirs.types else shape.types  # or no ModernBERT could hold it
        return replace(shape, types=types, local=local, window=theirs.window, rotary_bases=theirs.rotary_bases)

    def _sources(self, settings: Pretraining) -> list[int]:
        used = taught_layers(settings, self.teacher.shape.layers, self.teacher.shape.hidden)
        return [index * used // settings.layers for index in range(settings.layers)]

    def _steps_within(self, budget: float, assignment: Assignment) -> Working[int]:
        """The shrinking counts even if another job did it, so that equal budgets mean equal work."""
        yield from self.first_weights(self.fixed)
        with safe_open(self._path(self.fixed), "pt") as file:
            spent = float(file.metadata()["seconds"])
        return (yield from super()._steps_within(budget - spent, assignment)) if budget > spent else 0

    def _model(self, settings: Pretraining, seed: int) -> Student:
        student = self._student(settings, settings.precision)
        student.load_state_dict(load_file(self._path(settings)))
        return student

    def _student(self, settings: Pretraining, precision: str) -> Student:
        hardware, teacher = Hardware.find(precision), self.teacher.encoder()
        if settings.hidden > teacher.shape.hidden:
            raise InputError(f"A student is no wider than its teacher. Set hidden={teacher.shape.hidden} or less.")
        hardware.seed(0)
        shape = self._shape(settings).with_dropout(settings.dropout)
        return Student(shape, teacher, self._sources(settings), hardware).to(hardware.device)

    def _examples(self, settings: Pretraining) -> Sequences:
        return self.corpus.examples(settings, _SHRINKING_TOKENS // settings.seq_len)

    def _path(self, settings: Pretraining) -> Path:
        """Named by all that the result depends on, down to its last bits."""
        shape, examples = self._shape(settings), self._examples(settings)
        made_of = (
            self.facts.weights,
            self.facts.tokenizer,
            repr(shape),
            self._sources(settings),
            [item.source for item in self.spec.plugins],
        )
        machine = Hardware.find().name, torch.get_num_threads(), torch.__version__
        key = fingerprint(made_of, examples.ids.tolist(), examples.types.tolist(), machine, self.spec.release)
        return self.cache / f"shrunk-{key}.safetensors"
