"""Files with a word to a line and an empty line after each sentence: CoNLL's columns, and CoNLL-U."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import IO

from sb.search_spaces.errors import InputError
from sb.trainers.data.readers.columns import Row, Table
from sb.trainers.data.readers.opening import lines

CONLL = (".conllu", ".conll", ".conll03", ".iob", ".iob2", ".bio", ".bioes", ".bmes", ".annotated")
UNIVERSAL = ("id", "tokens", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_WORD_HEADINGS, _TAG_HEADINGS = (
    {"word", "words", "token", "tokens"},
    {"tag", "tags", "label", "labels", "ner", "ner_tags"},
)
_REMARK = re.compile(r"# (id |\S+ = )|#\t\S+://")
_SAMPLE = 2000  # lines

_Line = tuple[int, list[str]]


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.rstrip().split("\t")] if "\t" in line.rstrip() else line.split()


def _sentences(text: Iterable[str]) -> Iterator[list[_Line]]:
    """Without the comments above them. A line such as `# O` is a word, as hashtags are in tweets."""
    for is_blank, block in groupby(enumerate(text, 1), lambda line: line[1].isspace()):
        found = [] if is_blank else [(number, line.removeprefix("\ufeff")) for number, line in block]
        width = len(_cells(found[-1][1])) if found else 0
        while found and _is_comment(found[0][1], width):
            del found[0]
        if found:
            yield [(number, _cells(line)) for number, line in found]


def _is_comment(line: str, width: int) -> bool:
    if line.startswith("-DOCSTART-"):
        return True
    return line.startswith("#") and (len(_cells(line)) != width or bool(_REMARK.match(line)))


def looks_like_conll(text: IO[str], where: object) -> bool:
    """Its lines come in blocks, nearly all have the same number of columns, and the first holds single words."""
    sentences = list(_sentences(islice(lines(text, where), _SAMPLE)))
    words = [cells for sentence in sentences for _, cells in sentence]
    if len(sentences) < 2 or not 1.5 <= len(words) / len(sentences) <= 300:
        return False
    [(width, _)] = Counter(map(len, words)).most_common(1)
    usual = [cells for cells in words if len(cells) == width and " " not in cells[0] + cells[-1]]
    tags = {cells[3 if width == len(UNIVERSAL) else -1] for cells in usual}
    return width > 1 and len(usual) > 0.9 * len(words) and len(tags) <= max(50, len(usual) / 4)


def conll_table(text: IO[str], where: object, names: Sequence[str] = ()) -> Table:
    """A record for each sentence, with a list for each column, and the `lines` of its words.

    Without `names`, the first column is `tokens`, the last `tags`, and each also goes by its number, from 1.
    """

    def rows() -> Iterator[Row]:
        columns: Sequence[str] = ()
        for sentence in _sentences(lines(text, where)):
            if not columns:
                columns = names or _usual_names(sentence)
                first = [cell.lower() for cell in sentence[0][1]]
                sentence = sentence[first[0] in _WORD_HEADINGS and first[-1] in _TAG_HEADINGS :]
            if columns is UNIVERSAL:  # a range stands for the words below it, and a decimal for one that is not there
                sentence = [line for line in sentence if not {"-", "."} & set(line[1][0])]
            for number, cells in sentence:
                if len(cells) != len(columns):
                    raise InputError(
                        f"{where}, line {number}: {len(cells)} columns, where {len(columns)} are expected."
                    )
            if sentence:
                cells_by_column = list(map(list, zip(*(cells for _, cells in sentence), strict=True)))
                record = {str(n): cells for n, cells in enumerate(cells_by_column, 1)}
                record |= zip(columns, cells_by_column, strict=True)
                yield sentence[0][0], [record | {"lines": [number for number, _ in sentence]}]

    return Table(where, rows())


def _usual_names(sentence: list[_Line]) -> Sequence[str]:
    [(width, _)] = Counter(len(cells) for _, cells in sentence).most_common(1)
    if width == len(UNIVERSAL) and sentence[0][1][0][:1].isdigit():
        return UNIVERSAL
    names = [str(number) for number in range(1, width + 1)]
    is_numbered = width > 2 and [cells[0] for _, cells in sentence[:3]] == ["1", "2", "3"][: len(sentence)]
    names[-1], names[is_numbered] = "tags", "tokens"
    if is_numbered and width > 3 and all(cells[2] == "O" or cells[2][1:2] == "-" for _, cells in sentence):
        names[-1], names[2] = str(width), "tags"  # as GermEval and Universal NER have further columns after the tags
    return names
