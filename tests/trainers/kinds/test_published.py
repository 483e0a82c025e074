"""Invented examples in the layouts of published sets, and files that only look like them."""

import json
import os
import time
from types import SimpleNamespace

import datasets
import numpy as np
import pytest
from kind_files import CHOSEN, FLAT, TAGGED, columns, examples, write

from sb.scheduler.results.evaluation import read_labelled
from sb.search_spaces.errors import InputError
from sb.search_spaces.suites import OwnTask
from sb.search_spaces.tasks import Task, find_task
from sb.trainers.data.readers.lists import literal
from sb.trainers.kinds import kind_of
from sb.trainers.kinds.examples.describing import describe_task
from sb.trainers.kinds.examples.splits import read_with_test

PLAIN = "\n".join(f"w{n} O\n" * (1 + n % 5) + "Rome B-loc\n" for n in range(40))


def folder_of(folder, files, **options):
    for name, content in files.items():
        write(folder, name, content)
    return read_with_test(*describe_task(OwnTask.of("mine", **options), folder))


def retagged(*tags):
    return "\n".join("".join(f"w{n}{k}\t{tag}\n" for k, tag in enumerate(tags + tags[:1] * (n % 5))) for n in range(40))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("tag_first.bio", columns(lambda _, word, tag: f"{tag}\t{word}\n")),
        ("tag_first.txt", columns(lambda _, word, tag: f"{tag}\t{word}\n")),
        ("train", columns(lambda _, word, tag: f"en:{word}\t{tag}\n")),
        ("ned.train", columns(lambda _, word, tag: f"{word} N {tag}\n", "-DOCSTART- -DOCSTART- O\n", gap="")),
        ("comments.conll", columns(lambda _, word, tag: f"{word}\t{tag}\n", "# newdoc\n")),
    ],
)
def test_layouts_of_tags(name, content, tmp_path):
    assert examples(write(tmp_path, name, content)) == ("tokens", TAGGED)


def test_a_wide_space_is_a_word(tmp_path):
    path = write(tmp_path, "a.bmes", "大 B-X\n\u3000 O\n1\xa0000 O\n\n小 S-X\n")
    assert examples(path)[1][0] == (["大", "", "1\xa0000"], ["B-X", "O", "O"])


def test_the_split_may_end_a_word(tmp_path):
    task, _ = folder_of(tmp_path, {"engtrain.bio": PLAIN, "engtest.bio": PLAIN.replace("w", "v")})
    assert task.has_test


def test_numbered_tags_need_their_names(tmp_path):
    lines = [json.dumps({"tokens": words, "tags": [0, 0, 1, 2, n % 2]}) + "\n" for n, (words, _) in enumerate(TAGGED)]
    files = {
        "train00.json": "".join(lines[:5]),
        "train01.json": "".join(lines[5:10]),
        "valid.json": "".join(lines[10:]),
    }
    with pytest.raises(InputError, match=r"are numbers.*labels\.txt.*--metric accuracy"):
        folder_of(tmp_path, files, kind="tokens")
    assert folder_of(tmp_path, {}, metric="accuracy")[0].labels == ("0", "1", "2")
    task, splits = folder_of(tmp_path, {"label.json": '{"B-loc": 1, "O": 0, "I-loc": 2}'})
    assert (task.metrics[0], len(splits["train"]), splits["train"].remarks) == ("entity_f1", 10, [])
    assert kind_of(task).shown(splits["dev"].labels[0]) == TAGGED[0][1]


def test_bare_types_among_many_os_are_entities(tmp_path):
    task, splits = folder_of(tmp_path, {"train.txt": retagged(*"OOOO", "art-film", "art-film", "person-actor")})
    assert task.metrics[0] == "entity_f1"
    assert kind_of(task).classes_in(splits["dev"].labels[0]) == ["art-film", "person-actor"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAIN + "\nx O\ny 0\n", "line 202: the tag '0'"),
        (retagged(*"OOO", "PER-B", "PER-I"), "line 4: the tag 'PER-B'"),
        (retagged('"O"', '"B-per"'), "line 1: the tag '\"O\"'"),
        (retagged(*"OOO", "b-per", "i-per"), "line 4: the tag 'b-per'"),
    ],
)
def test_a_misspelled_mark_does_not_turn_entities_into_plain_tags(content, message, tmp_path):
    with pytest.raises(InputError, match=f"{message}.*--metric accuracy"):
        folder_of(tmp_path, {"train.txt": content})
    assert folder_of(tmp_path, {}, metric="accuracy")[0].metrics == ("accuracy",)


@pytest.mark.parametrize(("tags", "more"), [(("NOUN", "VERB", "SYM"), {}), ("nvs", {"labels.txt": "n\nv\ns\n"})])
def test_a_known_tag_may_be_missing_from_the_training_set(tags, more, tmp_path):
    task, _ = folder_of(tmp_path, {"train.conll": retagged(*tags[:2]), "dev.conll": retagged(*tags)} | more)
    assert set(tags) <= set(task.labels)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", f"a O\nb\n{PLAIN}", "line 2: 1 columns"),
        ("a.json", '{"data": [{"paragraphs": [{"context": NaN}]}]}', "line 1: not JSON"),
    ],
)
def test_a_fault_in_the_first_example_is_named(name, content, message, tmp_path):
    with pytest.raises(InputError, match=message):
        examples(write(tmp_path, name, content))


def test_a_word_to_a_row_is_no_sentence(tmp_path):
    with pytest.raises(InputError, match="is one word"):
        examples(write(tmp_path, "a.csv", "token,tag\nin,O\nRome,B-loc\n"), kind="tokens")


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.tsv", "id\ttext\tlabel\n1\tann\tf\n2\tbob\tm\n\n3\tcy\tm\n4\tdi\tf\n", {}),
        ("a.tsv", "1\ta b\tf\n2\tb c\tm\n\n3\tc d\tm\n4\td e\tf\n", {"columns": ("tokens", "text", "label")}),
        ("a.jsonl", [{"text": "a b", "tokens": ["a", "b"], "pos_tags": ["D", "N"], "label": n} for n in "xy"], {}),
        ("a.csv", "text,answer1,answer2,label\nx,yes,no,good\ny,no,no,bad\n", {}),
        ("a.csv", "text,a,b,label\nx,yes,no,0\ny,no,no,1\n", {}),
        ("a.jsonl", [row | {"label": n % 2} for n, row in enumerate(FLAT)], {"texts": ("question", "context")}),
        ("a.jsonl", [r | {"ok": n % 2} for n, r in enumerate(FLAT)], {"texts": ("question",), "label": "ok"}),
    ],
)
def test_other_columns_do_not_change_the_kind_of_a_labelled_table(name, content, options, tmp_path):
    write(tmp_path, "mapping.txt", "about something else")
    assert examples(write(tmp_path, name, content), **options)[0] == "classes"


def answers(path):
    task, _ = describe_task(OwnTask.of("mine"), path)
    return kind_of(task).read([path]).labels


PASSAGE = "Romeo left New  York for Rome in 1990, and Rome for good."


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"answers": ["new york"]}, [("New  York", 11)]),
        ({"answers": ["Rome"]}, [("Rome", 25)]),
        ({"answers": [1990]}, [("1990", 33)]),
        ({"answers": ["Rome"], "answer_start": [43]}, [("Rome", 43)]),
        ({"answer": "Rome", "answer_start": 42.0}, [("Rome", 43)]),
        ({"answers": ["Roma", "Rome"]}, [("Rome", 25), ("Roma", -1)]),
    ],
)
def test_an_answer_is_found_in_its_passage(given, expected, tmp_path):
    path = write(tmp_path, "a.jsonl", [{"id": 1, "question": "Where?", "context": PASSAGE} | given])
    assert answers(path) == [tuple(expected)]


def test_layouts_of_questions(tmp_path):
    asked = {"question": "Where?", "answers": ["rome"], "detected_answers": [{"char_spans": [[43, 46]]}]}
    path = write(tmp_path, "mrqa.jsonl", [{"header": {"split": "dev"}}, {"context": PASSAGE, "qas": [asked] * 2}])
    assert answers(path) == [(("Rome", 43),)] * 2
    datasets.Dataset.from_list(FLAT).to_csv(tmp_path / "hub.csv")
    write(tmp_path, "flat.json", json.dumps({"version": "1", "data": FLAT}))
    assert answers(tmp_path / "hub.csv") == answers(tmp_path / "flat.json") == answers(write(tmp_path, "a.jsonl", FLAT))


def test_what_only_begins_like_a_list_is_given_up_quickly():
    start = time.process_time()
    assert literal(text := f"[{'1234 ' * 40}and so on") == text
    assert time.process_time() - start < 1


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.jsonl", [{"question": "q", "choices": [2, 0, 7], "answer": n} for n in range(3)], [0, 1, 2]),
        ("a.jsonl", [{"question": "q", "choices": ["2", "0", "7"], "answer": n} for n in "207"], [0, 1, 2]),
        ("a.jsonl", [{"question": "q", "choices": ["the", "a"], "answer": n} for n in ("a", "the")], [1, 0]),
        ("a.csv", 'question,A,B,C,answer\nq,0,4,2,B\nr,"[1, 0]",x,y,A\n', [1, 0]),
        ("a.csv", 'question,opa,opb,label\nq,"[1, 0]",x,0\nr,"[1, 0]",x,1\n', [0, 1]),
        ("a.jsonl", [{"question": "q", "context": "xx yy", "options": ["xx", "yy"], "answer": "yy"}], [1]),
    ],
)
def test_an_option_that_looks_like_a_label_is_not_taken_for_one(name, content, expected, tmp_path):
    kind, found = examples(write(tmp_path, name, content))
    assert (kind, [label for _, label in found]) == ("choice", expected)


def test_labels_in_a_list_beside_the_examples(tmp_path):
    records = [{"goal": q, "sol1": o[0], "sol2": o[1]} for q, o, _ in CHOSEN]
    files = {"train.jsonl": records[:9], "train-labels.lst": "1\n2\n2\n" * 3, "valid.jsonl": records[9:]}
    _, splits = folder_of(tmp_path, files | {"valid-labels.lst": "2\n1\n1"})
    assert (splits["dev"].labels, splits["train"].remarks) == ([1, 0, 0], [])
    with pytest.raises(InputError, match=r"valid\.jsonl, line 3: valid-labels\.lst has ended"):
        folder_of(tmp_path, {"valid-labels.lst": "2\n1\n"})


def test_questions_on_one_article_stay_on_one_side(tmp_path):
    rows = [{"article": f"a{n // 4}", "question": f"q{n}", "options": ["x", "y"], "answer": "A"} for n in range(80)]
    _, splits = folder_of(tmp_path, {"all.jsonl": rows})
    train, dev = ({texts[0].split()[0] for texts in split.texts} for split in splits.values())
    assert (len(train), len(dev)) == (18, 2)


def test_another_file_may_have_more_options():
    row = {"premise": "p", "question": "q", "choice1": "a", "choice2": "b", "choice3": "c"}
    assert kind_of(find_task("copa")).texts_of(row) == ("p q", "a", "b", "c")


def test_a_long_context_keeps_its_question(tokenizer):
    kind, end = kind_of(Task("t", "T", (), ("0", "1"), kind="choice")), ("tepi mi sa?", "kala")
    inputs = kind.encode([("rosumine " * 200 + end[0], end[1], "x")], None, tokenizer).inputs
    expected = tokenizer.encode_examples([end]).ids[1:].tolist()
    assert inputs.ids[: inputs.lengths[0]][-len(expected) :].tolist() == expected
    assert inputs.lengths[0] > tokenizer.seq_len - 8


def flagged(first, blank=None):
    return "text,a,b\n" + "".join(f"t{n},{blank or n % 2},{blank or n % 3 % 2}\n" for n in range(first, first + 20))


def test_a_test_set_with_gold_labels_is_preferred_to_one_without(tmp_path):
    assert not folder_of(tmp_path, {"En-train.txt": flagged(0), "En-test.txt": flagged(20, "NONE")})[0].has_test
    assert folder_of(tmp_path, {"En-test-gold.txt": flagged(20)})[0].has_test


def test_flags_may_be_written_as_any_number(tmp_path):
    path = write(tmp_path, "a.csv", "text,a ,b,c\nt,1.00,0,1\nu,0.00,1,1\n")
    assert examples(path)[1] == [(["t"], ["a", "c"]), (["u"], ["b", "c"])]


def test_numbered_labels_follow_the_list_beside_their_own_file(tmp_path):
    task = Task("t", "T", (("text",),), tuple("abc"), kind="multilabel", own=True, separator=",")
    write(tmp_path, "labels.txt", "c\nb\na\n")
    assert kind_of(task).read([write(tmp_path, "a.jsonl", [{"text": "t", "labels": [0, 1]}])]).labels == [(1, 2)]


def test_a_bad_flag_is_refused(tmp_path):
    with pytest.raises(InputError, match="line 22: c is ''"):
        examples(write(tmp_path, "a.csv", "text,a,b,c\n" + "t,0,1,1\n" * 20 + "u,1,0,\n"))
    rows = [{"text": f"t{n}", "labels": [n % 2, 1, 0]} for n in range(9)]
    (tmp_path / "a.csv").unlink()
    with pytest.raises(InputError, match="line 1: 2 flags, where 3"):
        folder_of(tmp_path, {"train.jsonl": rows, "dev.jsonl": [{"text": "u", "labels": [0, 2]}]})


@pytest.fixture
def tagger(tmp_path):
    return kind_of(describe_task(OwnTask.of("mine"), write(tmp_path, "tagged.conll", PLAIN))[0])


@pytest.mark.parametrize(
    ("name", "content", "names", "expected"),
    [
        ("a.txt", "a b\n\nc d e\n", ["tokens"], [("a", "b"), (), ("c", "d", "e")]),
        ("a.txt", "a\nb\n\nc\nd\n", [], [("a", "b"), ("c", "d")]),
        ("a.csv", 'id,tokens\n1,[]\n,\n3,"[""a""]"\n', [], [(), (), ("a",)]),
    ],
)
def test_each_row_of_words_is_labelled(name, content, names, expected, tagger, tmp_path):
    assert [texts for texts, _ in tagger.read_texts([write(tmp_path, name, content)], names=names)] == expected


def test_a_pipe_loses_no_row(tagger, tmp_path):
    output, entry = os.pipe()
    os.write(entry, b"tokens\na b\nc\n"), os.close(entry)
    assert [texts for texts, _ in tagger.read_texts([tmp_path / f"/dev/fd/{output}"])] == [("a", "b"), ("c",)]
    os.close(output)


@pytest.mark.parametrize(
    ("name", "content", "message"), [("a.conll", "\n", "no rows"), ("a.txt", "a b\nc", "--columns")]
)
def test_an_input_with_nothing_to_label_is_refused(name, content, message, tagger, tmp_path):
    with pytest.raises(InputError, match=message):
        list(tagger.read_texts([write(tmp_path, name, content)]))


def test_a_file_of_fillers_is_not_scored(tagger, tmp_path):
    with pytest.raises(InputError, match="has no labels"):
        read_labelled(SimpleNamespace(reader=lambda *_: tagger), write(tmp_path, "a.conll", retagged(*"OOO")))


def test_a_sentence_of_no_words_gets_no_tags(tagger, tokenizer):
    for texts in ([(), ("a", "b"), ()], [()]):
        encoded = tagger.encode(texts, None, tokenizer)
        _, rows = encoded.taken(np.arange(len(encoded)))
        found = tagger.answers(texts, encoded, np.zeros((len(rows), 2)))
        assert [len(answer.label) for answer in found] == list(map(len, texts))
