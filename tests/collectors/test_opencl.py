"""The OpenCL collector, on PoCL: a real device, though one that runs on the host's processors."""

import json
import signal
import sys

import pytest

from harness import BUILD, LIBRARY, TESTS, libprof, preloaded, read_report, run
from live import started, wait_for

LAUNCH = "clEnqueueNDRangeKernel"


@pytest.fixture(scope="session")
def pocl(tmp_path_factory):
    """One cache of compiled kernels for the session, and no other maker's driver."""
    return {"POCL_CACHE_DIR": tmp_path_factory.mktemp("pocl"), "OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd"}


@pytest.fixture
def work(program):
    return program("opencl_work.c", "-lOpenCL")


@pytest.fixture
def record(work, profile, pocl):
    """PoCL starts a linker, which is to leave no report of its own."""

    def run_mode(*arguments, env=None, collectors="opencl", **options):
        return profile([work, *map(str, arguments)], env=pocl | (env or {}), collectors=collectors, **options)

    return run_mode


def groups(row):
    return [(group["args"], group["calls"]) for group in row["by_args"]]


def test_times_are_the_events_own_and_kernels_stand_under_what_launched_them(record):
    done = record("timed", 300, timeline="1")
    spans = [tuple(map(int, line.split())) for line in done.out.splitlines()]
    lengths, report, scale = [end - start for start, end in spans], done.report, done.report.row("scale")
    assert (scale["kind"], scale["device"], scale["calls"]) == ("kernel", "opencl0", 300)
    assert (scale["total_ns"], scale["min_ns"], scale["max_ns"]) == (sum(lengths), min(lengths), max(lengths))
    assert groups(scale) == [({"global": [4096], "local": [64], "stream": 1}, 300)]
    assert report.paths == {
        "clBuildProgram": 1,
        "clCreateBuffer": 1,
        "step": 1,
        f"step/{LAUNCH}": 300,
        f"step/{LAUNCH}/scale": 300,
        "step/clFinish": 1,
    }
    (device,) = report["processes"][0]["devices"]
    assert (device["busy_ns"], device["idle_ns"]) == (sum(lengths), spans[-1][1] - spans[0][0] - sum(lengths))
    assert device["model"].startswith("pthread")
    assert report.counts("opencl") == {"launches": 300, "records": 300}
    assert report["warnings"] == []


def test_timeline_has_each_kernel_after_its_launch_and_before_the_wait_ends(record):
    done = record("timed", 300, timeline="1")
    events = json.loads(libprof("report", "--format", "perfetto", done.folder).out)["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    launches = {event["args"]["correlation"]: event["ts"] for event in slices if event["name"] == LAUNCH}
    kernels = [event for event in slices if event["name"] == "scale"]
    (wait,) = [event for event in slices if event["name"] == "clFinish"]
    assert len(launches) == len(kernels) == 300
    assert all(kernel["ts"] >= launches[kernel["args"]["correlation"]] for kernel in kernels)
    assert max(kernel["ts"] + kernel["dur"] for kernel in kernels) <= wait["ts"] + wait["dur"] + 5
    assert len({kernel["tid"] for kernel in kernels}) == 1


def test_copies_have_their_bytes(record):
    done = record("copies")
    copies = {
        row["name"]: (row["completed"], row.get("bytes", 0))
        for row in done.report["functions"]
        if row["kind"] == "copy"
    }
    assert done.out == "1\n"
    assert copies == {
        "memcpy HtoD": (2, 4096 * 4 + 8 * 4 * 16),
        "memcpy DtoD": (1, 100),
        "memset": (1, 40),
        "memcpy DtoH": (1, 32),
        "map": (1, 0),
        "unmap": (1, 0),
    }
    assert ({"from": "host", "to": "image", "async": True, "stream": 1}, 1) in groups(done.report.row("memcpy HtoD"))
    assert groups(done.report.row("map")) == [({"from": "buffer", "size": 64, "async": False, "stream": 1}, 1)]
    assert done.report.paths["clEnqueueReadBufferRect/memcpy DtoH"] == 1


def test_program_sees_the_queues_events_and_errors_that_it_would_alone(record, work, pocl):
    done = record("properties")
    assert done.out == run([work, "properties"], env=pocl).out
    assert done.out.count("times -7") == 4
    assert done.report.row("scale")["completed"] == 6
    assert done.report.counts("opencl") == {"launches": 6, "records": 6, "failed_launches": 1}
    assert groups(done.report.row(LAUNCH)) == [({"error": -53}, 1)]


def test_context_ends_when_the_program_releases_it(record):
    done = record("release", 20)
    assert done.out == "destroyed\nreleased\n"
    assert done.report.row("memcpy HtoD")["completed"] == 20


@pytest.mark.parametrize(("mode", "unfinished"), [("out-of-order", "scale"), ("in-flight", "shift")])
def test_kernel_that_never_runs_is_counted_and_holds_up_neither_others_nor_the_exit(record, mode, unfinished):
    report = record(mode, 200).report
    assert (report.calls["scale"], report.calls["shift"]) == (100, 100)
    assert report.sums("completed")[unfinished] == 99
    assert report.counts("opencl") == {"launches": 200, "records": 200, "untimed_records": 1}
    assert "had not finished at exit" in report.warnings


def test_threads_on_shared_and_own_queues_lose_nothing(record):
    report = record("threads", 3000).report
    assert report.paths[f"worker/{LAUNCH}/scale"] == report.row("scale")["completed"] == 12000
    assert sorted(calls for _, calls in groups(report.row("scale"))) == [1500, 1500, 1500, 1500, 6000]
    assert report["warnings"] == []


def test_nothing_is_lost_while_the_thread_that_reads_events_is_held_up(record, program):
    layer = program("opencl_layer.c", "-shared", "-fPIC")
    report = record("threads", 3000, env={"OPENCL_LAYERS": layer, "STALL": 1}).report
    assert report.counts("opencl") == {"launches": 12000, "records": 12000}


def test_top_shows_the_kernels_of_a_running_program(work, pocl, tmp_path):
    with started([work, "endless", "20"], env=pocl | preloaded(tmp_path, collectors="opencl")) as running:
        wait_for(
            lambda: "scale [opencl0]" in libprof("top", "--count", "1", "--interval", "200ms", str(running.pid)).out
        )


def test_forked_child_does_not_report_its_parents_work(record):
    report = record("fork").report
    assert report.calls["child"] == 1
    assert (report.row("shift")["calls"], report.row("shift")["completed"]) == (1, 1)


def test_killed_program_keeps_the_work_that_it_waited_for(record):
    assert record("killed", 10, status=-signal.SIGKILL).report.row("scale")["completed"] == 10


def test_raw_exit_keeps_the_work_that_has_finished_and_counts_the_rest(record):
    report = record("_exit", 30, status=3, collectors="opencl,sampler").report
    assert report.row("scale")["completed"] == 30
    assert report.counts("opencl") == {"launches": 31, "records": 31, "untimed_records": 1}
    assert "missing" not in report.warnings


def test_raw_exit_inside_the_driver_ends_the_program_and_has_its_kernel_or_says_so(record):
    report = record("_exit-in-callback", status=3, collectors="opencl,sampler").report
    assert ("scale" in report.calls) != ("may be missing" in report.warnings)


def test_window_leaves_out_work_with_its_launch(record):
    report = record("wait", 10, skip_calls="4").report
    assert sorted(row["calls"] for row in report["functions"] if row["kind"] == "kernel") == [4, 6]


def test_stacks_begin_at_the_programs_own_call(record):
    paths = record("wait", 2, stacks="1").report.paths
    assert [path.split("/")[-3:] for path in paths if path.endswith("/scale")] == [["launch_many", LAUNCH, "scale"]]


def test_another_layer_goes_on_working(record, program):
    done = record("wait", 2, env={"OPENCL_LAYERS": program("opencl_layer.c", "-shared", "-fPIC")})
    assert done.out == "the other layer saw clFinish\n" * 2
    assert done.report.row("scale")["completed"] == 2


def test_descendants_get_the_layer_once_and_work_without_libprof(work, profile, pocl):
    script = f'sh -c "echo \\$OPENCL_LAYERS"; env -u LD_PRELOAD {work} copies'
    done = profile(["sh", "-c", script], env=pocl | {"OPENCL_LAYERS": ":/old/libprof-opencl.so::/no/other.so"})
    assert done.out == f"/no/other.so:{(BUILD / 'libprof-opencl.so').resolve()}\n1\n"


def test_work_that_cannot_be_seen_is_warned_of(record):
    assert "no loader took libprof as a layer" in record("wait", env={"WITHOUT_LAYERS": 1}).report.warnings
    assert "enqueues with clEnqueueCommandBufferKHR is not recorded" in record("extension").report.warnings


def test_collector_can_be_turned_off_under_an_inherited_layer(work, profile, pocl):
    done = profile([work, "wait"], env=pocl | {"OPENCL_LAYERS": BUILD / "libprof-opencl.so"}, collectors="timer")
    assert done.report.paths == {"worker": 1}


def test_pyopencl_and_clblast_in_one_process_with_two_loaders(profile, pocl):
    done = profile(
        [sys.executable, TESTS / "programs/opencl_axpy.py", "platforms"], env=pocl, collectors="opencl", stacks="1"
    )
    result, loaders, count_up_ns = map(int, done.out.split())
    assert (result, loaders) == (1400, 2)
    kernels = {row["name"]: row for row in done.report["functions"] if row["kind"] == "kernel"}
    assert {name: row["completed"] for name, row in kernels.items()} == {"count_up": 100, "XaxpyFastest": 7}
    assert kernels["count_up"]["total_ns"] == count_up_ns
    assert groups(kernels["count_up"]) == [({"global": [32, 32], "stream": 1}, 100)]
    assert all("/fill/" in path for path in done.report.paths if path.endswith("/count_up"))
    assert done.report.row("memcpy HtoD")["bytes"] == 2 * 4096
    assert done.report["warnings"] == []


def test_loader_that_never_starts_is_warned_of_and_the_remedy_works(profile, pocl):
    command = [sys.executable, TESTS / "programs/opencl_axpy.py"]
    missed = profile(command, env=pocl, collectors="opencl").report
    assert "XaxpyFastest" not in missed.calls
    assert "add it to LD_PRELOAD" in missed.warnings
    mended = profile(command, env=pocl | {"LD_PRELOAD": f"{LIBRARY}:libOpenCL.so.1"}, collectors="opencl").report
    assert (mended.calls["count_up"], mended.calls["XaxpyFastest"]) == (100, 7)


def test_clpeak_with_no_flags_gives_a_table_and_advice_for_opencl(pocl, tmp_path):
    done = run([BUILD / "libprof", "run", "-o", "reports/", "clpeak", "--kernel-latency"], tmp_path, pocl)
    report = read_report(tmp_path / "reports")
    assert report.counts("opencl") == {"launches": 20002, "records": 20002}
    assert report.row("global_bandwidth_v1_local_offset")["completed"] == 20002
    assert "GPU (opencl0): pthread" in done.err
    assert "* needless-sync" in done.err or "* gpu-idle" in done.err
    assert "CUDA" not in done.err


def test_diff_compares_kernels_of_two_runs(record):
    few, many = record("wait", 10), record("wait", 400)
    (line,) = [line for line in libprof("diff", few.folder, many.folder).out.splitlines() if " scale" in line]
    assert "opencl0" in line


def test_doctor_runs_a_kernel_and_does_not_miss_a_device_that_is_not_there(pocl, tmp_path):
    assert "\nopencl        works\n" in run([BUILD / "libprof", "doctor"], env=pocl).out
    absent = libprof("doctor", env={"OCL_ICD_VENDORS": tmp_path})
    assert "\nopencl        unneeded     this machine has no OpenCL device\n" in absent.out
