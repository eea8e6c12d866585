"""usage: python3 -m bench BUILD [PART,...]

Runs the parts named, or all but merge-large, and prints a Markdown table for each.
The status is 1 if a target was missed.
"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench import (
    arguments,
    attach,
    budget,
    calls,
    counters,
    cuda,
    diff,
    memory,
    merge,
    opencl,
    openmp,
    operators,
    page,
    python_api,
    python_programs,
    real_programs,
    report,
    sampling,
    serve,
    startup,
)
from bench.figures import TABLE_HEAD
from bench.harness import ROOT, Bench, BenchError, describe_machine

PARTS = {
    "sampling": sampling.measure_cost,
    "samples": sampling.measure_truth,
    "calls": calls.measure,
    "threads": calls.measure_threads,
    "arguments": arguments.measure,
    "counters": counters.measure,
    "budget": budget.measure,
    "startup": startup.measure,
    "torch": startup.measure_torch,
    "operators": operators.measure,
    "distilgpt2": operators.measure_model,
    "python": python_programs.measure_cost,
    "python-api": python_api.measure,
    "py-spy": python_programs.measure_beside_spy,
    "memory": memory.measure,
    "attach": attach.measure,
    "programs": real_programs.measure,
    "numpy": real_programs.measure_numpy,
    "cuda": cuda.measure,
    "opencl": opencl.measure,
    "openmp": openmp.measure,
    "report": report.measure,
    "table": report.measure_table,
    "timeline": report.measure_timeline,
    "merge": merge.measure,
    "merge-large": merge.measure_large,
    "page": page.measure,
    "diff": diff.measure,
    "serve": serve.measure,
}
# That one writes 8 GiB.
BY_DEFAULT = [name for name in PARTS if name != "merge-large"]


def run_part(build: Path, name: str) -> list[str]:
    """Prints the part's table, and returns what it missed."""
    missed = []
    print(f"\n### {name}\n\n{TABLE_HEAD}", flush=True)
    with tempfile.TemporaryDirectory(dir=build) as scratch:
        try:
            for figure in PARTS[name](Bench(build, Path(scratch))):
                print(figure.row(), flush=True)
                if figure.is_missed():
                    missed.append(f"{name}: {figure.what}, against {figure.against}")
        except BenchError as error:
            print(f"bench: {name}: {error}", file=sys.stderr)
            missed.append(f"{name}: did not finish")
    return missed


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    names = list(dict.fromkeys(re.findall(r"[^,\s]+", " ".join(sys.argv[2:]).lower()))) or BY_DEFAULT
    if unknown := [name for name in names if name not in PARTS]:
        print(f"bench: there is no part '{unknown[0]}'; the parts are {', '.join(PARTS)}", file=sys.stderr)
        return 2
    if subprocess.run([ROOT / "scripts/bench/setup", *names], stdout=sys.stderr).returncode:
        return 2
    print(describe_machine())
    start = time.monotonic()
    missed = [what for name in names for what in run_part(build, name)]
    print(f"\n{time.monotonic() - start:.0f} s in all.", "Missed:" if missed else "Every target was met.")
    print("".join(f"- {what}\n" for what in missed), end="")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
