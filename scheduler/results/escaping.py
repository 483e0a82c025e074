"""Keeps users' text as text in the formats that sb writes."""

import re

_LATEX = {
    **{char: "\\" + char for char in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "±": r"$\pm$",
    # After the line break that ends a row, these would be read as its options.
    **{char: "{" + char + "}" for char in "[]*"},
}


def markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>&|#~$])", r"\\\1", text)


def latex(text: str) -> str:
    escaped = re.sub("-(?=-)", "-{}", text.translate(str.maketrans(_LATEX)))
    return re.sub(r"(?<= )'(?=\w)", "`", escaped)  # or a quotation would open with a closing mark


def spreadsheet(text: str) -> str:
    """A cell that a spreadsheet would run as a formula gets the apostrophe that marks text."""
    is_formula = text.startswith(("=", "+", "-", "@")) and not re.fullmatch(r"[+-][\d.]*", text)
    return f"'{text}" if is_formula else text
