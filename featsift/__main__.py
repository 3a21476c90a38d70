"""`python -m featsift`."""

from featsift.cli import run_process

raise SystemExit(run_process())
