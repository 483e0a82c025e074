"""`sb doctor`."""

from dataclasses import asdict

from typer import Exit

from sb.cli.options import Format, FormatOption, Home
from sb.cli.output import show_json, show_table
from sb.cli.run import Device
from sb.scheduler.running.options import RunOptions
from sb.store.workspace import Workspace


def doctor(device: Device = RunOptions.device, format: FormatOption = Format.table, home: Home = None) -> None:
    """Check the device, the precision, the disk and the database. Exits 1 if any has a problem."""
    from sb.scheduler.machine.checkup import checkup

    findings = checkup(Workspace.at(home), device)
    if format is Format.json:
        show_json(list(map(asdict, findings)))
    else:
        rows = [(item.check, "ok" if item.ok else "PROBLEM", item.detail) for item in findings]
        show_table(("Check", "Result", "Detail"), rows)
    if not all(item.ok for item in findings):
        raise Exit(1)
