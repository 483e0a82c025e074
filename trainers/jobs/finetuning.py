"""What the trials of a finetuning job share: its tokenizer, examples and first weights."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sb.search_spaces.cost import Size
from sb.search_spaces.facts import Facts
from sb.search_spaces.notation.paths import predictions_file
from sb.search_spaces.specs import FinetuneSpec
from sb.trainers import hub, plugin
from sb.trainers.data.tasks.task_data import load_task
from sb.trainers.data.tokenizer import Tokenizer
from sb.trainers.files import atomic
from sb.trainers.finetune import Finetune
from sb.trainers.jobs.changed_words import refit_words, tokenizer_facts
from sb.trainers.jobs.sharing import mapped
from sb.trainers.messages import Assignment
from sb.trainers.metrics import predictions_of
from sb.trainers.models.classifier import Classifier
from sb.trainers.models.formats.load import load_weights
from sb.trainers.models.formats.save import save_classifier


class FinetuneJob:
    def __init__(self, spec: FinetuneSpec, assignment: Assignment) -> None:
        self.spec, fixed, folder = spec, spec.trial({}), assignment.folder(spec.model)
        self.tokenizer = Tokenizer(folder, fixed.seq_len)
        known = assignment.facts
        self.data = load_task(spec.task, spec.data, self.tokenizer, assignment.cache, fixed.both_orders, not known.data)
        self.weights = load_weights(folder, self.tokenizer, plugin.load(spec.plugins).attentions)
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

    def workload(self, assignment: Assignment) -> Finetune:
        def keep(model: Classifier, score: float, outputs: NDArray[Any]) -> None:
            task = self.spec.task
            if self.spec.repeats or assignment.wins(score):
                with (
                    atomic(predictions_file(assignment.job_folder, assignment.seed)) as draft,
                    draft.open("wb") as file,
                ):
                    labels = self.data.splits["dev"].labels
                    np.savez_compressed(file, predictions=predictions_of(task, outputs), labels=labels)
                if not self.spec.repeats:
                    save_classifier(model, task, self.tokenizer.stock, assignment.weights)

        workload = Finetune(self.weights, self.data, self.spec.trial(assignment.params), assignment.seed, keep)
        if self.facts.examples_were_mended:
            refit_words(assignment.checkpoint, workload.model)
        return workload
