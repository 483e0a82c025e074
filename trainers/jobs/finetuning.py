"""What the trials of a finetuning job share: its tokenizer, examples and first weights."""

import json
from collections.abc import Generator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sb.search_spaces.cost import Size
from sb.search_spaces.facts import Facts
from sb.search_spaces.notation.paths import errors_file, predictions_file
from sb.search_spaces.seeds import derive_seed
from sb.search_spaces.specs import FinetuneSpec
from sb.search_spaces.tasks import TEST
from sb.trainers import hub, plugin
from sb.trainers.data.tokenizer import Tokenizer
from sb.trainers.files import atomic
from sb.trainers.finetune import Finetune
from sb.trainers.jobs.changed_words import refit_words, tokenizer_facts
from sb.trainers.jobs.sharing import made_once, mapped
from sb.trainers.jobs.task_data import TaskLoader
from sb.trainers.kinds import kind_of
from sb.trainers.kinds.examples.analysis import analyse
from sb.trainers.kinds.kind import Answer, Array
from sb.trainers.loop import Loop
from sb.trainers.messages import Assignment, Message, Notice, Working
from sb.trainers.models.classifier import Classifier
from sb.trainers.models.families import FAMILIES
from sb.trainers.models.formats.load import FastWeights, load_weights
from sb.trainers.models.formats.save import save_classifier
from sb.trainers.winner import Winner

# 0.1.0 ran all others through transformers, and the checkpoints of its jobs have their weights under those names.
_FIRST_FAMILIES = ("bert", "electra", "roberta", "deberta")
_LABELLING = "asking the teacher"


class FinetuneJob:
    def __init__(self, spec: FinetuneSpec, assignment: Assignment) -> None:
        self.spec, fixed, folder, known = spec, spec.trial({}), assignment.folder(spec.model), assignment.facts
        self.tokenizer, self.kind = Tokenizer(folder, fixed.seq_len), kind_of(spec.task)
        loader = TaskLoader(self.tokenizer, assignment.cache, fixed, spec.seed, keeps_texts=bool(spec.taught_by))
        self.data = loader.load(spec.task, spec.data, wary=not known.data)
        families = _FIRST_FAMILIES if spec.release == "0.1.0" else FAMILIES
        self.weights = load_weights(folder, self.tokenizer, plugin.load(spec.plugins).attentions, families)
        if not assignment.alone:
            self.weights = replace(self.weights, state=mapped(self.weights.state, assignment.cache / "weights"))
        self.facts = self.data.facts | Facts(
            weights=hub.weights_fingerprint(folder),
            parameters=sum(tensor.numel() for tensor in self.weights.state.values()),
            size=Size.of_config(hub.read_config(folder)),
        )
        self.facts |= tokenizer_facts(spec, known, folder, self.tokenizer.fingerprint)
        if spec.task.own and known.data and known.examples != known.data:
            # It began under a release that read the files otherwise. What that stored stays, and `examples` guards it.
            self.facts |= Facts(data=known.data, rows=known.rows)

    def prepare(self, assignment: Assignment) -> Working[None]:
        """A teacher labels each example once, for all trials."""
        if assignment.teacher is None:
            return
        (spec, folder), train = assignment.teacher, self.data.splits["train"]

        def label(draft: Path) -> Working[None]:
            teacher = Winner(folder, spec)
            for progress in _kept(teacher.logits(teacher.kind.encode(train.texts, None, teacher.tokenizer)), draft):
                yield replace(progress, phase=_LABELLING)

        path = assignment.job_folder / f"teacher-{self.facts.data}.npy"
        yield from made_once(path, label, _LABELLING)
        self.data.splits["train"] = replace(train, encoded=replace(train.encoded, taught=np.load(path)), texts=[])

    def workload(self, assignment: Assignment) -> Generator[Message, None, Finetune]:
        """Under cross-validation the folds' models give the score, and this one, on all rows, is what is kept."""
        settings, crossed = self.spec.trial(assignment.params), []
        for number, data in enumerate(self.data.folds, 1):
            # Named so that they are tidied with the trial's checkpoints.
            state, path = (
                assignment.checkpoint.with_name(f"fold-{number}-checkpoint.{end}") for end in ("safetensors", "npy")
            )
            if not path.exists():
                yield Notice(f"Fold {number} of {len(self.data.folds)}.")
                fold = Finetune(self.weights, data, settings, derive_seed(assignment.seed, "fold", number))
                fold.verdicts = assignment.verdicts
                yield from Loop(fold, assignment.alone).run(state, assignment.checkpoint_seconds, reports=False)
                with atomic(path) as draft:
                    yield from _kept(fold.predict("dev"), draft)
            state.unlink(missing_ok=True)
            crossed.append(np.load(path))
        workload = Finetune(self.weights, self.data, settings, assignment.seed, _Keeper(self, assignment))
        workload.crossed = np.concatenate(crossed) if crossed else None
        if self.facts.examples_were_mended:
            refit_words(assignment.checkpoint, workload.model)
        return workload


def _kept(working: Working[Array], path: Path) -> Working[None]:
    logits = yield from working
    with path.open("wb") as file:
        np.save(file, logits)


@dataclass(frozen=True)
class _Keeper:
    job: FinetuneJob
    assignment: Assignment

    def wants(self, score: float) -> bool:
        return bool(self.job.spec.repeats) or self.assignment.wins(score)

    def keep(self, model: Classifier, answers: dict[str, list[Answer]]) -> None:
        job, assignment, kind, arrays = self.job, self.assignment, self.job.kind, dict[str, Array]()
        for name, found in answers.items():
            outcomes = kind.outcomes(job.spec.metric, [item.label for item in found], job.data.splits[name].labels)
            arrays |= {
                TEST * (name == "test") + key: array
                for key, array in zip(("predictions", "labels"), outcomes, strict=True)
            }
        with atomic(predictions_file(assignment.job_folder, assignment.seed)) as draft, draft.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, **arrays)
        if job.spec.repeats:
            return
        dev, start = job.data.splits["dev"], job.weights.shape if isinstance(job.weights, FastWeights) else None
        with atomic(errors_file(assignment.weights)) as draft:
            draft.write_text(json.dumps(analyse(kind, dev.texts, answers["dev"], dev.labels)))
        save_classifier(model, kind.label_config(), job.tokenizer.stock, assignment.weights, start)
