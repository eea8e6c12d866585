"""usage: bench_page.py BUILD

Prints how long Chromium takes to open and paint the page of a profile with 100,000 call paths, beside a small one.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from bench_report import write_report

CHROMIUM = "/usr/bin/chromium-headless-shell"
# Call paths, and events of the timeline.
SIZES = ((1000, 0), (100_000, 0), (100_000, 500_000), (1_000_000, 0))
TARGET_SIZE, TARGET_SECONDS = (100_000, 0), 2.0
TRIALS = 5
PAINTED = "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def add_timeline(path: Path, events: int) -> None:
    report = json.loads(path.read_text())
    common = {"process": 0, "duration_ns": 900, "stream": 0, "correlation": 0}
    report["timeline"] = [
        common | {"function": n % 1000, "thread": n % 8 + 1, "start_ns": n * 125} for n in range(events)
    ]
    path.write_text(json.dumps(report))


def seconds_to_open(browser: Browser, path: Path) -> float:
    with browser.new_page() as page:
        start = time.perf_counter()
        page.goto(path.as_uri())
        page.evaluate(PAINTED)
        seconds = time.perf_counter() - start
        if page.get_by_role("alert").count() or not page.locator("#flame canvas").is_visible():
            sys.exit("bench_page: the page was not drawn")
    return seconds


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    medians = {}
    with tempfile.TemporaryDirectory(dir=build) as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        report, page = Path(folder, "report.json"), Path(folder, "page.html")
        print(f"{'paths':>10}{'events':>10}{'MB':>7}{'seconds':>9}{'ratio':>7}")
        for paths, events in SIZES:
            write_report(report, paths)
            if events:
                add_timeline(report, events)
            with page.open("w") as file:
                subprocess.run([build / "libprof", "report", "--format", "html", report], stdout=file, check=True)
            seconds = medians[paths, events] = statistics.median(seconds_to_open(browser, page) for _ in range(TRIALS))
            megabytes, ratio = page.stat().st_size / 1e6, seconds / medians[SIZES[0]]
            print(f"{paths:10,}{events:10,}{megabytes:7.1f}{seconds:9.2f}{ratio:7.1f}", flush=True)
    is_met = medians[TARGET_SIZE] <= TARGET_SECONDS
    print(f"target for {TARGET_SIZE[0]:,} paths: at most {TARGET_SECONDS:g} s, {'met' if is_met else 'MISSED'}")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
