"""Which journal SQLite keeps. WAL lets commands read while a run writes, but needs memory that all of them share."""

from pathlib import Path

import psutil

# On these, two machines may open one file, and each would keep its own copy of WAL's index and damage the other's.
_SHARED = {"9p", "afpfs", "afs", "beegfs", "ceph", "cifs", "fuse", "gfs2", "glusterfs", "gpfs", "lustre", "nfs", "nfs4"}
_SHARED |= {"ocfs2", "panfs", "smb3", "smbfs", "virtiofs", "webdav", "wekafs"}


def journal_mode(folder: Path) -> str:
    """`delete` is SQLite's rollback journal, which needs only file locks."""
    mounts = [mount for mount in psutil.disk_partitions(all=True) if folder.is_relative_to(mount.mountpoint)]
    # Of two at one place, the later hides the earlier.
    nearest = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return "delete" if nearest and nearest.fstype.partition(".")[0] in _SHARED else "wal"
