"""A task's examples as tokens."""

from sb.search_spaces.settings import Finetuning
from sb.search_spaces.tasks import TASKS
from sb.trainers.jobs.task_data import TaskLoader


def test_both_orders_doubles_only_symmetric_training_sets(language, tokenizer, tmp_path):
    loader = TaskLoader(tokenizer, tmp_path, Finetuning(both_orders=True))
    sizes = {
        name: [
            len(split.encoded) for split in loader.load(TASKS[name], str(language / "glue" / folder)).splits.values()
        ]
        for name, folder in (("stsb", "STS-B"), ("rte", "RTE"))
    }
    assert sizes == {"stsb": [192, 96], "rte": [96, 96]}


def test_a_very_long_text_is_cut_as_transformers_cuts_it(tokenizer):
    pair = ("kala rosu " * 5000, "mi")
    assert tokenizer.encode_examples([pair]).ids.tolist() == tokenizer.stock(*pair, truncation=True).input_ids
