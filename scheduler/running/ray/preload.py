"""What each of Ray's worker processes imports as it starts, while the driver is importing Tune."""

import gc
import os
from importlib import import_module
from pathlib import Path

from sb.scheduler.running.ray.start import FOLDER_VARIABLE

gc.disable()  # imports make millions of objects and no garbage, and looking through them takes a fifth of their time
import_module("sb.scheduler.running.worker")
import_module("sb.scheduler.running.ray.trainable")
gc.freeze()
gc.enable()
Path(os.environ[FOLDER_VARIABLE], f"warm-{os.getpid()}").touch()
