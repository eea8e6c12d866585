"""Processes and files of this machine. emulated.py has the same names."""

import glob as globs
import os
import platform
import subprocess
from contextlib import suppress
from pathlib import Path

ARCH = platform.machine()
# Where the programs under test are looked for, and where the compilers are.
SEARCHED = BUILD_PATH = f"/usr/bin:/bin:{os.environ['PATH']}"

kill = os.kill


def read_bytes(path):
    return Path(path).read_bytes()


def glob(pattern):
    return [Path(name) for name in sorted(globs.glob(pattern))]


def heads(patterns, size):
    """The first bytes of each file that can be read."""
    found = {}
    for path in (path for pattern in patterns for path in glob(pattern)):
        with suppress(OSError), path.open("rb") as file:
            found[path] = file.read(size)
    return found


class Process(subprocess.Popen):
    """It has a session of its own, so that killing its negative pid ends all that it started."""

    def __init__(self, command, cwd, env, **options):
        super().__init__(command, cwd=cwd, env=env, start_new_session=True, **options)
