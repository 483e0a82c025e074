"""How the encoders that the fast path runs differ in their arithmetic. Needs no torch.

The keys are transformers' model types. `formats/names.py` has what each calls its sizes and weights.
"""

from dataclasses import dataclass, replace


@dataclass(frozen=True, kw_only=True)
class Family:
    architecture: str = "electra"  # the setting of that name which comes nearest
    counts_from_padding: bool = False  # its first position is the one past the padding token's id
    projects_first: bool = False  # and then normalises its embeddings, where the others normalise first
    shares_projections: bool = False  # its distances are normalised, and pass through the queries' and keys' matrices
    distance_scores: int = 0  # each head adds a learned score for the distance, which falls in so many buckets
    is_modern: bool = False  # it has rotary positions, pre-norm and a gated FFN, and drops out inside the FFN
    drops_mix: bool = True  # there is dropout on the attention's output
    # The dense layer between the first token and a classifier:
    activation: str = "tanh"
    needs_pooler: bool = False  # otherwise only a checkpoint that brings a trained one has it
    drops_before_pooler: bool = False


_ROBERTA = Family(architecture="roberta", counts_from_padding=True, needs_pooler=True, drops_before_pooler=True)
_DEBERTA = Family(architecture="deberta", projects_first=True, activation="gelu")
FAMILIES = {
    "bert": Family(),
    "electra": Family(),
    "distilbert": Family(drops_mix=False, activation="relu", needs_pooler=True),
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
    "camembert": _ROBERTA,
    "mpnet": replace(_ROBERTA, distance_scores=32),
    "deberta": _DEBERTA,
    "deberta-v2": replace(_DEBERTA, shares_projections=True, needs_pooler=True),  # which DeBERTa-v3's checkpoints are
    "modernbert": Family(is_modern=True, activation="gelu", needs_pooler=True),
}
FAMILY_NAMES = "BERT, DistilBERT, RoBERTa, XLM-R, CamemBERT, MPNet, ELECTRA, DeBERTa v1 and v3, and ModernBERT"
