"""The itt collector, with Debian's oneDNN, Intel's own module for Python, and PyTorch."""

import shutil
import sys

import pytest

from harness import BUILD, LIBRARY, TESTS, compile_with, succeed
from pytorch import RELEASES, WHEEL, needs_pytorch, profile_in

TEAM = {"OMP_NUM_THREADS": 3, "OMP_WAIT_POLICY": "passive"}
PRIMITIVES = {"step": 10, "step/eltwise": 20, "step/reorder": 10}
TASKS = """import ittapi, threading
def work():
    for step in range(5):
        with ittapi.task("outer", domain="mine"), ittapi.task("größe", domain="mine"):
            pass
threads = [threading.Thread(target=work) for _ in range(2)]
for thread in threads: thread.start()
for thread in threads: thread.join()
first, second = (ittapi.overlapped_task(name, domain="mine") for name in ("first", "second"))
first.begin(); second.begin(); first.end(); second.end()
ittapi.thread_set_name("main"); ittapi.pause(); ittapi.resume()
with ittapi.event("event"): pass
"""
CONVOLUTIONS = """import torch
layer, images = torch.nn.Conv2d(3, 8, 3), torch.randn(4, 3, 32, 32)
with torch.no_grad():
    for step in range(6): layer(images)
    with torch.autograd.profiler.emit_itt(enabled=torch.profiler.itt.is_available()): images.neg()
"""


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    source = TESTS / "programs/onednn.c.in"
    return compile_with("gcc", tmp_path_factory.mktemp("onednn") / "app", "-x", "c", source, "-ldnnl")


def test_each_primitive_of_onednn_is_one_call_with_no_flags(app, profile):
    done = profile([app], env=TEAM)
    assert done.out == succeed([app], env=TEAM).out
    assert done.report.paths == PRIMITIVES
    assert done.report.row("reorder")["object"] == "dnnl::primitive::execute"
    assert not done.report.warnings


@pytest.mark.parametrize("variable", ["DNNL_ITT_TASK_LEVEL", "ONEDNN_ITT_TASK_LEVEL"])
def test_users_own_level_holds(app, profile, variable):
    assert profile([app], env=TEAM | {variable: 0}).report.paths == {"step": 10}
    assert profile([app], env=TEAM | {variable: 2}).report.calls["eltwise"] == 20 * 3


def test_workers_stand_under_their_primitive_with_the_openmp_preset(app, profile):
    paths = profile([app], env=TEAM, presets="openmp").report.paths
    assert sum(calls for path, calls in paths.items() if "omp thread" in path and "step/eltwise/" in path) == 20 * 3


def test_nested_and_overlapping_tasks_are_recorded(profile):
    report = profile([sys.executable, "-c", TASKS]).report
    assert report.paths == {"outer": 10, "outer/größe": 10}
    assert [report.row(name)["completed"] for name in ("first", "second")] == [1, 1]
    assert report.row("outer")["object"] == "mine"
    assert not report.warnings


def test_another_tool_keeps_its_place_and_its_own_entry(app, profile, tmp_path):
    (tmp_path / "tool.c").write_text(
        '#include <stdio.h>\nvoid __itt_api_init(void) { puts("joined"); }\n'
        "__attribute__((constructor)) static void start(void) { void (*volatile init)(void) = __itt_api_init; init(); }"
    )
    tool = compile_with("gcc", tmp_path / "tool.so", "-shared", "-fPIC", tmp_path / "tool.c")
    environment = TEAM | {"INTEL_LIBITTNOTIFY64": tool}
    done = profile([app], env=environment)
    assert done.out.count("joined") >= 2
    assert done.out == succeed([app], env=environment).out
    assert "names another tool" in done.report.collector("itt")["reason"]


def test_environment_gains_nothing(profile):
    assert not [line for line in profile(["env"]).out.splitlines() if "ITT" in line or "KOKKOS" in line]


def test_missing_companion_is_named(app, profile, tmp_path):
    for path in LIBRARY, *BUILD.glob("libZydis*"):
        shutil.copy(path, tmp_path)
    report = profile([app], env=TEAM | {"LD_PRELOAD": tmp_path / LIBRARY.name}).report
    assert report.paths == {"step": 10}
    assert "libprof-itt.so cannot be read: No such file" in report.warnings


def test_libc_is_left_alone_without_the_sampler_unless_the_collector_is_named(app, profile):
    report = profile([app], env=TEAM, collectors="-sampler").report
    assert report.paths == {"step": 10}
    assert "name it in LIBPROF_COLLECTORS" in report.collector("itt")["reason"]
    assert profile([app], env=TEAM, collectors="-sampler,+itt").report.paths == PRIMITIVES


def test_getenv_can_still_be_wrapped(app, profile):
    report = profile([app], "getenv", TEAM).report
    assert report.row("getenv")["completed"] == report.calls["getenv"] > 0
    assert report.calls["eltwise"] == 20


@needs_pytorch
@pytest.mark.parametrize("python", RELEASES)
def test_pytorch_reports_primitives_and_emitted_operators(python, tmp_path):
    report = profile_in(tmp_path, [python, "-c", CONVOLUTIONS]).report
    calls = {(row["name"], row["object"]): row["calls"] for row in report["functions"]}
    assert calls["convolution", "dnnl::primitive::execute"] == 6
    # conda-forge builds PyTorch's own part of ITT out.
    assert calls.get(("aten::neg", "PyTorch"), 0) == (python == WHEEL)
