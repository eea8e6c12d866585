"""Reports so large or so many that the command thins their timelines, packs their trees or reads them side by side."""

import json
import os
import re
import resource

import pytest

from harness import BUILD, libprof, run
from synthetic import empty_row, process_of, report_of, view

MS = 10**6
# Enough for a timeline to be thinned twice as it is read, and for two ranks to fill a piece of the tree.
EVENTS, THREADS = 80_000, 35_000


def write_folder(folder, reports):
    for index, report in enumerate(reports):
        (folder / f"{index}.json").write_text(report if isinstance(report, str) else json.dumps(report))
    return folder


def stepping_rank(rank):
    """Rank 2 takes longest in `solve`, and the others wait for it. Samples fall in the step's own time."""
    own_ms, solve_ms = (40, 700) if rank == 2 else (50, 100)
    paths = {
        (0, 1, ("load",)): (10, (90 - own_ms) * MS),
        (0, 1, ("step",)): (10, own_ms * MS),
        (0, 1, ("step", "solve")): (10, solve_ms * MS),
        (0, 1, ("step", "MPI_Wait")): (10, (800 - solve_ms) * MS),
        (0, 2, ("idle",)): (THREADS, THREADS),
    }
    report = report_of([process_of(f"rank{rank}", "job", rank=rank, launcher="pmi", wall_ns=2000 * MS)], paths)
    report.row("step")["roles"] = ["begins-step"]
    whole = {"kind": "range", "roles": ["whole-step"], "calls": 10, "total_ns": 900 * MS, "detached_ns": 900 * MS}
    report["functions"].append(empty_row("(step)", "") | whole)
    idle = {"parent": None, "function": report["tree"].pop()["function"], "calls": 1, "total_ns": 1, "self_ns": 1}
    report["tree"] += [idle | {"id": 5 + index, "thread": 2 + index} for index in range(THREADS)]
    sample = {"samples": 5, "self_cpu_ns": 20 * MS}
    report["sampled"] = {
        "processes": [{"process": 0, "period_ns": 4 * MS, "cpu_ns": 40 * MS}],
        "functions": [{"name": "step", "object": "app"}, {"name": "prepare", "object": "app"}],
        "tree": [
            {"id": 1, "parent": None, "function": 0, "thread": 1, "exact": 2} | sample,
            {"id": 2, "parent": 1, "function": 1, "thread": 1, "exact": 2} | sample,
        ],
    }
    return report


def test_table_of_a_packed_tree_is_that_of_the_whole_one(tmp_path):
    write_folder(tmp_path, map(stepping_rank, range(5)))
    table = libprof("report", tmp_path).out
    # A selection needs the tree whole.
    assert table == libprof("report", "--filter", "*", tmp_path).out
    assert "Straggler: rank 2. It spent 100 ms in communication, against a median of 700 ms" in table
    assert "solve is uneven over 5 ranks: rank 2 spent 700 ms in it, against a mean of 220 ms" in table
    assert "these calls cover 44.5% of the processes' wall time" in table
    assert re.search(r"22.0 ms +24.4% +1 +solve", table)
    assert re.search(r"2.00 ms +2.2% +- +prepare", table)


def test_rank_stands_out_though_none_of_its_processes_does():
    processes = [process_of(f"p{index}", "job", rank=min(index, 2)) for index in range(12)]
    assert "work is uneven over 3 ranks: rank 2 spent 600 ms" in (
        view(report_of(processes, {(index, 1, ("work",)): (1, 60 * MS) for index in range(12)})).out
    )


def test_thread_stands_out_though_its_paths_lie_among_those_of_another_process():
    paths = {}
    for caller in range(10):
        for process, thread, ms in ((0, 1, 60), (0, 2, 6), (1, 3, 1)):
            paths[process, thread, (f"caller{caller}",)] = (1, 1)
            paths[process, thread, (f"caller{caller}", "work")] = (1, ms * MS)
    table = view(report_of([process_of("a"), process_of("b")], paths)).out
    assert "work is uneven over 2 threads: thread 1 spent 600 ms" in table


def with_timeline(slowest):
    """Calls of `infer` one after another. The timeline lists the first of them in its middle."""
    lengths = [500 * MS if index == slowest else 5000 for index in range(EVENTS)]
    report = report_of([process_of("a")], {(0, 1, ("infer",)): (EVENTS, sum(lengths))})
    report.row("infer").update(histogram=[[5000, EVENTS - 1], [500 * MS, 1]], min_ns=5000, max_ns=500 * MS)
    events = [
        {"function": 0, "thread": 1, "start_ns": index * 5000 + (index > slowest) * 500 * MS, "duration_ns": length}
        for index, length in enumerate(lengths)
    ]
    return report | {"timeline": events[EVENTS // 2 :] + events[: EVENTS // 2]}


@pytest.mark.parametrize("slowest", [0, EVENTS // 2 + 1])
def test_thinned_timeline_still_says_whether_the_slowest_call_was_the_first(slowest):
    table = view(with_timeline(slowest)).out
    assert re.findall(r"(\w+ call|first call) of infer took 500 ms", table) == ([] if slowest else ["first call"])


def test_formats_that_show_the_timeline_get_all_of_it():
    assert view(with_timeline(0), "--format", "json").out.count('"duration_ns"') == EVENTS


@pytest.mark.parametrize("damage", [{"function": 1}, {"process": 1}, {"function": 2**32}])
def test_damaged_event_is_refused_by_its_number_though_others_are_dropped(damage):
    report = with_timeline(0)
    report["timeline"][40_001] |= damage
    done = libprof("report", "-", stdin=json.dumps(report))
    assert done.status == 2
    assert 'entry 40002 of "timeline"' in done.err


def test_threads_do_not_use_up_a_limit_on_address_space(tmp_path):
    paths = {(0, 1, (f"f{index}",)): (1, 1) for index in range(1000)}
    write_folder(tmp_path, (report_of([process_of(f"p{index}")], paths) for index in range(8)))
    # The sanitized command cannot run under a limit.
    done = run(
        [BUILD / "libprof", "report", tmp_path],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (20 << 20,) * 2),
    )
    assert (done.status, done.err) == (0, "")


def test_output_and_messages_are_in_the_order_of_the_files_on_any_number_of_processors(tmp_path):
    def report(index):
        """Every other one takes far longer to read."""
        paths = {(0, thread, (f"f{index}",)): (1, 1) for thread in range(1 if index % 2 else 1000)}
        return report_of([process_of(f"p{index}")], paths)

    reports = [report(index) for index in range(12)]
    reports[4], reports[7], reports[9] = json.dumps(reports[4])[:-9], "{}", reports[8]
    arguments = ("report", "--format", "json", write_folder(tmp_path, reports))
    done = libprof(*arguments)
    assert done == libprof(*arguments, preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]))
    assert re.findall(r"(\d+)\.json", done.err) == ["4", "7"]
    assert [process["id"] for process in json.loads(done.out)["processes"]] == [
        f"p{index}" for index in range(12) if index not in (4, 7, 9)
    ]
