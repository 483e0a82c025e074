"""A learnable task of each kind, in the invented language and in the files that such tasks are published in."""

import json
import random

from sb.trainers.data.toy_language import ToyLanguage

KINDS = ("tokens", "multilabel", "qa", "choice")
SIZES = {"train": 160, "dev": 40, "test": 40}


def write_lines(path, records):
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return path


def write_task(kind, folder, sizes=SIZES):
    toy, rng = ToyLanguage(), random.Random(0)
    words = sorted({word for _ in range(40) for word in toy.sentence(0).rstrip(".").split()})[:12]
    names, fillers = {words[0]: "person", words[1]: "place", words[2]: "thing"}, words[3:]

    def text(*marked, longest=8):
        found = [*rng.choices(fillers, k=rng.randint(4, longest)), *marked]
        return rng.sample(found, len(found))

    def example():
        marked = rng.sample(list(names), rng.randint(0, 2))
        if kind == "tokens":  # some are longer than any window
            return "".join(f"{w}\t{f'B-{names[w]}' if w in names else 'O'}\n" for w in text(*marked, longest=45))
        if kind == "multilabel":
            return {"text": " ".join(text(*marked)), "labels": [names[word] for word in marked]}
        if kind == "choice":
            options, label = [" ".join(text()) for _ in range(rng.randint(2, 3))], rng.randrange(2)
            options[label] += f" {words[0]}"
            return {"question": " ".join(text()), "options": options, "label": label}
        passage = " ".join(text(*words[: bool(marked)], longest=45))
        start = f" {passage} ".find(f" {words[0]} ")
        answers = [{"text": words[0], "answer_start": start}] * bool(marked)
        return {
            "context": passage,
            "qas": [{"question": " ".join(text()), "id": str(rng.random()), "answers": answers}],
        }

    folder.mkdir(parents=True)
    for split, count in sizes.items():
        examples = [example() for _ in range(count)]
        if kind == "tokens":
            (folder / f"{split}.conll").write_text("\n".join(examples))
        elif kind == "qa":
            articles = [{"title": f"{split} {n}", "paragraphs": examples[n : n + 4]} for n in range(0, count, 4)]
            (folder / f"{split}-v2.0.json").write_text(json.dumps({"version": "v2.0", "data": articles}, indent=1))
        else:
            write_lines(folder / f"{split}.jsonl", examples)
    return folder
