"""Reports the progress of a call from Python, either to the caller's function or as a bar in a notebook."""

import sys
import time
from collections.abc import Callable
from typing import Any

from gamesenv.core.drawing import display

Show = Callable[[float, str], None]
"""A function that is called with the completed fraction, from 0 to 1, and the latest figures as text."""
_SECONDS_BETWEEN_UPDATES = 0.25


def in_a_notebook() -> bool:
    """Return whether this process is the kernel of a notebook."""
    ipython: Any = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def show_text(text: str) -> None:
    """Show a paragraph below the notebook's running cell."""
    sys.modules["IPython"].display.display({"text/html": display.text(text), "text/plain": text}, raw=True)


def progress_for(given: Show | None) -> Show:
    """Return a progress callback: the caller's `given`, or else a bar in a notebook, or else one that does nothing."""
    if given or not in_a_notebook():
        return given or (lambda share, remark: None)
    handle = sys.modules["IPython"].display.display({"text/plain": ""}, raw=True, display_id=True)
    shown_at = 0.0

    def show(share: float, remark: str) -> None:
        nonlocal shown_at
        if share == 1 or time.perf_counter() - shown_at > _SECONDS_BETWEEN_UPDATES:
            shown_at = time.perf_counter()
            bar = f'<progress value="{share:.3f}" style="width: 20em"></progress>{display.text(remark)}'
            handle.update({"text/html": bar, "text/plain": f"{share:.0%} {remark}"}, raw=True)

    return show
