"""The one place where Ray starts.

Left to its defaults, Ray sends requests to cloud metadata addresses, even with the dashboard and usage statistics off,
and listens on the LAN. Started here, it uses the loopback interface alone.
"""

import logging
import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

# Ray reads these when it is imported.
_ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # otherwise 127.0.0.1 is rewritten to the LAN address
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",  # other users of the machine can reach loopback ports
    "RAY_worker_niceness": "0",
    "TUNE_DISABLE_AUTO_INIT": "1",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
}
FOLDER_VARIABLE = "SB_RAY_FOLDER"  # tells the workers where the scratch folder is
_PREFIX = "sb-ray-"
_LONGEST_TEMP = 43  # bytes: Ray puts Unix sockets deep inside it


def guard_environment() -> None:
    """Call this before anything imports Ray."""
    if all(os.environ.get(key) == value for key, value in _ENVIRONMENT.items()) and "RAY_AUTH_TOKEN" in os.environ:
        return
    if "ray" in sys.modules:
        raise RuntimeError("Ray was imported before its environment was guarded, so sb will not start it.")
    os.environ.update(_ENVIRONMENT, RAY_AUTH_TOKEN=secrets.token_hex(32))


@contextmanager
def local_ray(cpus: int, gpus: int) -> Iterator[Path]:
    """Run Ray for the length of the block. Yields a scratch folder that is removed afterwards."""
    guard_environment()
    import ray
    from ray._private.node import Node

    # The API server makes the metadata requests, and Ray has no switch for it.
    if not callable(getattr(Node, "start_api_server", None)):
        raise RuntimeError(f"sb cannot keep Ray {ray.__version__} off the network, so it will not start it.")
    Node.start_api_server = lambda *args, **kwargs: None  # type: ignore[method-assign]
    # Nothing needs the autoscaler or the forwarding of logs, and each is a Python process to start.
    Node.start_monitor = Node.start_log_monitor = lambda self: None  # type: ignore[method-assign]

    remove_abandoned_folders()
    with tempfile.TemporaryDirectory(prefix=_PREFIX, dir=_temp_root(), ignore_cleanup_errors=True) as name:
        folder = Path(name)
        with FileLock(folder / "lock"):
            (folder / "claimed").touch()
            os.environ[FOLDER_VARIABLE] = name
            try:
                ray.init(
                    address="local",
                    include_dashboard=False,
                    _node_ip_address="127.0.0.1",
                    num_cpus=cpus,
                    num_gpus=gpus,
                    resources={"TPU": 0},  # otherwise Ray asks a metadata address whether there are any
                    object_store_memory=100 << 20,
                    _temp_dir=name,
                    logging_level=logging.WARNING,
                )
                yield folder
            finally:
                ray.shutdown()


def remove_abandoned_folders() -> None:
    """Those of this user's runs that were killed."""
    for claim in _temp_root().glob(f"{_PREFIX}*/claimed"):
        with suppress(OSError, Timeout):
            if claim.parent.lstat().st_uid == os.getuid():
                with FileLock(claim.with_name("lock"), timeout=0):
                    shutil.rmtree(claim.parent, ignore_errors=True)


def _temp_root() -> Path:
    root = tempfile.gettempdir()
    return Path(root if len(os.fsencode(f"{root}/{_PREFIX}12345678")) <= _LONGEST_TEMP else "/tmp")
