"""Against the stand-in for libcupti, and against NVIDIA's own code wherever that runs without a GPU."""

import os
import shutil
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import BUILD, LIBRARY, REAL_CUPTI, REAL_DRIVER, TESTS, compile_with, libprof, preloaded, read_report, run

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
    assert report.row("c")["gpu_ns"] == 90
    assert "cuLaunchHostFunc" not in report.calls


def test_table_keeps_host_and_each_device_apart(replay):
    recording = "init; call cuLaunchKernel 1 0; kernel 1 1 3001 0 7 a; kernel 1 1 1001 0 7 b; kernel 1 1 501 1 7 a"
    table = libprof("report", replay(recording).folder).out
    totals = [line.split()[:2] for line in table.splitlines() if "total for cuda" in line]
    assert totals == [["4.00", "us"], ["500", "ns"]]
    assert " 75.0% " in table


def test_all_kernels_of_a_graph_go_to_the_frame_that_replayed_it_though_its_thread_has_ended(replay):
    report = replay(
        "init; thread; push g; call cuGraphLaunch 5 0; pop; end; repeat 12000; kernel 5 1 11 0 7 k; end"
    ).report
    assert report.paths["g/cuGraphLaunch/k"] == 12000
    assert report.counts() == {"launches": 1, "records": 12000}


def test_what_is_lost_is_counted(replay):
    recording = """init; call cuLaunchKernel 1 9; call cuLaunchKernel 2 0; call cuLaunchKernel 3 0; drop 4
kernel 3 0 0 0 7 k; kernel 3 500 400 0 7 k; kernel 3 500 0 0 7 k; kernel 77 100 150 0 7 k"""
    report = replay(recording).report
    assert report.counts() == {
        **{"launches": 2, "failed_launches": 1, "launches_without_records": 1},
        **{"records": 4, "untimed_records": 3, "unmatched_records": 1, "dropped_records": 4},
    }
    assert [report.row("k")[key] for key in ("calls", "completed", "total_ns")] == [4, 1, 50]
    assert len(report["warnings"]) == 5


@pytest.mark.parametrize(
    "trigger",
    [
        "sleep 1; call cuDevicePrimaryCtxReset_v2 2 0",
        f"sleep 1100; launch cuLaunchKernel unfinished {10**11}",
        "sleep 1100; call cuStreamSynchronize 2 0",
    ],
)
def test_records_are_collected_before_a_reset_and_each_second(trigger, replay):
    report = replay(f"init; launch cuLaunchKernel early 10; {trigger}; kill", status=-signal.SIGKILL).report
    assert report.calls["early"] == 1
    assert "latest kernels and copies are missing" in report.warnings


def test_raw_exit_keeps_all_work_and_warns_only_of_what_had_not_finished(replay):
    work = "init; repeat 500; launch cuLaunchKernel k 10; end"
    report = replay(f"{work}; _exit 3", status=3).report
    assert report["processes"][0]["ending"] == "_exit"
    assert report.counts() == {"launches": 500, "records": 500}
    assert report.warnings == ""
    report = replay(f"{work}; call cuLaunchKernel 1 0; kernel 1 5 0 0 7 running; _exit 3", status=3).report
    assert report.counts() == {"launches": 501, "records": 501, "untimed_records": 1}


@pytest.mark.parametrize(
    ("how", "flush"), [("handler", "0"), ("plainly", "hang"), ("plainly", "crash"), ("plainly", "abort")]
)
def test_raw_exit_that_cannot_collect_keeps_its_status_and_its_report_and_says_so(how, flush, replay):
    done = replay(
        f"init; {ONE_KERNEL}; _exit 3 {how}", status=3, env={"STANDIN_FAIL": f"cuptiActivityFlushAll:{flush}"}
    )
    assert [path.suffix for path in done.folder.iterdir()] == [".json"]
    assert done.report.calls == {"cuLaunchKernel": 1}
    assert "latest kernels and copies are missing" in done.report.warnings


@pytest.mark.parametrize("child", ["_exit 0 vfork", "fork; push child; pop; _exit 0; end"])
def test_childs_raw_exit_leaves_the_parents_work_alone(child, replay):
    report = replay(f"init; {ONE_KERNEL}; {child}; {ONE_KERNEL}").report
    assert report.row("k")["completed"] == 2
    assert report.warnings == ""


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_multiprocessing_worker_keeps_its_kernels(method, profile, program):
    library = program("launchers.cc", BUILD / "tests/libcupti.so.13", f"-Wl,-rpath,{BUILD}/tests", "-shared", "-fPIC")
    report = profile([sys.executable, TESTS / "programs/launching_workers.py", library, method]).report
    assert report.row("gemm")["completed"] == 2 * 500
    assert "missing" not in report.warnings


def test_forked_child_leaves_cupti_alone(replay):
    report = replay(f"init; {ONE_KERNEL}; fork; push child; pop; end; fork; end; {ONE_KERNEL}").report
    assert report.calls == {"cuLaunchKernel": 2, "k": 2, "child": 1}
    assert report.counts()["launches"] == 2


def test_child_forked_before_cuda_starts_has_its_own(replay):
    assert replay(f"fork; init; {ONE_KERNEL}; end; init; {ONE_KERNEL}").report.calls == {"cuLaunchKernel": 2, "k": 2}


@pytest.mark.parametrize(("version", "loss"), [(24, "discarded_buffers"), (130001, "dropped_records")])
def test_buffers_are_capped_without_crashing_an_old_cupti(version, loss, replay):
    unfinished = f"launch cuLaunchKernel k {10**12}"
    report = replay(f"init; repeat 300; thread; {unfinished}; end; end", env={"STANDIN_VERSION": version}).report
    assert report.calls["k"] == 256
    assert report.counts()[loss] == report.counts()["launches_without_records"] == 44


def test_buffer_of_another_profiler_is_left_intact(replay):
    assert replay("init; foreign").report.calls == {"memset": 1}


def test_own_work_in_callbacks_is_not_counted(replay):
    report = replay(f"init; repeat 50; {ONE_KERNEL}; end; call cuCtxDestroy_v2 1 0", "snprintf,syscall").report
    assert report.calls == {"cuLaunchKernel": 50, "k": 50}


@pytest.mark.parametrize(
    "function",
    [
        *("GetVersion", "Subscribe", "EnableDomain", "EnableCallback", "GetTimestamp"),
        *("ActivityRegisterCallbacks", "ActivityEnable"),
    ],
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
    assert reason in done.err
    assert reason in done.report.collector("cuda")["reason"]


def test_no_call_follows_a_fatal_error(replay):
    report = replay(f"init; {ONE_KERNEL}; call cuCtxDestroy 1 0; fatal broken; {ONE_KERNEL}").report
    assert report.calls["k"] == 1
    assert "broken" in report.collector("cuda")["reason"]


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


def test_kernel_after_a_long_idle_time_is_timed_without_a_clock_of_ours(replay):
    """The stand-in ends the process if it is given a timestamp callback."""
    report = replay("init; launch cuLaunchKernel k 700; clock 900000000000; launch cuLaunchKernel k 700").report
    assert (report.row("k")["completed"], report.row("k")["total_ns"]) == (2, 1400)


def test_long_graph_run_keeps_memory_flat_and_counts_times_that_go_bad(replay):
    def soak(replays):
        graph = "call cuGraphLaunch 1 0; repeat 100; kernel 1 10 20 0 7 k; end"
        garbage = f"kernel 1 {2**63} {2**63 + 10} 0 7 k; kernel 1 10 {10**15} 0 7 k"
        done = replay(f"init; repeat {replays}; {graph}; end; {garbage}; peak")
        return done.report, int(done.out.split()[0])

    (_, short_kib), (report, long_kib) = soak(2_000), soak(20_000)
    assert (report.row("k")["completed"], report.row("k")["max_ns"]) == (2_000_000, 10)
    assert report.counts()["untimed_records"] == 2
    assert long_kib < short_kib + 1024


def test_kernel_that_is_running_at_exit_does_not_hold_back_the_others(replay):
    report = replay(f"init; {ONE_KERNEL}; call cuLaunchKernel 1 0; kernel 1 5 0 0 7 running; {ONE_KERNEL}").report
    assert report.row("k")["completed"] == 2
    assert report.counts()["untimed_records"] == report.calls["running"] == 1


@pytest.mark.parametrize("collectors", ["cuda", "cuda,gpu-counters"])
def test_exit_and_flushes_while_threads_launch_neither_hang_nor_crash(collectors, replay):
    """The stand-in holds its lock while it asks for a buffer, and ends the process on cuptiFinalize."""
    launching = f"background; repeat {10**9}; {ONE_KERNEL}; end; end"
    flushing = "repeat 20; sleep 2; call cuDevicePrimaryCtxRelease_v2 1 0; end"
    for _ in range(3):
        report = replay(f"init; {launching}; {launching}; {flushing}; fork; end", collectors=collectors).report
        counts = report.counts()
        assert 0 < counts["launches"] <= counts["records"] + counts.get("launches_without_records", 0)
        assert report.calls["k"] == counts["records"]


@pytest.fixture
def importer(tmp_path):
    """A Python in miniature, with libcupti in its packages and another on the loader's path."""
    packages = tmp_path / "venv/lib/python3.11/site-packages"
    wheel, toolkit, private = packages / "nvidia/cu13/lib", tmp_path / "toolkit", tmp_path / "private"
    for folder in (wheel, toolkit, private):
        folder.mkdir(parents=True)
        shutil.copy(BUILD / "tests/libcupti.so.13", folder)
    compile_with("gcc", packages / "cupy.so", "-shared", "-x", "c", "/dev/null")
    (private / "libcupti.so.13").rename(private / "libcupti-1f2e.so.13")
    assert run(["sed", "-i", "s/libcupti.so.13/libcupti-so.13/", private / "libcupti-1f2e.so.13"]).status == 0
    return SimpleNamespace(packages=packages, wheel=wheel, toolkit=toolkit, private=private)


def cupti_of(done):
    return Path(done.report.collector("cuda")["details"]["cupti"]).parent


def test_programs_own_cupti_wins_whether_it_is_loaded_yet_or_not(importer, program, profile):
    command, toolkit = program("importer.c"), {"LD_LIBRARY_PATH": importer.toolkit}
    held = profile([command, importer.private / "libcupti-1f2e.so.13", "init"], env=toolkit)
    expected = profile([command, importer.packages / "cupy.so", "init"], env=toolkit)
    active = profile([command, "init"], env=toolkit | {"VIRTUAL_ENV": importer.packages.parents[2]})
    assert [cupti_of(done) for done in (held, expected, active)] == [importer.private, importer.wheel, importer.wheel]
    assert cupti_of(profile([command, "init"], env=toolkit)) == importer.toolkit


@pytest.mark.parametrize("fault", [{}, {"STANDIN_FAIL": "cuptiActivityEnable:999"}, {"STANDIN_VERSION": "18"}])
def test_cupti_is_never_unloaded(fault, importer, program, profile):
    done = profile(
        [program("importer.c"), "init"], env={"LD_LIBRARY_PATH": importer.toolkit, "LD_DEBUG": "files"} | fault
    )
    assert "libcupti.so.13" in done.out
    assert "destroying link map" not in done.err


def test_profiler_that_takes_over_the_buffers_may_free_ours(replay):
    report = replay(f"init; {ONE_KERNEL}; sleep 1; takeover; {ONE_KERNEL}").report
    assert report.counts()["launches_without_records"] == 2
    assert "own profiler" in report.warnings


def test_cupti_is_not_loaded_or_flushed_by_a_program_that_does_not_use_cuda(profile, replay):
    assert "libcupti" not in profile(["cat", "/proc/self/maps"]).out
    assert replay("push r; pop").report.collector("cuda")["state"] == "unavailable"


@pytest.mark.parametrize("library", ["libtorch_cuda.so", "xla_cuda_plugin.so", "libtensorflow_cc.so"])
def test_framework_that_merely_has_a_profiler_gets_no_warning(library, replay, tmp_path):
    compile_with("gcc", tmp_path / library, "-shared", "-x", "c", "/dev/null")
    assert replay(f"load {tmp_path / library}; init; {ONE_KERNEL}").report.warnings == ""


def test_proton_gets_a_warning_with_the_switch_that_frees_cupti(replay, tmp_path):
    library, name = "libproton.so", "Proton"
    compile_with("gcc", tmp_path / library, "-shared", "-x", "c", "/dev/null")
    done = replay(f"init; load {tmp_path / library}; subscribe 39; {ONE_KERNEL}")
    assert name in done.err
    assert "LIBPROF_COLLECTORS=-cuda" in done.report.warnings
    assert done.report.calls["k"] == 1
    assert name not in replay(f"init; load {tmp_path / library}; subscribe 0", collectors="-cuda").err
