"""The peak memory and the time of merging the reports of a job, each with 1,000 functions."""

import json
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.figures import Figure, at_most, compare_sizes, compare_times, compare_to_release, duration
from bench.harness import Bench, BenchError, Report, Run, take_turns

FUNCTIONS, CALLS = 1000, 100
RANKS = 1024
MEMORY_LIMIT = 512 * 2**20
# Linear growth is 10. The rest is for the noise of one run.
GROWTH = at_most(12)
OF_RELEASE = at_most(0.1)
REPEATS = 3


def record_one_rank(bench: Bench, **settings: str) -> Report:
    """A real report, so that its histograms and its text have their real size."""
    source, program = bench.scratch / "rank.c", bench.scratch / "rank"
    body = "{ for (volatile int i = 0; i < 200 + 20 * step; i++); }"
    functions = "".join(f"__attribute__((noipa)) void work_{n}(int step) {body}\n" for n in range(FUNCTIONS))
    calls = "".join(f"work_{n}(step);\n" for n in range(FUNCTIONS))
    source.write_text(f"{functions}int main(void) {{ for (int step = 0; step < {CALLS}; step++) {{ {calls} }} }}\n")
    bench.run(["cc", "-O1", "-o", program, source])
    bench.run([program], bench.preload(functions="work_*", **settings) | {"PMI_RANK": "0"})
    return bench.report()


def write_job(folder: Path, report: Report, ranks: int) -> Path:
    rest = json.dumps({key: value for key, value in report.items() if key != "processes"})
    folder.mkdir()
    for rank in range(ranks):
        process = report["processes"][0] | {"id": f"rank-{rank}", "rank": rank, "job_size": ranks}
        (folder / f"{rank}.json").write_text(f'{{"processes": [{json.dumps(process)}], {rest[1:]}')
    return folder


def merge_table(bench: Bench, folder: Path, ranks: int) -> Run:
    run = bench.run([bench.command, "report", folder])
    if f"over {ranks:,} ranks" not in run.output or f" {ranks * FUNCTIONS * CALLS:,} " not in run.output:
        raise BenchError(f"the merge of {ranks:,} ranks lacks some of them")
    return run


def compare_merges(ranks: int, runs: list[Run], released: list[Run]) -> Iterator[Figure]:
    """The target is for wall time, since a merge uses every processor."""
    for what, field, target in (("wall", "wall_ns", OF_RELEASE), ("processor", "processor_ns", None)):
        times_ns, released_ns = ([getattr(run, field) for run in side] for side in (runs, released))
        yield compare_to_release(f"{what} time for {ranks:,} reports", times_ns, released_ns, target)


def measure(bench: Bench) -> Iterator[Figure]:
    plain = write_job(bench.scratch / "plain", record_one_rank(bench), RANKS)
    counted = write_job(bench.scratch / "counted", record_one_rank(bench, collectors="+rusage"), RANKS)
    sides = (bench, bench.released())
    runs = take_turns(REPEATS, {side: partial(merge_table, side, plain, RANKS) for side in sides})
    yield from compare_merges(RANKS, *runs.values())
    for view, folder in (("table", plain), ("json", plain), ("table", counted)):
        command: list[str | Path] = [bench.command, "report", "--format", view, folder]
        run = merge_table(bench, folder, RANKS) if view == "table" else bench.run(command)
        counters = " with 5 counters" if folder == counted else ""
        what = f"memory for {RANKS:,} reports{counters} as `{view}`, in {duration([run.wall_ns])}"
        yield compare_sizes(what, [run.peak_bytes], "the limit", [MEMORY_LIMIT], at_most(1))


def measure_large(bench: Bench) -> Iterator[Figure]:
    report, many = record_one_rank(bench), 10 * RANKS
    needed = 11 * RANKS * len(json.dumps(report))
    if shutil.disk_usage(bench.scratch).free < 2 * needed:
        raise BenchError(f"the reports need {needed / 2**30:.0f} GiB under {bench.build}, and as much to spare")
    few_folder, many_folder = (write_job(bench.scratch / str(ranks), report, ranks) for ranks in (RANKS, many))
    before = merge_table(bench, few_folder, RANKS)
    large = merge_table(bench, many_folder, many)
    after = merge_table(bench, few_folder, RANKS)
    small_ns = (before.processor_ns + after.processor_ns) / 2
    yield from compare_merges(many, [large], [merge_table(bench.released(), many_folder, many)])
    yield compare_times(f"processor time for {many:,} reports", [large.processor_ns], f"{RANKS:,}", [small_ns], GROWTH)
    yield compare_sizes(f"memory for {many:,} reports", [large.peak_bytes], "the limit", [MEMORY_LIMIT], at_most(1))
