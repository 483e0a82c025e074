"""Users' own tables, for tests to write and read."""

import csv
import zipfile
from xml.sax.saxutils import escape

import pandas
import pytest

from sb.search_spaces.suites import OwnTask
from sb.trainers.kinds.examples.describing import describe_task
from sb.trainers.kinds.examples.splits import read_task

TEXTS = ["n/a", "null", 'He said "no", twice.', "two\nlines", "=1+1", "Größe; 大", *(f"text {n}" for n in range(34))]
LABELS = [("good", "bad", "n/a", "null")[index % 4] for index in range(len(TEXTS))]
FRAME = pandas.DataFrame({"id": range(len(TEXTS)), "Review Text": TEXTS, "Mood": LABELS})


def read(path, metric=None, texts="review_text", label="mood", **options):
    task, place = describe_task(OwnTask.of("mine", texts, metric, label=label, **options), path)
    return task, read_task(task, place)


def examples(path, **options):
    task, splits = read(path, **options)

    def meaning(label):
        return task.labels[int(label)].lower() if task.labels else pytest.approx(label + task.offset)

    return {
        name: [(texts[0], meaning(y)) for texts, y in zip(s.texts, s.labels, strict=True)] for name, s in splits.items()
    }


def table(folder, labels, name="data.csv", separator=";"):
    with (folder / name).open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(
            [("review_text", "mood"), *((f"{name[0]}{n}{name[1]}", y) for n, y in enumerate(labels))]
        )
    return folder / name


def write_xlsx(path, *sheets, dimension="A1:A1"):
    """The least that a spreadsheet program opens. A sheet is a list of rows."""

    def cell(value):
        is_text = isinstance(value, str)
        return f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>' if is_text else f"<c><v>{value}</v></c>"

    spaces = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    numbers = range(1, len(sheets) + 1)
    with zipfile.ZipFile(path, "w") as archive:
        book = f'<Relationship Id="r" Type="{kinds}/officeDocument" Target="xl/workbook.xml"/>'
        archive.writestr("_rels/.rels", f"<Relationships>{book}</Relationships>")
        names = "".join(f'<sheet name="S{n}" sheetId="{n}" r:id="r{n}"/>' for n in numbers)
        archive.writestr("xl/workbook.xml", f'<workbook {spaces} xmlns:r="{kinds}"><sheets>{names}</sheets></workbook>')
        links = (f'<Relationship Id="r{n}" Type="{kinds}/worksheet" Target="worksheets/{n}.xml"/>' for n in numbers)
        archive.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{''.join(links)}</Relationships>")
        for number, rows in enumerate(sheets, 1):
            data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            sheet = f'<worksheet {spaces}><dimension ref="{dimension}"/><sheetData>{data}</sheetData></worksheet>'
            archive.writestr(f"xl/worksheets/{number}.xml", sheet)
