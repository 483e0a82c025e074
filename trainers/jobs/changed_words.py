"""Migrates a job's facts and checkpoint when a release reads its files into other examples."""

from pathlib import Path

import torch
from torch import nn

from sb.search_spaces.facts import Facts
from sb.search_spaces.specs import Spec
from sb.search_spaces.vocabularies import is_cased_unawares
from sb.trainers import checkpoint
from sb.trainers.models.parts.tables import UsedWords


def tokenizer_facts(spec: Spec, known: Facts, folder: Path, fingerprint: str) -> Facts:
    """0.1.0 lower-cased the text of a cased vocabulary. What it stored stays, and `cased_tokenizer` guards the job."""
    if known.cased_tokenizer or (
        spec.release == "0.1.0" and known.tokenizer not in (None, fingerprint) and is_cased_unawares(folder)
    ):
        return Facts(tokenizer=known.tokenizer, cased_tokenizer=fingerprint)
    return Facts(tokenizer=fingerprint)


def refit_words(path: Path, model: nn.Module) -> None:
    """A checkpoint has a row for each word of the examples, but not their ids. Give it the rows that `model` has.

    Finetuning moves a row far less than the distance to another word's, so the nearest pretrained row tells its id.
    """
    tables = [(name, module) for name, module in model.named_modules() if isinstance(module, UsedWords)]
    for candidate in (path, checkpoint.previous(path)):
        if not tables or not candidate.exists() or (found := checkpoint.read(candidate)) is None:
            continue
        (tensors, values), [(name, words)] = found, tables
        rows = tensors[f"{name}.weight/value"]
        untrained = words.table * rows[-1]
        ids = torch.cat([torch.cdist(part, untrained).argmin(1) for part in rows[:-1].split(1024)])
        if torch.equal(ids, words.used):
            return
        for key, old in tensors.items():
            if key.startswith(f"{name}.weight/"):
                whole = untrained.clone() if old is rows else torch.zeros_like(untrained)
                tensors[key] = torch.cat([whole.index_copy_(0, ids, old[:-1])[words.used], old[-1:]])
        checkpoint.save(path, tensors, values)
        checkpoint.previous(path).unlink(missing_ok=True)
        return
