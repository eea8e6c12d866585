"""What libprof adds to a process's start and end."""

import shutil
from collections.abc import Iterator
from functools import partial

from bench.figures import Figure, at_most, compare_sizes, compare_times, compare_to_release, subtract
from bench.harness import DEPS, Bench, BenchError, Run, count_calls, take_turns

REPEATS, REPORT_REPEATS, TORCH_REPEATS = 300, 15, 11
NAMES = 10_000
MOST_ADDED_NS = 1e6
LIBRARIES, LIBRARY_REPEATS = 3000, 5
# What a process inherits from the first of its run.
INHERITED = {"run_id": "host-1-1", "run_folder": "/"}
PRESETS, UNSAMPLED = "the presets `torch` and `blas`", "the presets, with no sampler"
TORCH_CHOICES = {
    "`*gemm*`": {"functions": "*gemm*"},
    "`at::native::*`": {"functions": "at::native::*"},
    PRESETS: {"presets": "torch,blas"},
    UNSAMPLED: {"presets": "torch,blas", "collectors": "-sampler"},
}
TORCH_TARGETS = {PRESETS: at_most(0.08), UNSAMPLED: None}
MOST_ADDED_BYTES = 30e6
# The import calls few of the chosen functions, and leaving by _exit keeps the report out of the time.
IMPORT_TORCH = [str(DEPS / "torch/bin/python"), "-c", "import os, torch; os._exit(0)"]


def life_ns(bench: Bench, environment: dict[str, str]) -> float:
    bench.report_path.unlink(missing_ok=True)
    return bench.run([bench.program("nothing")], environment).processor_ns


def measure_idle(bench: Bench) -> Iterator[Figure]:
    library = str(bench.build / "libprof.so")
    first = bench.preload()
    child = bench.preload(**INHERITED) | {"CUDA_INJECTION64_PATH": library, "NVTX_INJECTION64_PATH": library}
    no_sampler = {"LIBPROF_COLLECTORS": "-sampler"}
    empty, bare = "an empty library", "nothing preloaded"
    sampled = {"no flags, with its report": first, "the same, in a script's command": child}
    unsampled = {
        "no sampler and nothing to record": first | no_sampler,
        "that, in a script's command": child | no_sampler,
        "that, with a function to search for": child | no_sampler | {"LIBPROF_FUNCTIONS": "deflate"},
    }
    environments = {empty: {"LD_PRELOAD": str(bench.program("empty.so"))}, bare: {}} | sampled | unsampled
    times = take_turns(REPEATS, {what: partial(life_ns, bench, given) for what, given in environments.items()})
    for what in sampled:
        added_ns = subtract(times[what], times[bare])
        yield compare_times(f"{what}: added", added_ns, "1 ms", [MOST_ADDED_NS] * REPEATS, at_most(1))
    for what, target in zip(unsampled, (at_most(1.3), at_most(1.3), None), strict=True):
        yield compare_times(what, times[what], empty, times[empty], target)


def life_and_exit_ns(bench: Bench, tool: str, rounds: int) -> tuple[float, float]:
    command = [str(bench.program("paths")), "1", str(rounds)]
    if tool == "uftrace":
        run = bench.run(bench.uftrace("path_*", command))
    else:
        run = bench.run(command, bench.preload(functions="path_*"))
        bench.report()
    return run.wall_ns, run.end_ns - run.numbers()[0][1]


def measure_report(bench: Bench) -> Iterator[Figure]:
    keys = [("uftrace", 1), ("libprof", 1), ("libprof", 10_000)]
    runs = take_turns(REPORT_REPEATS, {key: partial(life_and_exit_ns, bench, *key) for key in keys})
    lives, exits = ([[run[side] for run in runs[key]] for key in keys] for side in (0, 1))
    yield compare_times("100 functions wrapped, called once and reported", lives[1], "uftrace", lives[0])
    yield compare_times("the exit after 1,000,000 calls of them", exits[2], "after 100", exits[1])


def measure_functions_file(bench: Bench) -> Iterator[Figure]:
    names = [f"fn{number}" for number in range(NAMES)]
    source, program, listed = (bench.scratch / name for name in ("many.s", "many", "names"))
    code = ".globl {0}; .type {0},@function; .p2align 4; {0}: mov $0,%eax; ret; .size {0},6\n"
    source.write_text("".join(map(code.format, ["main", *names])) + '.section .note.GNU-stack,"",@progbits\n')
    listed.write_text("\n".join(["main", *names]))
    bench.run(["gcc", str(source), "-o", str(program)])

    def processor_ns(**settings: str) -> float:
        run = bench.run([str(program)], bench.preload(**settings))
        if sum(pattern["wrapped"] for pattern in bench.report()["coverage"]["patterns"]) != NAMES + 1:
            raise BenchError(f"not every function was wrapped with {settings}")
        return run.processor_ns

    choices = {"file": {"functions_file": str(listed)}, "glob": {"functions": "main,fn*@many"}}
    times = take_turns(REPORT_REPEATS, {what: partial(processor_ns, **given) for what, given in choices.items()})
    yield compare_times(f"{NAMES:,} functions named in a file", times["file"], "by one glob", times["glob"])


def opening_ns(bench: Bench, is_wrapped: bool) -> float:
    command = [str(bench.program("libraries")), str(bench.scratch / "libraries"), str(LIBRARIES)]
    run = bench.run(command, bench.preload(functions="plugin_work@*.so") if is_wrapped else None)
    if is_wrapped and count_calls(bench.report()) != LIBRARIES:
        raise BenchError("the function of some library was not wrapped")
    return run.processor_ns


def measure_libraries(bench: Bench) -> Iterator[Figure]:
    (bench.scratch / "libraries").mkdir()
    for number in range(LIBRARIES):
        shutil.copy(bench.program("plugin.so"), bench.scratch / f"libraries/{number}.so")
    times = take_turns(LIBRARY_REPEATS, {way: partial(opening_ns, bench, way) for way in (False, True)})
    yield compare_times(
        f"{LIBRARIES:,} libraries opened, with a function wrapped in each", times[True], "bare", times[False]
    )


def measure(bench: Bench) -> Iterator[Figure]:
    yield from measure_idle(bench)
    yield from measure_report(bench)
    yield from measure_functions_file(bench)
    yield from measure_libraries(bench)


def import_torch(bench: Bench, settings: dict[str, str] | None) -> Run:
    return bench.run(IMPORT_TORCH, bench.preload(**settings) if settings else None)


def count_wrapped(bench: Bench, settings: dict[str, str]) -> int:
    bench.run([*IMPORT_TORCH[:2], "import torch; torch.ones(99, 99) @ torch.ones(99, 99)"], bench.preload(**settings))
    report = bench.report()
    if not any("libtorch" in row["object"] for row in report["functions"]):
        raise BenchError(f"no function of libtorch was recorded with {settings}")
    return sum(pattern["wrapped"] for pattern in report["coverage"]["patterns"])


def measure_torch(bench: Bench) -> Iterator[Figure]:
    wrapped = {what: count_wrapped(bench, settings) for what, settings in TORCH_CHOICES.items()}
    choices = {"bare": None} | TORCH_CHOICES
    trials = {what: partial(import_torch, bench, given) for what, given in choices.items()}
    trials["released"] = partial(import_torch, bench.released(), TORCH_CHOICES[PRESETS])
    runs = take_turns(TORCH_REPEATS, trials)
    bare_ns, bare_bytes = [run.processor_ns for run in runs["bare"]], [run.peak_bytes for run in runs["bare"]]
    added_ns = {what: subtract((run.processor_ns for run in runs[what]), bare_ns) for what in runs}
    added_bytes = {what: subtract((run.peak_bytes for run in runs[what]), bare_bytes) for what in runs}
    for what, count in wrapped.items():
        target = TORCH_TARGETS.get(what, at_most(0.1))
        yield compare_times(f"{what}: {count:,} functions", added_ns[what], "`import torch`", bare_ns, target)
    yield compare_to_release(PRESETS, added_ns[PRESETS], added_ns["released"])
    what, most_bytes = f"{PRESETS}: peak memory", [MOST_ADDED_BYTES] * TORCH_REPEATS
    yield compare_sizes(what, added_bytes[PRESETS], "its target", most_bytes, at_most(1))
    yield compare_sizes(what, added_bytes[PRESETS], "the release", added_bytes["released"])
