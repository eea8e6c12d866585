"""libprof-events.so, over a stand-in for the driver and over NVIDIA's own, which runs no kernel without a GPU."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from harness import BUILD, LIBRARY, REAL_DRIVER, ROOT, TESTS, compile_with, libprof, preloaded, read_report, run

EVENTS = BUILD / "libprof-events.so"
BOTH = f"{EVENTS} {LIBRARY}"
SOURCES = TESTS / "collectors/cuda_events"
LAUNCHER = BUILD / "tests/events/launcher"
STANDIN = BUILD / "tests/events/libcuda.so.1"
needs_real_driver = pytest.mark.skipif(not REAL_DRIVER.exists(), reason="NVIDIA's driver is not installed")
MODERN = [
    name + suffix
    for name in ("cuLaunchKernel", "cuLaunchKernelEx", "cuLaunchCooperativeKernel", "cuGraphLaunch")
    for suffix in ("", "_ptsz")
]
LEGACY = ["cuLaunch", "cuLaunchGrid", "cuLaunchGridAsync"]
K = "launch cuLaunchKernel k 1000"


@pytest.fixture
def play(profile):
    """Runs a script of tests/collectors/cuda_events/launcher.c."""

    def play_script(script, *arguments, route="lookup", preload=BOTH, env=None, **options):
        environment = {"LD_PRELOAD": preload} | (env or {})
        done = profile([LAUNCHER, route], *arguments, stdin=script, env=environment, **options)
        assert "ok\n" in done.out or done.status
        return done

    return play_script


@pytest.fixture
def build(tmp_path):
    def build_source(name, *flags, folder=tmp_path):
        includes = (BUILD / "tests/cuda_includes").read_text().split()
        return compile_with("gcc", folder / name, SOURCES / f"{name}.c", f"-I{ROOT}", *includes, "-fPIC", *flags)

    return build_source


def counts(report):
    return {key: count for key, count in report.collector("cuda-events")["counts"].items() if count}


def timed(report, name):
    return [report.row(name)[key] for key in ("calls", "completed", "total_ns")]


@pytest.mark.parametrize("preload", [BOTH, f"{LIBRARY} {EVENTS}"], ids=["first", "last"])
def test_kernel_stands_under_its_launch_and_is_marked_approximate(preload, play):
    script = "device 1; push step; function; launch cuLaunchKernel _Z4axpyIfEvPT_ 3000; stream 1;"
    done = play(script + "launch cuLaunchKernel _Z4axpyIfEvPT_ 5000 9; end; pop", "t_function", preload=preload)
    report, kernel = done.report, done.report.row("axpy<float>")
    assert report.paths["step/t_function/cuLaunchKernel/axpy<float>"] == 2
    assert report.row("step")["gpu_ns"] == 8000
    assert [kernel[key] for key in ("kind", "device", "approximate", "min_ns")] == ["kernel", "cuda1", 2, 3000]
    assert {group["total_ns"]: group["args"] for group in kernel["by_args"]} == {
        3000: {"grid": [2, 3, 4], "block": [5, 6, 7], "shared_bytes": 108, "stream": 2},
        5000: {"grid": [9, 3, 4], "block": [5, 6, 7], "shared_bytes": 108, "stream": 3},
    }
    assert [report.row("cuLaunchKernel")[key] for key in ("kind", "object")] == ["launch", "CUDA"]
    assert kernel["api"]["calls"] == 2
    assert counts(report) == {"launches": 2, "records": 2}
    assert report.collector("cuda-events")["details"]["timer"] == "events"
    assert report["warnings"] == []
    assert "cuda" not in [collector["name"] for collector in report["collectors"]]
    assert "approximate" in libprof("report", done.folder).out


@pytest.mark.parametrize("route", ["linked", "dlsym", "lookup", "lookup-v1"])
@pytest.mark.parametrize("stream", [0, 1])
def test_every_launch_is_timed_on_its_own_stream_by_every_route(route, stream, play):
    script = f"device 0; stream {stream};" + "".join(f"launch {name} k 1000;" for name in MODERN + LEGACY)
    report = play(script, route=route).report
    assert {path for path in report.paths if "/" in path} == {
        f"{name}/(graph)" if "Graph" in name else f"{name}/k" for name in MODERN + LEGACY
    }
    assert timed(report, "k") == [9, 9, 9000]
    assert timed(report, "(graph)") == [2, 2, 2000]


def test_library_kernel_is_named_and_a_reused_handle_is_not_taken_for_the_old_kernel(play):
    report = play(f"device 0; {K}; launch cuLaunchKernel library_k 2000; launch cuLaunchKernel other 3000").report
    assert [report.row(name)["total_ns"] for name in ("k", "library_k", "other")] == [1000, 2000, 3000]
    assert report.row("library_k")["by_args"][0]["args"]["shared_bytes"] == 108


def test_stream_of_another_context_gets_events_of_that_context(play):
    script = f"device 1; stream 1; device 2; stream 2; device 0; {K}; launch cuLaunchCooperativeKernelMultiDevice m 10"
    rows = [row for row in play(script).report["functions"] if row["kind"] == "kernel"]
    assert {(row["name"], row["device"], row["calls"], row["total_ns"]) for row in rows} == {
        *(("k", "cuda2", 1, 1000), ("m", "cuda1", 1, 0), ("m", "cuda2", 1, 0))
    }


def test_captured_and_failed_launches_are_told_apart_and_the_capture_survives_reading(play):
    script = f"""device 0; {K}; stream 1; capture; repeat 3; launch cuLaunchKernel in_graph 50; end
stream 2; repeat 100; {K}; end; thread; device 0; stream 2; repeat 100; {K}; end; end; stream 1; captured
launch cuLaunchKernel bad 10 0; launch cuLaunchKernelEx bad 10 0; launch cuGraphLaunch g 150"""
    done = play(script)
    assert done.out == "error 1\nerror 1\nok\n"
    assert not {"in_graph", "bad"} & set(done.report.calls)
    assert counts(done.report) == {"launches": 202, "records": 202, "captured_launches": 3, "failed_launches": 2}
    groups = done.report.row("cuLaunchKernel")["by_args"]
    assert {str(group["args"]): group["calls"] for group in groups} == {"{'captured': True}": 3, "{'error': 1}": 1}
    assert timed(done.report, "k") == [201, 201, 201000]


def test_events_are_reused_though_another_stream_never_finishes(play):
    done = play(f"device 0; stream 1; stall; launch cuLaunchKernel endless 5; stream 2; repeat 30000; {K}; end; events")
    assert int(done.out.split()[0]) <= 70
    assert timed(done.report, "k") == [30000, 30000, 30000000]
    assert timed(done.report, "endless") == [1, 0, 0]
    assert counts(done.report)["untimed_records"] == 1
    assert "not timed" in done.report.warnings


def test_launches_past_the_limit_are_counted_and_timing_resumes(play):
    done = play(f"device 0; stall; repeat 9000; {K}; end; events; resume; sleep 110; repeat 10; {K}; end")
    assert done.out == "16384 events\nok\n"
    assert timed(done.report, "k") == [9010, 8202, 8202000]
    assert counts(done.report)["untimed_records"] == 808


@pytest.mark.parametrize("route", ["linked", "lookup"])
@pytest.mark.parametrize("ending", ["destroy", "reset", "release"])
def test_events_are_read_before_their_context_ends_and_not_after(ending, route, play):
    cycle = f"device 0; {K}; stall; launch cuLaunchKernel cut 10; {ending}"
    report = play(f"device 1; launch cuLaunchKernel far 7000; repeat 100; {cycle}; end", route=route).report
    assert [timed(report, name) for name in ("k", "cut", "far")] == [[100, 100, 100000], [100, 0, 0], [1, 1, 7000]]


def test_release_that_ends_nothing_loses_nothing(play):
    assert timed(play(f"device 0; device 0; stall; {K}; release; resume").report, "k") == [1, 1, 1000]


@pytest.mark.parametrize("after", ["", "device 0", f"device 0; {K}"])
def test_context_that_ends_unseen_is_noticed(after, play):
    report = play(f"device 0; launch cuLaunchKernel lost 10; unseen; {after}".rstrip("; ")).report
    assert timed(report, "lost") == [1, 0, 0]
    assert report.sums("completed")["k"] == (K in after)


def test_forked_child_leaves_the_parents_events_alone(play):
    done = play(f"device 0; {K}; fork; push child; {K}; pop; end; fork; end; {K}")
    assert done.out == "error 3\nok\n"
    assert done.report.calls == {"cuLaunchKernel": 2, "k": 2, "child": 1}
    assert counts(done.report) == {"launches": 2, "records": 2}


def test_child_forked_before_cuda_starts_has_its_own(play):
    done = play(f"fork; device 0; {K}; end; device 0; {K}")
    assert timed(done.report, "k") == [2, 2, 2000]
    assert [read_report(path).collector("cuda-events")["state"] for path in done.files] == ["active"] * 2


def test_threads_lose_no_launch(play):
    threads = "".join(f"background; device {n % 2}; stream {n}; repeat 3000; {K}; end; end;" for n in range(1, 5))
    report = play(threads + "join").report
    assert report.sums("total_ns")["k"] == 12000 * 1000
    assert counts(report) == {"launches": 12000, "records": 12000}


@pytest.mark.parametrize("function", ["cuEventRecord", "cuEventQuery", "cuEventCreate"])
def test_thread_that_blocks_in_the_driver_holds_up_no_other_launch(function, play):
    script = f"device 0; block {function} 200; background; device 0; stream 1; repeat 100; {K}; end; end; blocked;"
    assert timed(play(script + f"repeat 200; {K}; end; join").report, "k") == [300, 300, 300000]


def test_exit_while_threads_launch_or_are_stuck_in_the_driver(play):
    launching = f"background; device 0; stream 1; repeat 100000000; {K}; end; end"
    assert play(f"device 0; {launching}; sleep 50").report.row("k")["completed"] > 0
    assert play(f"device 0; block cuEventQuery 1; {launching}; blocked").report.calls["cuLaunchKernel"] > 0


def test_raw_exit_keeps_the_kernels_that_had_not_been_read(play):
    report = play(f"device 0; {K}; {K}; _exit", status=3).report
    assert timed(report, "k") == [2, 2, 2000]
    assert "missing" not in report.warnings


def test_launch_in_an_exit_handler_is_counted(play):
    report = play(f"device 0; atexit; launch cuLaunchKernel late 10; end; {K}").report
    assert timed(report, "late") == [1, 0, 0]
    assert counts(report) == {"launches": 2, "records": 2, "untimed_records": 1}


def test_finished_kernels_survive_a_kill(play):
    assert timed(play(f"device 0; {K}; sleep 110; {K}; kill", status=-signal.SIGKILL).report, "k") == [1, 1, 1000]


@pytest.mark.parametrize(
    "function",
    ["StreamIsCapturing", "StreamGetCtx", "CtxGetId", "CtxGetDevice"]
    + ["EventCreate", "EventRecord", "EventQuery", "EventElapsedTime"],
)
def test_each_failure_of_the_driver_leaves_kernels_counted(function, play):
    done = play(f"device 0; repeat 40; {K}; end", env={"STANDIN_FAIL": f"cu{function}:999"})
    assert done.out == "ok\n"
    assert timed(done.report, "k") == [40, 0, 0]
    assert counts(done.report)["untimed_records"] == 40


def test_old_driver_turns_the_timer_off_with_the_reason(play, tmp_path):
    (tmp_path / STANDIN.name).write_bytes(STANDIN.read_bytes().replace(b"cuKernelGetName", b"cuKernelGetNone"))
    done = play(f"device 0; {K}", env={"LD_LIBRARY_PATH": tmp_path})
    assert done.out == "ok\n"
    assert "no cuKernelGetName" in done.report.collector("cuda-events")["reason"] in done.err


def test_own_work_is_not_counted_and_stacks_begin_in_the_program(play):
    report = play(
        f"device 0; repeat 50; {K}; end; reset", "cuEvent*,cuStream*,clock_gettime,pthread_setcancelstate"
    ).report
    assert report.calls == {"cuLaunchKernel": 50, "k": 50}
    (path,) = [path for path in play(f"device 0; {K}", stacks="1").report.paths if path.endswith("/k")]
    assert re.fullmatch(r"main/(play/|act/|launch/)+cuLaunchKernel/k", path)


@pytest.mark.parametrize("route", ["linked", "dlsym", "lookup"])
def test_without_libprof_every_call_passes_through(route, play):
    script = "device 0;" + "".join(f"launch {name} k 1;" for name in MODERN + LEGACY)
    done = play(script + "launch cuLaunchKernel k 1 0; events; reset", route=route, preload=EVENTS)
    assert (done.out, done.err, done.files) == ("error 1\n0 events\nok\n", "", [])


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_dlsym_answers_as_it_would_alone(level, build, profile, tmp_path):
    """Hooks of dlsym have broken RTLD_NEXT, and the scope of libraries opened RTLD_LOCAL, in other tools."""
    events = tmp_path / "build/libprof-events.so"
    made = run(["make", "-s", f"BUILD={events.parent}", f"CFLAGS={level}", events], ROOT)
    assert made.status == 0, made.err
    wrapper = build("next", level, "-shared")
    command = [build("probe", level), build("plugin", level, "-shared", STANDIN, f"-Wl,-rpath,{STANDIN.parent}")]
    alone = run(command, env={"LD_PRELOAD": wrapper})
    assert alone.status == 0
    assert "wrapped " in alone.out
    assert "default cuLaunchKernel: none, error" in alone.out
    for libraries in ([events, wrapper], [wrapper, events]):
        assert run(command, env={"LD_PRELOAD": " ".join(map(str, libraries))}) == alone
        for functions in (None, "puts,dlsym,plugin_run", "*"):
            done = profile(command, functions, env={"LD_PRELOAD": " ".join(map(str, [*libraries, LIBRARY]))})
            assert done.out == alone.out
            assert timed(done.report, "in_plugin") == [1, 1, 5000]
            assert done.report.calls["plugin_run"] == bool(functions)


def test_sanitized_program_starts(build):
    probe = build("probe", "-fsanitize=address")
    options = {"ASAN_OPTIONS": "verify_asan_link_order=0"}
    assert run([probe], env=options | {"LD_PRELOAD": EVENTS}) == run([probe], env=options)


def test_another_interposer_keeps_its_calls_and_what_it_hides_is_reported(build, play):
    preload = f"{BOTH} {build('interposer', '-shared', STANDIN)}"
    done = play("device 0; launch cuLaunchKernelEx k 1000", route="linked", preload=preload)
    assert done.out == "interposed\nok\n"
    assert timed(done.report, "k") == [1, 1, 1000]
    done = play("device 0; launch cuGraphLaunch g 1000", route="dlsym", preload=preload)
    assert done.out == "interposed\nok\n"
    assert "launches may be missing" in done.report.warnings


def test_library_needs_only_glibc_and_exports_only_the_drivers_names():
    assert set(re.findall(r"NEEDED\s+(\S+)", run(["objdump", "-p", EVENTS]).out)) == {"libc.so.6"}
    exported = run(["nm", "-D", "--defined-only", "-j", EVENTS]).out.split()
    assert {name for name in exported if not name.startswith("cu")} == {"dlsym", "libprof_cuda_events"}
    versions = re.findall(r"(\w+)@GLIBC_2\.(\d+)", run(["nm", "-D", "-u", EVENTS]).out)
    assert [name for name, minor in versions if int(minor) > 28 and not re.match("dl|pthread_", name)] == []


def over_real_driver(folder, program):
    """Runs it alone and then timed, and not as root, for whom the driver would create device nodes."""
    for path in (LIBRARY, EVENTS, REAL_DRIVER):
        shutil.copy(path, folder)
    options = {"cwd": folder, "user": 65534 if os.getuid() == 0 else None}
    search = {"LD_LIBRARY_PATH": folder}
    alone = run([program], env=search, **options)
    timing = preloaded(folder) | search | {"LD_PRELOAD": "./libprof-events.so ./libprof.so"}
    done = run([program], env=timing, **options)
    assert (done.status, done.out) == (alone.status, alone.out)
    return read_report(*folder.glob("*.json"))


@needs_real_driver
def test_real_driver_refuses_the_same_launches_and_each_is_a_frame(build, public_folder):
    report = over_real_driver(public_folder, build("real_driver", REAL_DRIVER, folder=public_folder))
    assert report.calls == {name: 1 if "_ptsz" in name else 2 for name in MODERN} | {"cuLaunchKernel": 3}
    assert counts(report) == {"failed_launches": 13}


@needs_real_driver
@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")
@pytest.mark.parametrize("runtime", ["libcudart_static.a", "libcudart.so.13"])
def test_real_runtime_is_given_our_launch_functions(runtime, public_folder):
    library = shutil.copy(Path(shutil.which("nvcc")).resolve().parents[1] / "lib64" / runtime, public_folder)
    (public_folder / "main.c").write_text("int cudaFree(void *); int main(void) { return cudaFree(0); }")
    program = compile_with("g++", public_folder / "main", "-xc", public_folder / "main.c", "-xnone", library)
    timer = over_real_driver(public_folder, program).collector("cuda-events")
    assert set(MODERN) <= set(timer["details"]["looked_up"].split())
    assert "launched no kernel" in timer["reason"]
