#!/usr/bin/env python3
"""usage: bench_diff.py BUILD

Counts how often `libprof diff --fail-over 10`, with 7 real runs a side, passes a program against itself, and fails it
when one of its functions does 30% more work.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

TRIALS = 20
TARGET = 19
RUNS = 7
WORK_PERCENT = {"base": 100, "same": 100, "slow": 130}


def record(build: Path, folder: Path, percent: int) -> None:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("LIBPROF_")}
    options = ["--quiet", "--functions", "stage_*", "--output", f"{folder}/%p.json"]
    subprocess.run(
        [build / "libprof", "run", *options, build / "bench_diff", str(percent)], env=environment, check=True
    )


def fails(build: Path, base: Path, new: Path) -> bool:
    command = [str(build / "libprof"), "diff", "--fail-over", "10", str(base), str(new)]
    status = subprocess.run(command, stdout=subprocess.DEVNULL).returncode
    if status not in (0, 1):
        sys.exit(f"bench_diff: libprof diff ended with status {status}")
    return status == 1


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    passed = caught = 0
    for _ in range(TRIALS):
        with tempfile.TemporaryDirectory(dir=build) as name:
            folder = Path(name)
            # In turns, as docs/diff.md advises, so that a change in the machine's load falls on every side.
            for side in list(WORK_PERCENT) * RUNS:
                record(build, folder / side, WORK_PERCENT[side])
            passed += not fails(build, folder / "base", folder / "same")
            caught += fails(build, folder / "base", folder / "slow")
    is_met = min(passed, caught) >= TARGET
    print(f"identical programs passed: {passed} of {TRIALS}")
    print(f"30% slowdowns failed:      {caught} of {TRIALS}")
    print(f"target for each: at least {TARGET}, {'met' if is_met else 'MISSED'}")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
