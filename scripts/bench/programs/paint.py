"""usage: paint.py PAGE...

Prints the nanoseconds from the request for each page to its first painted frame.
"""

import sys
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

CHROMIUM = "/usr/bin/chromium-headless-shell"
PAINTED = "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=CHROMIUM)
    for path in sys.argv[1:]:
        with browser.new_page() as page:
            start = time.perf_counter_ns()
            page.goto(Path(path).as_uri())
            page.evaluate(PAINTED)
            print(time.perf_counter_ns() - start)
            if page.get_by_role("alert").count() or not page.locator("#flame canvas").is_visible():
                sys.exit("the page was not drawn")
