"""Schedules that follow from the settings."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sb.search_spaces.settings import Pretraining


@given(st.integers(1, 60), st.integers(1, 40), st.floats(0, 1))
def test_a_batch_ramp_only_grows_and_skips_no_input(steps, size, ramp):
    settings = Pretraining(steps=steps, batch_size=size, batch_ramp=ramp)
    sizes = np.diff([settings.inputs_before(step) for step in range(steps + 1)]).tolist()
    assert settings.inputs_before(0) == 0
    assert sizes == sorted(sizes) == [count for stage, count in settings.batch_stages() for _ in stage]
    assert min(sizes) >= size / 8
    assert set(sizes[round(ramp * steps) :]) <= {size}
