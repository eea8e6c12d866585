"""Against the stand-in for libcupti, and against NVIDIA's own code wherever that runs without a GPU."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from harness import BUILD, LIBRARY, ROOT, compile_with, libprof, preloaded, read_report, run

REPLAY = BUILD / "tests/replay"
REAL_DRIVER = ROOT / ".deps/driver/cuda-compat/libcuda.so.1"
REAL_CUPTI = next(
    (path for root in (Path("/usr/local/cuda"), ROOT / ".deps/cuda") for path in root.glob("**/libcupti.so.13")), None
)
needs_real_cupti = pytest.mark.skipif(not REAL_CUPTI, reason="there is no libcupti.so.13")
LAUNCH_CALLS = [
    *("cuLaunch", "cuLaunchGrid", "cuLaunchGridAsync", "cuLaunchCooperativeKernelMultiDevice"),
    *(
        name + suffix
        for name in ("cuLaunchKernel", "cuLaunchKernelEx", "cuLaunchCooperativeKernel", "cuGraphLaunch")
        for suffix in ("", "_ptsz")
    ),
]
ONE_KERNEL = "launch cuLaunchKernel k 10"


@pytest.fixture
def replay(profile):
    """Plays lines of tests/cuda/replay.c's notation, which may also be separated by semicolons."""

    def play(recording, *arguments, **options):
        done = profile([REPLAY], *arguments, stdin=recording.replace("; ", "\n"), **options)
        assert done.out.endswith("ok\n") or done.status
        return done

    return play


def counts(report):
    return {key: count for key, count in report.collector("cuda")["counts"].items() if count}


def test_launch_is_a_frame_under_its_function_and_range_with_its_kernel(replay):
    recording = """init; push step; function
call cuLaunchKernel 1 0; call cuLaunchKernel 2 0; end; pop
kernel 2 1000 4000 0 9 _Z4axpyIfEvPT_; kernel 1 1000 6000 0 7 _Z4axpyIfEvPT_"""
    done = replay(recording, "t_function")
    assert done.report.paths["step/t_function/cuLaunchKernel/axpy<float>"] == 2
    kernel = done.report.row("axpy<float>")
    assert (kernel["kind"], kernel["device"], kernel["total_ns"], kernel["min_ns"]) == ("kernel", "cuda0", 8000, 3000)
    assert {group["args"]["stream"]: group["total_ns"] for group in kernel["by_args"]} == {7: 5000, 9: 3000}
    assert done.report.row("step")["gpu_ns"] == done.report.row("cuLaunchKernel")["gpu_ns"] == 8000
    assert done.report.collector("cuda")["details"]["cupti"] == str(BUILD / "tests/libcupti.so.13")
    assert done.report["warnings"] == []


@pytest.mark.parametrize("real", [{}, pytest.param({"STANDIN_REAL": REAL_CUPTI}, marks=needs_real_cupti)])
def test_every_launch_call_and_kind_of_record_is_read(real, replay):
    launches = "".join(f"launch {name} k 10\n" for name in LAUNCH_CALLS)
    copies = "push c; call cuMemcpyAsync_ptsz 1 0; pop; copy 1 5 25 0 7 2; peer 1 5 35 1 7; memset 1 5 45 0 7"
    report = replay(f"init; {launches}call cuLaunchHostFunc 9 0; {copies}", env=real).report
    assert {path for path in report.paths if path.endswith("/k")} == {f"{name}/k" for name in LAUNCH_CALLS}
    gpu_rows = {row["name"]: (row["device"], row["total_ns"]) for row in report["functions"] if row["kind"] == "copy"}
    assert gpu_rows == {"memcpy DtoH": ("cuda0", 20), "memcpy PtoP": ("cuda1", 30), "memset": ("cuda0", 40)}
    assert report.row("c")["gpu_ns"] == 90 and "cuLaunchHostFunc" not in report.calls


def test_table_keeps_host_and_each_device_apart(replay):
    recording = "init; call cuLaunchKernel 1 0; kernel 1 1 3001 0 7 a; kernel 1 1 1001 0 7 b; kernel 1 1 501 1 7 a"
    table = libprof("report", replay(recording).folder).out
    totals = [line.split()[:2] for line in table.splitlines() if "total for cuda" in line]
    assert totals == [["4.00", "us"], ["500", "ns"]] and " 75.0% " in table


def test_all_kernels_of_a_graph_go_to_the_frame_that_replayed_it_though_its_thread_has_ended(replay):
    report = replay(
        "init; thread; push g; call cuGraphLaunch 5 0; pop; end; repeat 12000; kernel 5 1 11 0 7 k; end"
    ).report
    assert report.paths["g/cuGraphLaunch/k"] == 12000
    assert counts(report) == {"launches": 1, "records": 12000}


def test_what_is_lost_is_counted(replay):
    recording = """init; call cuLaunchKernel 1 9; call cuLaunchKernel 2 0; call cuLaunchKernel 3 0; drop 4
kernel 3 0 0 0 7 k; kernel 3 500 400 0 7 k; kernel 3 500 0 0 7 k; kernel 77 100 150 0 7 k"""
    report = replay(recording).report
    assert counts(report) == {
        **{"launches": 2, "failed_launches": 1, "launches_without_records": 1},
        **{"records": 4, "untimed_records": 3, "unmatched_records": 1, "dropped_records": 4},
    }
    assert [report.row("k")[key] for key in ("calls", "completed", "total_ns")] == [4, 1, 50]
    assert len(report["warnings"]) == 5


@pytest.mark.parametrize("trigger", ["call cuDevicePrimaryCtxReset_v2 2 0", f"sleep 1100; {ONE_KERNEL}"])
def test_records_are_collected_before_a_reset_and_each_second(trigger, replay):
    report = replay(f"init; launch cuLaunchKernel early 10; {trigger}; kill", status=-signal.SIGKILL).report
    assert report.calls["early"] == 1 and "latest kernels and copies are missing" in report.warnings


def test_forked_child_leaves_cupti_alone(replay):
    report = replay(f"init; {ONE_KERNEL}; fork; push child; pop; end; fork; end; {ONE_KERNEL}").report
    assert report.calls == {"cuLaunchKernel": 2, "k": 2, "child": 1} and counts(report)["launches"] == 2


def test_child_forked_before_cuda_starts_has_its_own(replay):
    assert replay(f"fork; init; {ONE_KERNEL}; end; init; {ONE_KERNEL}").report.calls == {"cuLaunchKernel": 2, "k": 2}


@pytest.mark.parametrize(("version", "loss"), [(24, "discarded_buffers"), (130001, "dropped_records")])
def test_buffers_are_capped_without_crashing_an_old_cupti(version, loss, replay):
    report = replay(f"init; repeat 300; thread; {ONE_KERNEL}; end; end", env={"STANDIN_VERSION": version}).report
    assert report.calls["k"] == 256
    assert counts(report)[loss] == counts(report)["launches_without_records"] == 44


def test_buffer_of_another_profiler_is_left_intact(replay):
    assert replay("init; foreign").report.calls == {"memset": 1}


def test_own_work_in_callbacks_is_not_counted(replay):
    report = replay(f"init; repeat 50; {ONE_KERNEL}; end; call cuCtxDestroy_v2 1 0", "snprintf,syscall").report
    assert report.calls == {"cuLaunchKernel": 50, "k": 50}


@pytest.mark.parametrize(
    "function",
    ["GetVersion", "Subscribe", "EnableDomain", "EnableCallback", "ActivityRegisterCallbacks", "ActivityEnable"],
)
def test_each_failure_to_start_turns_only_cuda_off(function, replay):
    report = replay(f"init; push r; {ONE_KERNEL}; pop", env={"STANDIN_FAIL": f"cupti{function}:999"}).report
    assert report.calls == {"r": 1}
    assert f"cupti{function} failed with error 999" in report.collector("cuda")["reason"]


@pytest.mark.parametrize(
    ("environment", "reason"),
    [
        ({"STANDIN_FAIL": "cuptiSubscribe:39"}, "another profiler"),
        ({"STANDIN_VERSION": "18"}, "older than CUDA 12.6"),
        ({"LIBPROF_CUPTI_LIBRARY": "/no/libcupti.so"}, "/no/libcupti.so"),
        ({"LIBPROF_CUPTI_LIBRARY": "libz.so.1"}, "has no cupti"),
    ],
)
def test_report_gives_the_reason_even_if_nothing_else_ran(environment, reason, replay):
    done = replay(f"init; {ONE_KERNEL}", env=environment)
    assert reason in done.err and reason in done.report.collector("cuda")["reason"]


def test_no_call_follows_a_fatal_error(replay):
    report = replay(f"init; {ONE_KERNEL}; call cuCtxDestroy 1 0; fatal broken; {ONE_KERNEL}").report
    assert report.calls["k"] == 1 and "broken" in report.collector("cuda")["reason"]


def test_collector_can_be_turned_off_and_api_records_on(replay):
    assert replay(f"init; push r; {ONE_KERNEL}; pop", collectors="-cuda").report.calls == {"r": 1}
    refusal = {"STANDIN_FAIL": "cuptiActivityEnableDriverApi:1"}
    assert replay(f"init; {ONE_KERNEL}", env=refusal).report.calls["k"] == 1
    assert "EnableDriverApi" in replay(f"init; {ONE_KERNEL}", env=refusal, cupti_api_records="yes").err


@needs_real_cupti
@pytest.mark.skipif(not REAL_DRIVER.exists(), reason="NVIDIA's driver is not installed: it needs micromamba")
def test_real_driver_injects_libprof_which_loads_the_real_cupti(public_folder):
    for path in (LIBRARY, REAL_DRIVER, REAL_CUPTI):
        shutil.copy(path, public_folder)
    (public_folder / "main.c").write_text("int cuInit(int); int main(void) { return cuInit(0) != 0; }")
    compile_with("gcc", public_folder / "main", public_folder / "main.c", public_folder / "libcuda.so.1")
    # As root, the driver would create device nodes.
    options = {"cwd": public_folder, "user": 65534 if os.getuid() == 0 else None}
    search = {"LD_LIBRARY_PATH": public_folder}
    alone = run(["./main"], env=search, **options)
    done = run(["./main"], env=preloaded(public_folder) | search | {"LD_PRELOAD": "./libprof.so"}, **options)
    assert done.status == alone.status
    if alone.status:
        cuda = read_report(public_folder).collector("cuda")
        assert cuda["details"]["cupti"] == str(public_folder / "libcupti.so.13")
        assert "cuptiSubscribe failed" in cuda["reason"]
