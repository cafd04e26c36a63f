"""A tool app for servers and workers in other processes. Tests steer it through files in the installation's folder."""

from pathlib import Path

DIARY, READY = Path("diary"), Path("ready")


def diary(installation):
    """What the tools have done, in order."""
    path = installation.folder / DIARY
    return path.read_text().splitlines() if path.exists() else []


def let_finish(installation):
    (installation.folder / READY).touch()
