"""Shares a limited time among the measurements of an evaluation, by fitting their sample sizes to their speed.

A measurement that runs out of time gives no result. Its finished games are not used, because short games would be
over-represented among them.
"""

import logging
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from gamesenv.core.system.clock import clock
from gamesenv.core.system.deadlines import TimeIsUp, time_limit

_FILLED_SHARE = 0.8
"""The fraction of its time that a sample is planned to take. The rest allows for games that last longer."""


class Measurement(NamedTuple):
    """One figure of an evaluation, which can be measured on samples of several sizes."""

    run: Callable[[int], Any]
    """A function that measures a sample of the given size, and returns the result."""
    full: int
    """The size of the sample if time allows."""
    unit: int
    """The smallest size. Any size below `full` is a multiple of it."""


class Measured(NamedTuple):
    """The result of a `Measurement`, and the size of the sample that it comes from."""

    result: Any
    size: int


class TimeSharer:
    """Runs measurements within a time limit, and remembers their speeds for the next evaluation."""

    def __init__(self, advice: str) -> None:
        """Start with no known speeds. `advice` ends the warning that is logged when an evaluation is first cut down."""
        self._advice = advice
        self._has_warned = False
        self._seconds_each: dict[str, float] = {}
        """The seconds per game or position of each measurement that has ever given a result."""
        self._seconds_in_vain: dict[str, float] = {}
        """The time after which each of the other measurements was last stopped."""

    def measure(self, measurements: Mapping[str, Measurement], seconds: float) -> dict[str, Measured]:
        """Return the results that can be had in `seconds`, by name.

        Args:
            measurements: The measurements by name, with those that are likely to be quickest first.
            seconds: The time limit. If it is infinite, every sample is full.
        """
        if seconds == math.inf:
            return {name: Measured(each.run(each.full), each.full) for name, each in measurements.items()}
        deadline = clock() + seconds
        results: dict[str, Measured] = {}
        unknown = [name for name in measurements if name not in self._seconds_each]
        self._enlarge(measurements, results, deadline, others=len(unknown) > 0)
        for name in unknown:
            # One that turns out to be too slow must leave time for the others, unless even the quickest needs it all.
            is_alone = not self._seconds_each or len(measurements) == 1
            allowed = (deadline - clock()) / (1 if is_alone else 2)
            if allowed > 2 * self._seconds_in_vain.get(name, 0.0):
                self._seconds_in_vain[name] = allowed
                self._run(name, measurements[name], measurements[name].unit, allowed, results)
        while self._enlarge(measurements, results, deadline, others=False):
            pass
        self._warn_once(measurements, results)
        return {name: results[name] for name in measurements if name in results}

    def _run(
        self, name: str, measurement: Measurement, size: int, seconds: float, results: dict[str, Measured]
    ) -> None:
        """Measure one sample, put it into `results` if it ends within `seconds`, and note the speed."""
        started = clock()
        try:
            with time_limit(seconds):
                results[name] = Measured(measurement.run(size), size)
        except TimeIsUp:
            if name in self._seconds_each:
                self._seconds_each[name] = 2 * (clock() - started) / size
        else:
            self._seconds_each[name] = max(clock() - started, 1e-9) / size

    def _enlarge(
        self, measurements: Mapping[str, Measurement], results: dict[str, Measured], deadline: float, others: bool
    ) -> bool:
        """Give each measurement of known speed a larger sample if time allows, and return whether any was tried.

        The quickest goes first, and each takes an equal part of the time that is left. With `others`, one more part is
        kept back.
        """
        sizes = {name: results[name].size if name in results else 0 for name in measurements}
        pending = [
            name for name, each in measurements.items() if name in self._seconds_each and sizes[name] < each.full
        ]
        pending.sort(key=lambda name: self._seconds_each[name] * measurements[name].full)
        has_tried = False
        for index, name in enumerate(pending):
            _, full, unit = measurements[name]
            left = deadline - clock()
            fitting = _FILLED_SHARE * left / (len(pending) - index + others) / self._seconds_each[name]
            size = full if fitting >= full else unit * int(fitting / unit)
            if sizes[name] <= unit:  # The first sample's time includes work that is done only once, so it may mislead.
                size = min(max(size, sizes[name] + unit), full)
            if size >= min(2 * sizes[name], full) and size * self._seconds_each[name] < left:
                self._run(name, measurements[name], size, left, results)
                has_tried = True
        return has_tried

    def _warn_once(self, measurements: Mapping[str, Measurement], results: Mapping[str, Measured]) -> None:
        cuts = {
            "Fewer games": [name for name, each in results.items() if each.size < measurements[name].full],
            "Left out": [name for name in measurements if name not in results],
        }
        if any(cuts.values()) and not self._has_warned:
            self._has_warned = True
            lists = " ".join(f"{what}: {', '.join(names)}." for what, names in cuts.items() if names)
            logging.getLogger("gamesenv").warning(
                "gamesenv: An evaluation was cut down to keep to its share of the time. %s %s", lists, self._advice
            )
