"""Runs `sb` as a user does, and prints tables in Markdown."""

import json
import subprocess
import sys
from pathlib import Path


def sb(home: Path, *args: object, **settings: object) -> str:
    """Keyword arguments become `--set` options."""
    fixed = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
    command = [sys.executable, "-m", "sb.cli", "--home", str(home), *map(str, args), *fixed]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def finished_trials(home: Path) -> dict[tuple[str, str | None], list[dict]]:
    """By model and task."""
    jobs = {job["id"]: job["model"] for job in json.loads(sb(home, "queue", "list", "--format", "json"))}
    found: dict[tuple[str, str | None], list[dict]] = {}
    for trial in json.loads(sb(home, "trials", "--format", "json")):
        if trial["state"] == "done":
            found.setdefault((jobs[trial["job"]], trial["task"]), []).append(trial)
    return found


def line(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|")


def heading(*titles: str) -> None:
    print()
    line(*titles)
    print("|---" * len(titles) + "|")
