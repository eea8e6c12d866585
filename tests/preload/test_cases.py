"""Programs that are hostile to wrapping behave, and are counted exactly, on each path through the library."""

import functools
import itertools
import re
import shutil

import pytest

from cases import CASES, FLOPS_A_CALL, SETTINGS, Mode
from harness import LIBRARY, preloaded, run, target

ALL_CALLS_RETURN = re.compile(r"args_|vec|errno_|ret_struct|recursion_|coro_swap|lib_|thread_|float_|dlclose_")
CPU_FLAG_NEEDED = {"vec256": "avx2", "vec512": "avx512f", "vec_scalable": "sve", "guarded_pages": "bti"}
BRANCH_PROTECTION = "-mbranch-protection=standard"
USUAL_LEVELS = {"gcc": "-O2", "clang": "-O0"}
MANY_CALLS = 50
# These end within a few samples, and can run their main again.
BRIEF_CASES = [
    "branch_in_prologue",
    "dlopen_origin",
    "dlsym_next",
    "float_state",
    "function_pointers",
    "ifunc",
    "jump_from_sibling",
    "lib_internal",
    "loop_into_prologue",
    "pc_relative",
    "rip_relative",
    "stripped_no_pie",
    "symbol_versions",
    "tiny_packed",
    "tiny_padded",
    "vec512",
]
ROUNDS = 3000
HAS_QUICK_GATE = target.ARCH == "x86_64"
MODES = [mode for mode in Mode if HAS_QUICK_GATE or mode is not Mode.NO_QUICK_GATE]


def variants():
    """gcc's usual build runs in every mode. Of the further builds, only clang's usual one is not large."""
    for case in CASES.values():
        if case.name == "return_address":
            continue
        for compiler, level in itertools.product(case.compilers, case.levels):
            is_usual = level == (USUAL_LEVELS[compiler] if USUAL_LEVELS[compiler] in case.levels else "-O2")
            for mode in MODES if is_usual and compiler == "gcc" else [Mode.PLAIN]:
                name, marks = f"{case.name}-{compiler}{level}-{mode.value}", [] if is_usual else [pytest.mark.large]
                yield pytest.param(case, compiler, level, "", mode, id=name, marks=marks)
        for mode in [Mode.PLAIN, Mode.SAMPLED] if target.ARCH == "aarch64" else []:
            yield pytest.param(case, "gcc", "-O2", BRANCH_PROTECTION, mode, id=f"{case.name}-protected-{mode.value}")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    @functools.cache
    def build(case, compiler, level, flags=""):
        folder = tmp_path_factory.mktemp("case")
        case.build(folder, compiler, level, flags)
        return folder

    return build


def skip_if_processor_lacks_flag(case):
    if (
        case.name in CPU_FLAG_NEEDED
        and CPU_FLAG_NEEDED[case.name].encode() not in target.read_bytes("/proc/cpuinfo").split()
    ):
        pytest.skip(f"the processor lacks {CPU_FLAG_NEEDED[case.name]}")


def assert_calls_were_estimated(case, report):
    estimated = report.sums("estimated")
    wrapped = [count for count in case.counts if report.calls[count.function]]
    if wrapped:
        assert sum(estimated[count.function] for count in wrapped) > 0
    assert [count for count in wrapped if count.calls >= MANY_CALLS and not estimated[count.function]] == []


def assert_work_was_counted(report):
    for row in report["functions"]:
        assert row.get("flops", 0) == FLOPS_A_CALL * row["completed"], row["name"]


@pytest.mark.parametrize(("case", "compiler", "level", "flags", "mode"), list(variants()))
def test_program_behaves_and_is_counted_exactly(case, compiler, level, flags, mode, built, tmp_path, profile):
    skip_if_processor_lacks_flag(case)
    shutil.copytree(built(case, compiler, level, flags), tmp_path, symlinks=True, dirs_exist_ok=True)
    report = case.run(profile, mode)

    if ALL_CALLS_RETURN.match(case.name):
        returned = report.sums("completed") + report.sums("estimated")
        for count in case.counts:
            assert returned[count.function] == report.calls[count.function], count
    if mode is Mode.BUDGET:
        assert_calls_were_estimated(case, report)
    # A signal handler that jumps out of a hook may leave one call half recorded.
    if mode is Mode.ARGUMENTS and case.name != "signal_jumps_out":
        assert_work_was_counted(report)


@pytest.mark.parametrize("name", [name for name in BRIEF_CASES if name in CASES])
def test_brief_program_behaves_when_it_is_repeated_for_long_enough_to_be_sampled(
    name, built, program, tmp_path, profile
):
    case = CASES[name]
    skip_if_processor_lacks_flag(case)
    shutil.copytree(built(case, "gcc", "-O2"), tmp_path, symlinks=True, dirs_exist_ok=True)
    preload = {"LD_PRELOAD": f"{LIBRARY} {program('repeats_main.c', '-shared', '-fPIC', f'-DROUNDS={ROUNDS}')}"}
    done = profile([f"./{name}"], case.functions, env=preload, **SETTINGS[Mode.SAMPLED])
    assert done.out == "ok\n" * ROUNDS
    for count in case.counts:
        assert done.report.calls[count.function] == count.calls * ROUNDS or count.function in case.may_skip, count
    if done.report["sampled"]["clock"] != "perf":
        pytest.skip("perf events are not allowed here")
    assert done.report["sampled"]["samples"] > 10


def test_wrapped_function_sees_libprof_as_its_caller_as_the_docs_say(tmp_path, profile):
    CASES["return_address"].build(tmp_path)
    assert run(["./return_address"], tmp_path).out == "ok\n"
    assert "FAILED" in profile(["./return_address"], "t_*", status=1).err


@pytest.mark.skipif(not HAS_QUICK_GATE, reason="this processor has no quick gate")
def test_calls_reach_the_gates_c_code_only_with_the_quick_gate_off(program, profile, tmp_path):
    def entries_and_returns_in_c(mode):
        """Of the last 200 of 400 calls, so that libprof's own calls, which measure its cost, are over."""
        variables = preloaded(tmp_path, "t_leaf", collectors="-sampler", **SETTINGS[mode])
        commands = [
            *("set startup-with-shell off", *(f"set env {name} {value}" for name, value in variables.items())),
            *("break t_pair", "ignore 1 100", "run", "delete 1"),
            *(
                "break gate_on_entry if hook->site",
                "break gate_on_return",
                "ignore 2 1000",
                "ignore 3 1000",
                "continue",
            ),
            "info breakpoints",
        ]
        options = [word for command in commands for word in ("-ex", command)]
        done = run(["gdb", "-nx", "-batch", *options, "--args", program("calls.c"), "repeat", "200"], tmp_path)
        assert "exited normally" in done.out, done
        return [1000 - int(left) for left in re.findall(r"ignore next (\d+) hits", done.out)]

    assert entries_and_returns_in_c(Mode.NO_QUICK_GATE) == [200, 200]
    timer = profile([program("calls.c"), "repeat", "1"], "t_leaf").report.collector("timer")
    if timer["details"]["clock"] != "tsc":
        pytest.skip("ticks are nanoseconds on this machine")
    entries, returns = entries_and_returns_in_c(Mode.PLAIN)
    assert entries == 0
    # A return is passed on when its duration needs a new block of the histogram.
    assert returns < 50
