"""Four kinds of task, as transformers' example scripts read, encode and score them. None of it is `sb`'s code."""

import csv
import json
import re
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers
from seqeval.metrics import f1_score as entity_f1
from sklearn.metrics import accuracy_score, f1_score, precision_recall_curve
from torch.nn import functional
from torchmetrics.functional.text import squad

SEQ_LEN = 128


class Example(NamedTuple):
    texts: tuple[str, ...]
    label: Any


class Recipe(ABC):
    auto_class: type
    collator: type = transformers.DataCollatorWithPadding
    loss = None  # the model's own

    def __init__(self, model: str, splits: dict[str, list[Example]]) -> None:
        self.name, self.splits, self.tokenizer = model, splits, transformers.AutoTokenizer.from_pretrained(model)

    @staticmethod
    @abstractmethod
    def read(folder: Path) -> dict[str, list[Example]]: ...

    @abstractmethod
    def features(self, split: str) -> list[dict]: ...

    @abstractmethod
    def scores(self, split: str, logits: Any) -> dict[str, float]:
        """From 0 to 100. The dev set comes first."""

    def model(self, **config: object) -> transformers.PreTrainedModel:
        return self.auto_class.from_pretrained(self.name, **config)


def rows(tokens: transformers.BatchEncoding, **columns: list) -> list[dict]:
    columns |= {key: tokens[key] for key in ("input_ids", "token_type_ids", "attention_mask")}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


class Wnut(Recipe):
    auto_class, collator = transformers.AutoModelForTokenClassification, transformers.DataCollatorForTokenClassification

    def __init__(self, model: str, splits: dict[str, list[Example]]) -> None:
        super().__init__(model, splits)
        self.tags, self.firsts = sorted({tag for split in splits.values() for _, tags in split for tag in tags}), {}

    @staticmethod
    def read(folder: Path) -> dict[str, list[Example]]:
        def sentences(name: str) -> list[Example]:
            blocks = re.split(r"\n\s*\n", (folder / name).read_text(encoding="utf-8").strip())
            return [Example(*zip(*(line.split("\t") for line in block.split("\n")), strict=True)) for block in blocks]

        files = {"train": "wnut17train.conll", "dev": "emerging.dev.conll", "test": "emerging.test.annotated"}
        return {split: sentences(name) for split, name in files.items()}

    def model(self, **config: object) -> transformers.PreTrainedModel:
        return super().model(num_labels=len(self.tags), **config)

    def features(self, split: str) -> list[dict]:
        """Whole sentences, since a cut one would lose its last entities."""
        tokens = self.tokenizer([list(words) for words, _ in self.splits[split]], is_split_into_words=True)
        labels, self.firsts[split] = [], []
        for row, (_, tags) in enumerate(self.splits[split]):
            words = tokens.word_ids(row)
            firsts = {word: words.index(word) for word in words if word is not None}
            known = {place: self.tags.index(tags[word]) for word, place in firsts.items()}
            labels.append([known.get(place, -100) for place in range(len(words))])
            self.firsts[split].append(firsts)
        return rows(tokens, labels=labels)

    def scores(self, split: str, logits: np.ndarray) -> dict[str, float]:
        true = [list(tags) for _, tags in self.splits[split]]
        said = [
            [self.tags[best[firsts[word]]] if word in firsts else "O" for word in range(len(tags))]
            for best, firsts, tags in zip(logits.argmax(2), self.firsts[split], true, strict=True)
        ]
        return {"entity_f1": 100 * entity_f1(true, said)}


class GoEmotions(Recipe):
    """With `sb`'s first bias and summed loss, without which a short run spends itself on the labels' rarity."""

    auto_class = transformers.AutoModelForSequenceClassification

    @staticmethod
    def read(folder: Path) -> dict[str, list[Example]]:
        flags = np.eye(len((folder / "labels.txt").read_text().split()), dtype=np.float32)

        def comments(split: str) -> list[Example]:
            with (folder / f"{split}.tsv").open(encoding="utf-8", newline="") as file:
                table = list(csv.reader(file, delimiter="\t"))
            return [Example((text,), flags[list(map(int, labels.split(",")))].sum(0)) for text, labels, _ in table]

        return {split: comments(split) for split in ("train", "dev", "test")}

    def flags(self, split: str) -> np.ndarray:
        return np.stack([label for _, label in self.splits[split]])

    def model(self, **config: object) -> transformers.PreTrainedModel:
        shares = torch.from_numpy(self.flags("train").mean(0))
        model = super().model(num_labels=len(shares), problem_type="multi_label_classification", **config)
        model.classifier.bias.data = shares.logit(eps=1e-6)
        return model

    def loss(self, outputs: Any, labels: torch.Tensor, **_: object) -> torch.Tensor:
        return functional.binary_cross_entropy_with_logits(outputs.logits, labels, reduction="sum") / len(labels)

    def features(self, split: str) -> list[dict]:
        tokens = self.tokenizer([text for (text,), _ in self.splits[split]], truncation=True, max_length=SEQ_LEN)
        return rows(tokens, labels=self.flags(split).tolist())

    def scores(self, split: str, logits: np.ndarray) -> dict[str, float]:
        true = self.flags(split)
        if split == "dev":
            precision, recall, thresholds = precision_recall_curve(true.ravel(), logits.ravel())
            self.threshold = thresholds[(precision * recall / np.maximum(precision + recall, 1e-12))[:-1].argmax()]
        said = logits >= self.threshold
        return {f"{mean}_f1": 100 * f1_score(true, said, average=mean, zero_division=0) for mean in ("micro", "macro")}


def squad_f1(said: list[str], examples: list[Example]) -> float:
    answers = [{"text": [answer["text"] for answer in label] or [""]} for _, label in examples]
    predictions = [{"id": str(n), "prediction_text": text} for n, text in enumerate(said)]
    return float(squad(predictions, [{"id": str(n), "answers": own} for n, own in enumerate(answers)])["f1"])


def answerable_f1(said: list[str], spans: list[str], examples: list[Example]) -> dict[str, float]:
    """To decline every question scores about 50. `spans` are a model's answers when it may not decline."""
    kept = [n for n, example in enumerate(examples) if example.label]
    return {
        name: squad_f1([texts[n] for n in kept], [examples[n] for n in kept])
        for name, texts in (("f1, answerable", said), ("f1, answerable, never declining", spans))
    }


class Squad(Recipe):
    auto_class = transformers.AutoModelForQuestionAnswering
    OVERLAP, CANDIDATES, LONGEST = 38, 20, 30  # the overlap is a third of the room beside a usual question

    def __init__(self, model: str, splits: dict[str, list[Example]]) -> None:
        super().__init__(model, splits)
        self.windows = {}

    @staticmethod
    def read(folder: Path) -> dict[str, list[Example]]:
        """Its one file has both splits."""
        articles = json.loads((folder / "dev-v2.0.json").read_text(encoding="utf-8"))["data"]
        examples = [
            Example((item["question"].strip(), paragraph["context"]), item["answers"])
            for article in articles
            for paragraph in article["paragraphs"]
            for item in paragraph["qas"]
        ]
        return {"train": examples, "dev": examples}

    def features(self, split: str) -> list[dict]:
        examples = self.splits[split]
        tokens = self.tokenizer(
            *map(list, zip(*(texts for texts, _ in examples), strict=True)),
            truncation="only_second",
            max_length=SEQ_LEN,
            stride=self.OVERLAP,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )
        starts, ends, self.windows[split] = [], [], []
        for row, owner in enumerate(tokens["overflow_to_sample_mapping"]):
            parts, offsets, first, last = tokens.sequence_ids(row), tokens["offset_mapping"][row], 0, 0
            passage = {place: span for place, span in enumerate(offsets) if parts[place] == 1}
            for answer in examples[owner].label[:1]:
                begin, end = answer["answer_start"], answer["answer_start"] + len(answer["text"])
                if passage[min(passage)][0] <= begin and end <= passage[max(passage)][1]:
                    first = max(place for place, span in passage.items() if span[0] <= begin)
                    last = min(place for place, span in passage.items() if span[1] >= end)
            starts.append(first)
            ends.append(last)
            self.windows[split].append((owner, passage))
        return rows(tokens, start_positions=starts, end_positions=ends)

    def scores(self, split: str, logits: tuple[np.ndarray, np.ndarray]) -> dict[str, float]:
        examples = self.splits[split]
        nothing, best = [np.inf] * len(examples), [(-np.inf, "")] * len(examples)
        for (owner, passage), starts, ends in zip(self.windows[split], *logits, strict=True):
            nothing[owner] = min(nothing[owner], starts[0] + ends[0])
            firsts, lasts = (sorted(passage, key=side.__getitem__)[-self.CANDIDATES :] for side in (starts, ends))
            found = [(starts[a] + ends[b], a, b) for a in firsts for b in lasts if 0 <= b - a < self.LONGEST]
            for score, first, last in sorted(found)[-1:]:
                best[owner] = max(best[owner], (score, examples[owner].texts[1][passage[first][0] : passage[last][1]]))
        said = ["" if null > score else text for null, (score, text) in zip(nothing, best, strict=True)]
        return {"f1": squad_f1(said, examples)} | answerable_f1(said, [text for _, text in best], examples)


class Copa(Recipe):
    auto_class, collator = transformers.AutoModelForMultipleChoice, transformers.DataCollatorForMultipleChoice

    @staticmethod
    def read(folder: Path) -> dict[str, list[Example]]:
        wording = {"cause": "What was the cause of this?", "effect": "What happened as a result?"}

        def questions(name: str) -> list[Example]:
            return [
                Example((f"{row['premise']} {wording[row['question']]}", row["choice1"], row["choice2"]), row["label"])
                for row in map(json.loads, (folder / name).read_text(encoding="utf-8").splitlines())
            ]

        return {"train": questions("train.jsonl"), "dev": questions("val.jsonl")}

    def features(self, split: str) -> list[dict]:
        return [
            {**self.tokenizer([context] * len(options), options, truncation=True, max_length=SEQ_LEN), "labels": label}
            for (context, *options), label in self.splits[split]
        ]

    def scores(self, split: str, logits: np.ndarray) -> dict[str, float]:
        return {"accuracy": 100 * accuracy_score([label for _, label in self.splits[split]], logits.argmax(1))}


RECIPES: dict[str, type[Recipe]] = {"wnut17": Wnut, "goemotions": GoEmotions, "squad2": Squad, "copa": Copa}
