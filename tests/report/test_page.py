"""The page, in a real browser. Every test also checks that it made no request and reported no error."""

import contextlib
import json
import re

import pytest

from browser import SCREEN, Chart, chromium, opened, table
from harness import ROOT, TESTS, libprof, run
from synthetic import HOSTILE_NAMES, process_of, report_of, view

MS = 10**6
MARKUP = [b"<!--<script>", b"</SCRIPT ><img src=x onerror=alert(1)>", b'"@PROFILE@"', b"__proto__"]
PATHS = {
    (0, 11, ("main",)): (1, 10 * MS),
    (0, 11, ("main", "solve")): (4, 50 * MS),
    (0, 11, ("main", "solve", "kernel0")): (4, 100 * MS),
    (0, 11, ("main", "load")): (200, 20 * MS),
    (0, 11, ("main", "load", "kernel2")): (30, 300 * MS),
    (0, 12, ("main",)): (1, 5 * MS),
    (0, 12, ("main", "solve")): (5, 15 * MS),
}


def known_report(**process):
    return report_of([process_of("a", **process)], PATHS)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def show(browser, tmp_path):
    """Opens the page of a report, or of a file or folder."""
    with contextlib.ExitStack() as stack:

        def open_page(source, *options, **context):
            options = ("--format", "html", *options)
            done = view(source, *options) if isinstance(source, dict) else libprof("report", *options, source)
            assert (done.status, done.err) == (0, "")
            (tmp_path / "page.html").write_text(done.out)
            return stack.enter_context(opened(browser, tmp_path / "page.html", **context))

        yield open_page


def names(page, label="Host (cpu0)"):
    return [line["Name"] for line in table(page, label)]


def open_row(page, name):
    page.locator("#functions .opener", has=page.get_by_text(name, exact=True)).press("Enter")


def is_on_first_screen(locator):
    box = locator.bounding_box()
    return box["y"] + box["height"] <= SCREEN["height"]


def test_first_screen_says_where_the_time_went_and_what_is_missing(show):
    report = known_report(ending="signal", signal=9, threads=[{"thread": 12, "name": "worker", "threads": 7}])
    report["warnings"] = ["3 records were lost"]
    report["coverage"] = {"skipped": [{"name": "tiny", "object": "app", "reason": "it is too short"}]}
    page = show(report)
    assert page.locator("h1").inner_text().splitlines() == [
        "solve took 65.0% of the recorded host time: 65.0 ms in a run of 1.00 s.",
        "kernel2 took 75.0% of the time on cuda0.",
    ]
    assert page.locator(".figures strong").all_text_contents() == ["1.00 s", "8.0%", "211"]
    assert "100 ms of self time, over 8 threads" in page.locator("#summary").inner_text()
    assert page.locator(".warnings li").all_text_contents() == [
        "3 records were lost",
        "pid 1: killed by signal 9.",
        "Skipped: tiny, because it is too short.",
    ]
    assert all(map(is_on_first_screen, page.locator("#summary .card").all()))
    assert page.locator("nav a").all_text_contents() == ["Summary", "Flame graph", "Functions", "Run"]


def test_advice_of_the_table_is_on_the_first_screen(show):
    report = report_of([process_of("a")], {(0, 1, ("<b>serve",)): (100, 600 * MS)})
    report.row("<b>serve").update(histogram=[[MS, 95], [101 * MS, 5]], min_ns=MS, max_ns=101 * MS)
    (advice,) = show(report).locator(".advice li").all()
    finding, remedy = advice.inner_text().split("\n\n")
    printed = " ".join(view(report).out.split())
    assert "<b>serve" in finding
    assert finding in printed
    assert remedy in printed
    assert is_on_first_screen(advice)


def test_table_sorts_and_searches_by_keyboard(show):
    page = show(known_report())
    numbers = {"Self": "65.0 ms", "Share": "65.0%", "Calls": "9", "GPU": "100 ms", "PAGE-FAULTS": "9"}
    assert numbers.items() <= table(page, "Host (cpu0)")[0].items()
    assert names(page) == ["solve", "load", "main"]
    calls = page.get_by_role("table", name="Host (cpu0)").get_by_role("button", name="Calls")
    calls.press("Enter")
    assert names(page) == ["load", "solve", "main"]
    calls.press("Enter")
    assert names(page) == ["main", "solve", "load"]
    page.keyboard.press("/")
    page.keyboard.type("  SOL  app ")
    assert (names(page), names(page, "GPU (cuda0)")) == (["solve"], [])
    flame = Chart(page, "Host time")
    assert "65.0% is in or under a match" in flame.card.inner_text()
    assert flame.colour_at(0.3, 2)[3] == 255 > flame.colour_at(0.7, 2)[3] > 0


def test_rows_past_the_first_can_be_reached(show):
    page = show(report_of([process_of("a")], {(0, 1, (f"f{n}",)): (1, (100 - n) * MS) for n in range(40)}))
    assert len(names(page)) == 15
    flame = Chart(page, "Host time")
    assert flame.click(0.995, 1)[0] == "f39"
    flame.card.get_by_role("button", name="Show its row").click()
    assert page.locator(":focus .name").text_content() == "f39"
    assert page.locator(".histogram").is_visible()
    page.get_by_role("button", name="Show 25 more").click()
    assert names(page) == [f"f{n}" for n in range(40)]


def test_options_choose_and_order_the_rows(show):
    page = show(known_report(), "--sort", "calls", "--limit", "2")
    assert names(page) == ["load", "solve", "(1 other function row)"]
    assert page.locator(".warnings li").count() == 1


def test_a_row_opens_to_its_histogram_and_groups(show):
    report = known_report()
    report.row("solve")["by_args"] = [
        {"args": {"n": 8, "grid": [4, 1, 1]}, "calls": 5, "completed": 0, "total_ns": 15 * MS},
        {"args": {"n": 90, "grid": [4, 2, 1]}, "calls": 4, "completed": 0, "total_ns": 150 * MS},
    ]
    page = show(report)
    open_row(page, "solve")
    assert [bar.get_attribute("aria-label") for bar in page.locator(".bin").all()] == [
        "5 calls (55.6%), 2.97 ms to 3.53 ms",
        "4 calls (44.4%), 11.9 ms to 14.1 ms",
    ]
    assert table(page, "Groups of solve") == [
        {"Arguments": "n=90 grid=4×2", "Total": "150 ms", "Calls": "4"},
        {"Arguments": "n=8 grid=4", "Total": "15.0 ms", "Calls": "5"},
    ]
    page.fill("#search", "n=90")
    assert names(page) == ["solve"]


def test_flame_graphs_keep_host_and_gpu_time_apart(show):
    page = show(known_report())
    host, gpu = Chart(page, "Host time"), Chart(page, "GPU time")
    assert (host.readout, gpu.readout) == (["All host time", "100 ms"], ["All GPU time", "400 ms"])
    assert [host.name_at(x, 2) for x in (0.64, 0.66, 0.84, 0.86)] == ["solve", "load", "load", None]
    assert [gpu.name_at(x, 3) for x in (0.74, 0.76)] == ["[cuda0] kernel2", "[cuda0] kernel0"]
    assert gpu.click(0.9, 2) == ["solve", "100 ms (25.0%) of GPU time caused", "65.0 ms of host time", "9 calls"]
    assert gpu.name_at(0.01, 3) == "[cuda0] kernel0"
    page.get_by_label("Thread").select_option(label="thread 12: 20.0 ms")
    assert host.press("ArrowDown", "ArrowDown") == [
        "solve",
        "15.0 ms (75.0%) of recorded host time",
        "15.0 ms self",
        "5 calls",
    ]
    assert gpu.readout == ["All GPU time", "0 ns"]


def test_flame_graph_zooms_by_keyboard(show):
    flame = Chart(show(known_report()), "Host time")
    assert flame.press("ArrowDown", "ArrowDown", "ArrowRight", "Enter")[:2] == [
        "load",
        "20.0 ms (20.0%) of recorded host time",
    ]
    assert flame.name_at(0.01, 2) == flame.name_at(0.99, 2) == "load"
    assert flame.press("Backspace")[0] == "main"
    assert flame.name_at(0.01, 2) == "solve"
    assert flame.press("Escape")[0] == "All host time"


def test_callers_from_native_stacks_have_lines_and_no_share(show, replay):
    page = show(replay("init; repeat 3; launch cuLaunchKernel k 2000; end", stacks="1").folder)
    name, gpu_time, _, calls, line = Chart(page, "GPU time").press("ArrowDown")
    assert (name, gpu_time, calls) == ("main", "6.00 µs (100.0%) of GPU time caused", "3 GPU calls")
    assert re.search(r"replay\.c:\d+$", line)
    callers = table(page, "Callers of the GPU, from native stacks")
    assert {row["GPU"] for row in callers} == {"6.00 µs"}
    assert "Share" not in callers[0]
    assert callers[0]["GPU calls"] == "3"
    assert "did not return" not in page.locator("#summary").inner_text()


def test_a_path_of_any_depth_is_drawn(show):
    report, depth = report_of([process_of("a")], {(0, 1, ("f",)): (1, 1000)}), 20_000
    report["tree"] = [report["tree"][0] | {"id": n + 1, "parent": n or None, "self_ns": 0} for n in range(depth)]
    report["tree"][-1]["self_ns"] = 1000
    flame = Chart(show(report), "Host time")
    flame.card.locator(".board").evaluate("""(board) => new Promise((done) => {
        board.addEventListener("scroll", () => done());
        board.scrollTop = board.scrollHeight;
    })""")
    assert flame.click(0.5, 21) == ["f", "1.00 µs (100.0%) of recorded host time", "1.00 µs self", "1 call"]


def test_timeline_links_a_launch_to_its_kernel(show, replay):
    done = replay("init; push step; launch cuLaunchKernel axpy 2000 0 5000; sleep 5; pop", timeline="1M")
    timeline = Chart(show(done.folder), "Timeline")
    assert timeline.press("ArrowDown")[0] == "step"
    assert timeline.press("ArrowDown")[::4] == ["cuLaunchKernel", "launched axpy"]
    name, length, _, lane, link = timeline.press("ArrowDown", "Enter")
    assert (name, length, lane, link) == ("axpy", "2.00 µs", "cuda0, stream 7", "launched by cuLaunchKernel")
    assert [timeline.name_at(x, 4) for x in (0.08, 0.12, 0.88, 0.92)] == [None, "axpy", "axpy", None]
    timeline.press("Escape")
    assert timeline.name_at(0.88, 4) is None


def test_timeline_opens_where_it_is_complete_and_says_what_was_dropped(show):
    report = known_report(timeline={"dropped": 1234, "complete_from_ns": 900 * MS})
    event = {"process": 0, "thread": 11, "stream": 0, "correlation": 0}
    spans = [(0, 0, 1000), (1, 900, 50), (3, 950, 50)]
    report["timeline"] = [event | {"function": f, "start_ns": at * MS, "duration_ns": ms * MS} for f, at, ms in spans]
    page = show(report)
    timeline = Chart(page, "Timeline")
    assert "dropped 1,234 events" in page.locator(".warnings").inner_text()
    assert [timeline.name_at(x, 2) for x in (0.15, 0.25, 0.55, 0.65)] == [None, "solve", "solve", "load"]
    assert timeline.colour_at(0.15, 0)[3] > timeline.colour_at(0.5, 0)[3] == 0
    page.keyboard.down("Control")
    page.mouse.wheel(0, -2000)
    page.wait_for_function("() => !document.querySelector('.ruler').textContent.includes('900 ms')")
    assert timeline.name_at(0.55, 2) == "load"


def test_roofline_puts_each_group_under_its_roof(show):
    """The roofs meet at 10 FLOPs a byte. One group is on the slope, and the other a tenth of the way up to the flat."""
    peaks = {"peak_f32_flops_per_second": 10**11, "peak_bytes_per_second": 10**10}
    report = report_of([process_of("a", peaks=peaks)], {(0, 1, ("gemm",)): (2, 3000 * MS)})
    group = {"calls": 1, "completed": 1, "min_ns": 0, "max_ns": 0}
    groups = [
        group | {"args": {"n": 1}, "total_ns": 1000 * MS, "flops": 10**10, "bytes": 10**10},
        group | {"args": {"n": 2}, "total_ns": 2000 * MS, "flops": 2 * 10**10, "bytes": 2 * 10**8},
    ]
    report.row("gemm").update(flops=3 * 10**10, bytes=102 * 10**8, by_args=groups)
    page = show(report)
    assert [(line["FLOP/B"], line["Of roof"]) for line in table(page, "Roofline of Host")] == [
        ("100", "10.0% compute"),
        ("1", "100.0% memory"),
    ]
    centres = "(dots) => dots.map((dot) => [dot.cx.baseVal.value, dot.cy.baseVal.value])"
    (flat_x, flat_y), (slope_x, slope_y) = page.locator("circle").evaluate_all(centres)
    is_on_roof = "(roof, [x, y]) => roof.isPointInStroke(new DOMPoint(x, y))"
    assert flat_x > slope_x
    assert flat_y == slope_y
    assert page.locator(".roof path").evaluate(is_on_roof, [slope_x, slope_y])
    assert not page.locator(".roof path").evaluate(is_on_roof, [flat_x, flat_y])

    del report["processes"][0]["peaks"]
    page = show(report)
    assert page.locator("circle").count() == 2
    assert "libprof calibrate" in page.locator("#roofline").inner_text()


def test_derived_values_are_columns(show, profile):
    page = show(profile(["sleep", "0.1"], "nanosleep", collectors="+rusage").folder)
    (line,) = table(page, "Host (cpu0)")
    assert float(line["Waiting"].rstrip("%")) > 90


def test_hostile_names_stay_text(show, program, profile):
    expected = HOSTILE_NAMES | {name: name.decode() for name in MARKUP} | {"a\u202eb".encode(): r"a\xe2\x80\xaeb"}
    page = show(profile([program("named_ranges.c"), *expected], timeline="1M", collectors="-sampler").folder)
    page.get_by_role("button", name="Show 1 more").click()
    assert sorted(names(page)) == sorted(expected.values())
    page.locator(".opener").evaluate_all("(openers) => openers.forEach((opener) => opener.click())")
    assert set(expected.values()) <= set(page.locator(".facts code").all_text_contents())
    flame = Chart(page, "Host time")
    frames = [flame.press("ArrowRight" if step else "ArrowDown")[0] for step in range(len(expected))]
    assert sorted(frames) == sorted(expected.values())
    assert page.locator("img, b, main script").count() == 0


def test_real_program_has_the_counts_of_its_report(show, profile):
    done = profile(["sqlite3", ":memory:", "select 1"], "sqlite3_step,sqlite3_prepare*,sqlite3RunParser,nothing_*")
    page = show(done.folder)
    assert {line["Name"]: int(line["Calls"]) for line in table(page, "Host (cpu0)")} == done.report.calls != {}
    assert "'nothing_*' matched nothing" in page.locator(".warnings").inner_text()


@pytest.mark.parametrize("name", ["version1.json", "version1.capture", "tvm_model.json"])
def test_other_inputs_are_drawn(show, name):
    page = show(TESTS / "fixtures" / name)
    page.locator(".opener").evaluate_all("(openers) => openers.forEach((opener) => opener.click())")
    text = page.locator("main").inner_text()
    assert "% of the" in text
    assert not re.search("NaN|undefined|Infinity|null", text)


def test_empty_profile_says_so(show):
    assert show(report_of([process_of("a")], {})).locator("h1").inner_text() == "No time was recorded."


def test_theme_follows_the_system_and_the_button(show):
    page = show(known_report(), color_scheme="dark")
    flame = Chart(page, "Host time")

    def brightness():
        background = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(re.findall(r"\d+", background)[1]), flame.colour_at(0.5, 2)[1]

    assert max(brightness()) < 128
    page.get_by_role("button", name="Light").press("Enter")
    assert min(brightness()) > 128


def test_page_fits_a_narrow_screen(show):
    page = show(report_of([process_of("a")], {(0, 1, ("long" * 500,)): (1, MS)}), viewport=SCREEN | {"width": 380})
    page.locator("#functions .opener").click()
    assert page.evaluate("document.documentElement.scrollWidth") == 380


def test_file_that_was_cut_short_says_so(browser, tmp_path):
    whole = view(known_report(), "--format", "html").out
    (tmp_path / "cut.html").write_text(whole[: whole.index('"nodes"')])
    with opened(browser, tmp_path / "cut.html") as page:
        assert "cut short" in page.get_by_role("alert").inner_text()


def test_browser_accepts_every_style(show):
    styles = "".join(path.read_text() for path in ROOT.glob("report/views/html/*.css"))
    declarations = re.findall(r"^ +([a-z-]+): (.*?)(?: !important)?;$", styles, re.MULTILINE)
    refused = show(known_report()).evaluate("(all) => all.filter((pair) => !CSS.supports(...pair))", declarations)
    assert len(declarations) > 100
    assert refused == []
    assert set(re.findall(r"var\((--\w+)", styles)) - set(dict(declarations)) == {"--hue", "--chroma", "--share"}


def test_page_carries_the_licences_of_d3_and_plain_json():
    page = view(known_report(), "--format", "html").out
    assert page.count("The licence of d3-") == 16 <= page.count("Redistribution and use in source and binary forms")
    assert (
        json.loads(re.search(r'type="application/json">(.*?)</script>', page, re.DOTALL)[1])["report"]["version"] == 1
    )


def test_missing_d3_is_named():
    done = run([ROOT / "scripts/check-packages", "cc"], env={"D3_SHARE": "/nonexistent"})
    assert done.status == 1
    assert "node-d3-scale" in done.err


def test_shares_say_how_little_was_recorded(show):
    page = show(known_report())
    assert page.get_by_text("Shares are of the 100 ms recorded, not of the run").count() == 2
    page = show(known_report(wall_ns=100 * MS))
    assert page.get_by_text("not of the run").count() == 0
    assert "65.0% of the recorded host time." in page.locator("h1").inner_text()
