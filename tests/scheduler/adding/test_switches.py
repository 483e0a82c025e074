"""Switches that cannot work together."""

import pytest

from sb.scheduler.adding.requests import PretrainRequest
from sb.scheduler.adding.submit import add_pretrain
from sb.search_spaces.errors import InputError


@pytest.mark.parametrize(
    ("preset", "space", "message"),
    [
        ("bert", "disentangled_embeddings = [true, false]", "needs a generator"),
        ("bert", "span_words = [2, 3]", "needs masking=span"),
        ("bert", "local_start = [true]", "needs relative positions"),
        ("deberta", "rotary = [false, true]", "positions of its own"),
        ("bert", "hidden = [256, 72]\nheads = [4, 8]\nrotary = [false, true]", "each head has 9"),
    ],
)
def test_a_switch_that_cannot_work_is_refused_when_it_is_queued(preset, space, message, store, tmp_path):
    (tmp_path / "space.toml").write_text(space)
    with pytest.raises(InputError, match=message):
        add_pretrain(store, PretrainRequest(model=preset, trials=4, space=str(tmp_path / "space.toml")))
