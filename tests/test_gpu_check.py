"""The parts of `make gpu-check` that run without a GPU."""

import shutil

import pytest

import gpu_check
from harness import BUILD, TESTS, run

REPLAY = BUILD / "tests/replay"
SYNTHETIC = TESTS / "fixtures/synthetic.recording"


@pytest.fixture
def replay(profile):
    """Plays lines of tests/cuda/replay.c's notation, which may also be separated by semicolons."""

    def play(recording, *arguments, **options):
        done = profile([REPLAY], *arguments, stdin=recording.replace("; ", "\n"), **options)
        assert done.out.endswith("ok\n") or done.status
        return done

    return play


@pytest.mark.parametrize("recording", sorted(TESTS.glob("fixtures/*.recording")), ids=lambda path: path.stem)
def test_recordings_pass_the_gpu_check(recording, replay):
    assert list(gpu_check.faults_in(replay(recording.read_text()).report, check_frames=False)) == []
    assert recording.read_text().startswith(("# SYNTHETIC", "# recorded on a GPU"))


def test_gpu_check_notices_wrong_counts_times_and_frames(replay):
    wrong = SYNTHETIC.read_text().replace("repeat 4", "repeat 5").replace("msv 1000000", "msv 900000")
    faults = list(gpu_check.faults_in(replay(wrong.replace("push copies", "push other")).report))
    assert {"one_ms", "in_graph", "memset"} <= {fault.split()[0] for fault in faults}


def test_recorder_writes_what_replay_reads(replay, tmp_path):
    recorder = {"CUDA_INJECTION64_PATH": BUILD / "tests/recorder.so", "RECORDING": tmp_path / "recording"}
    assert run([REPLAY], env=recorder, stdin=SYNTHETIC.read_text().replace("repeat 10000", "repeat 100")).out == "ok\n"
    report = replay((tmp_path / "recording").read_text()).report
    assert list(gpu_check.faults_in(report, check_frames=False)) == ["tiny was timed 100 times, not 10000"]


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")
@pytest.mark.parametrize("runtime", ["static", "shared"])
def test_real_cuda_program_runs_as_alone_and_the_report_says_why_if_there_is_no_gpu(runtime, profile, tmp_path):
    workload = gpu_check.compile_workload(tmp_path, runtime)
    alone = run([workload])
    done = profile([workload], status=alone.status)
    assert done.out == alone.out
    if alone.status == gpu_check.NO_GPU:
        assert done.report.collector("cuda")["reason"] in done.err
    else:
        assert list(gpu_check.faults_in(done.report)) == []
