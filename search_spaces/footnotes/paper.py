"""The rows of Tables 1 and 2 in Kanakarajan, Kundumani and Sankarasubbu, Small-Bench NLP (arXiv 2109.10847)."""

from typing import NamedTuple

FEWEST_TRIALS, MOST_TRIALS = 5, 10


class PaperRow(NamedTuple):
    model: str
    stat: str
    scores: tuple[float, ...]  # in the order of `TASKS`
    avg: float  # as printed
    millions: int  # of parameters


# The paper ran four of these itself. It took ELECTRA and BERT-Base from the ELECTRA paper, which reports medians.
PAPER_ROWS = (
    PaperRow("BERT", "best", (45.00, 90.14, 86.27, 84.46, 88.59, 79.58, 87.22, 65.70), 78.37, 14),
    PaperRow("RoBERTa", "best", (44.72, 89.45, 85.30, 84.02, 89.84, 79.51, 87.39, 66.42), 78.33, 22),
    PaperRow("DeBERTa", "best", (47.82, 90.36, 88.49, 84.62, 88.31, 78.11, 86.67, 67.87), 79.03, 24),
    PaperRow("ELECTRA", "median", (56.80, 88.30, 87.40, 86.80, 88.30, 78.90, 87.90, 68.50), 80.36, 14),
    PaperRow("ELECTRA-DeBERTa", "best", (57.50, 90.40, 88.22, 86.74, 90.44, 81.78, 88.10, 69.09), 81.53, 15),
    PaperRow("BERT-Base", "median", (), 82.20, 110),
)
