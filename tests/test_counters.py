import os
import shutil

import pytest

from harness import BUILD, LIBRARY, ROOT, preloaded, read_report, run

CONDA_PAPI = ROOT / ".deps/papi/lib/libpapi.so"
GENERIC = {"papi_events": "perf::PAGE-FAULTS"}
# No generic event has this name, so it goes through libpapi.
THROUGH_PAPI = {"papi_events": "perf::PERF_COUNT_SW_PAGE_FAULTS_MIN", "papi_library": CONDA_PAPI}
needs_conda_papi = pytest.mark.skipif(not CONDA_PAPI.exists(), reason="PAPI 7.2 is not installed: it needs micromamba")
both_routes = pytest.mark.parametrize("settings", [GENERIC, pytest.param(THROUGH_PAPI, marks=needs_conda_papi)])


@both_routes
def test_a_thousand_new_pages_are_a_thousand_faults(settings, program, profile):
    report = profile([program("calls.c"), "touch", "1000"], "t_touch", **settings).report
    assert 1000 <= report.row("t_touch")["counters"][settings["papi_events"]] <= 1005
    assert report["metrics"] == {settings["papi_events"]: {"unit": "count", "combine": "sum"}}
    assert ("library" in report.collector("papi").get("details", {})) == (settings is THROUGH_PAPI)


@both_routes
def test_each_thread_and_forked_child_has_its_own_count(settings, program, profile):
    report = profile([program("calls.c"), "touch_everywhere", "100"], "t_touch", **settings).report
    assert sorted(node["counters"][settings["papi_events"]] // 20 * 20 for node in report["tree"]) == [200, 300, 500]


@both_routes
def test_descriptor_reused_by_the_program_is_never_read(settings, program, profile):
    report = profile([program("calls.c"), "replace_descriptors", "100"], "t_touch", **settings).report
    is_reopened = settings is GENERIC
    assert report.row("t_touch")["counters"][settings["papi_events"]] // 20 * 20 == (200 if is_reopened else 100)
    assert ("counters could not be read" in report.warnings) != is_reopened


@both_routes
def test_counters_survive_wrapped_malloc_and_many_threads(settings, program, profile):
    report = profile([program("calls.c"), "churn", "1500"], "t_deep,malloc,calloc,free", **settings).report
    assert report.calls["t_deep"] == 3000
    assert all(
        "counters" in node for node in report["tree"] if report["functions"][node["function"]]["name"] == "t_deep"
    )


def test_counter_that_cannot_be_had_is_named_and_the_rest_go_on(program, profile):
    done = profile(
        [program("calls.c"), "touch", "50"], "t_touch", papi_events="papi_no_such, page-faults ,Perf::Page-Faults"
    )
    assert list(done.report.row("t_touch")["counters"]) == ["perf::PAGE-FAULTS"]
    assert "the counter PAPI_NO_SUCH is left out: PAPI says" in done.err
    assert done.report.collector("papi")["state"] == "active"


def test_missing_papi_is_named(program, profile):
    report = profile(
        [program("calls.c"), "touch", "1"], "t_touch", papi_events="PAPI_TOT_INS", papi_library="/no/papi"
    ).report
    assert "/no/papi" in report.collector("papi")["details"]["PAPI_TOT_INS"]
    assert report.collector("papi")["state"] == "unavailable" and report.calls == {"t_touch": 1}


def test_default_set_accounts_for_each_of_its_counters(program, profile):
    report = profile([program("calls.c"), "touch", "50"], "t_touch", collectors="+papi").report
    assert len(report["metrics"]) + len(report.collector("papi").get("details", {})) == 8
    assert report.row("t_touch")["counters"]["perf::TASK-CLOCK"] > 0


def test_context_switches_are_counted_or_refused_but_never_a_silent_zero(program, public_folder):
    for path in (program("endings.c"), LIBRARY, *BUILD.glob("libZydis*")):
        shutil.copy(path, public_folder)
    environment = preloaded(public_folder, "t_end", papi_events="perf::CONTEXT-SWITCHES")
    environment["LD_PRELOAD"] = public_folder / LIBRARY.name
    run(["./endings", "exit"], public_folder, environment, user=65534 if os.getuid() == 0 else None)
    report = read_report(public_folder)
    assert bool(report["metrics"]) != ("perf_event_paranoid" in report.warnings)


def test_rusage_tells_waiting_from_working(program, profile):
    report = profile([program("counted.c"), "work_and_wait", "1000"], "t_*", collectors="+rusage").report
    touch, work, sleep = (report.row(name)["counters"] for name in ("t_touch", "t_work", "t_sleep"))
    assert 1000 <= touch["rusage::MINOR-FAULTS"] <= 1010 and touch["rusage::MAJOR-FAULTS"] == 0
    # A hundred calls of 100 us each, far below a tick.
    assert 0.99e7 <= work["rusage::CPU-TIME"] <= 1.15e7 and work["rusage::VOLUNTARY-SWITCHES"] <= 1
    assert sleep["rusage::CPU-TIME"] < report.row("t_sleep")["total_ns"] / 10
    assert sleep["rusage::VOLUNTARY-SWITCHES"] >= 4
    assert report["metrics"]["rusage::CPU-TIME"] == {"unit": "ns", "combine": "sum"} and report["warnings"] == []


def test_cpu_time_of_a_tiny_call_leaves_out_the_cost_of_reading_it(program, profile):
    report = profile([program("counted.c"), "work_and_wait", "1"], "t_tiny", collectors="+rusage,+papi").report
    row, cost_ns = report.row("t_tiny"), report["processes"][0]["call_cost_ns"]
    for metric in ("rusage::CPU-TIME", "perf::TASK-CLOCK"):
        assert 0 < row["counters"][metric] < row["total_ns"] + row["calls"] * cost_ns / 20


@needs_conda_papi
@pytest.mark.parametrize("is_linked", [True, False])
def test_program_that_uses_papi_itself_and_libprof_both_count(is_linked, program, profile):
    flags = [f"-I{CONDA_PAPI.parents[1]}/include", f"-Wl,-rpath,{CONDA_PAPI.parent}"]
    user = program("papi_user.c", *flags, *(["-Wl,--no-as-needed", CONDA_PAPI] if is_linked else []))
    done = profile([user, "libpapi.so.7.2"], "t_touch", **THROUGH_PAPI)
    assert done.out == "ok\n" and done.report["warnings"] == []
    assert sorted(node["counters"][THROUGH_PAPI["papi_events"]] // 20 * 20 for node in done.report["tree"]) == [
        *(500, 500, 2000)
    ]


@needs_conda_papi
def test_private_papi_does_not_upset_the_search_for_functions(program, profile):
    report = profile([program("calls.c"), "touch", "10"], "t_touch,PAPI_*", **THROUGH_PAPI).report
    assert report.calls == {"t_touch": 1} and report["coverage"]["late"] == [] and "/proc" not in report.warnings
