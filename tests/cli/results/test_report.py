"""The report, as a browser lays it out."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

NAME = "<b>a_b&[red]=1"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
# The report forbids scripts, so this one looks at it from a page around it.
INSPECTOR = """<!doctype html><iframe src="report.html" width="1200" height="900"></iframe><script>
onload = () => {
  const view = frames[0], page = view.document, all = (query, root = page) => [...root.querySelectorAll(query)];
  const marks = (figure, kind) =>
    all(`[id="${kind}"]`, figure).map(group => all(":not(defs) > use, g > path", group).length);
  document.body.textContent = JSON.stringify({
    sections: all("h2").map(item => item.textContent),
    cells: all("td").map(cell => cell.firstChild?.textContent),
    markup: all("b, i").length,
    fetched: view.performance.getEntriesByType("resource").length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    figures: all("figure").map(figure => ({
      title: figure.querySelector("h3").textContent,
      height: figure.querySelector("svg").getBoundingClientRect().height,
      texts: all("text", figure).map(item => item.textContent.trim()),
      marks: Object.fromEntries(["done", "pruned", "winner", "repeat"].map(kind => [kind, marks(figure, kind)])),
    })),
  });
};
</script>"""


def inspect(folder):
    (folder / "inspector.html").write_text(INSPECTOR)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync allow-file-access-from-files dump-dom" + " no-sandbox" * (os.geteuid() == 0)
    command = [CHROMIUM, *(f"--{flag}" for flag in flags.split()), "--host-resolver-rules=MAP * ~NOTFOUND"]
    command += [f"--user-data-dir={folder / 'profile'}", (folder / "inspector.html").as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    return json.loads(html.unescape(re.search("<body>(.*)</body>", page, re.S)[1]))


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium")
def test_the_report_in_a_browser(bench, call, tmp_path):
    call(f"report --out {tmp_path / 'report.html'}")
    page = inspect(tmp_path)
    assert page["sections"] == ["Leaderboard", "Score against compute", "Pretraining", "Searches", "Appendix"]
    assert (page["markup"], page["fetched"], page["overflow"]) == (0, 0, 0)
    assert {NAME, "81.53", f"{bench.best(NAME)[0].scores['rte']:.2f}"} <= set(page["cells"])
    figures = {figure["title"]: figure for figure in page["figures"]}
    assert all(figure["height"] > 150 for figure in figures.values())
    assert {NAME, "<i>$T$", "AVG", "device-hours"} <= set(figures["mine"]["texts"])
    assert {"Held-out MLM loss", "Probe: SST"} <= set(figures[NAME]["texts"])
    search = figures[f"{NAME} on rte"]
    states = [trial.state for trial in bench.trials(bench.best(NAME)[0].jobs["rte"])]
    assert {"Trials", "lr", "Expected best"} <= set(search["texts"])
    assert search["marks"] == {  # in the panel of curves, and in that of the one setting
        "winner": [1, 1],
        "done": [states.count("done") - 1] * 2,
        "pruned": [states.count("pruned")] * 2,
        "repeat": [1, 1, 1],
    }


def test_a_report_refers_to_nothing_outside_itself_and_replaces_an_earlier_one(call, finished, tmp_path):
    path = tmp_path / "report.html"
    call(f"report --out {path}")
    assert "the paper's rows alone" in path.read_text()
    call(f"report --out {path} --home {finished / 'home'} --model '{NAME}'")
    page = path.read_text()
    assert "=other" not in page
    assert "<svg" in page
    assert str(finished) not in page
    assert {target[0] for target in re.findall(r'(?:href="|src="|url\()([^")]+)', page)} == {"#"}
