"""Pip for another platform. With `--platform` alone, pip would still choose dependencies by this machine's markers.

python tests/pip_for.py PLATFORM PYTHON PIP_ARGUMENTS...
"""

import sys

from pip._internal.cli.main import main
from pip._vendor.packaging import markers

_GLIBCS = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, 35))]
PLATFORMS = {
    "linux-x86_64": ("linux", "Linux", "x86_64", [f"{glibc}_x86_64" for glibc in _GLIBCS]),
    "linux-arm64": ("linux", "Linux", "aarch64", [f"{glibc}_aarch64" for glibc in _GLIBCS]),
    "windows": ("win32", "Windows", "AMD64", ["win_amd64"]),
    "apple-silicon": ("darwin", "Darwin", "arm64", ["macosx_14_0_arm64"]),
    "intel-mac": ("darwin", "Darwin", "x86_64", ["macosx_14_0_x86_64"]),
}


def run(platform, python, *arguments):
    sys_platform, system, machine, tags = PLATFORMS[platform]
    environment = markers.default_environment() | {
        "os_name": "nt" if platform == "windows" else "posix",
        "sys_platform": sys_platform,
        "platform_system": system,
        "platform_machine": machine,
        "python_version": python,
        "python_full_version": f"{python}.0",
    }
    markers.default_environment = environment.copy
    only_wheels = ["--only-binary=:all:", f"--python-version={python}", *(f"--platform={tag}" for tag in tags)]
    return main([*arguments, *only_wheels])


if __name__ == "__main__":
    sys.exit(run(*sys.argv[1:]))
