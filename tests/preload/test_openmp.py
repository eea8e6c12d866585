"""The openmp preset, with GCC's runtime, LLVM's, and LLVM's under GCC's names."""

import re
from collections import Counter

import pytest

from attaching import attach_briefly, running
from harness import TESTS, checked_report, compile_with, libprof, succeed

THREADS = 3
BUILDS = {
    "libgomp": ("gcc", "-fopenmp"),
    "static-libgomp": ("gcc", "-fopenmp", "-l:libgomp.a", "-Wl,--as-needed"),
    "libomp": ("clang", "-fopenmp"),
    "libomp-for-gcc": ("gcc", "-fopenmp", "-Wl,--no-as-needed,-l:libomp.so.5"),
}
# Threads that spin would keep each other from the machine's few processors.
QUIET = {"OMP_WAIT_POLICY": "passive"}


@pytest.fixture(params=BUILDS)
def app(request, program):
    compiler, *flags = BUILDS[request.param]
    return program("openmp.c", *flags, compiler=compiler)


@pytest.fixture
def play(profile):
    def play_scene(app, scene, rounds=1, functions="leaf", **settings):
        done = profile([app, scene, str(rounds)], functions, QUIET, presets="openmp", **settings)
        assert done.out == succeed([app, scene, str(rounds)], env=QUIET).out
        return done

    return play_scene


def shapes(report):
    """Calls by path, with the kinds of ranges for their names, and without the runtime's own functions."""
    calls = Counter()
    for path, count in report.paths.items():
        names = [re.sub(r"^omp (\w+) .*", r"\1", name) for name in path.split("/")]
        if not names[-1].startswith(("GOMP_", "__kmpc_")):
            calls["/".join(name for name in names if not name.startswith(("GOMP_", "__kmpc_")))] += count
    return calls


def calls_of(report, start):
    return sum(count for name, count in report.calls.items() if name.startswith(start))


def advice(done, *options):
    return " ".join(libprof("report", *options, done.folder).out.partition("\nAdvice\n")[2].split())


def test_each_threads_work_stands_under_the_region_that_started_it(app, play):
    report = play(app, "plain", 50).report
    assert shapes(report) == {
        "step": 50,
        "step/parallel": 50,
        "step/parallel/thread": 50 * THREADS,
        "step/parallel/thread/leaf": 50 * THREADS,
    }
    members = [
        node for node in report["tree"] if report["functions"][node["function"]]["name"].startswith("omp thread")
    ]
    assert len({node["thread"] for node in members}) == THREADS
    assert not report.warnings


def test_combined_loops_and_sections_keep_their_arguments(app, play):
    assert shapes(play(app, "loops", 2).report) == {
        "step": 2,
        "step/parallel": 10,
        "step/parallel/thread": 10 * THREADS,
        "step/parallel/thread/leaf": 2 * (4 * 60 + 2),
    }


@pytest.mark.parametrize("scene", ["sharing_10", "sharing_90"])
def test_shared_variables_reach_the_body(app, play, scene):
    assert shapes(play(app, scene).report)["step/parallel/thread/leaf"] == THREADS


def test_region_with_too_many_variables_runs_without_a_row(program, play):
    report = play(program("openmp.c", "-fopenmp", compiler="clang"), "sharing_270").report
    assert shapes(report) == {"step": 1, "step/leaf": 1, "leaf": THREADS - 1}
    assert "share more than 256 variables" in report.warnings


def test_task_reduction_is_right(app, play):
    report = play(app, "task_reduction", 2).report
    assert calls_of(report, "omp task") == 2 * THREADS


def test_nested_regions_nest(app, play):
    assert shapes(play(app, "nested", 3).report)["step/parallel/thread/parallel/thread/leaf"] == 3 * 2 * THREADS


def test_tasks_that_run_as_a_region_ends_stand_under_it(app, play):
    done = play(app, "tasks", 3)
    paths = shapes(done.report)
    assert paths["step/parallel/task/leaf"] + paths["step/parallel/thread/task/leaf"] == 3 * 4 * THREADS
    assert paths["step/parallel/task/leaf"] > 0


def test_task_loop_keeps_its_bounds(app, play):
    report = play(app, "task_loop").report
    assert calls_of(report, "omp task") == 6
    assert sum(count for path, count in shapes(report).items() if re.match("step/.*task/leaf", path)) == 60


def test_untied_task_counts_once_or_a_warning_says_why_not(app, play):
    report = play(app, "untied_task", 5).report
    assert report.calls["leaf"] == 5
    assert ("untied OpenMP task" in report.warnings) == (calls_of(report, "omp task") != 5)
    assert "untied" not in play(app, "task_loop").report.warnings


def test_tasks_past_the_limit_run_without_rows(app, play):
    report = play(app, "many_tasks").report
    assert calls_of(report, "omp task") == 256
    assert report.calls["leaf"] == 270
    assert "more than 256 different OpenMP tasks" in report.warnings


def test_region_that_is_left_out_takes_its_threads_along(app, play):
    calls = shapes(play(app, "paused", 4).report)
    assert calls["step/parallel"] == 4
    assert calls["step/parallel/thread/leaf"] == 4 * THREADS
    assert calls_of(play(app, "paused", 4).report, "omp thread") == 4 * THREADS


def test_warm_up_of_a_region_is_that_of_all_its_threads(program, play):
    calls = play(program("openmp.c", "-fopenmp"), "plain", 5, skip_calls=2).report.calls
    assert calls["omp thread plain._omp_fn.0 (warm-up)"] == 2 * THREADS
    assert calls["omp thread plain._omp_fn.0"] == 3 * THREADS


def test_child_that_is_forked_in_a_region_has_only_its_own_calls(program, play):
    report = play(program("openmp.c", "-fopenmp"), "forking").report
    assert report.calls["leaf"] == 2
    assert report.calls["omp parallel forking._omp_fn.0"] == 1


def test_runtimes_function_can_be_named_or_left_out(program, play):
    app = program("openmp.c", "-fopenmp")
    assert shapes(play(app, "plain", 2, "GOMP_parallel").report)["step/parallel/thread"] == 2 * THREADS
    assert play(app, "plain", 2, "GOMP_parallel").report.calls["GOMP_parallel"] == 2
    assert play(app, "plain", 2, "!GOMP_parallel").report.calls == {"step": 2}


@pytest.mark.parametrize(
    ("compiler", "flags", "name"),
    [
        ("gcc", (), r"plain\._omp_fn\.0"),
        ("gcc", ("-s",), r"openmp\+0x[0-9a-f]+"),
        ("clang", (), r"\.omp_outlined\.\S* in plain|plain\.omp_outlined\S*"),
        ("clang", ("-g",), r"plain at openmp\.c:\d+"),
    ],
)
def test_region_has_the_best_name_that_the_build_gives(program, play, compiler, flags, name):
    calls = play(program("openmp.c", "-fopenmp", *flags, compiler=compiler), "plain", functions=None).report.calls
    assert [row for row in calls if re.fullmatch(f"omp parallel ({name})", row)]


def test_library_that_takes_anothers_address_has_its_own_names(profile, tmp_path):
    for name in "one", "two":
        source = tmp_path / f"{name}.c"
        source.write_text(f"int n;\nvoid {name}(void) {{\n#pragma omp parallel num_threads(2)\nn = 1;\n}}\n")
        compile_with("gcc", tmp_path / f"lib{name}.so", "-shared", "-fPIC", "-fopenmp", source)
    (tmp_path / "host.c").write_text(
        "#include <dlfcn.h>\n#include <stdio.h>\n"
        "int main(int argc, char **argv) { for (int i = 1; i < argc; i += 2) {\n"
        "void *library = dlopen(argv[i], RTLD_NOW); void (*run)(void) = dlsym(library, argv[i + 1]);\n"
        'run(); printf("%p\\n", run); dlclose(library); } }\n'
    )
    host = compile_with("gcc", tmp_path / "host", tmp_path / "host.c", "-Wl,--no-as-needed", "-lgomp")
    done = profile([host, *["./libone.so", "one", "./libtwo.so", "two"] * 3], env=QUIET, presets="openmp")
    assert len(set(done.out.split())) < 6
    assert done.report.calls["omp parallel one._omp_fn.0"] == 3
    assert done.report.calls["omp parallel two._omp_fn.0"] == 3


@pytest.mark.parametrize("scene", ["uneven", "uneven_before_barrier"])
def test_advice_names_the_thread_that_the_others_wait_for(app, play, scene):
    done = play(app, scene, 10)
    found = re.search(
        r"idle-threads: omp parallel .* its 3 threads idle for (\d+)% .*: thread (\d+) worked", advice(done)
    )
    assert found, advice(done)
    assert 25 <= int(found[1]) <= 75
    assert int(found[2]) != done.report["processes"][0]["pid"]
    assert "imbalance:" not in advice(done)


def test_auto_leaves_the_regions_of_another_presets_library_to_that_preset(program, profile, tmp_path):
    source = TESTS / "programs/openmp.c"
    scene = ["uneven_before_barrier", "1"]
    compile_with("gcc", tmp_path / "libsomeblas.so", "-shared", "-fPIC", "-fopenmp", source)
    host = compile_with("gcc", tmp_path / "host", tmp_path / "libsomeblas.so")
    assert profile([host, *scene], env=QUIET, presets="auto").report.calls == {"step": 1}
    for command, presets in (host, "auto,openmp"), (program("openmp.c", "-fopenmp"), "auto"):
        report = profile([command, *scene], env=QUIET, presets=presets).report
        assert calls_of(report, "omp thread") == THREADS
        assert report.calls["GOMP_barrier"] == THREADS


@pytest.mark.parametrize("cycles", [5, pytest.param(60, marks=pytest.mark.large)])
def test_program_goes_on_while_libprof_attaches_and_leaves_among_its_regions(app, cycles):
    with running(app, "serving", env=QUIET) as server:
        for _ in range(cycles):
            report = checked_report(attach_briefly(server.pid, "-p", "openmp", duration="50ms"))
            assert abs(calls_of(report, "omp thread") - THREADS * calls_of(report, "omp parallel")) <= THREADS
            assert not [path for path in shapes(report) if path.startswith("thread")]
        assert calls_of(report, "omp task") > 0
        server.finish()


def test_tree_says_which_thread_did_each_part(program, play):
    done = play(program("openmp.c", "-fopenmp"), "plain", 3)
    tree = libprof("report", "--format", "tree", "--source", "exact", done.folder).out
    assert len(set(re.findall(r"omp thread plain\S+ +on thread (\d+)", tree))) == THREADS - 1
