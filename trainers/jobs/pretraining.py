"""What the trials of a pretraining job share: its tokenizer, corpus, length and first weights."""

from collections.abc import Generator
from dataclasses import replace
from pathlib import Path
from typing import Any

import tokenizers
import transformers

from sb.search_spaces.cost import Size
from sb.search_spaces.errors import InputError
from sb.search_spaces.facts import Facts
from sb.search_spaces.seeds import derive_seed
from sb.search_spaces.settings import Pretraining
from sb.search_spaces.spaces import sizes
from sb.search_spaces.specs import PretrainSpec
from sb.search_spaces.vocabularies import stated_options
from sb.trainers import hub, plugin
from sb.trainers.data.corpus.corpus import Corpus
from sb.trainers.data.corpus.passages import open_sample
from sb.trainers.data.corpus.sample import Sample, draw_sample, recall_sample
from sb.trainers.data.corpus.shards import ShardCache
from sb.trainers.data.corpus.sources import corpus_sources, files_fingerprint
from sb.trainers.data.tokenizer import Tokenizer
from sb.trainers.device import Hardware
from sb.trainers.files import atomic
from sb.trainers.jobs.budget import calibrate
from sb.trainers.jobs.changed_words import tokenizer_facts
from sb.trainers.jobs.task_data import TaskLoader
from sb.trainers.messages import Assignment, Message, Working
from sb.trainers.models.formats.headers import longest_input, typed_config
from sb.trainers.models.formats.load import FastWeights, continue_from, load_weights
from sb.trainers.models.formats.save import save_pretrained
from sb.trainers.models.objectives import MaskedTokens, Pretrainer, build_objective
from sb.trainers.models.shape import Shape
from sb.trainers.pretrain import Pretrain


class PretrainJob:
    corpus: Corpus
    workload_class = Pretrain

    def __init__(self, spec: PretrainSpec, assignment: Assignment) -> None:
        self.spec, self.fixed, self.registry = spec, spec.trial({}), plugin.load(spec.plugins)
        # Taken once: a job that has started has its own tokens and tokenizer, whatever becomes of the files.
        self.facts = Facts(files=assignment.facts.files or files_fingerprint(spec))
        folder = assignment.folder(spec.start) if spec.start else self._own_tokenizer(assignment.tokenizer)
        self.tokenizer = Tokenizer(folder, self.fixed.seq_len)
        self.facts |= tokenizer_facts(spec, assignment.facts, folder, self.tokenizer.fingerprint)
        self.facts |= Facts(size=Size.of_settings(self.fixed, len(self.tokenizer)))
        self.start: tuple[FastWeights, Path] | None = None
        self.has_new_head = False
        if spec.start:
            weights = load_weights(folder, self.tokenizer, self.registry.attentions)
            if not isinstance(weights, FastWeights):
                raise InputError(f"{spec.start.name} differs from the encoders that sb pretrains. It can be finetuned.")
            self.start = weights, folder
            # Saved with the weights, this is where transformers cuts a text. Shorter inputs here do not lower it.
            limit = stated_options(folder).get("model_max_length") or longest_input(typed_config(folder))
            self.tokenizer.stock.model_max_length = max(limit, self.fixed.seq_len)
            self.facts |= Facts(weights=hub.weights_fingerprint(folder))
        self.probe = TaskLoader(self.tokenizer, assignment.cache).load(spec.probe, spec.data) if spec.probe else None
        self.facts |= self.probe.facts if self.probe else Facts()
        self.shards = ShardCache(assignment.cache, self.tokenizer)

    def _own_tokenizer(self, folder: Path) -> Path:
        if not folder.exists():
            tokenizer = Tokenizer(hub.tokenizer_folder(str(self.spec.tokenizer)), self.fixed.seq_len)
            with atomic(folder) as draft:
                _as_published(tokenizer).save_pretrained(draft)
        return folder

    def prepare(self, assignment: Assignment) -> Working[None]:
        """Tokenize as much text as the job will read."""
        spec, known, evaluation = self.spec, assignment.facts, None
        key, pairs = known.sample or known.corpus, self.fixed.input_form == "pair"
        if spec.eval_corpus:
            sample = yield from self._sample(known.eval_sample or known.eval_corpus, 0, spec.eval_corpus)
            evaluation = open_sample(self.shards, sample)
            self.facts |= Facts(eval_sample=sample.key)

        def load(inputs: int) -> Working[Sample]:
            sample = yield from self._sample(key, inputs, spec.corpus, spec.eval_corpus)
            self.corpus = Corpus.of(open_sample(self.shards, sample), evaluation, self.tokenizer, pairs)
            return sample

        steps = spec.steps(known)
        if steps is None:
            yield from load(0)
            steps = yield from self._steps_within(spec.budget or 0, assignment)
        reuse = min(sizes(spec.space, "teacher_reuse", self.fixed.teacher_reuse))
        batch = max(sizes(spec.space, "batch_size", self.fixed.batch_size))
        sample = yield from load(replace(self.fixed, teacher_reuse=reuse).new_batches(steps) * batch)
        self.facts |= Facts(
            steps=steps,
            sample=sample.key,
            input_tokens=known.input_tokens or round(self.corpus.mean_length(self.fixed), 1),
            corpus_inputs=known.corpus_inputs or (round(len(self.corpus) / sample.share) if sample.share else None),
        )

    def _steps_within(self, budget: float, assignment: Assignment) -> Working[int]:
        trial = self.workload_class(self._model(self.fixed, 0), self.corpus, self.fixed, 0)
        trial.verdicts = assignment.verdicts
        return calibrate(trial, budget)

    def _sample(self, key: str | None, inputs: int, corpus: str, without: str | None = None) -> Working[Sample]:
        if key and (sample := recall_sample(self.shards, key)):
            return sample
        return (yield from draw_sample(self.shards, corpus_sources(corpus, without), inputs * self.fixed.seq_len))

    def _shape(self, settings: Pretraining) -> Shape:
        tokenizer, attention = self.tokenizer, self.registry.attentions[settings.attention]
        return Shape.of(settings, len(tokenizer), tokenizer.token_id("pad"), tokenizer.with_types, attention)

    def _model(self, settings: Pretraining, seed: int) -> Pretrainer:
        Hardware.find().seed(derive_seed(seed, "weights"))
        if self.start is None:
            return build_objective(self._shape(settings), settings, self.registry.objectives)
        model = build_objective(self.start[0].shape, settings, self.registry.objectives)
        found = continue_from(model, *self.start)
        self.has_new_head = isinstance(model, MaskedTokens) and not {"dense.weight", "bias"} <= found
        return model

    def workload(self, assignment: Assignment) -> Generator[Message, None, Pretrain]:
        yield from ()  # other jobs have work to do before a trial's loop
        settings = replace(self.spec.trial(assignment.params), steps=self.facts.steps or 0)
        milestones, start = self.spec.milestone_steps(settings.steps), self.start[0] if self.start else None

        def keep(model: Pretrainer, score: float) -> None:
            if assignment.wins(score):
                save_pretrained(model, self.tokenizer.stock, assignment.weights, start)

        def milestone(model: Pretrainer, step: int) -> None:
            # One that an earlier attempt wrote may have been finetuned already, so it stays.
            if step in milestones and not (folder := assignment.milestones / str(step)).exists():
                save_pretrained(model, self.tokenizer.stock, folder, start)

        # With its parent's seed, a continued run would repeat its parent's batches and masks.
        seed = derive_seed(assignment.seed, self.facts.weights) if self.facts.weights else assignment.seed
        model = self._model(settings, seed)
        workload = self.workload_class(model, self.corpus, settings, seed, self.probe, keep, milestone)
        workload.alone = assignment.alone
        if self.has_new_head and not assignment.checkpoint.exists():
            workload.notices.append(
                "The model brings no masked-token head, so it gets a new one. "
                "Until that has learned, the loss says little about the encoder."
            )
        return workload


def _as_published(tokenizer: Tokenizer) -> Any:
    """DeBERTa's paper has one [SEP] between a pair's texts. transformers 5's class puts two, whatever its files say."""
    stock = tokenizer.stock
    if not isinstance(stock, transformers.DebertaTokenizer):
        return stock
    backend = tokenizers.Tokenizer.from_str(tokenizer.backend.to_str())
    ends = [(stock.sep_token, stock.sep_token_id), (stock.cls_token, stock.cls_token_id)]
    backend.post_processor = tokenizers.processors.BertProcessing(*ends)
    return tokenizer.stock_with(backend)
