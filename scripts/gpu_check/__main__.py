"""usage: python3 -m gpu_check BUILD [ITEM,...]

Checks libprof on a real GPU. docs/contributing.md describes it.
"""

import os
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from gpu_check import cuda_checks, framework_checks
from gpu_check.plan import COLD_SECONDS, DEFAULT_ITEMS, PLAN, TOTAL_SECONDS, carry_out
from gpu_check.runner import Runner
from gpu_check.verdicts import FAILED, NOT_CHECKED, Unchecked, summary_of

CANNOT_RUN, INCOMPLETE = 2, 3


def check_items(runner: Runner, items: list[str]) -> set[str]:
    """Returns the states of the items. Each line is kept as it is printed, in case the machine is taken away."""
    with (runner.results / "summary.txt").open("w") as kept:

        def say(line: str) -> None:
            for stream in (sys.stdout, kept):
                print(line, file=stream, flush=True)

        summaries = {}
        for item in items:
            say(item)
            verdicts = {}
            for name, verdict in carry_out(runner, PLAN[item]):
                verdicts[name] = verdict
                say(f"  {name:30}{verdict.state:13}{verdict.text[:600]}".rstrip())
            summaries[item] = summary_of(verdicts)
        say("")
        for item, summary in summaries.items():
            say(f"{item:17}{summary.state:13}{summary.text}")
    return {summary.state for summary in summaries.values()}


def prepare(runner: Runner) -> None:
    """What needs no GPU is done side by side. A failure here comes up again in the check that it concerns."""
    programs = [*(("kernels", runtime) for runtime in cuda_checks.RUNTIMES), ("loops", "static")]
    with ThreadPoolExecutor() as pool:
        for source, runtime in programs:
            pool.submit(cuda_checks.program, runner, source, runtime)
        for modules in framework_checks.IMPORTS:
            pool.submit(runner.run, f"import-{modules[0]}", [sys.executable, "-c", f"import {', '.join(modules)}"])


def main(arguments: list[str]) -> int:
    started = time.monotonic()
    items = [" ".join(item.lower().split()) for item in " ".join(arguments[1:]).split(",") if item.strip()]
    items = items or DEFAULT_ITEMS
    if not arguments or not set(items) <= set(PLAN):
        print(f"{__doc__}The items are: {', '.join(PLAN)}", file=sys.stderr)
        return CANNOT_RUN
    build = Path(arguments[0]).resolve()
    results = Path(os.environ.get("OUT") or build / "gpu-check").resolve()
    results.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        runner = Runner(build, Path(scratch), results, started + TOTAL_SECONDS, COLD_SECONDS)
        try:
            runner.alone("kernels.cu", [cuda_checks.program(runner, "kernels")])
            prepare(runner)
        except Unchecked as reason:
            print(f"gpu-check: nothing was checked: {reason}", file=sys.stderr)
            print("It needs an NVIDIA GPU that nvidia-smi lists, and nvcc. See docs/contributing.md.", file=sys.stderr)
            return CANNOT_RUN
        try:
            states = check_items(runner, items)
        finally:
            shutil.make_archive(str(results / "logs"), "gztar", runner.logs)
    print(f"It took {time.monotonic() - started:.0f} s. The summary, reports and recordings are in {results}")
    return 1 if FAILED in states else INCOMPLETE if NOT_CHECKED in states else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
