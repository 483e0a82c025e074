import os
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("setup", "message"),
    [
        ("import ray", "imported before"),
        ("guard_environment(); import ray._private.node as node; del node.Node.start_api_server", "off the network"),
    ],
)
def test_ray_is_not_started_without_its_guard(setup, message):
    # `ray.init` is taken away first, so that a broken guard fails this test without starting anything.
    start = "import ray; ray.init = None\nlocal_ray(1, 0).__enter__()"
    code = f"from sb.scheduler.running.ray.start import *\n{setup}\n{start}"
    clean = {key: value for key, value in os.environ.items() if not key.startswith(("RAY_", "TUNE_"))}
    assert message in subprocess.run([sys.executable, "-c", code], env=clean, capture_output=True, text=True).stderr
