"""Run the examples on a page of the manual, in their order, as a reader would.

python -m tests.manual.examples PAGE...

This module imports nothing but gamesenv and `measuring`, so that it also runs in an install without extras.
"""

import io
import re
import runpy
import shlex
import sys
import tempfile
from contextlib import ExitStack, chdir
from pathlib import Path
from types import ModuleType, SimpleNamespace
from unittest import mock

from gamesenv_train import cli
from gamesenv_train.training import final_evaluation
from tests import measuring

BEGINNERS = ("README.md", "docs/install.md", "docs/tutorial.md", "docs/games/*.md", "docs/your-game.md")
"""The pages whose examples must run without extras. test_install.py runs these, and test_manual.py all the others."""
_BLOCK = re.compile(r"(?:Save this as `(\w+\.py)`[^\n]*\n\n)?^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
_TESTED_ELSEWHERE = re.compile(r"gamesenv (--games \S+ )?serve|gamesenv demo|.*--ray")


def beginners_pages(root):
    return [page for pattern in BEGINNERS for page in sorted(root.glob(pattern))]


def blocks(page, language):
    return [code for _, each, code in _BLOCK.findall(page.read_text(encoding="utf-8")) if each == language]


def _run_python(code, page):
    script = ModuleType("example")  # As in a script, its classes can be pickled.
    sys.modules[script.__name__] = script
    exec(compile(code, str(page), "exec"), vars(script))


def _run_command(line):
    """Run a command with no input, and cut its training and the evaluation of that training short."""
    with ExitStack() as patches:

        def patch(*arguments):
            patches.enter_context(mock.patch.object(*arguments))

        measuring.sparingly(SimpleNamespace(setattr=patch))
        for name in ("GAMES", "GAMES_WITH_SEARCH", "GAMES_AGAINST_GREEDY", "POSITIONS"):
            patch(final_evaluation, name, 12)
        patch(sys, "stdin", io.StringIO())
        words = shlex.split(re.sub(r"--minutes \S+", "--minutes 0.01", line), comments=True)
        assert cli.run(words[1:]) == 0, line


def run_examples(page, languages=("python", "sh")):
    """Run a page's Python blocks and `gamesenv` commands in the current folder, and return how many there were."""
    examples = 0
    for file_name, language, code in _BLOCK.findall(page.read_text(encoding="utf-8")):
        if file_name:
            Path(file_name).write_text(code, encoding="utf-8")
        if language not in languages:
            continue
        if language == "sh":
            for line in re.findall(r"^gamesenv .*", code, re.MULTILINE):
                examples += 1
                if not _TESTED_ELSEWHERE.match(line):
                    _run_command(line)
        else:
            examples += 1
            runpy.run_path(file_name, run_name="__main__") if file_name else _run_python(code, page)
    return examples


if __name__ == "__main__":
    for name in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            print(f"Running the examples of {name}", file=sys.stderr)
            assert run_examples(Path(name)), f"{name} has no examples"
