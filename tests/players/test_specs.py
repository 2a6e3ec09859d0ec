import re
from pathlib import Path

import pytest

import gamesenv


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("randm", "Unknown player 'randm'. Did you mean 'random'?"),
        ("mtcs:200", "Did you mean 'mcts:SIMULATIONS'?"),
        ("alfabeta:3", "Did you mean 'alphabeta:DEPTH'?"),
        ("mcts", "Did you mean 'mcts:SIMULATIONS'"),
        ("random:3", "Did you mean 'random'"),
        ("mcts:0", "from 1 to 100000000, got 0"),
        ("alphabeta:deep", "from 1 to 60, got 'deep'"),
        ("gtp:", "needs the engine's command"),
        ('gtp:"open', "cannot be read"),
        ("runs/absent", f"There is no run at {Path('runs/absent')}"),
        ("", "Unknown player ''"),
        ([], "at least one"),
    ],
)
def test_a_bad_spec_is_refused_by_name(spec, message):
    with pytest.raises(gamesenv.GamesenvError, match=re.escape(message)):
        gamesenv.player(spec, "Reversi-8x8")
