"""How often `libprof diff --fail-over 10`, with 7 real runs a side, is right about a program."""

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from bench.figures import Figure, at_least
from bench.harness import Bench, BenchError

TRIALS, RUNS = 20, 7
WORK_PERCENT = {"base": 100, "same": 100, "slow": 130}


def fails(bench: Bench, base: Path, new: Path) -> bool:
    command = [str(bench.build / "libprof"), "diff", "--fail-over", "10", str(base), str(new)]
    status = subprocess.run(command, stdout=subprocess.DEVNULL).returncode
    if status not in (0, 1):
        raise BenchError(f"libprof diff ended with status {status}")
    return status == 1


def measure(bench: Bench) -> Iterator[Figure]:
    passed = caught = 0
    folder = bench.scratch / "runs"
    for _ in range(TRIALS):
        # In turns, as docs/recipes.md advises, so that a change in the machine's load falls on every side.
        for side in list(WORK_PERCENT) * RUNS:
            environment = bench.preload(functions="stage_*", output=f"{folder}/{side}/%p.json")
            bench.run([bench.program("stages"), str(WORK_PERCENT[side])], environment)
        passed += not fails(bench, folder / "base", folder / "same")
        caught += fails(bench, folder / "base", folder / "slow")
        shutil.rmtree(folder)
    for what, right in (("identical programs passed", passed), ("30% slowdowns of one function failed", caught)):
        yield Figure(what, str(right), f"{TRIALS} trials", [right / TRIALS], at_least(0.95))
