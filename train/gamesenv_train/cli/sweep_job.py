"""The program that trains one run of a sweep. `sweeps/launching.py` starts it, with the path of a stop file.

It unpickles its other arguments from standard input, which only its parent process can write.
"""

import pickle
import signal
import sys
import threading
import time
from pathlib import Path

from gamesenv_agents.common import user_code
from gamesenv_train import api, cli
from gamesenv_train.cli.commands.train import exiting_when_stopped

_POLL_SECONDS = 0.2


def _train() -> None:
    import_path, arm, values, out, resume = pickle.load(sys.stdin.buffer)
    sys.path += import_path
    settings_class, load, describe = pickle.loads(arm)
    game, code, offered = load()
    with user_code.offering(offered):
        api.run_training(
            settings_class,
            game,
            values | user_code.with_names(code)[0],  # A network's file is stored under the name of its module.
            code,
            out=out,
            overwrite=False,
            resume=resume,
            ray=None,
            command=describe(values, out, resume),
            display=exiting_when_stopped,
        )


def _stop_at_request(stop_file: Path) -> None:
    while not stop_file.exists():
        time.sleep(_POLL_SECONDS)
    signal.raise_signal(signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_stop_at_request, args=(Path(sys.argv[1]),), daemon=True).start()
    sys.exit(cli.run_as_command(_train))
