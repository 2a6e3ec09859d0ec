"""The process of one run of a sweep, which `launching.py` starts.

It reads a call from its standard input, which only its parent can write.
"""

import pickle
import signal
import sys
import threading
import time
from contextlib import nullcontext
from pathlib import Path

from gamesenv import GamesenvError
from gamesenv.envs.registration import register_all
from gamesenv.games import catalog
from gamesenv_train import api, cli

_POLL_SECONDS = 0.2


def _make_the_call() -> None:
    import_path, context, values, out, resume = pickle.load(sys.stdin.buffer)
    sys.path += import_path
    settings_class, game, entry, code, command = pickle.loads(context)
    if entry:
        catalog.add(game.name, entry)
        register_all()
    api.run_training(
        settings_class,
        game,
        values,
        code,
        out=out,
        overwrite=False,
        resume=resume,
        ray=None,
        command=command,
        display=lambda folder: nullcontext(),
    )


def _stop_at_request(stop_file: Path) -> None:
    while not stop_file.exists():
        time.sleep(_POLL_SECONDS)
    signal.raise_signal(signal.SIGTERM)


def _main(stop_file: str, *words: str) -> int | str:
    threading.Thread(target=_stop_at_request, args=(Path(stop_file),), daemon=True).start()
    if words:
        return cli.run(words)
    try:
        _make_the_call()
    except GamesenvError as error:
        return str(error)
    return 0


if __name__ == "__main__":
    sys.exit(_main(*sys.argv[1:]))
