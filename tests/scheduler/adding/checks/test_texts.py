"""Long texts and unknown tokens, as they are found when a job is queued."""

import csv

import pytest

from sb.scheduler.adding.requests import FinetuneRequest, PretrainRequest
from sb.scheduler.adding.submit import submit
from sb.scheduler.api import Bench, InputError
from sb.store.results.leaderboard import local_rows


@pytest.fixture
def table(tmp_path):
    """200 distinct rows of so many tokens, with [CLS] and [SEP]: the row's number in three letters, then `filler`s."""

    def write(name, lengths, filler="a"):
        texts = [
            "".join("abcdefghij"[int(digit)] for digit in f"{n:03}") + f" {filler}" * (length - 5)
            for n, length in enumerate(lengths)
        ]
        with (path := tmp_path / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *((text, "xy"[n % 2]) for n, text in enumerate(texts))])
        return path

    return write


def queue(store, model, data, **options):
    return submit(store, FinetuneRequest(model, "t", data=data, label_column="label", **options))


@pytest.mark.parametrize(
    ("lengths", "positions", "settings", "length", "cut"),
    [
        ([20] * 200, 512, {}, 128, "0%"),
        ([20] * 100 + [200] * 98 + [400] * 2, 512, {}, 224, "1%"),
        ([20] * 100 + [200] * 97 + [400] * 3, 512, {}, 416, "0%"),
        ([20] * 150 + [900] * 50, 512, {}, 512, "25%"),
        ([64] * 100 + [65] * 100, 64, {}, 64, "50%"),
        ([200] * 200, 512, {"seq_len": 128}, 128, "100%"),
    ],
)
def test_the_length_covers_99_rows_in_100_and_the_rest_are_stated(
    lengths, positions, settings, length, cut, model, table, store
):
    added = queue(store, model(max_position_embeddings=positions), table("t", lengths), settings=settings)
    assert added.jobs[0].spec.settings["seq_len"] == length
    assert [note.partition(": ")[2] for note in added.notes] == [f"{cut} of the rows are cut at {length} tokens."]


def test_glue_stays_at_the_papers_length(model, table, store, tmp_path):
    (folder := tmp_path / "SST-2").mkdir()
    for split in ("train", "dev"):
        text = table(split, [300] * 200).read_text().replace(",x", ",0").replace(",y", ",1")
        (folder / f"{split}.csv").write_text(text)
    assert Bench().finetune(model(), "sst2", data=folder)[0].spec.settings["seq_len"] == 128


def test_a_suites_tasks_share_a_row_whatever_their_lengths(model, table, store, tmp_path):
    table("short", [20] * 200), table("long", [300] * 200)
    (suite := tmp_path / "mine.toml").write_text("[tasks.short]\ndata = 'short.csv'\n[tasks.long]\ndata = 'long.csv'")
    for settings in ({}, {"seq_len": 64}):
        added = submit(store, FinetuneRequest(model(), suite=suite, settings=settings))
        for job, source in zip(added.jobs, added.sources, strict=True):
            store.record_facts(job.id, source.facts)
            store.end_trial(store.add_trial(job.id, 0, {}, 0), "done", 50)
    assert [[note for note in row.departures if "cut" in note] for row in local_rows(store)] == [
        ["short: 0% of the rows are cut at 128 tokens", "long: 0% of the rows are cut at 320 tokens"],
        ["short: 0% of the rows are cut at 64 tokens", "long: 100% of the rows are cut at 64 tokens"],
    ]


def test_unknown_tokens_of_a_task_are_stated_and_past_a_fifth_refused(model, table, store):
    assert "are unknown" not in str(queue(store, model(), table("few", [5] * 195 + [6] * 5, "\N{SNOWMAN}")).notes)
    some = queue(store, model(), table("some", [5] * 50 + [6] * 150, "\N{SNOWMAN}"))
    assert some.notes[-1].endswith("20% of the tokens are unknown to the tokenizer.")
    with pytest.raises(InputError, match=r"25% of the tokens of t are unknown.*byte-level"):
        queue(store, model(), table("many", [6] * 200, "\N{SNOWMAN}"))


def test_unknown_tokens_of_a_corpus_are_stated_and_past_a_fifth_refused(model, store, tmp_path):
    def pretrain(known):
        (corpus := tmp_path / f"{known}.txt").write_text(f"{'a ' * known}\N{SNOWMAN}\n\n" * 50, encoding="utf-8")
        return submit(store, PretrainRequest("bert", corpus=corpus, tokenizer=model()))

    assert pretrain(9).notes[0].endswith("10% of the tokens are unknown to the tokenizer.")
    with pytest.raises(InputError, match="50% of the tokens"):
        pretrain(1)
