"""A task's examples as tokens."""

from sb.search_spaces.tasks import TASKS
from sb.trainers.data.tasks.task_data import load_task


def test_both_orders_doubles_only_symmetric_training_sets(language, tokenizer, tmp_path):
    sizes = {
        name: [
            len(split.labels)
            for split in load_task(
                TASKS[name], str(language / "glue" / folder), tokenizer, tmp_path, True
            ).splits.values()
        ]
        for name, folder in (("stsb", "STS-B"), ("rte", "RTE"))
    }
    assert sizes == {"stsb": [192, 96], "rte": [96, 96]}


def test_a_very_long_text_is_cut_as_transformers_cuts_it(tokenizer):
    pair = ("kala rosu " * 5000, "mi")
    assert tokenizer.encode_examples([pair]).ids.tolist() == tokenizer.stock(*pair, truncation=True).input_ids
