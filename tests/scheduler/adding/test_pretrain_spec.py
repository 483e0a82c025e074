"""What a pretraining inherits, and its plug-in's classes."""

import pytest

from sb.scheduler.api import Bench, InputError
from support import TINY

ATTENTION = """
from torch import nn
from sb.trainers.plugin import attention
@attention("mine")
class Mine(nn.Module):
    def __init__(self%s):
        super().__init__()
    def forward(self, q, k, v, bias):
        %s
"""


def test_further_pretraining_keeps_its_parents_held_out_text(language, tmp_path):
    for name in ("first", "second"):
        (tmp_path / f"{name}.txt").write_text("kalo mise runa.\n")
    text = {"corpus": language / "corpus.txt", "tokenizer": language / "tokenizer"}
    Bench().pretrain("bert", name="parent", eval_corpus=tmp_path / "first.txt", **text)
    [kept] = Bench().pretrain("parent", steps=5)
    [changed] = Bench().pretrain("parent", steps=5, eval_corpus=tmp_path / "second.txt")
    assert [job.spec.eval_corpus for job in (kept, changed)] == [f"{tmp_path}/first.txt", f"{tmp_path}/second.txt"]


@pytest.mark.parametrize(
    ("arguments", "body", "message"),
    [
        ("", "return v", r"TypeError: Mine.__init__\(\) takes 1"),
        (", shape", "return v @ w", "at line 9 of idea.py: NameError"),
        (", shape", "return v[..., 1:]", "in the shape of v"),
        (", shape", "raise NotImplementedError('this kernel needs CUDA')", None),
    ],
)
def test_a_plugins_class_is_tried_when_it_is_queued(arguments, body, message, store, tmp_path):
    (plugin := tmp_path / "idea.py").write_text(ATTENTION % (arguments, body))
    (space := tmp_path / "space.toml").write_text("attention = ['softmax', 'mine']")
    options = {"plugins": plugin, "space": space, "trials": 2, "settings": TINY}
    if message:
        with pytest.raises(InputError, match=message):
            Bench().pretrain("bert", **options)
    else:
        Bench().pretrain("bert", **options)
    assert len(store.jobs()) == (message is None)
