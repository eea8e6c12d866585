import functools
import itertools
import signal
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from cluster import slurm  # noqa: F401 (a fixture)
from harness import BUILD, TESTS, TIME_LIMIT, Profiled, compile_with, preloaded, run, target
from live import puppet, terminal  # noqa: F401 (fixtures)
from portable import tarball  # noqa: F401 (a fixture)
from pythons import python  # noqa: F401 (a fixture)

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=25)
settings.load_profile("seeded")

# Under nohup or `&` these are ignored, which the programs under test would inherit. A handler is not inherited.
for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    """Builds a file of tests/programs, once for each set of flags."""
    includes = (BUILD / "tests/cuda_includes").read_text().split()

    @functools.cache
    def build(name, *flags, compiler=None):
        source = TESTS / "programs" / name
        output = tmp_path_factory.mktemp("program") / (f"lib{source.stem}.so" if "-shared" in flags else source.stem)
        compiler = compiler or ("g++" if source.suffix == ".cc" else "gcc")
        return compile_with(
            compiler,
            output,
            source,
            f"-I{TESTS.parent}",
            f"-I{TESTS.parent}/report/base/{target.ARCH}",
            *includes,
            "-pthread",
            *flags,
        )

    return build


@pytest.fixture
def profile(tmp_path):
    """Runs a command under LD_PRELOAD, with a new folder for its reports. Other keywords are settings."""
    numbers = itertools.count()

    def run_preloaded(
        command, functions=None, env=None, stdin="", status=0, preexec_fn=None, timeout=TIME_LIMIT, **settings
    ):
        folder = tmp_path / f"reports{next(numbers)}"
        folder.mkdir()
        environment = preloaded(folder, functions, **settings) | (env or {})
        done = run(command, tmp_path, environment, stdin, preexec_fn=preexec_fn, timeout=timeout)
        assert status is None or done.status == status, done
        return Profiled(done.status, done.out, done.err, folder)

    return run_preloaded


@pytest.fixture
def replay(profile):
    """Plays lines of tests/collectors/cuda/replay.c's notation, which may also be separated by semicolons."""

    def play(recording, *arguments, **options):
        done = profile([BUILD / "tests/replay"], *arguments, stdin=recording.replace("; ", "\n"), **options)
        assert done.out.endswith("ok\n") or done.status
        return done

    return play


@pytest.fixture
def public_folder():
    """A folder that another user can reach, unlike pytest's."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        yield Path(folder)
