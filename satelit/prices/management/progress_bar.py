from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def on_a_terminal(items: Iterable[Any], step: str, total: int | None) -> Iterable[Any]:
    """A progress bar, which is left out if standard error is no terminal."""
    return tqdm(items, step, total, unit="", leave=False, disable=None)
