import shutil

import pytest

import manual
from harness import BUILD, read_report, run


@pytest.fixture(scope="module")
def faulty(program):
    return program("faulty_collector.c", "-shared", "-fPIC", "-fvisibility=hidden")


def test_manual_example_is_built_and_run_as_written(tmp_path):
    manual.save_files(tmp_path)
    (source,) = manual.examples("collectors.md", "c")
    (tmp_path / "build").symlink_to(BUILD)
    done = manual.follow(manual.script("collectors.md").replace("cc ", "cc -Wall -Wextra -Werror ", 1), tmp_path)
    report = read_report(*tmp_path.glob("*.json"))
    assert done.out == "200000\n"
    assert "heap::GROWTH" in done.err
    assert source.count("\n") <= 45
    assert report.row("sqlite3_step")["counters"]["heap::GROWTH"] > 1000000
    assert report["warnings"] == []
    assert report["metrics"]["heap::GROWTH"] == {"unit": "bytes", "combine": "sum", "scope": "process"}


def test_header_is_valid_in_strict_c_and_in_cxx():
    for compiler, *flags in (("gcc", "-xc", "-std=c99"), ("g++", "-xc++")):
        done = run([compiler, *flags, "-Wall", "-Werror", "-fsyntax-only", BUILD / "include/collector.h"])
        assert done.status == 0, done.err


@pytest.mark.parametrize(
    ("collectors", "names"),
    [
        ("{}", ["timer", "faulty"]),
        (" + {} ,+{}", ["timer", "cuda", "nvtx", "sampler", "opencl", "kokkos", "itt", "faulty"]),
        ("rusage,mine.so,./mine.so", ["timer", "rusage", "faulty"]),
        ("rusage,./mine.so,-mine.so", ["timer", "rusage"]),
    ],
)
def test_plugin_is_chosen_like_any_collector(collectors, names, faulty, program, profile, tmp_path):
    shutil.copy(faulty, tmp_path / "mine.so")
    command = ["sh", "-c", f"cd / && exec {program('calls.c')} repeat 20"]
    report = profile(command, "t_pair", collectors=collectors.format(faulty, faulty)).report
    assert [collector["name"] for collector in report["collectors"]] == names
    assert report["warnings"] == []
    assert report.row("t_pair")["counters"].get("sevens") == (140 if "faulty" in names else None)


@pytest.mark.parametrize(
    ("fault", "reason", "measured_calls"),
    [
        ("version", "version 2 of collector.h, and this libprof has 1", 0),
        ("size", "its size, 8, is too small", 0),
        ("name", "another collector has its name", 0),
        ("no name", "needs a name", 0),
        ("no stop", "both start and stop", 0),
        ("metric", "'rusage::CPU-TIME' is declared already", 0),
        ("init", "the meter is unplugged", 0),
        ("thread_init", "its thread_init returned -19 (No such device)", 0),
        ("start", "its start returned -5 (Input/output error)", 10),
        ("stop", "its stop returned -32 (Broken pipe)", 10),
        ("no symbol", "does not export the symbol libprof_plugin", 0),
        ("no file", "No such file", 0),
    ],
)
def test_fault_turns_off_that_collector_alone(fault, reason, measured_calls, faulty, program, profile):
    path = {"no symbol": program("plugin.c", "-shared", "-fPIC"), "no file": "/no/such.so"}.get(fault, faulty)
    done = profile([program("calls.c"), "repeat", "20"], "t_pair", env={"FAULT": fault}, collectors=f"{path},rusage")
    timer, rusage, plugin = done.report["collectors"]
    assert done.out == "ok\n"
    assert timer["state"] == rusage["state"] == "active"
    assert plugin["state"] == "unavailable"
    assert reason in plugin["reason"]
    assert reason in done.err
    row = done.report.row("t_pair")
    assert row["completed"] == 20
    assert row["counters"]["rusage::CPU-TIME"] > 0
    assert row["counters"].get("sevens", 0) == 7 * measured_calls


def test_call_that_a_plugin_skips_is_counted_and_it_goes_on(faulty, program, profile):
    report = profile([program("calls.c"), "repeat", "20"], "t_pair", env={"FAULT": "skip"}, collectors=faulty).report
    assert report.row("t_pair")["counters"] == {"sevens": 7 * 15}
    assert report.collector("faulty")["state"] == "active"
    assert "left out of the counter totals: 5" in report.warnings
