"""The report: what it says of made-up results, and how a browser lays out a real run's."""

import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import made_up
from sb.cli.results.report import boards, page
from sb.cli.results.report.plot import Axis, Panel
from sb.scheduler.adding.requests import FinetuneRequest
from sb.scheduler.adding.submit import submit
from sb.search_spaces.facts import Facts
from sb.search_spaces.notation.paths import errors_file, predictions_file
from sb.search_spaces.tasks import TEST
from sb.store.studies import Variant, record_study

NAME = "<b>a_b&[red]=1"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
# The report forbids scripts, so this one looks at it from a page around it.
INSPECTOR = """<!doctype html><iframe src="report.html" width="360" height="900"></iframe><script>
onload = () => {
  const view = frames[0], page = view.document, all = (query, root = page) => [...root.querySelectorAll(query)];
  const texts = (query, root) => all(query, root).map(item => item.textContent.trim());
  const folded = all("details:not([open]) summary").map(item => item.textContent.trim());
  all("details").forEach(item => item.open = true);
  document.body.textContent = JSON.stringify({
    folded,
    sections: texts("h2"),
    cells: all("td").map(cell => cell.firstChild?.textContent),
    markup: all("b, i, script").length,
    fetched: view.performance.getEntriesByType("resource").length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    widths: all("figure svg").map(item => item.getBoundingClientRect().width),
    cost: texts("#cost h4, #cost text, #cost li"),
    pretraining: texts("#pretraining h3, #pretraining h4"),
    failures: texts("#failures h3"),
    searches: Object.fromEntries(all("#searches details").map(search => [texts("h3", search)[0], {
      panels: texts("h4", search),
      marks: Object.fromEntries([".dot.done", ".cross.pruned", ".diamond.winner", ".line.repeat"].map(query =>
        [query, all(query, search).map(path => path.getAttribute("d").split("M").length - 1)])),
    }])),
  });
};
</script>"""
ROWS = 200


def inspect(folder):
    (folder / "inspector.html").write_text(INSPECTOR)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync allow-file-access-from-files dump-dom" + " no-sandbox" * (os.geteuid() == 0)
    command = [CHROMIUM, *(f"--{flag}" for flag in flags.split()), "--host-resolver-rules=MAP * ~NOTFOUND"]
    command += [f"--user-data-dir={folder / 'profile'}", (folder / "inspector.html").as_uri()]
    dump = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    return json.loads(html.unescape(re.search("<body>(.*)</body>", dump, re.S)[1]))


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium")
def test_the_report_on_a_phone(bench, call, tmp_path):
    call(f"report --out {tmp_path / 'report.html'}")
    seen = inspect(tmp_path)
    assert seen["sections"] == [
        *("Which model is best?", "What did it cost?", "Where does it fail?"),
        *("How did each pretraining go?", "How did each search go?", "Appendix"),
    ]
    assert (seen["markup"], seen["fetched"], seen["overflow"]) == (0, 0, 0)
    assert min(seen["widths"]) > 150
    assert "Notes" in seen["folded"]
    assert {NAME, "ELECTRA-DeBERTa", f"{bench.best(NAME)[0].scores['rte']:.2f}"} <= set(seen["cells"])
    assert {f"1 {NAME}", "<i>$T$", "AVG", "device-hours"} <= set(seen["cost"])
    assert {NAME, "Held-out MLM loss", "Probe: SST"} <= set(seen["pretraining"])
    assert f"{NAME} on <i>$T$" in seen["failures"]
    search = seen["searches"][f"{NAME} on rte"]
    states = [trial.state for trial in bench.trials(bench.best(NAME)[0].jobs["rte"])]
    assert search["panels"] == ["Trials", "By lr", "Expected best"]
    assert search["marks"] == {
        ".diamond.winner": [1, 1],
        ".dot.done": [states.count("done") - 1] * 2 + [6],
        ".cross.pruned": [states.count("pruned")] * 2,
        ".line.repeat": [3],
    }


def test_a_report_refers_to_nothing_outside_itself_and_replaces_an_earlier_one(call, finished, tmp_path):
    path = tmp_path / "report.html"
    call(f"report --out {path}")
    assert "the paper's rows alone" in path.read_text()
    call(f"report --out {path} --home {finished / 'home'} --model '{NAME}'")
    text = path.read_text()
    assert "=other" not in text
    assert "<svg" in text
    assert str(finished) not in text
    assert {target[0] for target in re.findall(r'(?:href="|src="|url\()([^")]+)', text)} == {"#"}


@pytest.fixture
def searched(store):
    """Adds a finished search of RTE with these accuracies, and perhaps its seed repeats. Returns the jobs."""
    spec = submit(store, FinetuneRequest(model="bert", task="rte"), dry_run=True).jobs[-1].spec

    def add_job(spec, scores, test):
        job = store.add_job(spec, len(scores), 0)
        store.move_job(job.id, "running")
        store.record_facts(job.id, Facts(data="dev", test=test and "test", weights=spec.model.name))
        for number, score in enumerate(scores):
            trial, arrays = store.add_trial(job.id, number, spec.first_params, number), {}
            store.add_report(trial, 8, 8, score, {f"{TEST}accuracy": test} if test else {}, "done")
            for prefix, accuracy in {"": score, TEST: test or 0}.items():
                arrays[f"{prefix}labels"] = np.ones(ROWS, int)
                arrays[f"{prefix}predictions"] = (np.arange(ROWS) < accuracy * ROWS / 100).astype(int)
            (path := predictions_file(store.workspace.job(job.id), number)).parent.mkdir(parents=True, exist_ok=True)
            np.savez(path, **arrays)
        store.move_job(job.id, "done")
        return store.job(job.id)

    def add(name, scores, seeds=(), test=None):
        own = replace(spec, model=replace(spec.model, name=name, job=None))
        search = add_job(own, scores, test)
        return [search, add_job(replace(own, repeats=search.id), seeds, test)] if seeds else [search]

    return add


def texts(pattern, text):
    bare = (re.sub("<sup>.*?</sup>|<[^>]+>", " ", found) for found in re.findall(pattern, text, re.S))
    return [" ".join(html.unescape(found).split()) for found in bare]


def verdict(text):
    return texts('class="claim">(.*?)</p>', text)[0], texts('class="evidence.*?">(.*?)</p>', text)[0]


def lines(text, caption):
    return texts("<tr>(.*?)</tr>", text.partition(f"<caption>{caption}</caption>")[2].partition("</table>")[0])[1:]


@pytest.mark.parametrize(
    ("a", "b", "claim", "evidence"),
    [
        (
            ([80], [79, 80, 81]),
            ([90], [59, 60, 61]),  # a lucky trial does not make it the best
            "a is best, and its lead is more than noise.",
            r"It scores 80.00 on the dev set of RTE. It is 20.00 points ahead of b on dev data .*, over 3 finetuning",
        ),
        (
            ([80], [75, 80, 85]),
            ([80], [74, 79, 84]),
            "No clear winner: these runs do not tell a from b.",
            r"1.00 points ahead of b on dev data \(95% interval -",
        ),
        (
            ([80], [50, 51]),
            ([60],),
            "a scores highest, but without seed repeats its lead may be luck.",
            "20.00 points ahead .* the interval leaves out the noise of seeds",
        ),
        (
            ([80], [79, 81], 50),
            ([70], [69, 71], 75),
            "a has the highest dev score, but b is ahead on test data.",
            "a scores 80.00 on the dev set of RTE, and 50.00 on test. It is 25.00 points behind b on test data",
        ),
        (([70, 80],), None, "a scores 80.00 on the dev set of RTE.", "No other model .* Without seed repeats"),
        (([80], [70, 72, 74]), None, "a scores 72.00 on the dev set of RTE.", "deviation over seeds is 2.00"),
    ],
)
def test_the_verdict_claims_no_more_than_the_runs_show(store, searched, a, b, claim, evidence):
    if b:
        searched("b", *b)
    searched("a", *a)
    said = verdict(page.render(store, None, None))
    assert said[0] == claim
    assert re.search(evidence, said[1])


def test_lost_predictions_leave_a_lead_untested_and_name_no_folder(store, searched):
    searched("a", [80])
    (job,) = searched("b", [60])
    shutil.rmtree(store.workspace.job(job.id))
    text = page.render(store, None, None)
    assert verdict(text)[0] == "a scores highest, but its lead over b cannot be tested."
    assert str(store.workspace.root) not in text


def test_a_study_has_its_variants_alone_each_against_the_first(store, searched, call, tmp_path):
    scores = {"plain": 60, "wide": 80, "deep": 61, "narrow": 30}
    members = [
        Variant(name, {"hidden": score}, searched(f"org/{name}", [score], [score - 2, score, score + 2], score))
        for name, score in scores.items()
    ]
    record_study(store, "shapes", [*members, Variant("waiting", {"hidden": 1}, [])])
    searched("outsider", [99])
    call(f"report --study shapes --out {tmp_path / 'report.html'}")
    text = (tmp_path / "report.html").read_text()
    assert "outsider" not in text
    assert verdict(text)[0] == "wide is best, and its lead is more than noise."
    assert verdict(text)[1].endswith(
        "first variant, plain: wide is better; narrow is worse; deep is too close to call."
    )
    dev, test = (lines(text, f"{split} scores of the study shapes: means over seeds") for split in ("Dev", "Test"))
    assert (dev[1], test[1], dev[4][-1]) == ("wide 80 80.00 ± 2.00", "wide 80 80.00 ± 0.00", "-")
    assert set(re.findall("<strong>(.*?)</strong>", text)) == {"80.00"}
    gaps = [line.split()[:3] for line in lines(text, "Each variant against plain")]
    assert gaps == [["wide", "test", "+20.00"], ["deep", "test", "+1.00"], ["narrow", "test", "-30.00"]]
    assert "not both" in call("report --study shapes --model outsider", 2).err


def with_errors(store, job, names):
    """Class n is right n + 1 times, and is taken for the next class n + 3 times."""
    confusion = [
        {"true": name, "predicted": names[(n + step) % len(names)], "count": n + 1 + 2 * step}
        for n, name in enumerate(names)
        for step in (0, 1)
    ]
    mistake = {"texts": ["<script>" + "長" * 2000], "true": names[0], "predicted": names[1], "confidence": 0.97}
    found = {
        "metric": "accuracy",
        "score": 60.0,
        "examples": ROWS,
        "baseline": {"answer": names[0], "score": 65.0},
        "classes": [
            {"name": name, "precision": None, "recall": 25, "f1": 99 - n / 20, "count": 4}
            for n, name in enumerate(names)
        ],
        "confusion": confusion,
        "mistakes": [mistake | {"detail": ""}] * 50,
    }
    (path := errors_file(store.workspace.weights(job.id, 0))).parent.mkdir(parents=True)
    path.write_text(json.dumps(found))
    return page.render(store, None, None)


def test_failures_show_classes_confusions_the_baseline_and_mistakes_as_text(store, searched):
    (job,) = searched("a", [60])
    assert "These winners stored no analysis" in page.render(store, None, None)
    text = with_errors(store, job, ["<yes>", "no"])
    assert lines(text, "By class") == ["<yes> - 25.00 99.00 4", "no - 25.00 98.95 4"]
    assert lines(text, "Confusion matrix") == ["1 <yes> 1 3", "2 no 4 2"]
    assert "accuracy 60.00; baseline 65.00" in text
    assert "The model does not beat it." in text
    assert texts("<li>(<div>.*?)</li>", text) == [f"said no 97% sure true <yes> <script>{'長' * 392}…"] * 5
    assert "<script" not in text


def test_a_thousand_classes_show_the_weakest_and_the_commonest_confusions(store, searched):
    text = with_errors(store, searched("a", [60])[0], [f"c{n}" for n in range(1000)])
    weakest, confused = lines(text, "The 20 weakest of 1,000 classes"), lines(text, "The commonest confusions")
    assert (len(weakest), weakest[0].split()[0]) == (20, "c999")
    assert (len(confused), confused[0]) == (15, "c999 c0 1,002")
    assert len(text) < 40_000


def test_a_large_workspace_keeps_its_best_rows_and_latest_searches_and_says_so(store, searched, monkeypatch):
    monkeypatch.setattr(page, "MAX_SEARCHES", 2)
    monkeypatch.setattr(boards, "MAX_ROWS", 2)
    for name, score in {"a": 90, "b": 50, "c": 80, "d": 60}.items():
        searched(name, [40, score])
    text = page.render(store, None, None)
    assert [line[0] for line in lines(text, "Size, and cost in device-hours")] == ["a", "c"]
    assert texts(r"<h3>(\w on rte)</h3>", text) == ["c on rte", "d on rte"]
    assert "2 more rows are not shown" in text
    assert "the latest 2 of 4 searches" in text


def test_a_pretraining_search_is_drawn_before_any_finetuning_and_won_by_its_lowest_loss(store):
    made_up.search(store, trials=6)
    lowest = min(score for *_, state, score in made_up.work(store, made_up.bowl) if state == "done")
    text = page.render(store, None, None)
    assert texts("<h2>(.*?)</h2>", text)[1:] == ["How did each pretraining go?", "How did each search go?"]
    assert f"best mlm_loss {lowest:.2f};" in text


@pytest.mark.parametrize(
    ("axis", "ticks"),
    [
        (Axis.linear([61.2, 68.9]), "62 64 66 68"),
        (Axis.linear([0, 1_450_000], whole=True), "0 500k 1M 1.5M"),
        (Axis.linear([1, 2], whole=True), "1 2"),
        (Axis.linear([0.1, 0.3, float("inf")]), "0.1 0.15 0.2 0.25 0.3"),
        (Axis.linear([0, 0]), "-1 -0.5 0 0.5 1"),
        (Axis.logarithmic([1e-5, 1e-3]), "1e-5 1e-4 0.001"),
    ],
)
def test_ticks_are_round_and_short(axis, ticks):
    assert " ".join(axis.ticks.values()) == ticks


def test_a_point_is_drawn_where_its_axes_say():
    panel = Panel("", "", Axis(1, 100, {}, is_log=True), Axis(0, 4, {}), width=142, height=136)
    panel.lines("done", [[(1, 0), (10, 1), (50, float("nan")), (100, 4)]])
    assert panel.layers[0].path == "M34 106 84 81 134 6"
