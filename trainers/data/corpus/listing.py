"""Which files of a folder are a corpus's text. It goes by their names, so it is quick."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path, PurePath
from typing import NamedTuple

from sb.search_spaces.errors import InputError
from sb.trainers.data.readers.opening import reading, uncompressed_name

MAX_FILES = 200_000  # each takes a kilobyte of memory
FORMATS = "plain text, JSON Lines, CSV, Parquet or .tar, perhaps compressed (.gz, .bz2, .xz, .zst)"
# `notice.txt` and `authors.txt` may well be text, so those names count only in capitals.
_ABOUT = re.compile(
    r"""(
        (?i: readme ([._-][a-z]{2})? | (un)?licen[cs]e | copying ([.]lesser)? | (md5|sha\d+|check)sums? )
        | LICEN[CS]E[-_.][-\w.]+ | AUTHORS | CHANGELOG | CHANGES | CITATION | CONTRIBUTORS | COPYRIGHT | MANIFEST
        | NOTICE | SOURCES | VERSION | Makefile
    ) (?i: [.](txt|md|rst) )?
    | dataset_(infos?|dict)[.]json | (state|metadata)[.]json | ~[$].* | .*~
    """,
    re.VERBOSE,
)
_NO_TEXT = re.compile(
    r"[.](ini|db|url|lnk|lock|log|bak|tmp|md5|sha\d+|sig|cff|bib|toml|ya?ml|cfg|py|pyc|ipynb|sh|bat"
    r"|png|jpe?g|gif|svg|webp|tiff?|mp3|mp4|wav)"
)
# These may hold text, so skipping them would lose some of the corpus, and reading them would train on markup.
_UNREADABLE = re.compile(r"[.](pdf|docx?|odt|rtf|epub|html?|xml|zip|7z|rar|arrow|pkl|npy|bin)")


class Listing(NamedTuple):
    files: list[Path]  # sorted
    skipped: list[Path]
    held_out: list[Path]  # as the evaluation corpus


def list_corpus(path: Path, without: Path | None = None) -> Listing:
    """`without` is the evaluation corpus, whose files are left out under any name."""
    if path.is_dir():
        found = sorted(islice(_walk(path), MAX_FILES + 1))
        if len(found) > MAX_FILES:
            raise InputError(f"{path} holds more than {MAX_FILES:,} files. Pack them into archives or JSON Lines.")
        files = [file for file in found if is_content(file.relative_to(path))]
    else:
        found = files = [path]
    if not files:
        raise InputError(f"{path} holds no corpus files: {FORMATS}.")
    skipped, held_out = sorted(set(found) - set(files)), []
    if without:
        inodes = set(map(_inode, list_corpus(without).files))
        held_out = [file for file in files if _inode(file) in inodes]
        if not (files := sorted(set(files) - set(held_out))):
            raise InputError(f"All of {path} is in the evaluation corpus, so nothing is left to train on.")
    for file in files:
        check_readable(file.name, file)
    return Listing(files, skipped, held_out)


def is_content(name: PurePath) -> bool:
    if any(map(_is_hidden, name.parts)):
        return False
    return not (_ABOUT.fullmatch(name.name) or _NO_TEXT.fullmatch(name.suffix.lower()))


def check_readable(name: str, where: object) -> None:
    if _UNREADABLE.fullmatch(uncompressed_name(name).suffix):
        raise InputError(f"{where} is not a corpus file. Move it away, or convert it to {FORMATS}.")


def stamp(file: Path) -> tuple[str, int, int, int]:
    """Changes when the file's text may have."""
    with reading(file):
        status = file.stat()
    return str(file), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _inode(file: Path) -> tuple[int, int]:
    with reading(file):
        status = file.stat()
    return status.st_dev, status.st_ino


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "__MACOSX", "__pycache__"))


def _walk(folder: Path) -> Iterator[Path]:
    """Its files, and its hidden folders in place of theirs. A folder that links lead to twice is entered once."""

    def fail(error: OSError) -> None:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.")

    entered = set()
    for root, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        if (inode := _inode(Path(root))) in entered:
            folders.clear()
            continue
        entered.add(inode)
        yield from (Path(root, name) for name in (*names, *filter(_is_hidden, folders)))
        folders[:] = sorted(name for name in folders if not _is_hidden(name))
