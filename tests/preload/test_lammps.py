"""The openmp and mpi presets on LAMMPS. Debian's build has regions only in its dumps and sums of charges."""

import re

import pytest

from harness import BUILD, ROOT, TESTS, read_report, succeed

pytestmark = pytest.mark.large

RANKS, THREADS, STEPS = 2, 2, 40
WITH_THREADED_STYLES = ROOT / ".deps/lammps/bin"


def profile_job(folder, launcher, *command):
    """Checks that the energies are those of a bare run."""
    environment = {"OMP_NUM_THREADS": THREADS, "OMP_WAIT_POLICY": "passive"}
    start = [launcher, "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", str(RANKS)]
    command = [*command, "-in", TESTS / "programs/lammps.in", "-log", "none"]
    wrapper = [BUILD / "libprof", "run", "-q", "-p", "openmp,mpi", "-o", "job/", "--"]
    energies = [
        re.findall(r"^ +\d+ +[-\d. e]+$", succeed(start + more + command, cwd=folder, env=environment).out, re.M)
        for more in ([], wrapper)
    ]
    assert len(energies[0]) == STEPS // 20 + 1
    assert energies[1] == energies[0]
    return read_report(folder / "job")


def calls_in(report, kind, function):
    return sum(count for name, count in report.calls.items() if name.startswith(f"omp {kind} ") and function in name)


def test_debians_regions_are_named_by_their_callers_in_each_rank(tmp_path):
    report = profile_job(tmp_path, "mpirun.openmpi", "lmp", "-var", "dumps", "1")
    dumps = RANKS * (STEPS // 10 + 1)
    assert calls_in(report, "parallel", "in LAMMPS_NS::DumpAtomMPIIO::convert_noimage_omp") == dumps
    assert calls_in(report, "thread", "in LAMMPS_NS::DumpAtomMPIIO::convert_noimage_omp") == dumps * THREADS
    assert report.calls["MPI_Init"] == RANKS


def test_threaded_forces_stand_under_their_regions(tmp_path):
    lammps = [WITH_THREADED_STYLES / "lmp", "-suffix", "omp", "-var", "dumps", "0"]
    report = profile_job(tmp_path, WITH_THREADED_STYLES / "mpirun", *lammps)
    assert calls_in(report, "parallel", "PairLJCutCoulLongOMP::compute") == RANKS * (STEPS + 1)
    assert calls_in(report, "thread", "PairLJCutCoulLongOMP::compute") == RANKS * (STEPS + 1) * THREADS
    assert not [path for path in report.paths if path.startswith(("omp thread", "GOMP_"))]
    assert not report.warnings
