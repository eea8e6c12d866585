"""The kokkos collector, with Debian's Kokkos as a shared library, and a recent one that is linked into PennyLane."""

import pytest

from harness import ROOT, TESTS, compile_with, succeed
from pytorch import profile_in

STEPS = 20
TOOL = """#include <stdio.h>
static int kernels;
void kokkosp_begin_parallel_for(const char *name, unsigned device, unsigned long *id) { kernels++; }
void kokkosp_finalize_library(void) { printf("the tool saw %d\\n", kernels); }
"""
CIRCUIT = """import pennylane as qml
@qml.qnode(qml.device("lightning.kokkos", wires=8))
def circuit(angle):
    for wire in range(8):
        qml.RX(angle, wires=wire)
    return qml.expval(qml.PauliZ(1))
print([round(float(circuit(step / 10)), 9) for step in range(5)])
"""


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    source = ["-O1", "-I/usr/include/trilinos", "-x", "c++", TESTS / "programs/kokkos.cc.in"]
    return compile_with("g++", tmp_path_factory.mktemp("kokkos") / "app", *source, "-ltrilinos_kokkoscore")


@pytest.fixture
def play(app, profile):
    def play_scene(*arguments, env=None, **settings):
        done = profile([app, *arguments], env=env, **settings)
        assert done.out == succeed([app, *arguments], env=env).out
        return done

    return play_scene


def test_kernels_regions_and_copies_are_recorded_with_no_flags(play):
    done = play("plain")
    copy = "from (Host) to to (Host)"
    inside = ["5point", "sum", "prefix", "physics::Push", "physics::Push/physics::Tag", copy]
    paths = {path: calls for path, calls in done.report.paths.items() if not path.startswith("Kokkos::View")}
    assert paths == {"step": STEPS} | {f"step/{name}": STEPS for name in inside}
    assert [done.report.row(name)["object"] for name in ("5point", "sum", "prefix")] == [
        f"Kokkos::parallel_{kind}" for kind in ("for", "reduce", "scan")
    ]
    assert done.report.row(copy)["bytes"] == STEPS * 8000
    assert done.report.row("section")["completed"] == STEPS
    assert done.report.calls["event"] == STEPS
    assert not done.report.warnings


def test_kokkos_fences_no_more_than_without_a_tool(play, tmp_path):
    (tmp_path / "tool.c").write_text(TOOL)
    tool = compile_with("gcc", tmp_path / "tool.so", "-shared", "-fPIC", tmp_path / "tool.c")
    ours, none, usual = (
        play("plain", functions="Kokkos::fence", **settings).report.calls["Kokkos::fence"]
        for settings in ({}, {"collectors": "-kokkos"}, {"env": {"KOKKOS_PROFILE_LIBRARY": tool}})
    )
    assert ours == none
    assert usual > none


@pytest.mark.parametrize("way", ["variable", "option"])
def test_another_tool_keeps_its_place(play, tmp_path, way):
    (tmp_path / "tool.c").write_text(TOOL)
    tool = compile_with("gcc", tmp_path / "tool.so", "-shared", "-fPIC", tmp_path / "tool.c")
    if way == "variable":
        done = play("plain", env={"KOKKOS_PROFILE_LIBRARY": tool})
    else:
        done = play("plain", f"--kokkos-tools-library={tool}")
    assert "the tool saw 62" in done.out
    assert "5point" not in done.report.calls
    assert "another tool" in done.report.collector("kokkos")["reason"]


@pytest.mark.parametrize("scene", ["own-tool-before", "own-tool-after"])
def test_programs_own_callbacks_are_still_called(play, scene):
    done = play(scene)
    assert done.out.split()[-1] == "62"
    assert "the kokkos collector is off" in done.report.warnings


def test_program_that_reads_the_variable_finds_it_unset(play):
    done = play("reads-variable")
    assert done.out.startswith("0\n")
    assert done.report.calls["5point"] == STEPS
    assert not done.report.warnings


def test_kokkos_with_no_symbols_is_explained(profile, tmp_path):
    (tmp_path / "app.c").write_text('#include <stdlib.h>\nint main(void) { return !!getenv("KOKKOS_TOOLS_LIBS"); }')
    assert "do not strip it" in profile([compile_with("gcc", tmp_path / "app", tmp_path / "app.c")]).report.warnings


def test_region_can_be_a_step(play):
    assert play("plain", step="step", skip_calls=5).report.calls["5point"] == STEPS - 5


@pytest.mark.parametrize(
    ("settings", "calls"),
    [
        ({"collectors": "kokkos"}, STEPS),
        ({"collectors": "+papi", "papi_events": "perf::TASK-CLOCK"}, STEPS),
        ({"collectors": "-sampler", "functions": "main"}, STEPS),
        ({"collectors": "-kokkos"}, 0),
    ],
)
def test_collector_needs_no_sampler(play, settings, calls):
    assert play("plain", **settings).report.calls["5point"] == calls


@pytest.mark.large
def test_recent_kokkos_that_is_linked_into_a_module_is_recorded_without_fences(tmp_path):
    calls = profile_in(tmp_path, [ROOT / ".deps/pennylane/bin/python", "-c", CIRCUIT]).report.calls
    assert sum(count for name, count in calls.items() if "applyNCRX" in name) == 5 * 8
    assert any("fence" in name for name in calls)
    assert not [name for name in calls if "Tool" in name]
