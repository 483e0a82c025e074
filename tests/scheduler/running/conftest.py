import pytest

from sb.scheduler.running.ray.start import guard_environment

guard_environment()  # these tests import Ray, for its ASHA


@pytest.fixture(autouse=True)
def always_looking(monkeypatch):
    monkeypatch.setattr("sb.scheduler.running.dispatcher._LOOK_SECONDS", 0)
