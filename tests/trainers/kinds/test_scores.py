"""Each kind's scores against the field's own scorer."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval import metrics as seqeval
from sklearn import metrics
from sklearn.preprocessing import MultiLabelBinarizer
from torchmetrics.functional.text import squad

from sb.search_spaces.tasks import Task
from sb.store.results.bootstrap import scorer
from sb.trainers.kinds import kind_of
from sb.trainers.kinds.examples.analysis import analyse
from sb.trainers.kinds.kind import Answer

TAGS = ("O", *(f"{letter}-{name}" for letter in "BIES" for name in ("a", "b-c")))
TAGGER = kind_of(Task("t", "T", (), TAGS, ("entity_f1", "precision", "recall", "accuracy"), kind="tokens"))
LABELLER = kind_of(Task("t", "T", (), tuple("abcd"), ("micro_f1", "macro_f1"), kind="multilabel"))
READER = kind_of(Task("t", "T", (), ("answer", "no answer"), ("f1", "exact_match"), kind="qa"))
SENTENCES = st.lists(st.lists(st.tuples(*[st.integers(0, 8)] * 2), min_size=1, max_size=9), min_size=1, max_size=6)
SETS = st.lists(st.tuples(*[st.sets(st.integers(0, 3)).map(lambda s: tuple(sorted(s)))] * 2), min_size=1, max_size=9)
PHRASES = st.lists(st.sampled_from(["the", "A", "cat", "Cat,", "sat", "sat.", "-", "théâtre"]), max_size=4).map(
    " ".join
)


def sides(sentences):
    return ([tuple(pair[side] for pair in sentence) for sentence in sentences] for side in (0, 1))


@given(SENTENCES)
def test_entities_are_scored_as_seqeval_does(sentences):
    said, true = sides(sentences)
    named = [list(map(TAGGER.shown, side)) for side in (true, said)]
    with warnings.catch_warnings(action="ignore"):
        functions = (seqeval.f1_score, seqeval.precision_score, seqeval.recall_score, seqeval.accuracy_score)
        expected = [100 * function(*named) for function in functions]
        report = seqeval.classification_report(*named, output_dict=True) if any(map(any, [*said, *true])) else {}
    assert list(TAGGER.scores(said, true).values()) == pytest.approx(expected)
    found = analyse(TAGGER, [("w",) * len(tags) for tags in true], [Answer(s, [1] * len(s)) for s in said], true)
    assert {
        item["name"]: (item["precision"] or 0, item["recall"] or 0, item["count"]) for item in found["classes"]
    } == {
        name: pytest.approx((100 * item["precision"], 100 * item["recall"], item["support"]))
        for name, item in report.items()
        if "avg" not in name
    }


@given(SETS)
def test_several_labels_are_scored_as_scikit_learn_does(rows):
    said, true = map(list, zip(*rows, strict=True))
    tables = [MultiLabelBinarizer(classes=range(4)).fit_transform(side) for side in (true, said)]
    expected = [100 * metrics.f1_score(*tables, average=mean, zero_division=0) for mean in ("micro", "macro")]
    assert list(LABELLER.scores(said, true).values()) == pytest.approx(expected)
    found = analyse(LABELLER, [("w",)] * len(rows), [Answer(s, [1] * len(s)) for s in said], true)["classes"]
    each = dict(zip("abcd", 100 * metrics.f1_score(*tables, average=None, zero_division=0), strict=True))
    assert {item["name"]: item["f1"] for item in found} == pytest.approx({i["name"]: each[i["name"]] for i in found})


@given(PHRASES, st.lists(PHRASES, max_size=3))
def test_answers_are_scored_by_squads_rules(said, accepted):
    # SQuAD 2.0 drops an answer that has no word left, and accepts the empty one if none remains.
    gold = [text for text in accepted if set(text.split()) - {"the", "A", "-"}] or [""]
    scores = squad({"prediction_text": said, "id": "1"}, {"answers": {"text": gold}, "id": "1"})
    expected = [float(scores[name]) for name in READER.task.metrics]
    found = READER.scores([((said, 0),)], [tuple((text, 0) for text in accepted)])
    assert list(found.values()) == pytest.approx(expected)


@pytest.mark.parametrize("metric", LABELLER.task.metrics)
@given(SETS, st.randoms())
def test_a_weighted_score_is_the_score_of_the_resampled_examples(metric, rows, rng):
    drawn = rng.choices(range(len(rows)), k=len(rows))
    predictions, labels = LABELLER.outcomes(metric, *map(list, zip(*rows, strict=True)))
    found = scorer(metric, labels, predictions)(np.bincount(drawn, minlength=len(rows))[:, None].astype(float))
    assert found[0] == pytest.approx(LABELLER.scores(*map(list, zip(*(rows[n] for n in drawn), strict=True)))[metric])


@pytest.mark.parametrize("metric", LABELLER.task.metrics)
@given(SETS, st.integers(0, 99))
def test_no_threshold_beats_the_fitted_one(metric, rows, seed):
    true, logits = [labels for labels, _ in rows], np.random.default_rng(seed).normal(size=(len(rows), 4))
    kind = kind_of(replace(LABELLER.task, metrics=(metric,)))

    def score(shift):
        return kind.scores([answer.label for answer in kind.answers([], None, logits + shift)], true)[metric]

    assert score(kind.fitted_shift(logits, true)) == pytest.approx(max(score(-cut) for cut in logits.ravel()))


def test_classes_are_analysed_as_scikit_learn_does():
    kind, rng = kind_of(Task("t", "T", (), tuple("abc"))), np.random.default_rng(0)
    true, logits = rng.choice(3, 90, p=[0.2, 0.7, 0.1]).tolist(), rng.normal(size=(90, 3))
    found, said = analyse(kind, [(str(n),) for n in range(90)], kind.answers([], None, logits), true), logits.argmax(1)
    precision, recall, _, counts = metrics.precision_recall_fscore_support(true, said)
    by_name = sorted(found["classes"], key=lambda item: item["name"])
    np.testing.assert_allclose(
        [[i["precision"], i["recall"], i["count"]] for i in by_name], np.c_[100 * precision, 100 * recall, counts]
    )
    assert [item["count"] for item in found["confusion"]] == metrics.confusion_matrix(true, said).ravel().tolist()
    assert found["baseline"] == {"answer": "b", "score": pytest.approx(100 * counts[1] / 90)}
    sureness = np.exp(logits).max(1) / np.exp(logits).sum(1) * (said != true)
    assert [item["texts"] for item in found["mistakes"][:5]] == [[str(n)] for n in np.argsort(-sureness)[:5]]
