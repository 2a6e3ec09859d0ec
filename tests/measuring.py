"""Measuring a run along its way costs more than most tests' training, and changes nothing that is learnt."""

from dataclasses import replace

from gamesenv_train.training import monitor, training_run


def sparingly(monkeypatch, rows=1):
    """So many rows of metrics after the first, each from a few games."""

    def watch(folder, game, player, plan, *others):
        return monitor.Monitor(folder, game, player, replace(plan, rows=rows, games=4, positions=10), *others)

    monkeypatch.setattr(training_run, "Monitor", watch)
