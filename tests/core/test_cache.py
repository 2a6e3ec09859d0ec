"""Where compiled kernels are kept."""

import os
import textwrap

import pytest

from tests.support import python

READ_ONLY = """
import tempfile
real = tempfile.TemporaryFile

def refusing(*arguments, dir=None, **keywords):
    if any(part in str(dir) for part in {refused!r}):
        raise PermissionError(13, "Read-only file system")
    return real(*arguments, dir=dir, **keywords)

tempfile.TemporaryFile = refusing  # File modes do not stop root, and this is how we and Numba try a folder.
from mine import rules
print(rules.answer())
"""


@pytest.mark.parametrize("refused", [("__pycache__",), ("__pycache__", "user-cache")])
@pytest.mark.slow
def test_in_a_read_only_install_an_edit_of_an_inlined_kernel_takes_effect(refused, tmp_path):
    (tmp_path / "mine").mkdir()
    source = """
        from gamesenv.games import kit
        from mine.helper import number

        @kit.kernel
        def answer():
            return number()
    """
    (tmp_path / "mine" / "rules.py").write_text(textwrap.dedent(source))
    environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path / "user-cache"), "PYTHONDONTWRITEBYTECODE": "1"}
    environment.pop("NUMBA_CACHE_DIR", None)
    for number in (1, 2):
        helper = f"from gamesenv.games import kit\n\n@kit.inline\ndef number():\n    return {number}\n"
        (tmp_path / "mine" / "helper.py").write_text(helper)
        assert python(READ_ONLY.format(refused=refused), cwd=tmp_path, env=environment).stdout == f"{number}\n"
