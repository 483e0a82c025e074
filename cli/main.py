"""The `sb` command."""

import io
import os
import sys
from collections.abc import Callable

import typer

from sb.cli import demo, doctor, gc, pause, run, tokenizer
from sb.cli.options import Home
from sb.cli.output import say
from sb.cli.progress import history, status, wait
from sb.cli.queue import add, edit, remove, rerun
from sb.cli.repeats import refuse_repeats
from sb.cli.results.commands import COMMANDS as RESULTS
from sb.search_spaces.errors import InputError
from sb.store.database import StoreError


def _group(help: str) -> typer.Typer:
    return typer.Typer(help=help, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


app = _group("From a text corpus to a Small-Bench NLP leaderboard row, on one GPU.")
queue_app, add_app = _group("Add, list and change jobs."), _group("Queue a job.")
tokenizer_app = _group("Make tokenizers.")

app.add_typer(queue_app, name="queue")
app.add_typer(tokenizer_app, name="tokenizer")
queue_app.add_typer(add_app, name="add")
add_app.command("pretrain")(add.pretrain)
add_app.command("finetune")(add.finetune)
add_app.command("study")(add.study)
queue_app.command("list")(edit.list_jobs)
tokenizer_app.command()(tokenizer.train)
_COMMANDS: tuple[Callable[..., None], ...] = (
    *(run.run, status.status, history.logs, history.show_job, wait.wait, pause.pause, pause.resume),
    *RESULTS,
    *(gc.gc, doctor.doctor, demo.demo),
)
for command in _COMMANDS:
    app.command({"show_job": "show", "evaluate": "eval"}.get(command.__name__))(command)
_EDITS: tuple[Callable[..., None], ...] = (
    *(edit.cancel, edit.retry, edit.extend, edit.move),
    *(remove.remove, edit.rename, rerun.rerun),
)
for command in _EDITS:
    queue_app.command()(command)


@app.callback()
def root(home: Home = None) -> None:
    if home:
        os.environ["SB_HOME"] = str(home)


def _summarise_commands(group: typer.Typer) -> None:
    """By their whole first sentence. Typer would cut it at the end of the line."""
    for item in group.registered_commands:
        item.short_help = " ".join((item.callback.__doc__ or "").split()).partition(". ")[0].rstrip(".") + "."
    for inner in group.registered_groups:
        assert inner.typer_instance
        _summarise_commands(inner.typer_instance)


_summarise_commands(app)
refuse_repeats(app)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as stderr is: a name must not fail in a narrow locale
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    try:
        app(prog_name="sb")
    except (InputError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(2)
    except StoreError as error:
        say(f"Error: the workspace's database cannot be used: {error}.")
        sys.exit(2)
