"""`sb gc`."""

from typing import Annotated

from typer import Option

from sb.cli.options import Format, FormatOption, Home, open_store
from sb.cli.output import show, show_json, show_table
from sb.cli.progress.phrases import size
from sb.store.garbage import collect


def gc(
    dry_run: Annotated[bool, Option("--dry-run", help="List what would go, and remove nothing.")] = False,
    format: FormatOption = Format.table,
    home: Home = None,
) -> None:
    """Free the disk of what no job needs. Results, winners and their milestones stay."""
    store = open_store(home)
    store.check()  # what is needed is read from it
    found = collect(store, dry_run)
    if format is Format.json:
        show_json([{"path": str(item.path), "what": item.what, "bytes": item.bytes} for item in found])
    elif found:
        rows = [(item.path.relative_to(store.workspace.root), size(item.bytes), item.what) for item in found]
        show_table(("Path", "Size", "What"), rows, right=("Size",), names=("Path",))
        show(f"{'Would free' if dry_run else 'Freed'} {size(sum(item.bytes for item in found))}.")
    else:
        show("Nothing to free.")
