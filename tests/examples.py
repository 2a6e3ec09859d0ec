"""The games that users copy. Each is compiled once, and registered again for each test."""

import importlib.util
import sys
from functools import cache

import gamesenv
from tests.support import ROOT


@cache
def family(script, name):
    spec = importlib.util.spec_from_file_location(f"example_{name}", ROOT / "train" / "scripts" / script)
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)  # So that its games can be pickled.
    spec.loader.exec_module(module)
    return getattr(module, name)


def connect_four(width, height):
    gamesenv.register("ConnectFour", family("connect_four.py", "ConnectFour"), width=7, height=6)
    return gamesenv.load("ConnectFour", width=width, height=height)


def hex_board(size):
    gamesenv.register("Hex", family("hex.py", "Hex"), size=7)
    return gamesenv.load("Hex", size=size)
