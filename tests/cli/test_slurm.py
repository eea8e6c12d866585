"""Jobs under a real Slurm, on one node."""

import shutil

import pytest

import manual
from cluster import wait_until
from harness import LIBRARY, TESTS, compile_with, read_report

pytestmark = pytest.mark.large
RUN = "libprof run -q -f work,stall -o job/%r.json"
PRELOAD = f"env LD_PRELOAD={LIBRARY} LIBPROF_FUNCTIONS=work,stall LIBPROF_OUTPUT=job/%r.json"


@pytest.fixture
def folder(program, tmp_path):
    shutil.copy(program("task.c"), tmp_path / "app")
    return tmp_path


def places_of(report):
    tasks = [process for process in report["processes"] if process["rank"] is not None]
    return sorted((task["launcher"], task["rank"], task["job_size"]) for task in tasks)


def calls_by_rank(report, name):
    return {report["processes"][share["process"]]["rank"]: share["calls"] for share in report.row(name)["by_process"]}


def start_stalled_job(cluster, folder, command, options=""):
    job = cluster.follow(f"sbatch --parsable -n 2 {options} --wrap 'srun {command}'", folder).out.strip()
    wait_until(lambda: len(list(folder.glob("ready.*"))) == 2)
    return job


def assert_work_is_whole(report, *endings):
    assert calls_by_rank(report, "work") == {0: 100, 1: 200}
    assert [process["ending"] in endings for process in report["processes"]] == [True, True]
    open_calls = [[call["name"] for call in process["open_calls"]] for process in report["processes"]]
    assert open_calls == [[] if "exit" in endings else ["stall"]] * 2


@pytest.mark.parametrize(
    ("command", "launcher"),
    [
        (f"srun -n 4 {RUN}", "slurm"),
        (f"srun -n 4 {PRELOAD}", "slurm"),
        (f"srun -n 4 --mpi=pmi2 {RUN}", "pmi"),
        (f"salloc -n 4 srun {RUN}", "slurm"),
        ("libprof run -q -f work -o job/ srun -n 4", "slurm"),
    ],
    ids=["run", "preload", "pmi2", "salloc", "run around srun"],
)
def test_tasks_have_their_ranks_and_merge_into_one_report(command, launcher, slurm, folder):
    done = slurm.follow(f"{command} ./app; libprof report --format json job >merged.json", folder)
    report = read_report(folder / "merged.json")
    assert sorted(done.out.splitlines()) == [f"task {rank}" for rank in range(4)]
    assert places_of(report) == [(launcher, rank, 4) for rank in range(4)]
    assert calls_by_rank(report, "work") == {0: 100, 1: 200, 2: 300, 3: 400}
    assert len({process["run"] for process in report["processes"]}) == 1


def test_batch_script_has_no_rank_and_each_step_is_a_run(slurm, folder):
    step = "libprof run -q -f work -o job/ ./app"
    slurm.follow(f"sbatch --wait -n 2 --wrap '{step}; srun {step}; srun {step}'", folder)
    ranks_by_run = {}
    for process in read_report(folder / "job")["processes"]:
        ranks_by_run.setdefault(process["run"], set()).add(process["rank"])
    assert sorted(ranks_by_run.values(), key=len) == [{None}, {0, 1}, {0, 1}]


def test_mpi_job_of_the_manual_names_its_straggler(slurm, tmp_path):
    compile_with("mpicc.openmpi", tmp_path / "app", "-x", "c", TESTS / "programs/ring.c.in")
    commands = manual.script("machines.md", "Slurm")
    done = slurm.follow(commands, tmp_path, OMPI_MCA_btl="self,vader", OMPI_MCA_mpi_yield_when_idle=1)
    report = read_report(tmp_path / "job")
    assert "Straggler: rank 2 " in done.out
    assert places_of(report) == [("slurm", rank, 4) for rank in range(4)]
    assert calls_by_rank(report, "MPI_Allreduce") == dict.fromkeys(range(4), 10)


def test_srun_is_a_transport(slurm, folder):
    done = slurm.follow("libprof run --via 'srun --ntasks=1' -q -f work -o run.json ./app", folder)
    report = read_report(folder / "run.json")
    assert done.out == "task 0\n"
    assert report.calls == {"work": 100}
    assert places_of(report) == [("slurm", 0, 1)]


@pytest.mark.parametrize(
    ("command", "ending", "written"),
    [
        (f"{RUN} ./app wait", "signal", ["0.json", "1.json"]),
        (f"{RUN} ./app handle", "exit", ["0.json", "1.json"]),
        (f"{PRELOAD} ./app handle", "exit", ["0.json", "1.json"]),
        (f"{PRELOAD} ./app wait", "unknown", []),
    ],
    ids=["run", "run with a handler", "preload with a handler", "preload"],
)
def test_cancelled_job_keeps_every_call(command, ending, written, slurm, folder):
    job = start_stalled_job(slurm, folder, command)
    slurm.ask("scancel", job)
    slurm.wait_until_idle()
    assert slurm.state_of(job) == "CANCELLED"
    assert sorted(path.name for path in (folder / "job").iterdir()) == written
    assert_work_is_whole(read_report(folder / "job"), ending)


def test_job_that_slurm_has_to_kill_is_read_from_its_captures(slurm, folder):
    job = start_stalled_job(slurm, folder, f"{RUN} --capture-dir job ./app ignore")
    slurm.ask("scancel", job)
    slurm.wait_until_idle()
    # Under another name the folder is all there is, as it is on another host.
    (folder / "job").rename(folder / "elsewhere")
    # `libprof run` may see its program killed just before it is killed itself.
    assert_work_is_whole(read_report(folder / "elsewhere"), "unknown", "signal")


def test_job_that_meets_its_time_limit_writes_its_reports(slurm, folder):
    """Slurm's least limit is a minute, and it looks every 30 s."""
    job = start_stalled_job(slurm, folder, f"{RUN} ./app wait", "--time=1")
    slurm.wait_until_idle(180)
    report = read_report(folder / "job")
    assert slurm.state_of(job) == "TIMEOUT"
    assert sorted(path.name for path in (folder / "job").iterdir()) == ["0.json", "1.json"]
    assert_work_is_whole(report, "signal")
    assert [process["signal"] for process in report["processes"]] == [15, 15]
