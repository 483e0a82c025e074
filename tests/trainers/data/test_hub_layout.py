"""The Hub's paths, on local files laid out as the Hub has them."""

import datasets
import huggingface_hub
import pytest

from sb.search_spaces.errors import InputError
from sb.search_spaces.tasks import TASKS
from sb.trainers.jobs.task_data import TaskLoader

# The columns and label orders of nyu-mll/glue, as TensorFlow Datasets' catalogue of it lists them.
GLUE = {
    "cola": (["sentence"], ["unacceptable", "acceptable"]),
    "sst2": (["sentence"], ["negative", "positive"]),
    "mrpc": (["sentence1", "sentence2"], ["not_equivalent", "equivalent"]),
    "stsb": (["sentence1", "sentence2"], None),
    "qqp": (["question1", "question2"], ["not_duplicate", "duplicate"]),
    "mnli": (["premise", "hypothesis"], ["entailment", "neutral", "contradiction"]),
    "qnli": (["question", "sentence"], ["entailment", "not_entailment"]),
    "rte": (["sentence1", "sentence2"], ["entailment", "not_entailment"]),
}


@pytest.mark.parametrize("name", GLUE)
def test_glue_from_the_hubs_cache(name, tokenizer, tmp_path):
    with pytest.raises(InputError, match=f"{name} of nyu-mll/glue.*--data DIR"):
        TaskLoader(tokenizer, tmp_path).load(TASKS[name], None)
    repository = tmp_path / huggingface_hub.constants.HF_HUB_CACHE / "datasets--nyu-mll--glue"
    (repository / "refs").mkdir(parents=True)
    (repository / "refs" / "main").write_text("a" * 40)
    columns, labels = GLUE[name]
    texts = dict(zip(columns, ["kala mine.", "rosu."], strict=False))
    label = datasets.ClassLabel(names=labels) if labels else datasets.Value("float32")
    features = datasets.Features(
        {**dict.fromkeys(columns, datasets.Value("string")), "label": label, "idx": datasets.Value("int32")}
    )
    devs = ["validation_matched", "validation_mismatched"] if name == "mnli" else ["validation"]
    for split, values in {"train": [0, 1, 1], **dict.fromkeys(devs, (1, 0)), "test": [-1, -1]}.items():
        rows = [{**texts, "label": value, "idx": index} for index, value in enumerate(values)]
        path = repository / "snapshots" / ("a" * 40) / name / f"{split}-00000-of-00001.parquet"
        datasets.Dataset.from_list(rows, features).to_parquet(path)

    data = TaskLoader(tokenizer, tmp_path).load(TASKS[name], None)
    assert list(TASKS[name].labels) == (labels or [])
    assert [(split.encoded.targets * TASKS[name].top_score).tolist() for split in data.splits.values()] == [
        [0, 1, 1],
        *[[1, 0]] * len(devs),
    ]
    assert data.splits["dev"].encoded.inputs[:1].ids.tolist() == tokenizer.stock(*texts.values())["input_ids"]
