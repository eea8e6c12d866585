"""Each rule fires on its evidence, and on nothing that only resembles it."""

import json
import random
import re

import pytest

import manual
from harness import BUILD, PYTHON, ROOT, libprof, preloaded, run
from synthetic import HOSTILE_NAMES, has_control_characters, process_of, report_of, view

US, MS = 1000, 1_000_000
CPU_TIME = "rusage::CPU-TIME"


def advice_in(table):
    """The finding and remedy of each rule, in the order printed."""
    lines = re.findall(r"^\* ([a-z-]+): (.*)\n  (.*)$", table.partition("\nAdvice\n")[2], re.MULTILINE)
    assert bool(lines) == ("\nAdvice\n" in table)
    return {rule: f"{finding} {remedy}" for rule, finding, remedy in lines}


def advice(report, *options):
    return advice_in(view(report, *options).out)


def measures(*lengths):
    """`lengths` are pairs of a duration and how many calls had it."""
    calls, total = sum(count for _, count in lengths), sum(length * count for length, count in lengths)
    ordered = sorted(length for length, count in lengths for _ in range(count))
    times = {"min_ns": ordered[0], "p50_ns": ordered[calls // 2], "max_ns": ordered[-1], "total_ns": total}
    return {"calls": calls, "completed": calls, "histogram": sorted(lengths)} | times


def row(name, *lengths, kind="function", **more):
    place = {"object": "", "device": "cuda0"} if kind in ("kernel", "copy") else {"object": "app", "device": "cpu0"}
    numbers = measures(*lengths)
    return {"name": name, "kind": kind, "self_ns": numbers["total_ns"]} | place | numbers | more


def one_second(*rows, busy=None, idle=0, longest=0):
    devices = [{"device": "cuda0", "busy_ns": busy, "idle_ns": idle, "longest_idle_ns": longest}] if busy else []
    metrics = {name: {"unit": "count", "combine": "sum"} for each in rows for name in each.get("counters", ())}
    return report_of([process_of("a", pid=70, devices=devices)], {}) | {"functions": rows, "metrics": metrics}


def kernel(length, count, api=4 * US, queue=MS, name="k"):
    return row(name, (length, count), kind="kernel", api=measures((api, count)), queue=measures((queue, count)))


def copies(ns, source, is_async, to="device"):
    group = {"args": {"from": source, "to": to, "async": is_async}, "bytes": 6 * ns} | measures((ns // 100, 100))
    return row("memcpy", (ns // 100, 100), kind="copy", by_args=[group])


def reads(ns, copies_ns):
    call = {"object": "OpenCL", "category": "transfer", "roles": ["device-call"], "gpu_ns": copies_ns}
    return row("clEnqueueReadBuffer", (ns // 100, 100), **call)


def builds(length, count):
    return row("clBuildProgram", (length, count), object="OpenCL", category="build", roles=["device-call"])


def waits(length, count):
    return row("cuStreamSynchronize", (length, count), object="CUDA", category="synchronize")


def spread(name, *milliseconds, over="threads", **process):
    if over == "threads":
        processes = [process_of("a") | process]
    else:
        processes = [process_of(f"p{rank}", run="job", rank=rank) | process for rank in range(len(milliseconds))]
    return report_of(
        processes, {(0 if over == "threads" else i, 11 + i, (name,)): (1, ms * MS) for i, ms in enumerate(milliseconds)}
    )


def team(*members, ms=800, calls=10):
    """A region. Each member is its milliseconds in the body, those of them in a barrier, and maybe its calls."""
    rows = [
        row("omp parallel solve", (ms * MS // calls, calls), kind="range", roles=["parallel-region"]),
        row("omp thread solve", (MS, calls * len(members)), kind="range", roles=["team-member"]),
        row("GOMP_loop_end", (MS, calls * len(members))),
    ]
    nodes = [(None, 0, 11, calls, ms, ms - members[0][0])]
    for thread, (body_ms, barrier_ms, *own_calls) in enumerate(members, 11):
        nodes.append((1, 1, thread, own_calls[0] if own_calls else calls, body_ms, body_ms - barrier_ms))
        nodes.append((len(nodes), 2, thread, calls, barrier_ms, barrier_ms))
    tree = [
        {"id": id, "parent": parent, "function": function, "process": 0, "thread": thread, "calls": count}
        | {"total_ns": total * MS, "self_ns": own * MS}
        for id, (parent, function, thread, count, total, own) in enumerate(nodes, 1)
    ]
    return one_second(*rows) | {"tree": tree}


def running(name, ms, of_ms, self_ms=None, calls=1, **switches):
    counters = {CPU_TIME: ms * MS} | {f"rusage::{key.upper().replace('_', '-')}": n for key, n in switches.items()}
    return row(name, (of_ms * MS // calls, calls), counters=counters, self_ns=(self_ms or of_ms) * MS)


def groups(name, *parts):
    by_args = [{"args": {"n": n}} | measures(*part) for n, part in enumerate(parts)]
    return row(name, *(pair for part in parts for pair in part), by_args=by_args)


FIRES = {
    "gpu-idle in many gaps": (
        one_second(kernel(MS, 400), busy=400 * MS, idle=600 * MS, longest=2 * MS),
        "cuda0 had no work from pid 70 for 600 ms, 60% .* longest gap was 2.00 ms. Keep work queued",
    ),
    "gpu-idle in one gap": (one_second(busy=400 * MS, idle=600 * MS, longest=590 * MS), "Most of that is one gap"),
    "launch-bound": (
        one_second(kernel(12 * US, 10_000, api=20 * US, queue=3 * US), busy=120 * MS, idle=280 * MS),
        "idle 70% of the time: 10,000 of them, about 200 ms .* k takes 20.0 us to launch and 12.0 us to run.* graph",
    ),
    "tiny-kernels": (
        one_second(kernel(2 * US, 50_000), kernel(MS, 500, name="big"), busy=600 * MS),
        "took about 300 ms: 50,000 of 50,500 kernels ran for under 10.0 us; 50,000 of those are k. Fuse",
    ),
    "blocking-copies of pageable memory": (
        one_second(copies(300 * MS, "device", True, to="pageable"), busy=900 * MS),
        "pageable memory took 300 ms: 100 of them, at 6.0 GB/s. Pin",
    ),
    "blocking-copies that are synchronous": (
        one_second(copies(300 * MS, "pinned", False), busy=900 * MS),
        "Synchronous copies .* took 300 ms.* cudaMemcpyAsync",
    ),
    "blocking-copies that are asynchronous but waited for, as in PyTorch": (
        one_second(copies(300 * MS, "pinned", True), kernel(MS, 600), busy=890 * MS),
        "hardly overlap any kernel took 300 ms.* non_blocking=True",
    ),
    "blocking-copies of a host whose memory is of no known kind": (
        one_second(copies(300 * MS, "host", False, to="buffer"), busy=900 * MS),
        "Blocking reads and writes took 300 ms.* without blocking",
    ),
    "waiting-copy": (
        one_second(reads(600 * MS, 20 * MS), kernel(MS, 570), busy=900 * MS),
        "clEnqueueReadBuffer took 600 ms, but its copies only 20.0 ms.* kernels ran for 570 ms. A faster copy will not",
    ),
    "kernel-builds": (one_second(builds(150 * MS, 3)), "Compiling kernels took 450 ms, in 3 calls. Build each"),
    "needless-sync": (
        one_second(kernel(100 * US, 7000), waits(95 * US, 7000), busy=700 * MS, idle=200 * MS),
        "7,000 times for 7,000 kernels and copies, for longest in cuStreamSynchronize. That took 665 ms.* for 200 ms",
    ),
    "slow-first-call": (
        one_second(row("infer", (MS, 99), (500 * MS, 1))),
        "One call of infer took 500 ms, against a median of 1.00 ms for 100 calls. That is usually the first",
    ),
    "slow-first-call among the same arguments": (
        one_second(groups("conv", [(MS, 9), (500 * MS, 1)], [(20 * MS, 10)])),
        "for 10 calls with the same arguments",
    ),
    "long-tail": (
        one_second(row("serve", (400 * US, 980), (20 * MS, 20))),
        r"serve has a long tail: 20 of 1,000 calls took over 4.0\d ms, and 5\d% of the time",
    ),
    "imbalance of threads": (
        spread("work", 200, 800, 200),
        "over 3 threads: thread 12 spent 800 ms in it, against a mean of 400 ms and a least of 200 ms",
    ),
    "imbalance of ranks": (spread("work", 500, 500, 500, 900, over="ranks"), "over 4 ranks: rank 3 spent 900 ms"),
    "idle-threads at the end of a region": (
        team((200, 0), (800, 0), (200, 0)),
        "omp parallel solve leaves its 3 threads idle for 50% of its 800 ms: thread 12 worked for 800 ms, against a "
        "mean of 400 ms and a least of 200 ms. The others wait for that thread",
    ),
    "idle-threads in a barrier": (team((800, 600), (800, 0), (800, 600)), "50% .* thread 12 worked for 800 ms"),
    "idle-threads that are slow in turn": (team((400, 0), (410, 0)), "49% .* No one thread"),
    "idle-threads in short regions": (team((400, 0), (410, 0), calls=100_000), "too short"),
    "waiting in the callee": (
        one_second(running("outer", 400, 900, self_ms=400), running("fetch", 5, 500)),
        "fetch was waiting, not running, for 99% of its 500 ms. Faster code will not help",
    ),
    "waiting for a processor": (
        one_second(running("f", 300, 900, involuntary_switches=90, voluntary_switches=0)),
        "67% .* mostly preempted",
    ),
    "waiting for a processor in more calls than blocked": (
        one_second(running("f", 300, 900, calls=100, involuntary_switches=20, voluntary_switches=25)),
        "mostly preempted",
    ),
    "waiting in one sleep among more preemptions": (
        one_second(running("f", 20, 900, involuntary_switches=6, voluntary_switches=1)),
        "Find what it blocks on",
    ),
    "waiting in a sleep or for a processor": (
        one_second(running("f", 300, 900, involuntary_switches=90, voluntary_switches=2)),
        "both blocked and lost its processor",
    ),
    "waiting in one sleep among more page faults": (
        one_second(running("f", 20, 900, major_faults=5, voluntary_switches=6)),
        "Find what it blocks on",
    ),
    "waiting for pages": (
        one_second(running("f", 300, 900, calls=100, major_faults=90, voluntary_switches=95)),
        "mostly waited for pages from a disk",
    ),
    "waiting for pages or in a sleep": (
        one_second(running("f", 300, 900, major_faults=90, voluntary_switches=95)),
        "from a disk, and also blocked otherwise",
    ),
    "waiting with no switches counted": (one_second(running("f", 300, 900)), "A busy machine looks the same"),
    "needless-sync in the call that took the time": (
        one_second(
            kernel(100 * US, 7000),
            waits(US, 7000),
            waits(MS, 600) | {"name": "cuCtxSynchronize"},
            busy=700 * MS,
            idle=200 * MS,
        ),
        "for longest in cuCtxSynchronize",
    ),
    "own-cost of the row that cost most": (
        one_second(row("get", (30, 10**6), overhead_ns=20 * MS), row("put", (2000, 10**5), overhead_ns=130 * MS)),
        "such as put",
    ),
    "own-cost": (
        one_second(row("get", (30, 10**6), overhead_ns=20 * MS), row("loop", (500 * MS, 1), overhead_ns=130 * MS)),
        "About 150 ms is libprof's own cost, .* get: 1,000,000 calls, of 30 ns each.* LIBPROF_FUNCTIONS",
    ),
}

SILENT = {
    "idle-threads: even work": team((790, 40), (760, 0), (780, 20)),
    "idle-threads: a small part of the run": team((20, 0), (80, 0), ms=80),
    "idle-threads: a thread that only some calls asked for": team((800, 0), (200, 0, 3)),
    "idle-threads: a team of one": team((400, 0)),
    "gpu-idle: a busy GPU": one_second(kernel(MS, 800), busy=800 * MS, idle=200 * MS, longest=150 * MS),
    "gpu-idle: a moment's use of it": one_second(kernel(MS, 2), busy=2 * MS, idle=8 * MS, longest=8 * MS),
    "launch-bound: launches wait in a queue": one_second(
        kernel(12 * US, 10_000, api=20 * US), busy=120 * MS, idle=280 * MS
    ),
    "launch-bound: kernels outlast their launch": one_second(
        kernel(30 * US, 10_000, api=20 * US, queue=US), busy=300 * MS, idle=600 * MS
    ),
    "tiny-kernels: many, in little time": one_second(kernel(US, 5000), kernel(MS, 900, name="big"), busy=905 * MS),
    "tiny-kernels: many that are not tiny": one_second(kernel(15 * US, 50_000), busy=750 * MS),
    "blocking-copies: pinned and asynchronous": one_second(copies(300 * MS, "pinned", True), busy=900 * MS),
    "blocking-copies: they overlap kernels": one_second(
        copies(300 * MS, "pinned", True), kernel(MS, 800), busy=900 * MS
    ),
    "blocking-copies: reads that do not block": one_second(copies(300 * MS, "host", True), busy=900 * MS),
    "waiting-copy: the copies are slow": one_second(reads(600 * MS, 400 * MS), kernel(MS, 500), busy=900 * MS),
    "waiting-copy: no kernel explains it": one_second(reads(600 * MS, 20 * MS), kernel(MS, 50), busy=900 * MS),
    "kernel-builds: brief ones": one_second(builds(50 * MS, 3)),
    "blocking-copies: within the device": one_second(copies(300 * MS, "device", False), busy=900 * MS),
    "blocking-copies: one small upload": one_second(copies(30 * MS, "pageable", False), busy=900 * MS),
    "needless-sync: once a step": one_second(kernel(100 * US, 7000), waits(3 * MS, 200), busy=700 * MS, idle=200 * MS),
    "needless-sync: the GPU stays busy": one_second(kernel(MS, 950), waits(MS, 950), busy=950 * MS, idle=20 * MS),
    "needless-sync: one wait took the time": one_second(
        kernel(100 * US, 7000),
        waits(US, 7000) | measures((US, 7000), (600 * MS, 1)),
        busy=700 * MS,
        idle=200 * MS,
    ),
    "slow-first-call: unlike calls": one_second(row("solve", (MS, 80), (8 * MS, 19), (500 * MS, 1))),
    "slow-first-call: other arguments": one_second(groups("gemm", [(MS, 99)], [(500 * MS, 1)])),
    "slow-first-call: a fast path": one_second(row("step", (200, 10_000), (500 * MS, 1))),
    "slow-first-call: too few to tell": one_second(row("load", (MS, 2), (500 * MS, 1))),
    "slow-first-call: a barrier": one_second(row("MPI_Barrier", (MS, 99), (500 * MS, 1))),
    "long-tail: two kinds of call": one_second(row("serve", (400 * US, 70), (20 * MS, 30))),
    "long-tail: other arguments": one_second(groups("gemm", [(400 * US, 980)], [(20 * MS, 20)])),
    "long-tail: recursion": one_second(row("walk", (400 * US, 980), (20 * MS, 20), total_ns=400 * MS)),
    "long-tail: a buffer that is flushed": one_second(row("fwrite", (50, 98_000), (20 * MS, 20))),
    "imbalance: even threads": spread("work", 700, 800, 750),
    "imbalance: even ranks": spread("work", 700, 800, 750, over="ranks"),
    "imbalance: a thread with another job": spread("work", 5, 800, 800),
    "imbalance: threads that came and went": spread("work", 200, 800, threads=[{"thread": 12, "threads": 4}]),
    "imbalance: processes that are no ranks": spread("work", 200, 800, over="ranks", rank=None),
    "imbalance: a barrier": spread("pthread_barrier_wait", 200, 800),
    "waiting: working": one_second(running("f", 800, 900)),
    "waiting: on purpose": one_second(running("epoll_wait", 1, 900)),
    "waiting: nobody counted": one_second(row("f", (900 * MS, 1))),
    "own-cost: a distorted row that does not matter": one_second(row("get", (30, 10**6), overhead_ns=20 * MS)),
}


@pytest.mark.parametrize("case", FIRES)
def test_rule_fires_with_its_figures_and_a_remedy(case):
    report, pattern = FIRES[case]
    assert re.search(pattern, advice(report)[case.split()[0]])


@pytest.mark.parametrize("case", SILENT)
def test_rule_is_silent(case):
    found = advice(SILENT[case])
    assert set(found) == ({"gpu-idle"} if case.startswith("launch-bound") else set())


def test_every_rule_has_both_tests_and_is_in_the_manual():
    rules = set(re.findall(r'\{"([a-z-]+)", rule_', (ROOT / "report/advice/advice.c").read_text()))
    assert len(rules) == 14
    tested_apart = {"data-loader"}
    assert rules - tested_apart == {case.split()[0] for case in FIRES} == {case.split(":")[0] for case in SILENT}
    assert rules == set(re.findall(r"^\| `([a-z-]+)` \|", manual.section("reading.md", "Advice"), re.MULTILINE))


def everything_wrong():
    cases = ["launch-bound", "blocking-copies of pageable memory", "slow-first-call", "long-tail", "own-cost"]
    rows = [each for case in cases for each in FIRES[case][0]["functions"]]
    return one_second(*rows, running("fetch", 0, 700), busy=120 * MS, idle=280 * MS)


def test_at_most_five_lines_the_most_time_first_and_wrapped_to_the_terminal():
    assert list(advice(everything_wrong())) == [
        "waiting",
        "slow-first-call",
        "long-tail",
        "blocking-copies",
        "gpu-idle",
    ]
    wide = view(everything_wrong()).out.partition("\nAdvice\n")[2]
    narrow = libprof("report", "-", stdin=json.dumps(everything_wrong()), env={"COLUMNS": 50}).out
    narrow = narrow.partition("\nAdvice\n")[2]
    assert narrow.split() == wide.split()
    assert max(map(len, narrow.splitlines())) <= 50


SELECTIONS = ["--limit 1", "--filter !k", "--filter nothing", "--kind kernel", "--sort calls", "--min-share 45"]


@pytest.mark.parametrize("options", [*SELECTIONS, "--group-by device"])
def test_selection_changes_no_figure_and_adds_no_line(options):
    for report, _ in FIRES.values():
        assert advice(report, *options.split()).items() <= advice(report).items()


def test_filter_keeps_advice_on_what_it_keeps_even_through_a_saved_report():
    saved = json.loads(view(everything_wrong(), "--format", "json", "--filter", "infer").out)
    assert (
        list(advice(saved)) == list(advice(everything_wrong(), "--filter", "infer")) == ["slow-first-call", "gpu-idle"]
    )


def test_groups_are_judged_only_on_what_is_theirs():
    report = spread("work", 200, 800)
    report.row("work")["by_args"] = [{"args": {"n": ms}} | measures((ms * MS, 1)) for ms in (200, 800)]
    assert list(advice(report)) == ["imbalance"]
    assert advice(report, "--group-by", "args") == advice(report, "--group-by", "thread") == {}


def test_names_stay_text():
    for name in [*HOSTILE_NAMES, b"%s%n", "é".encode() * 500]:
        text = name.decode(errors="backslashreplace")
        table = view(one_second(running(text, 0, 900))).out
        assert not has_control_characters(table)
        assert advice_in(table)["waiting"].startswith(HOSTILE_NAMES.get(name, text[:10]))


def test_timeline_tells_the_first_call_from_a_later_one(replay):
    quick, slow = "repeat 20; push f; pop; end", "push f; sleep 150; pop"
    assert "The first call of f took" in advice(replay(f"{slow}; {quick}", timeline="1M").report)["slow-first-call"]
    report = replay(f"push f; sleep 1; pop; {slow}; repeat 20; push f; sleep 1; pop; end", timeline="1M").report
    report.row("f").update(measures((MS, 21), (report.row("f")["max_ns"], 1)))
    assert advice(report) == {}
    del report["timeline"]
    assert advice(report)["slow-first-call"].startswith("One call of f")


def test_recorded_gpu_work_gives_the_evidence(replay):
    copy = f"call cuMemcpyHtoD_v2 1 0; memory 1000000 1 3 0; copy 1 1000 {40 * MS} 0 7 1"
    waiting = "launch cuLaunchKernel k 2000 40000 0; call cuStreamSynchronize 2 0"
    report = replay(f"init; {copy}; repeat 3000; {waiting}; end").report
    # Whatever else the machine was doing, the gaps are those that the launches made.
    report["processes"][0] |= {"wall_ns": 200 * MS}
    report["processes"][0]["devices"][0] |= {"idle_ns": 120 * MS}
    report.row("cuStreamSynchronize").update(measures((10 * US, 3000)))
    assert set(advice(report)) == {"gpu-idle", "launch-bound", "tiny-kernels", "blocking-copies", "needless-sync"}


def test_recorded_threads_ranks_and_waits_give_the_evidence(replay, tmp_path):
    work = "push work; sleep {}; pop".format
    done = replay(
        f"push all; background; sleep 5; {work(30)}; end; thread; {work(300)}; end; pop", collectors="+rusage"
    )
    assert {"imbalance", "waiting"} <= set(advice(done.report))
    for rank, ms in enumerate((20, 200)):
        env = preloaded(tmp_path / "job") | {"PMI_RANK": rank, "LIBPROF_RUN_ID": "job"}
        run([BUILD / "tests/replay"], env=env, stdin=work(ms).replace("; ", "\n"))
    assert "over 2 ranks: rank 1 spent" in advice_in(libprof("report", tmp_path / "job").out)["imbalance"]


def test_run_prints_it_under_the_table(tmp_path):
    recording = "push r\nsleep 100\npop\n"
    done = libprof("run", "-o", tmp_path / "r.json", "--collectors", "+rusage", BUILD / "tests/replay", stdin=recording)
    assert advice_in(done.err)["waiting"].startswith("r was waiting")


ROWS = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 50000) select i from n order by -i"
PRODUCTS = "import numpy\nfor n in [300] * 5 + [30, 100, 200]: numpy.ones((n, n)) @ numpy.ones((n, n))"
HEALTHY = {
    "sqlite3": (["sqlite3", ":memory:", ROWS], "sqlite3_step,sqlite3_prepare*"),
    "pigz": (["pigz", "-p2", "-k", "words"], "deflate,crc32*"),
    "numpy": ([PYTHON, "-c", PRODUCTS], "*gemm*"),
}


@pytest.mark.parametrize("name", HEALTHY)
def test_healthy_program_is_not_nagged(name, profile, tmp_path):
    (tmp_path / "words").write_text(random.Random(1).randbytes(3_000_000).hex())
    done = profile(*HEALTHY[name])
    assert done.report.calls.total() >= 8
    assert advice(done.report) == {}
