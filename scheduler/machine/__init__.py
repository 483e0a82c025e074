"""The GPU, the cores and the processes of this machine."""
