"""The perfetto format, judged by Perfetto's trace processor and by Holistic Trace Analysis."""

import contextlib
import json
import signal
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import COMMAND, libprof, run
from synthetic import HOSTILE_NAMES, has_control_characters, process_of, report_of, view
from trace_readers import TraceProcessor, holistic_analysis

MS = 1_000_000
STEP = "push step; function; launch cuLaunchKernel k 1 0 5000000; end; pop"
SLICES = "slice join thread_track on track_id = thread_track.id join thread using (utid) join process using (upid)"
ARROWS = """select a.name as call, b.name as work, extract_arg(a.arg_set_id, 'args.correlation') as cause,
    extract_arg(b.arg_set_id, 'args.correlation') as effect
    from flow join slice a on a.id = slice_out join slice b on b.id = slice_in order by cause"""


@pytest.fixture(scope="module")
def processor():
    with contextlib.closing(TraceProcessor()) as processor:
        yield processor


def export(report, *options):
    done = view(report, "--format", "perfetto", *options)
    json.loads(done.out)
    return done


def with_timeline(events, *processes, detached=()):
    """`events` are (name, start_ns, duration_ns), and perhaps other keys. Names such as kernel0 are GPU work."""
    processes = [{"timeline": {"dropped": 0, "complete_from_ns": 0}} | p for p in processes or [process_of("a")]]
    names = sorted({event[0] for event in events})
    report = report_of(processes, {(0, 1, (name,)): (1, 10) for name in names})
    for name in set(detached) & set(names):
        report.row(name)["detached_ns"] = detached[name]
    report["timeline"] = [
        {"function": names.index(name), "process": 0, "thread": 1, "start_ns": start, "duration_ns": length}
        | dict(*more)
        for name, start, length, *more in events
    ]
    return report


def test_counts_depths_durations_and_arrows_match_the_report(replay, processor):
    recording = f"init; repeat 200; {STEP}; end; thread; {STEP}; end"
    report = replay(recording, "t_function", timeline="1M", collectors="-sampler").report
    done = export(report)
    processor.load(done.out)
    assert done.err == ""
    assert sorted(processor.query("select name, ts, dur from slice")) == sorted(
        (report["functions"][event["function"]]["name"], event["start_ns"], event["duration_ns"])
        for event in report["timeline"]
    )
    assert processor.query("select name, category, depth, count(*) from slice group by 1, 2, 3") == [
        ("cuLaunchKernel", "cuda_runtime", 2, 201),
        ("k", "kernel", 0, 201),
        ("step", "user_annotation", 0, 201),
        ("t_function", "cpu_op", 1, 201),
    ]
    assert dict(processor.query("select name, sum(dur) from slice group by 1")) == pytest.approx(
        report.sums("total_ns"), abs=201
    )
    arrows = processor.query(ARROWS)
    assert len(set(arrows)) == len(arrows) == 201
    assert all((call, work, cause) == ("cuLaunchKernel", "k", effect) for call, work, cause, effect in arrows)
    (process,) = report["processes"]
    assert set(processor.query(f"select pid, tid, thread.name from {SLICES} where slice.name = 'step'")) == {
        (process["pid"], thread["thread"], thread["name"]) for thread in process["threads"]
    } | {(process["pid"], event["thread"], "replay") for event in report["timeline"] if event["thread"]}
    assert processor.query(f"select distinct process.name as p, thread.name from {SLICES} where slice.name = 'k'") == [
        (f"cuda0 of replay (pid {process['pid']} on {process['host']})", "stream 7")
    ]


def test_each_kernel_of_a_graph_has_an_arrow_and_overlapping_ones_do_not_nest(processor):
    work = [(100, 50), (110, 10), (140, 30), (150, 0), (170, 5)]
    events = [("kernel0", start, length, {"stream": 7, "correlation": 4}) for start, length in work]
    events += [("kernel1", 100, 50, {"stream": 7, "correlation": 9}), ("graph", 100, 20, {"correlation": 4})]
    processor.load(export(with_timeline(events)).out)
    assert processor.query(ARROWS) == [("graph", "kernel0", 4, 4)] * 5
    assert processor.query(
        f"select ts, depth, thread.name from {SLICES} where process.name glob 'cuda0 *' order by ts"
    ) == [(start, 0, "stream 7, overlapping (1)" if start in (110, 140) else "stream 7") for start, _ in work]


def test_ranges_that_do_not_nest_stand_beside_their_thread(program, profile, processor):
    report = profile([program("marks.c"), "overlapping", str(MS)], timeline="1M").report
    processor.load(export(report).out)
    slices = processor.query(f"select slice.name as range, dur, depth, thread.name from {SLICES} ")
    assert {name: length for name, length, *_ in slices} == pytest.approx(report.sums("total_ns"), abs=2)
    assert {name: (depth, "not nested" in track) for name, _, depth, track in slices} == {
        row["name"]: (0, "detached_ns" in row) for row in report["functions"]
    }


@settings(max_examples=12)
@given(st.lists(st.tuples(st.sampled_from(["span", "mixed"]), st.integers(0, 60), st.integers(0, 40)), max_size=30))
def test_whatever_crosses_the_calls_keep_their_thread_and_nothing_is_lost(processor, ranges):
    calls = [("inner", 20, 10), ("inner", 30, 20), ("outer", 10, 40)]
    processor.load(export(with_timeline(calls + ranges, detached={"span": 10, "mixed": 5})).out)
    slices = processor.query(f"select slice.name, ts, dur, tid from {SLICES}")
    assert sorted(found[:3] for found in slices) == sorted(calls + ranges)
    assert all((tid == 1) == (name != "span") for name, _, _, tid in slices if name != "mixed")
    assert not processor.query(
        "select a.id from slice a join slice b using (track_id) "
        "where a.ts < b.ts and b.ts < a.ts + a.dur and a.ts + a.dur < b.ts + b.dur"
    )


def test_open_calls_and_what_was_dropped_are_marked(replay, processor):
    recording = "push main; repeat 9000; push early; pop; end; push stuck; sleep 5; kill"
    report = replay(recording, status=-signal.SIGKILL, timeline="64K", collectors="-sampler").report
    done, ring = export(report), report["processes"][0]["timeline"]
    processor.load(done.out)
    assert processor.query("select name, depth from slice where extract_arg(arg_set_id, 'args.open') order by ts") == [
        ("main [open]", 0),
        ("stuck [open]", 1),
    ]
    assert processor.query("select depth, count(*) from slice where name = 'early' group by 1") == [
        (1, 9000 - ring["dropped"])
    ]
    assert processor.query("select name, ts from slice where category = 'libprof'") == [
        (f"libprof dropped {ring['dropped']:,} events that ended before this", ring["complete_from_ns"])
    ]
    for text in (done.err, json.loads(done.out)["otherData"]["warnings"][-1]):
        assert f"dropped its {ring['dropped']:,} oldest events; a larger LIBPROF_TIMELINE" in text


def test_processes_share_a_clock_and_stay_apart_with_one_pid(processor):
    epoch = 1_800_000_000 * 10**9
    processes = [
        process_of(host, pid=1, host=host, rank=rank, start_unix_ns=epoch + late)
        for rank, (host, late) in enumerate([("n1", 7 * 3600 * 10**9 + 1), ("n2", 0), ("n3", 5)])
    ]
    events = [("f", 100, 50, {"process": process, "correlation": 3}) for process in (0, 1)]
    report = with_timeline([*events, ("kernel0", 200, 5, {"process": 1, "correlation": 3})], *processes)
    del report["processes"][2]["timeline"]
    done = export(report)
    processor.load(done.out)
    assert processor.query(f"select process.name, ts, depth from {SLICES} order by ts") == [
        ("app (rank 1, pid 1 on n2)", 100, 0),
        ("cuda0 of app (rank 1, pid 1 on n2)", 200, 0),
        ("app (rank 0, pid 1 on n1)", 7 * 3600 * 10**9 + 101, 0),
    ]
    assert processor.query("select ts from flow join slice on slice.id = slice_out") == [(100,)]
    assert json.loads(done.out)["baseTimeNanoseconds"] == epoch
    assert "distributedInfo" not in json.loads(done.out)
    assert "no timeline, and are not in the trace: 1" in done.err


def test_forked_child_runs_inside_the_range_that_waits_for_it(replay, processor):
    recording = "sleep 20; push parent; sleep 5; fork; push child; pop; end; sleep 5; pop"
    processor.load(export(replay(recording, timeline="on").report).out)
    (start, end, pid), (child_start, child_end, child_pid) = processor.query(
        f"select ts, ts + dur, pid from {SLICES} order by slice.name desc"
    )
    assert start + 4 * MS < child_start <= child_end < end - 4 * MS
    assert pid != child_pid


def test_names_stay_text(program, profile, processor):
    names = HOSTILE_NAMES | {b'"rank": 9}]': '"rank": 9}]', b"C:\\": r"C:\x5c", "🙂".encode(): "🙂"}
    report = profile([program("named_ranges.c"), *names], timeline="1M", collectors="-sampler").report
    report["processes"][0]["command"][0] = report["processes"][0]["threads"][0]["name"] = '"\x1b\\'
    text = export(report | {"warnings": ["\x9b\\"]}).out
    expected = {(name, depth): 1 for name in names.values() for depth in (0, 1)}
    assert {event["name"] for event in json.loads(text)["traceEvents"] if event["ph"] == "X"} == set(names.values())
    assert not has_control_characters(text)
    processor.load(text)
    # It leaves some backslashes as they are in the file.
    assert Counter(processor.query(r"select replace(name, '\\', '\') as name, depth from slice")) == expected
    assert processor.query(f"select distinct thread.name from {SLICES}") == [(r'"\x1b\x5c',)]


def test_filter_renames_events_and_keeps_their_arrows(replay, processor):
    processor.load(export(replay(f"init; {STEP}", timeline="1M").report, "--filter", "step,k").out)
    assert [arrow[:2] for arrow in processor.query(ARROWS)] == [("(1 other launch row)", "k")]


def test_report_with_no_timeline_is_refused_with_the_setting(replay):
    done = libprof("report", "--format", "perfetto", replay("push r; pop").folder)
    assert (done.status, done.out) == (2, "")
    assert "record one with LIBPROF_TIMELINE" in done.err


def test_full_disk_is_not_silent():
    report = json.dumps(with_timeline([("f", 0, 1)]))
    done = run(["sh", "-c", f"{COMMAND} report --format perfetto - >/dev/full"], stdin=report)
    assert done.status == 2
    assert "No space left" in done.err


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
@pytest.mark.large
def test_holistic_trace_analysis_agrees_on_ranks_kernels_copies_idle_time_and_launches(replay, tmp_path):
    folder, reports = tmp_path / "traces", {}
    folder.mkdir()
    for rank in (0, 3):
        step = f"push step; launch cuLaunchKernel gemm {(rank + 1) * MS} 0 {MS}; sleep 6; pop"
        copy = f"call cuMemcpyHtoD_v2 900 0; memory 4096 2 3 1; copy 900 {1000 * MS} {1002 * MS} 0 7 1"
        done = replay(f"init; repeat 10; {step}; end; {copy}", env={"PMI_RANK": rank}, timeline="1M")
        reports[rank] = done.report
        (folder / f"{rank}.json").write_text(view(done.report, "--format", "hta").out)
    analysis = holistic_analysis(folder)
    times = analysis.get_temporal_breakdown(visualize=False).set_index("rank")
    _, kernels = analysis.get_gpu_kernel_breakdown(visualize=False, include_memory_kernels=True)
    assert sorted(times.index) == [0, 3]
    for rank, report in reports.items():
        # It rounds each end of each event inwards, to a whole microsecond.
        (device,), near = report["processes"][0]["devices"], lambda ns: pytest.approx(ns / 1000, abs=22)
        assert times.loc[rank, "idle_time(us)"] == near(device["idle_ns"])
        assert times.loc[rank, "compute_time(us)"] == near(report.row("gemm")["total_ns"])
        assert {
            (row.kernel_type, row["name"]): row["sum (us)"] for _, row in kernels[kernels["rank"] == rank].iterrows()
        } == {
            ("COMPUTATION", "gemm"): near(report.row("gemm")["total_ns"]),
            ("MEMORY", "Memcpy HtoD"): near(report.row("memcpy HtoD")["total_ns"]),
        }
        events = analysis.t.get_trace(rank)
        work = events[events.stream == 7]
        assert len(work) == 11
        assert list(events.loc[work.index_correlation].correlation) == list(work.correlation)


QUEUED = f"""init; push step; launch cuLaunchKernel a {MS} 20000 {900 * MS}
launch cuLaunchKernelEx_ptsz b {MS} 20000 {910 * MS}
launch cuLaunchCooperativeKernel c {MS} 20000 {920 * MS}
call cuMemcpyHtoDAsync_v2 1 0; copy 1 {9000 * MS} {9001 * MS} 0 7 1
call cuMemsetD8Async 2 0; memset 2 {9002 * MS} {9003 * MS} 0 7
call cuGraphLaunch 3 0; kernel 3 {9004 * MS} {9005 * MS} 0 7 g; kernel 3 {9006 * MS} {9007 * MS} 0 7 g
call cuStreamSynchronize 4 0; pop"""


def test_hta_format_has_the_runtimes_names_and_keeps_the_drivers(replay, processor):
    processor.load(view(replay(QUEUED, timeline="1M").report, "--format", "hta").out)
    calls = "select name, extract_arg(arg_set_id, 'args.driver call') from slice where category = 'cuda_runtime'"
    assert processor.query(f"{calls} order by ts") == [
        ("cudaLaunchKernel", "cuLaunchKernel"),
        ("cudaLaunchKernelExC", "cuLaunchKernelEx_ptsz"),
        ("cudaLaunchKernel", "cuLaunchCooperativeKernel"),
        ("cudaMemcpyAsync", "cuMemcpyHtoDAsync_v2"),
        ("cudaMemsetAsync", "cuMemsetD8Async"),
        ("cudaGraphLaunch", "cuGraphLaunch"),
        ("cudaStreamSynchronize", "cuStreamSynchronize"),
    ]


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")
@pytest.mark.large
def test_holistic_trace_analysis_has_each_launchs_delay_and_the_queues_length(replay, tmp_path):
    report = replay(QUEUED, timeline="1M").report
    (folder := tmp_path / "traces").mkdir()
    (folder / "0.json").write_text(view(report, "--format", "hta").out)
    analysis = holistic_analysis(folder)
    launches = analysis.get_cuda_kernel_launch_stats(visualize=False)[0]
    assert list(launches.gpu_duration) == pytest.approx([1000] * 5, abs=2)
    queued_us = [report.row(name)["queue"]["total_ns"] / 1000 for name in ("a", "b", "c", "memcpy HtoD", "memset")]
    assert sorted(launches.launch_delay) == pytest.approx(queued_us, abs=20)
    assert list(analysis.get_queue_length_time_series()[0].queue_length) == [1, 2, 3, 4, 5, 4, 3, 2, 1, 0]


def test_category_goes_by_roles_and_not_by_precision():
    report = with_timeline([("gemm", 0, 10), ("parse", 20, 10), ("cuMemAlloc", 40, 10)])
    report.row("gemm")["category"] = "f32"
    report.row("parse")["category"] = "text"
    report.row("cuMemAlloc")["object"] = "CUDA"
    events = json.loads(export(report).out)["traceEvents"]
    categories = {event["name"]: event["cat"] for event in events if event["ph"] == "X"}
    assert categories == {"gemm": "cpu_op", "parse": "cpu_op", "cuMemAlloc": "cuda_runtime"}
