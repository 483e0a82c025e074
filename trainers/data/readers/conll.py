"""Files with a word to a line and an empty line after each sentence: CoNLL's columns, and CoNLL-U."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import dropwhile, groupby, islice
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
_MARK = re.compile(r"O|[BIESLUM]-\w\S*")
_LANGUAGE = re.compile(r"[a-z]{2,3}(-[a-z-]+)?:(?=.)")  # WikiANN has it before every word
_SAMPLE = 2000  # lines

_Text = tuple[int, str]
_Line = tuple[int, list[str]]


def _cells(line: str) -> list[str]:
    """A wide or a no-break space may be a word, or lie within one."""
    line = line.rstrip()
    return [cell.strip() for cell in (line.split("\t") if "\t" in line else filter(None, line.split(" ")))]


def _is_break(line: _Text) -> bool:
    return line[1].isspace() or line[1].startswith("-DOCSTART-")


def _sentences(text: Iterable[str]) -> Iterator[list[_Line]]:
    """Without the comments above them. A line such as `# O` is a word, as hashtags are in tweets."""
    for is_break, block in groupby(enumerate((line.removeprefix("\ufeff") for line in text), 1), _is_break):
        found = [] if is_break else list(block)
        if found := list(dropwhile(partial(_is_comment, found[-1][1] if found else ""), found)):
            yield [(number, _cells(line)) for number, line in found]


def _is_comment(last: str, line: _Text) -> bool:
    """`last` is the sentence's last line."""
    if not (text := line[1]).startswith("#"):
        return False
    return ("\t" in last and "\t" not in text) or len(_cells(text)) != len(_cells(last)) or bool(_REMARK.match(text))


def looks_like_conll(text: IO[str], where: object) -> bool:
    """Its lines come in blocks, and nearly all have the same number of columns, with single words in them."""
    sentences = list(_sentences(islice(lines(text, where), _SAMPLE)))
    words = [cells for sentence in sentences for _, cells in sentence]
    if len(sentences) < 2 or not 1.5 <= len(words) / len(sentences) <= 300:
        return False
    [(width, _)] = Counter(map(len, words)).most_common(1)
    usual = [cells for cells in words if len(cells) == width and " " not in "".join([*cells[:2], cells[-1]])]
    names = _usual_names(sentences[0]) if len(sentences[0][-1][1]) == width else ()
    place = next((n for n, name in enumerate(names[:width]) if name in ("tags", "upos")), -1)
    has_tags = len({cells[place] for cells in usual}) <= max(50, len(usual) / 4)
    return len(usual) > 0.9 * len(words) and (has_tags or (width == 1 and "," not in words[0][0][1:]))


def conll_table(text: IO[str], where: object, names: Sequence[str] = ()) -> Table:
    """A record for each sentence, with a list for each column, and the `lines` of its words.

    Without `names`, the first column is `tokens`, the last `tags`, and each also goes by its number, from 1.
    """

    def rows() -> Iterator[Row]:
        columns: Sequence[str] = ()
        language = ""
        for sentence in _sentences(lines(text, where)):
            if not columns:
                columns = names or _usual_names(sentence)
                if (found := _LANGUAGE.match(sentence[0][1][0])) and len(sentence) > 1:
                    language = found[0] * all(cells[0].startswith(found[0]) for _, cells in sentence)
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
                cells_by_column[0] = [word.removeprefix(language) for word in cells_by_column[0]]
                record = {str(n): cells for n, cells in enumerate(cells_by_column, 1)}
                record |= zip(columns, cells_by_column, strict=True)
                yield sentence[0][0], [record | {"lines": [number for number, _ in sentence]}]

    return Table(where, rows(), has_header=False)


def _usual_names(sentence: list[_Line]) -> Sequence[str]:
    [(width, _)] = Counter(len(cells) for _, cells in sentence).most_common(1)
    if width == len(UNIVERSAL) and sentence[0][1][0][:1].isdigit():
        return UNIVERSAL
    firsts, lasts = (all(_MARK.fullmatch(cells[place]) for _, cells in sentence) for place in (0, -1))
    if width == 2 and len(sentence) > 1 and firsts and not lasts:
        return "tags", "tokens"  # as MIT's corpora have them
    names = [str(number) for number in range(1, width + 1)]
    is_numbered = width > 2 and [cells[0] for _, cells in sentence[:3]] == ["1", "2", "3"][: len(sentence)]
    names[-1], names[is_numbered] = "tags", "tokens"
    if is_numbered and width > 3 and all(_MARK.fullmatch("".join(cells[2:3])) for _, cells in sentence):
        names[-1], names[2] = str(width), "tags"  # as GermEval and Universal NER have further columns after the tags
    return names
