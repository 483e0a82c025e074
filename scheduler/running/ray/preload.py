"""What each of Ray's worker processes imports as it starts, while the driver is importing Tune."""

import os
from pathlib import Path

from sb.scheduler.running import worker  # noqa: F401
from sb.scheduler.running.ray import trainable  # noqa: F401
from sb.scheduler.running.ray.start import FOLDER_VARIABLE

Path(os.environ[FOLDER_VARIABLE], f"warm-{os.getpid()}").touch()
