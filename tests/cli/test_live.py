"""Snapshots of a running program, and pausing it from outside."""

import os
import shutil
import signal
import struct
import time

import pytest

from harness import BUILD, captures_of, libprof, preloaded, read_through_command
from live import NO_SUCH_PID, started

TICK_RATE_OFFSET = 48


def succeed(*arguments):
    done = libprof(*arguments)
    assert done.status == 0, done.err
    return done.out


def used_part(capture):
    with capture.open("rb") as file:
        return file.read(1 << 20)


def test_snapshot_is_labelled_and_leaves_the_capture_alone(puppet):
    program = puppet(collectors="-sampler")
    program.do("work 3", "inside")
    (capture,) = captures_of(program.folder)
    report_path = program.folder / f"{program.pid}.json"
    before = used_part(capture)
    for name in program.pid, f" {program.pid}\r\n", program.folder, capture, report_path, f"{report_path}.capture":
        report = read_through_command(name)
        assert report.calls == {"t_work": 3, "t_sleep": 3, "t_inside": 1}
        assert "snapshot" in report.warnings
        assert report["processes"][0]["ending"] == "running"
    assert "snapshot" in libprof("report", "--format", "csv", program.pid).err
    assert "descendants that have ended" in read_through_command(program.pid).warnings
    assert used_part(capture) == before
    program.do("end", "work 2")
    program.finish()
    report = read_through_command(f"{report_path}.capture")
    assert report.calls["t_work"] == 5
    assert not report.warnings


def test_saved_snapshot_never_hides_the_final_report_in_silence(puppet, tmp_path):
    program, saved = puppet(), tmp_path / "snapshot.json"
    program.do("work 3")
    saved.write_text(succeed("report", "--format", "json", program.pid))
    program.do("work 2")
    program.finish()
    hidden = libprof("report", saved, program.folder)
    assert hidden.status == 1
    assert "is a snapshot of the same process" in hidden.err
    assert read_through_command(program.folder, saved).calls["t_work"] == 5
    shutil.copy(saved, program.folder / "0.json")
    assert "is a snapshot of the same process" in libprof("diff", program.folder, saved).err


def test_snapshots_of_a_capture_that_grows_are_sound(puppet):
    program = puppet(timeline="64K")
    program.do("work 1", "churn", "churn")
    counts = []
    for _ in range(4):
        report = read_through_command(program.pid)
        assert report.row("t_work")["total_ns"] <= 2 * report["processes"][0]["wall_ns"]
        counts.append(report.calls["t_work"])
    assert counts == sorted(counts)
    assert counts[0] < counts[-1]


def test_age_of_an_open_call_does_not_rest_on_an_early_tick_rate(puppet):
    program = puppet()
    program.do("work 1")
    time.sleep(1)
    began_ns = time.monotonic_ns()
    program.do("inside")
    (capture,) = captures_of(program.folder)
    if read_through_command(capture).collector("timer")["details"]["clock"] != "tsc":
        pytest.skip("ticks are nanoseconds on this machine")
    with capture.open("r+b") as file:
        (rate,) = struct.unpack_from("Q", file.read(512), TICK_RATE_OFFSET)
        file.seek(TICK_RATE_OFFSET)
        file.write(struct.pack("Q", rate * 2))
    (call,) = read_through_command(capture)["processes"][0]["open_calls"]
    assert 0 < call["min_age_ns"] < time.monotonic_ns() - began_ns


def test_pause_leaves_calls_out_and_is_stated(puppet):
    program = puppet()
    program.do("work 1", "inside")
    began_ns = time.monotonic_ns()
    assert succeed("pause", program.pid) == f"pid {program.pid}: recording paused\n"
    paused_ns = time.monotonic_ns()
    program.do("end", "work 10", "sleep 100", "begin hidden")
    assert "already" in succeed("pause", program.folder)
    assert read_through_command(program.pid)["processes"][0]["paused_ns"] > 1e8
    least_ns = time.monotonic_ns() - paused_ns
    assert "resumed" in succeed("resume", program.folder)
    most_ns = time.monotonic_ns() - began_ns
    assert "was not paused" in succeed("resume", program.pid)
    program.do("work 100")
    program.finish()
    report = read_through_command(program.folder)
    assert report.calls == {"t_work": 101, "t_sleep": 101, "t_inside": 1}
    assert report.row("t_inside")["completed"] == 1
    assert least_ns < report["processes"][0]["paused_ns"] < most_ns
    assert "was paused from outside for" in report.warnings
    assert "recording window: 22" in report.warnings


def test_pauses_from_outside_and_inside_do_not_undo_each_other(puppet):
    program = puppet()
    program.do("work 1")
    succeed("pause", program.pid)
    program.do("pause", "resume", "work 10", "pause")
    assert "the program itself has it paused" in succeed("resume", program.pid)
    program.do("work 100", "resume", "work 1000")
    assert read_through_command(program.pid).calls["t_work"] == 1001


def test_resume_does_not_open_a_window_that_a_setting_has_shut(puppet):
    program = puppet(only_in="t_inside")
    program.do("work 1")
    succeed("pause", program.pid)
    program.do("inside", "work 10")
    succeed("resume", program.pid)
    program.do("work 100", "end", "work 1000")
    assert read_through_command(program.pid).paths == {"t_work": 100, "t_work/t_sleep": 100}


def test_worker_that_is_forked_in_a_pause_shares_it(puppet):
    program = puppet()
    program.do("work 1")
    succeed("pause", program.pid)
    worker = program.do("fork", "work 10")
    assert succeed("resume", program.pid).count("resumed") == 2
    program.do("work 100")
    assert read_through_command(worker).calls["t_work"] == 100
    assert read_through_command(program.pid).calls["t_work"] == 101


def test_program_that_is_killed_in_a_pause_says_so(puppet):
    program = puppet()
    program.do("work 1")
    succeed("pause", program.pid)
    program.child.kill()
    program.child.wait()
    assert "was paused from outside" in read_through_command(program.folder).warnings
    assert "no running program" in libprof("resume", program.folder).err


def test_kernel_that_is_launched_in_a_pause_stays_out_however_late_it_arrives(tmp_path):
    lines = ["init", "launch cuLaunchKernel k 5", "stop", "call cuLaunchKernel 77 0", "stop"]
    lines += ["kernel 77 10 20 0 7 k", "launch cuLaunchKernel k 100"]
    with started([BUILD / "tests/replay"], env=preloaded(tmp_path, quiet=1)) as child:
        child.stdin.write("\n".join(lines) + "\n")
        child.stdin.close()
        for command in "pause", "resume":
            os.waitpid(child.pid, os.WUNTRACED)
            succeed(command, str(child.pid))
            child.send_signal(signal.SIGCONT)
        assert child.wait(60) == 0
    report = read_through_command(tmp_path)
    assert report.calls == {"cuLaunchKernel": 2, "k": 2}
    assert report.row("k")["total_ns"] == 105
    assert "launched outside the recording window: 1" in report.warnings


@pytest.mark.parametrize("command", ["top", "report", "pause", "resume"])
def test_what_is_not_a_profiled_program_is_refused_with_the_cause(command, tmp_path):
    with started(["cat"]) as plain:
        causes = {str(plain.pid): "is not being profiled", NO_SUCH_PID: "no process has", "9" * 30: "no process has"}
        for name, cause in (causes | {"missing": "No such file"}).items():
            done = libprof(command, name, cwd=tmp_path)
            assert (done.status, done.out) == (2, "")
            assert cause in done.err


def test_program_that_has_recorded_nothing_is_told_apart(puppet):
    done = libprof("pause", puppet(collectors="-sampler").pid)
    assert done.status == 2
    assert "recorded no call yet" in done.err


def test_folder_with_a_number_for_a_name_is_a_path(puppet, tmp_path):
    program = puppet()
    program.do("work 1")
    (tmp_path / NO_SUCH_PID).symlink_to(program.folder)
    assert "t_work" in libprof("report", NO_SUCH_PID, cwd=tmp_path).out
