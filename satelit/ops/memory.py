"""Keeping a worker's memory small and flat, and the garbage collector out of the way."""

import ctypes
import gc
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.utils.translation import reloader

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8

_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def share_one_heap() -> None:
    """glibc gives threads heaps of their own, and each stays as large as the largest request that it has served.

    Python's threads take turns, so they lose nothing by sharing one. A large block stays out of that heap, so that
    freeing it returns it to the system.
    """
    if _glibc:
        for option, value in ((_M_ARENA_MAX, 1), (_M_MMAP_THRESHOLD, 128 << 10), (_M_TRIM_THRESHOLD, 4 << 20)):
            _glibc.mallopt(option, value)


def return_free_memory() -> None:
    """By itself, glibc gives back only what is free at the end of its heap."""
    if _glibc:
        _glibc.malloc_trim(0)


@contextmanager
def without_modules(*names: str) -> Iterator[None]:
    """For importing a library that would load these if they are installed, for a feature that Satelit does not use."""
    hidden = [name for name in names if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]


@contextmanager
def collector_paused() -> Iterator[None]:
    """For imports, which leave little garbage. Searching them for it, then and at exit, is a quarter of a command."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def unload_translations() -> None:
    """Rendering the tools' views has loaded every language, at 0.7 MB each. Those in use are loaded again."""
    reloader.translation_file_changed(sender=None, file_path=Path("django.mo"))


def spare_the_collector() -> None:
    """What is loaded by now stays for good. A full collection would walk it all, and stop every request for 60 ms."""
    gc.unfreeze()
    gc.collect()
    gc.freeze()
    # By default it runs every few requests, and finds only the objects of those that are under way.
    gc.set_threshold(10_000)
