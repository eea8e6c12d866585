"""How long Chromium takes to open and paint the page of a large profile, beside a small one."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

from bench.figures import Figure, at_most, compare_times, duration, size
from bench.harness import DEPS, Bench
from bench.report import write_report

# Call paths, and events of the timeline.
SIZES = ((1000, 0), (100_000, 0), (100_000, 500_000), (1_000_000, 0))
TARGET_SIZE, TARGET_NS = (100_000, 0), 2e9
REPEATS = 3


def add_timeline(path: Path, events: int) -> None:
    report = json.loads(path.read_text())
    common = {"process": 0, "duration_ns": 900, "stream": 0, "correlation": 0}
    report["timeline"] = [
        common | {"function": n % 1000, "thread": n % 8 + 1, "start_ns": n * 125} for n in range(events)
    ]
    path.write_text(json.dumps(report))


def write_page(bench: Bench, paths: int, events: int) -> Path:
    write_report(bench.report_path, paths)
    if events:
        add_timeline(bench.report_path, events)
    page = bench.scratch / f"{paths}-{events}.html"
    with page.open("w") as file:
        command = [bench.build / "libprof", "report", "--format", "html", bench.report_path]
        subprocess.run([str(word) for word in command], stdout=file, check=True)
    return page


def measure(bench: Bench) -> Iterator[Figure]:
    pages = [write_page(bench, paths, events) for paths, events in SIZES]
    painter = [DEPS / "venv/bin/python", Path(__file__).with_name("programs") / "paint.py"]
    times_ns = [line[0] for line in bench.run([*painter, *pages * REPEATS]).numbers()]
    small = times_ns[:: len(SIZES)]
    for index, (paths, events) in list(enumerate(SIZES))[1:]:
        large = times_ns[index :: len(SIZES)]
        what = f"{paths:,} paths{f' and {events:,} events' if events else ''}, {size([pages[index].stat().st_size])}"
        yield compare_times(what, large, f"{SIZES[0][0]:,} paths", small)
        if (paths, events) == TARGET_SIZE:
            shares = [time_ns / TARGET_NS for time_ns in large]
            yield Figure("the same", duration(large), duration([TARGET_NS]), shares, at_most(1))
