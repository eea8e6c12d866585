"""Whole runs of real programs, from their start to the written report, beside the bare run."""

from collections.abc import Iterator
from functools import partial

from bench.figures import Figure, at_most, compare_times, compare_to_release
from bench.gguf import write_model
from bench.harness import DEPS, Bench, BenchError, Command, Run, count_calls, take_turns

REPEATS, NUMPY_REPEATS = 5, 31
QUERIES = """
create table t as select value as n, printf('%08x', value * 2654435761 % 4294967296) as word, value % 97 as class
    from generate_series(1, {rows});
create index by_word on t(word);
select count(*) from t where word like '%abc%';
select sum(total) from (select sum(n) as total from t group by class);
select count(*) from t as one join t as other on one.word = other.word;
"""
ALGEBRA = """
import numpy
matrix = numpy.random.default_rng(1).random((64, 64))
for _ in range(1500):
    numpy.linalg.solve(matrix @ matrix, matrix[0])
"""
NUMPY = ["/usr/bin/python3", "-c", ALGEBRA]
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


def sqlite(rows: int) -> Command:
    return ["/usr/bin/sqlite3", ":memory:", QUERIES.format(rows=rows)]


def llama(bench: Bench, runs: int = 1) -> Command:
    model = bench.scratch / "model.gguf"
    write_model(model)
    return [DEPS / "llama/bin/llama-bench", "-m", model, "-t", "1", "-p", "32", "-n", "64", "-r", str(runs)]


def wall_ns(bench: Bench, command: Command, **settings: str) -> float:
    return bench.run(command, ONE_THREAD | (bench.preload(**settings) if settings else {})).wall_ns


def under_libprof(bench: Bench, command: Command, settings: dict[str, str]) -> tuple[float, int]:
    time_ns, calls = wall_ns(bench, command, **settings), count_calls(bench.report())
    if not calls:
        raise BenchError(f"libprof recorded no call of {command[0]} with {settings}")
    return time_ns, calls


def compare(
    bench: Bench, name: str, command: Command, choices: list[dict[str, str]], traced: str = ""
) -> Iterator[Figure]:
    trials = {"bare": lambda: (wall_ns(bench, command), 0)}
    for settings in choices:
        flags = " ".join(f"--{key} {value}" for key, value in settings.items())
        trials[f"`{flags}`"] = partial(under_libprof, bench, command, settings)
    if traced:
        trials[f"uftrace `-P {traced}`"] = lambda: (wall_ns(bench, bench.uftrace(traced, command)), 0)
    runs = take_turns(REPEATS, trials)
    bare_ns = [time_ns for time_ns, _ in runs.pop("bare")]
    for what, results in runs.items():
        calls = bench.uftrace_calls() if what.startswith("uftrace") else results[-1][1]
        yield compare_times(f"{name}, {what}: {calls:,} calls", [time_ns for time_ns, _ in results], "bare", bare_ns)


def measure(bench: Bench) -> Iterator[Figure]:
    choices = [{"functions": "sqlite3_*"}, {"functions": "*@libsqlite3*"}]
    yield from compare(bench, "sqlite3", sqlite(100_000), choices, "sqlite3_*@libsqlite3")
    choices = [{"functions": "llama_decode,ggml_compute_forward_*"}, {"functions": "*@libggml*"}]
    choices.append({"functions": "*@libggml*", "budget": "10%"})
    yield from compare(bench, "llama.cpp", llama(bench), choices)


def run_numpy(bench: Bench, **settings: str) -> tuple[Run, int]:
    run = bench.run(NUMPY, ONE_THREAD | (bench.preload(**settings) if settings else {}))
    calls = count_calls(bench.report()) if settings else 0
    if settings and not calls:
        raise BenchError(f"libprof recorded no call of numpy with {settings}")
    return run, calls


def measure_numpy(bench: Bench) -> Iterator[Figure]:
    """The release has no sampler."""
    trials = {
        "bare": partial(run_numpy, bench),
        "sampled": partial(run_numpy, bench, presets="blas"),
        "unsampled": partial(run_numpy, bench, presets="blas", collectors="-sampler"),
        "released": partial(run_numpy, bench.released(), presets="blas"),
    }
    runs = take_turns(NUMPY_REPEATS, trials)
    wall = {what: [run.wall_ns for run, _ in results] for what, results in runs.items()}
    processor = {what: [run.processor_ns for run, _ in results] for what, results in runs.items()}
    what = f"numpy, `--presets blas`: {runs['sampled'][-1][1]:,} calls"
    yield compare_times(what, wall["sampled"], "bare", wall["bare"], at_most(1.1))
    yield compare_times("its processor time", processor["sampled"], "bare", processor["bare"], at_most(1.1))
    yield compare_to_release("its processor time", processor["sampled"], processor["released"])
    yield compare_times("that, with no sampler", processor["unsampled"], "bare", processor["bare"])
