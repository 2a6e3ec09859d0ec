"""Reports the progress of a call from Python, either to the caller's function or as a bar in a notebook."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from gamesenv.core.drawing import display
from gamesenv_train.training.stopping import Stopped

Show = Callable[[float, str], None]
"""A function that is called with the completed fraction, from 0 to 1, and the latest figures as text."""
_SECONDS_BETWEEN_UPDATES = 0.25


def _in_a_notebook() -> bool:
    ipython: Any = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


@contextmanager
def progress_for(given: Show | None, way_on: str) -> Iterator[Show]:
    """Yield a progress callback: `given`, or else a bar in a notebook, or else one that does nothing.

    Args:
        given: The caller's own function, if any.
        way_on: A sentence on how to resume, which the notebook's bar shows if the work is stopped.
    """
    if given or not _in_a_notebook():
        yield given or (lambda share, remark: None)
        return
    handle = sys.modules["IPython"].display.display({"text/plain": ""}, raw=True, display_id=True)
    shown = 0.0
    shown_at = 0.0

    def draw(remark: str) -> None:
        bar = f'<progress value="{shown:.3f}" style="width: 20em"></progress>{display.text(remark)}'
        handle.update({"text/html": bar, "text/plain": f"{shown:.0%} {remark}"}, raw=True)

    def show(share: float, remark: str) -> None:
        nonlocal shown, shown_at
        shown = share
        if share == 1 or time.perf_counter() - shown_at > _SECONDS_BETWEEN_UPDATES:
            shown_at = time.perf_counter()
            draw(remark)

    try:
        yield show
    except Stopped:
        draw(f"Stopped. {way_on}")
        raise
