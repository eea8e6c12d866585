import json
import os
import re
import shutil

import pytest

from harness import BUILD, LIBRARY, ROOT, libprof, preloaded, read_report, run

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


@pytest.mark.parametrize("metric", ["perf::PAGE-FAULTS", "rusage::MINOR-FAULTS"])
def test_faults_of_the_sampler_are_not_those_of_the_call(metric, program, profile):
    report = profile([program("calls.c"), "touch", "50000"], "t_touch", collectors="+rusage", **GENERIC).report
    assert report["sampled"]["samples"] > 0
    assert 50000 <= report.row("t_touch")["counters"][metric] <= 50005


@pytest.mark.parametrize(("collectors", "state"), [("+rusage", "unavailable"), ("+rusage,+sampler", "active")])
def test_sampler_gives_way_to_counters_that_would_count_it_unless_it_is_named(collectors, state, program, profile):
    done = profile([program("calls.c"), "touch", "1"], "t_touch", collectors=collectors, counter_scope="process")
    assert done.report.collector("sampler")["state"] == state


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
    assert report.collector("papi")["state"] == "unavailable"
    assert report.calls == {"t_touch": 1}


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
    assert 1000 <= touch["rusage::MINOR-FAULTS"] <= 1010
    assert touch["rusage::MAJOR-FAULTS"] == 0
    # A hundred calls of 100 us each, far below a tick. Each runs over by its own system calls, which take about as long
    # as the collector's.
    assert 0.99e7 <= work["rusage::CPU-TIME"] <= 1.15e7 + 100 * report["processes"][0]["call_cost_ns"]
    assert work["rusage::VOLUNTARY-SWITCHES"] <= 1
    assert sleep["rusage::CPU-TIME"] < report.row("t_sleep")["total_ns"] / 10
    assert sleep["rusage::VOLUNTARY-SWITCHES"] >= 4
    assert report["metrics"]["rusage::CPU-TIME"] == {"unit": "ns", "combine": "sum"}
    assert report["warnings"] == []


def test_cpu_time_leaves_out_even_a_short_turn_of_another_thread(program, profile):
    done = profile([program("counted.c"), "give_way", "500"], "t_give_way", collectors="+rusage", quiet="1")
    assert 0.4 < done.report.row("t_give_way")["counters"]["rusage::CPU-TIME"] / int(done.err) < 1.15


def test_cpu_time_of_a_tiny_call_leaves_out_the_cost_of_reading_it(program, profile):
    report = profile([program("counted.c"), "work_and_wait", "1"], "t_tiny", collectors="+rusage,+papi").report
    row, cost_ns = report.row("t_tiny"), report["processes"][0]["call_cost_ns"]
    for metric in ("rusage::CPU-TIME", "perf::TASK-CLOCK"):
        assert 0 < row["counters"][metric] < row["total_ns"] + row["calls"] * cost_ns / 20


@needs_conda_papi
@pytest.mark.parametrize("is_linked", [True, False])
def test_program_that_uses_papi_itself_and_libprof_both_count(is_linked, program, profile, tmp_path):
    flags = [f"-I{CONDA_PAPI.parents[1]}/include", f"-Wl,-rpath,{CONDA_PAPI.parent}"]
    user = program("papi_user.c", *flags, *(["-Wl,--no-as-needed", CONDA_PAPI] if is_linked else []))
    assert run([user, "libpapi.so.7.2"], tmp_path).out == "ok\n", "it fails without libprof"
    done = profile([user, "libpapi.so.7.2"], "t_touch", **THROUGH_PAPI)
    assert done.out == "ok\n"
    assert done.report["warnings"] == []
    assert sorted(node["counters"][THROUGH_PAPI["papi_events"]] // 20 * 20 for node in done.report["tree"]) == [
        *(500, 500, 500, 1500)
    ]


@needs_conda_papi
def test_private_papi_does_not_upset_the_search_for_functions(program, profile):
    report = profile([program("calls.c"), "touch", "10"], "t_touch,PAPI_*,pfm_*", **THROUGH_PAPI).report
    assert report.calls == {"t_touch": 1}
    assert report["coverage"]["late"] == []
    assert "/proc" not in report.warnings


def table_of(done):
    return libprof("report", done.folder).out


def cell(table, name, heading):
    """Values and headings end in the same column."""
    head, line = (next(line for line in table.splitlines() if f" {word}" in line) for word in (heading, name + "  "))
    return line[: re.search(f" {re.escape(heading)} ", head).end() - 1].split()[-1]


def test_table_shows_the_waiting_share(program, profile):
    table = table_of(profile([program("counted.c"), "work_and_wait", "1000"], "t_*", collectors="+rusage"))
    assert 90 < float(cell(table, "t_sleep", "WAITING").rstrip("%")) <= 100
    assert "CORES" not in table
    assert cell(table, "t_touch", "FAULTS").startswith("1,0")
    assert "whole process" not in table


def test_call_that_never_returned_has_no_waiting_share(program, profile):
    table = table_of(profile([program("counted.c"), "leave_inside"], "t_*", collectors="+rusage"))
    assert cell(table, "t_leave", "WAITING") == "-"


@pytest.fixture
def willing_papi(program):
    """An environment in which PAPI agrees to inherit and to multiplex, though the machine has no hardware counters."""
    return {"LD_PRELOAD": f"{LIBRARY}:{program('pretend_processor.c', '-shared', '-fPIC')}"}


WITH_POOL = [
    ({"collectors": "+rusage"}, "rusage::MINOR-FAULTS"),
    (GENERIC, GENERIC["papi_events"]),
    pytest.param(THROUGH_PAPI, THROUGH_PAPI["papi_events"], marks=needs_conda_papi),
]


@pytest.mark.parametrize(("settings", "metric"), WITH_POOL)
def test_process_scope_includes_workers_started_before_and_during_a_call(
    settings, metric, program, profile, willing_papi
):
    command = [program("counted.c"), "pool", "1000"]
    assert profile(command, "t_parallel", **settings).report.row("t_parallel")["counters"][metric] < 100
    done = profile(command, "t_parallel", willing_papi, counter_scope=" Process", **settings)
    assert 3000 <= done.report.row("t_parallel")["counters"][metric] < 3100
    assert done.report["warnings"] == []
    assert done.report["metrics"][metric]["scope"] == "process"
    assert "Of the whole process" in table_of(done)


@pytest.mark.parametrize(("settings", "metric"), WITH_POOL)
def test_forked_child_counts_the_pool_that_it_had_before_its_first_call(
    settings, metric, program, profile, willing_papi
):
    command = [program("counted.c"), "pool_in_child", "1000"]
    report = profile(command, "t_*", willing_papi, counter_scope="process", **settings).report
    is_through_papi = settings is THROUGH_PAPI
    assert report.row("t_parallel")["counters"][metric] // 100 == (10 if is_through_papi else 30)
    assert ("leave out threads" in report.warnings) == is_through_papi


@needs_conda_papi
def test_papi_event_that_cannot_be_widened_is_not_labelled_as_if_it_were(program, profile):
    report = profile(
        [program("counted.c"), "pool", "1000"], "t_parallel", counter_scope="process", **THROUGH_PAPI
    ).report
    (description,), (faults,) = report["metrics"].values(), report.row("t_parallel")["counters"].values()
    assert ("scope" in description) == (faults >= 3000) != ("only the calling thread" in report.warnings)


def test_process_cpu_time_gives_busy_cores_and_no_waiting_share(program, profile):
    done = profile([program("counted.c"), "pool", "1"], "t_parallel", collectors="+rusage", counter_scope="process")
    row, table = done.report.row("t_parallel"), table_of(done)
    assert row["counters"]["rusage::CPU-TIME"] >= 14e6
    assert "WAITING" not in table
    assert cell(table, "t_parallel", "CORES") == f"{row['counters']['rusage::CPU-TIME'] / row['total_ns']:.2f}"


def test_process_counters_are_read_while_threads_come_and_go(program, profile):
    command, events = [program("counted.c"), "churn_beside", "500"], "task-clock,page-faults"
    assert profile(command, "t_tiny", papi_events=events, counter_scope="process").report["warnings"] == []


def test_process_counters_are_opened_again_if_the_program_closes_them(program, profile):
    done = profile([program("calls.c"), "replace_descriptors", "100"], "t_touch", counter_scope="process", **GENERIC)
    assert done.report.row("t_touch")["counters"]["perf::PAGE-FAULTS"] // 20 * 20 == 200


# What tests/support/mock_counters.c counts for each page fault.
MOCK_WEIGHTS = {"CYCLES": 400, "INSTRUCTIONS": 1000, "CACHE-REFERENCES": 80, "CACHE-MISSES": 20, "BRANCHES": 200}
MOCK_WEIGHTS |= {"BRANCH-MISSES": 4, "PAGE-FAULTS": 1}
ON_MOCK = {"env": {"LD_PRELOAD": BUILD / "mock_counters/libprof.so"}}


@pytest.mark.parametrize("scope", ["thread", "process"])
def test_events_that_do_not_fit_a_mock_processor_are_scaled_and_labelled(scope, program, profile):
    command = [program("calls.c"), "touch", "1000"]
    done = profile(command, "t_touch", papi_events=",".join(MOCK_WEIGHTS), counter_scope=scope, **ON_MOCK)
    counters, table = done.report.row("t_touch")["counters"], table_of(done)
    for name, weight in MOCK_WEIGHTS.items():
        assert counters[f"perf::{name}"] == pytest.approx(1000 * weight, rel=0.01)
        assert done.report["metrics"][f"perf::{name}"].get("estimate", False) == (name != "PAGE-FAULTS")
    rates = [float(cell(table, "t_touch", heading).rstrip("%")) for heading in ("IPC*", "CACHE-MISS*", "BRANCH-MISS*")]
    assert rates == pytest.approx([2.5, 25, 2], rel=0.01)
    assert " CYCLES* " in table
    assert " PAGE-FAULTS " in table
    assert "\n* Estimates" in table


def test_default_set_stays_exact_on_a_mock_processor(program, profile):
    done = profile([program("calls.c"), "touch", "1000"], "t_touch", collectors="+papi", **ON_MOCK)
    table = table_of(done)
    assert (cell(table, "t_touch", "IPC"), cell(table, "t_touch", "CACHE-MISS")) == ("2.50", "25.0%")
    assert "*" not in table
    assert "perf::BRANCHES is left out: the processor has no free counter" in table


@pytest.fixture
def hybrid(tmp_path):
    """The mock's environment for two kinds of core, each of which is one real processor; and those two."""
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("the processor has only one core")
    fast, slow = sorted(os.sched_getaffinity(0))[:2]
    pmus = {"cpu_core": (4, fast), "cpu_atom": (10, slow), "cpu_lowpower": (11, ""), "software": (1, None)}
    for name, (number, cpus) in pmus.items():
        (folder := tmp_path / "devices" / name).mkdir(parents=True)
        (folder / "type").write_text(f"{number}\n")
        if cpus is not None:
            (folder / "cpus").write_text(f"{cpus}\n")
    environment = {"MOCK_DEVICES": tmp_path / "devices", "MOCK_CPU_OF_4": fast, "MOCK_CPU_OF_10": slow}
    return ON_MOCK["env"] | environment, (fast, slow)


@pytest.mark.parametrize("scope", ["thread", "process"])
@pytest.mark.parametrize(
    "names", [["CYCLES", "PAGE-FAULTS", "INSTRUCTIONS"], [*MOCK_WEIGHTS]], ids=["exact", "in turns"]
)
def test_hybrid_processor_counts_on_each_kind_of_core(names, scope, hybrid, program, profile):
    environment, cores = hybrid
    for core in cores:
        report = profile(
            [program("calls.c"), "touch", "1000"],
            "t_touch",
            environment,
            preexec_fn=lambda core=core: os.sched_setaffinity(0, [core]),
            papi_events=",".join(names),
            counter_scope=scope,
        ).report
        expected = {f"perf::{name}": 1000 * MOCK_WEIGHTS[name] for name in names}
        assert report.row("t_touch")["counters"] == pytest.approx(expected, rel=0.05)
        assert report["metrics"]["perf::CYCLES"].get("estimate", False) == (len(names) > 4)


@needs_conda_papi
def test_papis_own_events_are_doubted_on_a_hybrid_processor(hybrid, program, profile):
    report = profile([program("calls.c"), "touch", "1"], "t_touch", hybrid[0], **THROUGH_PAPI).report
    assert "only one of this processor's kinds of core" in report.warnings


@needs_conda_papi
def test_papi_whose_soname_has_no_minor_number_is_found(program, profile, tmp_path):
    """The development package's libpapi.so comes first, so one that cannot be loaded hides the system's."""
    (tmp_path / "libpapi.so").write_text("no library")
    (tmp_path / "libpapi.so.9").symlink_to(CONDA_PAPI.resolve())
    search = {"LD_LIBRARY_PATH": f"{tmp_path}:{CONDA_PAPI.parent}"}
    done = profile([program("calls.c"), "touch", "1"], "t_touch", search, papi_events=THROUGH_PAPI["papi_events"])
    assert done.report.collector("papi")["details"]["library"] == str(tmp_path / "libpapi.so.9")


@needs_conda_papi
def test_papi_events_that_a_mock_refuses_together_are_multiplexed(program, profile, willing_papi):
    flags = ["-shared", "-fPIC", "-Wl,-soname,libone.so", f'-DREAL_PAPI="{CONDA_PAPI}"', CONDA_PAPI]
    narrow = program("papi_of_one_counter.c", *flags, f"-Wl,-rpath,{CONDA_PAPI.parent}")
    events = [THROUGH_PAPI["papi_events"], "perf::PERF_COUNT_SW_PAGE_FAULTS_MAJ"]
    for library in (narrow, CONDA_PAPI):
        command = [program("calls.c"), "touch", "1000"]
        report = profile(command, "t_touch", willing_papi, papi_events=",".join(events), papi_library=library).report
        assert [report["metrics"][event].get("estimate", False) for event in events] == [library is narrow] * 2
        assert report.row("t_touch")["counters"][events[0]] == pytest.approx(1000, rel=0.02)


def test_report_has_the_derived_values_as_written_and_after_a_merge(program, profile):
    command = [program("counted.c"), "work_and_wait", "1000"]
    done = profile(command, "t_*", collectors="+rusage", papi_events=",".join(MOCK_WEIGHTS), **ON_MOCK)
    assert json.loads(done.files[0].read_text())["functions"] == done.report["functions"]
    merged = read_report(done.folder, profile(command, "t_*", collectors="+rusage").folder)
    for report in (done.report, merged):
        row = report.row("t_touch")
        waiting = max(0, 100 * (1 - row["counters"]["rusage::CPU-TIME"] / row["total_ns"]))
        expected = {"waiting_percent": waiting, "ipc": 2.5, "cache_miss_percent": 25, "branch_miss_percent": 2}
        assert row["derived"] == pytest.approx(expected, rel=0.01)
        assert report.row("t_sleep")["derived"]["waiting_percent"] > 90


def test_merge_keeps_the_estimate_label_and_marks_unlike_scopes(program, profile):
    command = [program("calls.c"), "touch", "10"]
    exact = profile(command, "t_touch", collectors="+papi", **ON_MOCK)
    scaled = profile(command, "t_touch", papi_events=",".join(MOCK_WEIGHTS), counter_scope="process", **ON_MOCK)
    report = read_report(exact.folder, scaled.folder)
    assert report["metrics"]["perf::CYCLES"] == {"unit": "count", "combine": "sum", "scope": "mixed", "estimate": True}
    assert "ipc" not in report.row("t_touch").get("derived", {})
