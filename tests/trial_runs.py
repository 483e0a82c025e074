"""Runs whole trials in this process, without Ray."""

import pytest

from sb.search_spaces.facts import Facts
from sb.trainers.jobs.trial import TrialRunner
from sb.trainers.messages import Assignment, Attempt, Interrupted, Notice, Report


def assignment(spec, folder, **changes):
    paths = {name: folder / name for name in ("job_folder", "checkpoint", "weights", "milestones", "cache")}
    start = {
        "params": {},
        "seed": 7,
        "facts": Facts(),
        "reported": 0,
        "best": None,
        "start": None,
        "checkpoint_seconds": 1e9,
    }
    return Assignment(spec=spec, **paths, **start | changes)


def reports(spec, folder, **changes):
    return [item for item in TrialRunner().run(assignment(spec, folder, **changes)) if isinstance(item, Report)]


def broken_run(spec, folder, kill):
    """Interrupts or kills the trial every few messages until it ends. Returns its reports and where it resumed."""
    stored, resumed, runner = [], [], TrialRunner()
    while len(stored) < 8:
        trial = runner.run(assignment(spec, folder, reported=len(stored), checkpoint_seconds=0 if kill else 1e9))
        patience = None
        for message in trial:
            if isinstance(message, Attempt):
                stuck = resumed[-1:] == [message.step]
                resumed.append(message.step)
                patience = 1000 if stuck else 3
            elif isinstance(message, Report):
                stored.append(message)
                patience = 2
            elif patience is not None and (patience := patience - 1) == 0:
                if not kill:
                    with pytest.raises(Interrupted):
                        trial.throw(Interrupted())
                break
    return stored, resumed


def notices_and_reports(spec, folder, **changes):
    messages = list(TrialRunner().run(assignment(spec, folder, **changes)))
    return [item.text for item in messages if isinstance(item, Notice)], messages
