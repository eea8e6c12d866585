"""What can be tried of `make gpu-check` without a GPU: its judges, on right and wrong reports made through the
stand-ins; its handling of time; and its programs, as far as they get."""

import json
import os
import re
import shutil
import sys
import tarfile
import time
from pathlib import Path

import pytest

import manual
from gpu_check import (
    cuda_checks,
    framework_checks,
    judge_frameworks,
    judge_kernels,
    judge_loops,
    judge_steps,
    opencl_checks,
    plan,
)
from gpu_check.__main__ import check_items
from gpu_check.runner import OUT_OF_TIME, Runner
from gpu_check.verdicts import FAILED, NOT_CHECKED, PASSED, Fault, Unchecked, Verdict, summary_of
from harness import BUILD, LIBRARY, ROOT, TESTS, run

REPLAY = BUILD / "tests/replay"
SYNTHETIC = TESTS / "fixtures/synthetic.recording"
RIGHT = SYNTHETIC.read_text()
TORCH_PYTHON = ROOT / ".deps/torch/bin/python"
needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")
HAS_GPU = bool(shutil.which("nvidia-smi"))


@pytest.fixture
def runner(tmp_path):
    (tmp_path / "results").mkdir()
    return Runner(BUILD, tmp_path, tmp_path / "results", time.monotonic() + 300)


def altered(text, old, new):
    assert re.search(old, text)
    return re.sub(old, new, text)


def all_faults(report, has_ranges=True):
    judges = (judge_kernels.outcomes, judge_kernels.peak_memory, judge_kernels.busy_time)
    faults = [*judge_kernels.work(report, has_ranges=has_ranges)]
    return faults + [fault for judge in judges for fault in judge(report)]


@pytest.mark.parametrize("recording", sorted(TESTS.glob("fixtures/*.recording")), ids=lambda path: path.stem)
def test_recordings_pass(recording, replay):
    assert all_faults(replay(recording.read_text()).report, has_ranges=recording == SYNTHETIC) == []
    assert recording.read_text().startswith(("# SYNTHETIC", "# recorded on a GPU"))


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("repeat 200", "repeat 199", "tiny ran 199 times"),
        (r"kernel (\d+) (\d+) \d+ (.*one_ms)", r"kernel \1 \2 \2 \3", "one_ms took 0 ns"),
        (" 0 14 ", " 0 13 ", "two_ms did not run on 2 streams"),
        ("push copies", "push other", "memset is not under the range copies"),
        ("cuLaunchCooperativeKernel", "cuLaunchKernel", "cooperative was not launched through"),
        (r"call cuGraphLaunch \d+", "call cuGraphLaunch 999", "unmatched_records: 12"),
        (r"call .*\nkernel .*two_msv", "launch cuLaunchKernel two_ms 2000000 1000000", "waited for their kernels"),
        ("node cu", "call cu", "captured_launches is 0"),
        (r"(call cuLaunchKernel \d+) 1\n", r"\1 0\n", "failed_launches is 0"),
        (
            "cuMemFree_v2 (.*)\ncall cuMemAlloc_v2 (.*) 8388608",
            r"cuCtxSynchronize \1\ncall cuMemAlloc_v2 \2 64",
            "321.0",
        ),
        (r"kernel (\d+) 1(\d+) 1(\d+) 0 14", r"kernel \1 2\2 2\3 0 14", "it was busy for"),
        (r"(?s)100(\d{7}) 100(\d{7})(.*)repeat 200", r"105\1 105\2\3repeat 0", "idle time of 100 ms was missed"),
        ("init", "init\ndrop 2", "dropped_records: 2"),
    ],
)
def test_each_kind_of_wrong_report_is_noticed(old, new, fault, replay):
    assert fault in "; ".join(all_faults(replay(altered(RIGHT, old, new)).report))


def test_collector_that_is_off_fails_with_its_reason(replay):
    with pytest.raises(Fault, match="another profiler"):
        all_faults(replay(RIGHT, env={"STANDIN_FAIL": "cuptiSubscribe:39"}).report)


def test_endings_need_their_last_kernels(replay):
    running = replay(RIGHT + "call cuLaunchKernel 900 0; kernel 900 5 0 0 7 left_running").report
    assert list(judge_kernels.work(running, "running")) == []
    assert list(judge_kernels.work(running, "sync")) == ["untimed_records: 1"]
    assert list(judge_kernels.work(running, "threads")) == ["background was never timed"]
    assert list(judge_kernels.work(replay(RIGHT).report, "running")) == ["left_running was not counted"]


def test_stacks_need_the_callers_in_order(replay):
    report = replay(RIGHT, stacks="1").report
    assert list(judge_kernels.stacks(report, ("main", "play"))) == []
    assert list(judge_kernels.stacks(report, ("play", "main")))
    assert list(judge_kernels.stacks(replay(RIGHT).report, ("main",)))


def test_counters_must_follow_their_kernels_and_a_refusal_is_no_pass(replay):
    def as_launch(match):
        return f"launch {match[1]} {match[4]} {int(match[3]) - int(match[2])}"

    named = re.sub(r"call (cuLaunch\w+) \d+ 0\nkernel \d+ (\d+) (\d+) 0 \d+ (\w+)", as_launch, RIGHT)
    report = replay(named, collectors="+gpu-counters").report
    on_one_stream = ["two_ms did not run on 2 streams"]  # the only one that `launch` has
    assert list(judge_kernels.counters(report)) == on_one_stream
    report.row("tiny")["counters"], report.row("two_ms")["counters"] = (
        report.row(name)["counters"] for name in ("two_ms", "tiny")
    )
    assert "cycles do not follow" in list(judge_kernels.counters(report))[-1]
    for code, conclusion in ((35, Unchecked), (26, Unchecked), (1, Fault)):
        refusal = {"STANDIN_FAIL": f"cuptiRangeProfilerEnable:{code}"}
        with pytest.raises(conclusion, match=f"error {code}"):
            list(judge_kernels.counters(replay(named, collectors="+gpu-counters", env=refusal).report))


def test_event_timers_report_is_judged(profile):
    right = """device 0; push default; repeat 10; launch cuLaunchKernel one_ms 1000000; end; pop; push streams
repeat 10; stream 1; launch cuLaunchKernel two_ms 2000000; stream 2; launch cuLaunchKernel two_ms 2000000; end; pop
push routes; repeat 4; launch cuLaunchKernel by_driver 1000000; launch cuLaunchCooperativeKernel cooperative 1000000
launch cuLaunchKernelEx configured 1000000; end; launch cuLaunchKernel never_runs 1 0; pop
capture; repeat 3; launch cuLaunchKernel in_graph 1; end; captured
push graph; repeat 4; launch cuGraphLaunch g 3000000; end; pop
launch cuLaunchKernel from_thread 5; repeat 200; launch cuLaunchKernel tiny 5; end"""

    def faults(script):
        both = {"LD_PRELOAD": f"{BUILD}/libprof-events.so {LIBRARY}"}
        report = profile([BUILD / "tests/events/launcher", "lookup"], env=both, stdin=script).report
        return list(judge_kernels.events(report))

    assert faults(right) == []
    assert [fault.split()[0] for fault in faults(altered(right, "g 3000000", "g 1000000"))] == ["(graph)"]
    assert "never_runs has a row" in faults(altered(right, "never_runs 1 0", "never_runs 1"))[-1]


def test_recording_is_kept_only_if_its_replay_is_right(runner, tmp_path):
    (tmp_path / "short").write_text(altered(RIGHT, "repeat 200", "repeat 100"))
    assert cuda_checks.record(runner, "right", [REPLAY], "SYNTHETIC", SYNTHETIC).state == PASSED
    assert "tiny ran 100" in cuda_checks.record(runner, "wrong", [REPLAY], "SYNTHETIC", tmp_path / "short").text
    assert [path.name for path in runner.results.iterdir()] == ["right.recording"]


def test_filter_takes_away_what_it_is_told_to(runner, replay):
    front = cuda_checks.filter_for(runner, str(BUILD / "tests/libcupti.so.13"))
    work = "init; launch cuLaunchKernel k 5; kernel 1000000 0 0 0 7 k; memset 1000000 1 5 0 7"
    for part, left in (
        ("nothing", "cuLaunchKernel k memset"),
        ("callbacks", "k memset"),
        ("activity", "cuLaunchKernel"),
        ("copies", "cuLaunchKernel k"),
    ):
        done = replay(work, cupti_library=front, env={"CUPTI_FILTER_OUT": part})
        assert sorted(done.report.calls) == left.split()
        assert ("1 of 2 kernels' records had no times" in done.err) == (part == "nothing")


def test_soak_passes_only_if_it_was_long_whole_and_flat(replay, monkeypatch):
    graph = "init; call cuGraphLaunch 1 0; memset 1 1 5 0 7; repeat 1000; kernel 1 1 5 0 7 node; end"
    report, flat = replay(graph).report, {"kernels": 1000, "gpu_growth_mib": 0, "host_growth_mib": 2}
    assert judge_loops.soak(report, flat, True).state == NOT_CHECKED
    monkeypatch.setattr(judge_loops, "LEAK_SEEN_AFTER_RECORDS", 999)
    assert judge_loops.soak(report, flat, True).state == PASSED
    for wrong in ({"kernels": 1001}, {"gpu_growth_mib": 1024}, {"host_growth_mib": 200}):
        assert judge_loops.soak(report, flat | wrong, True).state == FAILED
    assert judge_loops.soak(report, flat, False) == Verdict(FAILED, "copies were traced")
    kernels_only = replay(altered(graph, "memset 1 1 5 0 7; ", "")).report
    assert "goes wrong without copies" in judge_loops.soak(kernels_only, flat | {"gpu_growth_mib": 1024}, False).text


def test_cost_has_no_figure_if_launches_were_missed():
    measured, bare = {"ns": 3000, "launches": 10}, {"ns": 2000}
    assert judge_loops.cost(measured, bare, 10) == Verdict(PASSED, "3000 ns a launch: +1000 ns, 1.50x")
    assert judge_loops.cost(measured, bare, 9) == Verdict(FAILED, "it recorded 9 of 10 launches")
    leaf = {"metrics": {"count": 4}, "children": []}
    assert judge_frameworks.launches_of_hatchet({"metrics": {"count": 0}, "children": [leaf, leaf]}) == 8


FILL = "_ZN2at6native12_GLOBAL__N_111fill_kernelILi4ESt5arrayIPcLm2EEEEviT0_"
TORCH_LIKE = f"""init; launch cuLaunchKernel sm90_gemm 7; push compared; push cuBLAS
repeat 10; launch cuLaunchKernelEx sm90_gemm 90000; end; pop; repeat 3; launch cuLaunchKernel {FILL} 30000; end; pop"""


def trace_of(gemms=10, gemm_us=90.5, fill_us=30):
    fill = (
        "void at::native::(anonymous namespace)::fill_kernel<4, std::array<char*, 2ul> >(int, std::array<char*, 2ul>)"
    )
    events = [("kernel", "sm90_gemm", gemm_us)] * gemms + [("kernel", fill, fill_us)] * 3 + [("cpu_op", "aten::mm", 9)]
    return {"traceEvents": [{"ph": "X", "cat": kind, "name": name, "dur": us} for kind, name, us in events]}


def test_kernels_are_compared_with_torch_profilers_by_name_count_and_time(replay):
    report = replay(TORCH_LIKE).report
    assert judge_frameworks.comparison(report, trace_of()) == Verdict(
        PASSED, "13 kernels of 2 names in both; libprof and torch.profiler: 0.990 and 0.995 ms"
    )
    assert judge_frameworks.comparison(report, trace_of(gemms=11)).text == "sm90_gemm ran 10 times, against 11"
    assert judge_frameworks.comparison(report, trace_of(fill_us=45)).text == "fill_kernel took 90000 ns, against 135000"
    assert judge_frameworks.comparison(report, trace_of(gemm_us=105)).text.startswith("all kernels took")
    with pytest.raises(Unchecked):
        judge_frameworks.comparison(report, {"traceEvents": []})


def test_route_needs_its_own_kernels_under_its_own_range(replay):
    report = replay(TORCH_LIKE).report
    assert judge_frameworks.route(report, "cuBLAS", plan.TORCH_ROUTES["cuBLAS"], 10) == Verdict(PASSED, "10 kernels")
    for wrong in (("cuBLAS", "gemm", 11), ("cuDNN", "gemm", 1), ("cuBLAS", "fill", 1)):
        assert judge_frameworks.route(report, *wrong).state == FAILED
    assert (
        judge_frameworks.route(replay(f"{TORCH_LIKE}; kernel 5 1 2 0 7 k").report, "cuBLAS", "gemm", 1).state == FAILED
    )


def test_profiler_that_loses_its_kernels_must_say_so(replay):
    whole, robbed = replay(TORCH_LIKE).report, replay(f"{TORCH_LIKE}; takeover").report
    assert judge_frameworks.coexistence(whole, "CUPTI initialization failed", 0).state == PASSED
    assert judge_frameworks.coexistence(whole, "1.0 ms  cuptiSubscribe  libcupti.so.13", 0).state == FAILED
    assert judge_frameworks.coexistence(robbed, "", 14).state == PASSED
    robbed["warnings"].clear()
    assert judge_frameworks.coexistence(robbed, "", 14).state == FAILED


def test_backward_pass_must_be_on_its_side_of_the_range(replay):
    gelu = "launch cuLaunchKernel GeluBackwardCUDAKernelImpl 5"
    report = replay(
        f"init; push PyTorch; {gelu}; launch cuLaunchKernel Gelu 5; thread; {gelu}; {gelu}; end; pop"
    ).report
    assert judge_frameworks.backward(report, 1, 2).state == PASSED
    assert judge_frameworks.backward(report, 3, 0).state == FAILED


def test_python_item_passes_on_the_stand_in_and_its_judges_notice_wrong_reports(runner, program, monkeypatch):
    driver = ["-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", BUILD / "tests/libcupti.so.13"]
    monkeypatch.setenv("LAUNCHERS", str(program("launchers.cc", *driver, f"-Wl,-rpath,{BUILD}/tests")))
    monkeypatch.setenv("PYTHONPATH", str(TESTS / "support/pretend_torch"))
    monkeypatch.syspath_prepend(TESTS / "support/pretend_torch")
    verdicts = dict(plan.carry_out(runner, plan.PLAN["python"]))
    assert {name: verdict for name, verdict in verdicts.items() if verdict.state != PASSED} == {}

    sampled, with_stacks = runner.runs["steps"], runner.runs["steps-stacks"]
    assert judge_steps.samples(sampled.report, sampled.printed | {"cpu_ns": 10**10}).state == FAILED
    assert judge_steps.samples(sampled.report, sampled.printed | {"launches": 10**9}).state == FAILED
    assert len([*judge_steps.callers(sampled.report, with_stacks.printed)]) == 2
    block, attached = (json.loads((runner.logs / f"{name}-1.json").read_text()) for name in ("block", "attached"))
    assert [*judge_steps.block(block, 200)]
    next(found for found in attached["collectors"] if found["name"] == "cuda")["counts"]["launches"] += 1000
    assert [*judge_steps.attached(attached, 100)]


def test_opencl_check_passes_on_pocl_and_a_missing_driver_is_no_pass(runner, monkeypatch, tmp_path):
    monkeypatch.setenv("POCL_CACHE_DIR", str(tmp_path))
    with pytest.raises(Unchecked, match="is not installed"):
        opencl_checks.kernels(runner, "libno-such-driver.so.1")
    del runner.runs["opencl-set-up"]
    assert opencl_checks.kernels(runner, Path("/etc/OpenCL/vendors/pocl.icd").read_text().strip()) == Verdict(PASSED)
    assert [*opencl_checks.faults_of(runner.runs["opencl"].report, "5 6")]


def shell_check(runner, name, script):
    runner.profiled(name, ["sh", "-c", script])
    return Verdict(PASSED)


def test_hang_costs_only_its_own_time_and_what_is_absent_never_passes(runner, monkeypatch, capsys):
    checks = {
        "hangs": plan.Check(
            1, shell_check, ("hangs", '[ -z "$LD_PRELOAD" ] || { sleep 100 & echo $! >sleeper; wait; }')
        ),
        "hangs alone": plan.Check(0.3, shell_check, ("slow", "sleep 100")),
        "harmed": plan.in_c(shell_check, "harmed", '[ -z "$LD_PRELOAD" ]'),
        "broken alone": plan.in_c(shell_check, "broken", "echo no device >&2; exit 3"),
        "absent": plan.in_c(framework_checks.route, "no_such_framework", ""),
        "buggy": plan.in_c(lambda runner: {}["key"]),
        "fine": plan.in_c(shell_check, "fine", "true"),
    }
    items = {
        "one": checks,
        "two": {name: checks[name] for name in ("fine", "absent")},
        "three": {"fine": checks["fine"]},
    }
    monkeypatch.setattr("gpu_check.__main__.PLAN", items)
    assert check_items(runner, [*items]) == {FAILED, NOT_CHECKED, PASSED}
    printed = capsys.readouterr().out
    assert printed == (runner.results / "summary.txt").read_text()
    assert [" ".join(line.split()) for line in printed.splitlines()[-3:]] == [
        "one FAILED 1 of 7 passed; failed: hangs, harmed, buggy; not checked: hangs alone, broken alone, absent",
        "two not checked 1 of 2 passed; not checked: absent",
        "three passed 1 of 1 passed",
    ]
    sleeper = Path("/proc") / (runner.scratch / "sleeper").read_text().strip() / "cmdline"
    assert not sleeper.exists() or not sleeper.read_text()
    assert summary_of({}).state == NOT_CHECKED
    runner.deadline = time.monotonic() + 0.3
    cut_short = {name: plan.in_c(shell_check, name, "sleep 100") for name in ("under way", "after")}
    assert {verdict for _, verdict in plan.carry_out(runner, cut_short)} == {Verdict(NOT_CHECKED, OUT_OF_TIME)}


def test_whole_plan_is_carried_out_with_the_stand_in_playing_each_program(runner, monkeypatch, tmp_path):
    """The stand-in cannot be every program, so some checks must fail; but none may break, and these must pass."""

    def player(name, recording, printed):
        (tmp_path / f"{name}.lines").write_text(recording.replace("; ", "\n"))
        script = tmp_path / name
        script.write_text(f"""#!/bin/sh
case "$2" in /*) cp {tmp_path}/trace "$2"; cp {tmp_path}/hatchet "$2.hatchet";; esac
echo '{json.dumps(printed)}'; exec {REPLAY} <{script}.lines""")
        script.chmod(0o755)
        return script

    (tmp_path / "trace").write_text(json.dumps(trace_of()))
    (tmp_path / "hatchet").write_text(json.dumps([{"metrics": {"count": 10}, "children": []}]))
    printed = {"ns": 9, "launches": 10, "kernels": 10, "gpu_growth_mib": 0, "host_growth_mib": 0}
    programs = {
        "kernels": player("kernels", RIGHT, {}),
        "loops": player("loops", "init; repeat 10; launch cuLaunchKernel node 5; end", printed),
        "job": player("job", TORCH_LIKE, printed | {"absent": {"NCCL": "none here"}}),
    }
    monkeypatch.setattr(cuda_checks, "program", lambda runner, source, runtime=None: programs[source])
    monkeypatch.setattr(framework_checks, "job", lambda package, *arguments: [programs["job"], *arguments])
    for tried_by_itself in ("recordings", "python", "opencl"):
        monkeypatch.setitem(plan.PLAN, tried_by_itself, {})
    verdicts = {
        f"{item}: {name}": verdict
        for item, checks in plan.PLAN.items()
        for name, verdict in plan.carry_out(runner, checks)
    }
    assert {name: verdict.text for name, verdict in verdicts.items() if "broke" in verdict.text} == {}
    right = "injection|cost: (?!.*event)|routes: (.* runtime|cuBLAS|against)|endings: (reset|fork)|depth: (peak|busy)"
    assert {name: v for name, v in verdicts.items() if re.match(right, name) and v.state != PASSED} == {}
    assert verdicts["routes: NCCL"] == Verdict(NOT_CHECKED, "none here")
    assert verdicts["routes: Triton"].state == FAILED


def gpu_check(*arguments, **environment):
    return run(
        [sys.executable, "-m", "gpu_check", BUILD, *arguments], env={"PYTHONPATH": ROOT / "scripts"} | environment
    )


def test_command_builds_its_programs_and_keeps_its_summary_and_logs(tmp_path):
    player = f"#!/bin/sh\nexec {REPLAY} <{SYNTHETIC}"
    nvcc = tmp_path / "nvcc"
    nvcc.write_text(f'#!/bin/sh\nwhile [ "$1" != -o ]; do shift; done\necho "{player}" >"$2"; chmod +x "$2"')
    nvcc.chmod(0o755)
    done = gpu_check("injection", OUT=tmp_path / "out", PATH=f"{tmp_path}:{os.environ['PATH']}")
    assert done.status == 3
    assert "2 of 3 passed; not checked: torch" in (tmp_path / "out/summary.txt").read_text()
    with tarfile.open(tmp_path / "out/logs.tar.gz") as logs:
        assert {"./build-loops-static.out", "./import-torch.err", "./static-sync.json"} <= set(logs.getnames())


def test_unknown_item_is_refused_with_the_list_which_the_manual_has_too():
    done = gpu_check("Event  Timer, sok")
    assert done.status == 2
    assert ", ".join(plan.PLAN) in done.err
    table = manual.section("contributing.md", "What it checks")
    assert re.findall(r"^\| `([a-z ]+)` \| [A-Z]", table, re.M) == [*plan.PLAN]


@needs_nvcc
@pytest.mark.skipif(HAS_GPU, reason="there is a GPU")
def test_without_a_gpu_nothing_is_said_to_have_passed(tmp_path):
    done = gpu_check("Event  Timer, soak,", OUT=tmp_path)
    assert (done.status, done.out, os.listdir(tmp_path)) == (2, "", [])
    assert "nothing was checked" in done.err
    assert "no GPU" in done.err


@needs_nvcc
@pytest.mark.parametrize(
    ("source", "runtime"),
    [("kernels", "shared"), ("loops", "static"), pytest.param("kernels", "per-thread", marks=pytest.mark.large)],
)
def test_real_cuda_program_runs_as_alone_and_the_report_says_why_if_there_is_no_gpu(source, runtime, runner, profile):
    program = cuda_checks.program(runner, source, runtime)
    alone = run([program])
    done = profile([program], status=alone.status)
    if alone.status == cuda_checks.NO_GPU:
        assert done.out == alone.out
        assert done.report.collector("cuda")["reason"] in done.err
    else:
        assert done.report.collector("cuda")["state"] == "active"


@pytest.mark.large
@pytest.mark.skipif(not TORCH_PYTHON.exists(), reason="PyTorch is not installed: it needs micromamba")
def test_pytorch_job_runs_on_the_cpu_and_its_real_trace_is_read(runner, tmp_path):
    def run_job(mode):
        command = [TORCH_PYTHON, "-B", TESTS / "gpu_jobs/torch_job.py", mode, tmp_path / mode]
        printed = runner.alone(mode, command, {"JOB_DEVICE": "cpu", "PYTHONPYCACHEPREFIX": ""}).printed
        return printed, judge_frameworks.kernels_of_trace(json.loads((tmp_path / mode).read_text()), "cpu_op")

    printed, operators = run_job("work")
    assert set(printed["absent"]) == {"cuDNN", "NCCL", "Triton"}
    assert operators.total_ns["gelu"] > 0
    assert operators.calls["gelu"] == operators.calls["gelu_backward"] == framework_checks.STEPS
    printed, operators = run_job("cost")
    assert operators.calls["add_"] == printed["launches"]
    assert printed["ns"] > 0
