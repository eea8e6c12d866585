"""LIBPROF_STACKS, with the real libunwind and libdw."""

import re
import shutil
import signal
from collections import Counter

import pytest

from harness import BUILD, PYTHON, TESTS, libprof, read_through_command, run

STANDIN = (str(BUILD / "tests/libcupti.so.13"), f"-Wl,-rpath,{BUILD}/tests", "-g")
LIBRARY = ("-shared", "-fPIC")
SOURCE = (TESTS / "programs/launchers.cc").read_text().splitlines()


def lines_in(done, function):
    """The command looks lines up, since the library does not link libdw."""
    report = read_through_command(done.folder)
    nodes = [node for node in report["tree"] if report["functions"][node["function"]]["name"] == function]
    gpu_ns = Counter()
    for node in nodes:
        gpu_ns[SOURCE[node["location"]["line"] - 1].split("// ")[-1]] += node["gpu_ns"]
    return gpu_ns


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_kernels_are_attributed_to_functions_and_lines_with_no_marks(compiler, program, profile):
    done = profile([program("launchers.cc", *STANDIN, compiler=compiler)], stacks="on")
    report = done.report
    assert report.paths["main/model::forward/launch/cuLaunchKernel/gemm"] == 6
    assert report.paths[f"main/{'model::backward/' * 3}launch/cuLaunchKernel/grad"] == 1
    assert [report.row(name)["gpu_ns"] for name in ("main", "model::forward", "model::backward")] == [2750, 2700, 50]
    assert [report.row("model::backward")[key] for key in ("kind", "calls", "self_ns")] == ["caller", 1, 0]
    assert report.row("cuLaunchKernel")["completed"] == report.row("launch")["calls"] == 8
    assert lines_in(done, "model::forward") == {"first line of forward": 2100, "second line of forward": 600}
    assert report["warnings"] == []
    assert not any("start_thread" in path for path in report.paths)
    assert "Callers of CUDA" in libprof("report", done.folder).out
    assert "launchers.cc:" in libprof("report", "--format", "tree", done.folder).out


def test_stack_continues_from_the_innermost_wrapped_function(program, profile):
    report = profile([program("launchers.cc", *STANDIN, compiler="g++")], "model::forward", stacks="1").report
    assert report.paths["model::forward/model::forward/launch/cuLaunchKernel/gemm"] == 6


@pytest.mark.parametrize("collectors", ["+sampler", "-sampler"])
def test_kernels_are_attributed_to_python_functions_and_lines(collectors, python, program, profile):
    script = TESTS / "programs/python_launches.py"
    done = profile([python, script, program("launchers.cc", *STANDIN, *LIBRARY)], stacks="on", collectors=collectors)
    report, lines = done.report, Counter()
    paths = {path: calls for path, calls in report.paths.items() if path.endswith(("gemm", "sort"))}
    forward = r"<module>/step/Model.forward/.*ffi.*/launch_from_python/launch/cuLaunchKernel/gemm"
    assert sum(calls for path, calls in paths.items() if re.fullmatch(forward, path)) == 6
    assert sum(calls for path, calls in paths.items() if re.match(r"<module>/step/.*qsort.*/compare/", path)) == 3
    assert not any("_PyEval" in path for path in paths)
    assert [report.row(name)["gpu_ns"] for name in ("step", "Model.forward", "compare")] == [2850, 2700, 150]
    for node in report["tree"]:
        if report["functions"][node["function"]]["name"] == "Model.forward":
            lines[script.read_text().splitlines()[node["location"]["line"] - 1].split("# ")[-1]] += node["gpu_ns"]
        assert "location" not in node or {"path", "identity", "address"} <= node["location"].keys()
    assert lines == {"first line of forward": 2100, "second line of forward": 600}
    assert "Model.forward at python_launches.py:" in libprof("report", "--format", "tree", done.folder).out


def test_python_callers_are_whole_inside_wrapped_functions(program, profile):
    command = [PYTHON, TESTS / "programs/python_launches.py", program("launchers.cc", *STANDIN, *LIBRARY)]
    paths = profile(command, "launch_from_python", stacks="on").report.paths
    assert paths["launch_from_python/<module>/step/Model.forward"] == 6


def test_stacks_are_off_by_default(program, profile):
    assert profile([program("launchers.cc", *STANDIN, compiler="g++")]).report.paths["cuLaunchKernel/gemm"] == 6


def test_names_are_found_after_a_kill_but_never_from_a_rebuilt_file(program, profile, tmp_path):
    copy = shutil.copy(program("launchers.cc", *STANDIN, compiler="g++"), tmp_path)
    done = profile([copy, "kill"], stacks="on", status=-signal.SIGKILL)
    assert done.report.paths["main/model::forward/launch/cuLaunchKernel"] == 6
    shutil.copy(program("launchers.cc", *STANDIN, compiler="clang++"), copy)
    rebuilt = read_through_command(done.folder)
    assert "has changed since the run" in rebuilt.warnings
    assert "main" not in rebuilt.calls
    assert not any("line" in node["location"] for node in rebuilt["tree"] if str(copy) in str(node.get("location")))


def test_stripped_program_is_named_from_its_debug_file_or_said_to_be_unnamed(program, profile, tmp_path):
    shutil.copy(program("launchers.cc", *STANDIN, compiler="g++"), tmp_path / "app")
    script = "objcopy --only-keep-debug app app.debug && strip app && objcopy --add-gnu-debuglink app.debug app"
    assert run(["sh", "-c", script], tmp_path).status == 0
    assert len(lines_in(profile(["./app"], stacks="on"), "model::forward")) == 2
    (tmp_path / "app.debug").unlink()
    assert profile(["./app"], stacks="on").report.row("(unnamed in app)")["gpu_ns"] == 2755


def test_past_the_limits_launches_are_still_counted(program, profile):
    launchers = program("launchers.cc", *STANDIN, compiler="g++")
    deep = profile([launchers, "deep"], stacks="on").report
    assert [path.split("/")[0] for path in deep.paths if path.endswith("grad")] == ["(unknown callers)"]
    many = profile([launchers, "16500"], stacks="on").report
    assert many.calls["leaf"] == 16500
    assert "limit on distinct stacks or for lack of memory: 124" in many.warnings
