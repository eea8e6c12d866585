"""The capture is out of the program's reach, can always grow, and is found from the output folder."""

import os
import re
import shutil
import signal
import struct
import time
from pathlib import Path

import pytest

from harness import COMMAND, captures_of, libprof, preloaded, read_report, read_through_command, run, succeed
from live import wait_for

needs_root = pytest.mark.skipif(os.getuid() != 0, reason="only root can become another user")
SETUID, CHROOT, USE_ALL_DESCRIPTORS, LOCK_MEMORY, RECORD_FIRST, IN_WORKERS, KILL = (1 << bit for bit in range(7))
LEAVES = 2048
CONFINEMENTS = [
    pytest.param(steps | when, marks=needs_root)
    for steps in (SETUID, CHROOT, CHROOT | SETUID)
    for when in (RECORD_FIRST, 0, IN_WORKERS, RECORD_FIRST | KILL, KILL)
] + [
    USE_ALL_DESCRIPTORS,
    USE_ALL_DESCRIPTORS | RECORD_FIRST,
    USE_ALL_DESCRIPTORS | RECORD_FIRST | KILL,
    pytest.param(LOCK_MEMORY | RECORD_FIRST | KILL, marks=needs_root),
]


@pytest.fixture
def home(public_folder):
    """With a jail in which every path that libprof might use is there, and writable."""
    public_folder.chmod(0o755)
    for path in ("tmp", "dev/shm", "var/tmp", f"./{public_folder}/out"):
        (public_folder / "jail" / path).mkdir(parents=True, exist_ok=True)
        (public_folder / "jail" / path).chmod(0o777)
    before = set((public_folder / "jail").rglob("*"))
    yield public_folder
    for capture in captures_of(public_folder):
        capture.unlink()
    assert set((public_folder / "jail").rglob("*")) == before


@pytest.mark.parametrize("steps", CONFINEMENTS)
def test_run_gives_exact_counts_of_a_confined_program(steps, program, home):
    done = libprof("run", "-f", "t_*", "-o", "out/", program("servers.c"), "confine", str(steps), cwd=home)
    assert done.status == (-signal.SIGKILL if steps & KILL else 0)
    assert re.search(r" 2,048 .* t_leaf", done.err)
    assert "cannot write the report" not in done.err
    assert not captures_of(home)
    assert read_report(home / "out").calls["t_leaf"] == LEAVES


@pytest.mark.parametrize("steps", CONFINEMENTS)
def test_output_folder_gives_exact_counts_of_a_confined_program(steps, program, home):
    (home / "out").mkdir()
    run([program("servers.c"), "confine", str(steps)], home, preloaded(home / "out", "t_*"))
    report = read_through_command(home / "out")
    assert report.calls["t_leaf"] == LEAVES
    assert "could not grow" not in report.warnings


@needs_root
def test_workers_in_a_jail_past_the_spare_captures_say_that_they_are_lost(program, home):
    done = libprof("run", "-f", "t_*", "-o", "out/", program("servers.c"), "crowd_in_jail", "64", cwd=home)
    assert re.search(r" 64 .* t_leaf", done.err)
    done = run([program("servers.c"), "crowd_in_jail", "66"], home, preloaded(home / "more", "t_*"))
    assert read_through_command(home / "more").calls["t_leaf"] == 64
    assert len(re.findall(r"has changed its root folder$", done.err, re.M)) == 2


@pytest.mark.parametrize("removes", [0, 1])
def test_program_that_empties_its_folder_is_unharmed_and_loses_nothing(removes, program, tmp_path):
    done = run([program("servers.c"), "empty_folder", str(removes)], tmp_path, preloaded(tmp_path, "t_*"))
    assert done.status == -signal.SIGKILL
    assert read_through_command(tmp_path).calls["t_leaf"] == LEAVES


def test_git_adds_nothing_of_libprofs(tmp_path):
    (tmp_path / "file").write_text("text")
    succeed(["git", "init", "-q"], cwd=tmp_path)
    assert libprof("run", "-q", "-f", "malloc,open*", "git", "add", "-A", cwd=tmp_path).status == 0
    assert succeed(["git", "ls-files"], cwd=tmp_path).out == "file\n"


def kill_into(folder, program, **settings):
    done = run([program("servers.c"), "confine", str(KILL)], env=preloaded(folder, "t_*", **settings))
    assert done.status == -signal.SIGKILL


@pytest.mark.parametrize("name", ["", "r.json", "r.json.capture"])
def test_capture_of_a_killed_process_is_moved_beside_its_report_when_first_read(name, program, tmp_path):
    kill_into(tmp_path, program, output=tmp_path / "r.json")
    assert not list(tmp_path.iterdir())
    assert "wrote no report" in libprof("report", tmp_path / name).err
    assert not captures_of(tmp_path)
    assert (tmp_path / "r.json.capture").stat().st_size < 8 << 20
    assert read_through_command(tmp_path / name).calls["t_leaf"] == LEAVES


def test_capture_follows_a_renamed_folder_but_not_a_replaced_one(program, tmp_path):
    kill_into(tmp_path / "out", program)
    shutil.rmtree(tmp_path / "out")
    time.sleep(0.02)  # A folder's time of birth is coarse.
    kill_into(tmp_path / "out", program)
    (tmp_path / "out").rename(tmp_path / "kept")
    (tmp_path / "out").mkdir()
    assert read_through_command(tmp_path / "kept").calls["t_leaf"] == LEAVES
    assert "holds no .json report" in libprof("report", tmp_path / "out").err
    (stale,) = captures_of(tmp_path)
    os.utime(stale, (0, time.time() - 31 * 86400))
    libprof("report", tmp_path)
    assert not stale.exists()


def test_capture_in_a_chosen_folder_stays_there_and_is_found_from_both(program, tmp_path):
    kill_into(tmp_path / "out", program, capture_dir=tmp_path / "captures")
    for folder in "out", "captures":
        assert read_through_command(tmp_path / folder).calls["t_leaf"] == LEAVES
    (capture,) = (tmp_path / "captures").iterdir()
    assert capture.stat().st_blocks * 512 < 8 << 20


def test_chosen_folder_that_cannot_be_used_is_named_and_costs_no_call(program, tmp_path):
    kill_into(tmp_path, program, capture_dir="/proc/none")
    report = read_through_command(tmp_path)
    assert report.calls["t_leaf"] == LEAVES
    assert "LIBPROF_CAPTURE_DIR cannot be used" in report.warnings


def test_first_process_to_record_has_the_name_although_it_ends_last(program, profile, tmp_path):
    profile([program("servers.c"), "workers", "2"], "t_*", output=tmp_path / "out/r.json")
    assert read_report(tmp_path / "out/r.json").calls == {"t_first": 1}
    assert read_report(tmp_path / "out").calls["t_leaf"] == 2


def test_worker_that_ends_by_raw_exit_writes_a_report_that_says_so(program, profile):
    done = profile([program("servers.c"), "workers", "1"], "t_*,_exit")
    assert [path.suffix for path in done.files] == [".json", ".json"]
    assert sorted(process["ending"] for process in done.report["processes"]) == ["_exit", "exit"]
    assert done.report.calls["_exit"] == 1
    assert "signal" not in libprof("report", done.folder).out


@pytest.mark.parametrize("steps", [0, KILL, pytest.param(SETUID, marks=needs_root)])
def test_daemon_is_told_of_and_its_calls_are_where_the_message_says(steps, program, home):
    done = libprof("run", "-f", "t_*", "-o", "out/", program("servers.c"), "detach", str(steps), cwd=home)
    (home / "go").touch()
    assert "still running" in done.err
    assert "called none" not in done.err
    folder = re.search(r"libprof report (\S+)$", done.err)[1]
    wait_for(lambda: libprof("report", folder, cwd=home).out, lambda out: "2,048" in out and "still running" not in out)


def test_background_program_is_told_of(tmp_path):
    done = libprof("run", "sh", "-c", "sleep 30 >&- 2>&- & echo $!; sleep 0.2", cwd=tmp_path)
    os.kill(int(done.out), signal.SIGKILL)
    assert "still running" in done.err
    assert "still running" not in libprof("run", "sh", "-c", "sleep 0; true", cwd=tmp_path).err


def traced(folder, program, *injections, steps=0):
    variables = preloaded(folder, "t_*", output=folder / "r.json")
    settings = [word for name, value in variables.items() for word in ("-E", f"{name}={value}")]
    options = [word for injection in injections for word in ("-e", f"inject={injection}")]
    return run(["strace", "-o", "/dev/null", *settings, *options, program("servers.c"), "confine", str(steps)])


@pytest.mark.parametrize("lacks", [[], ["renameat:error=ENOSYS"]], ids=["links", "rename"])
def test_report_is_written_where_there_are_no_links_and_replaces_none(lacks, program, tmp_path):
    for _ in range(2):
        traced(tmp_path, program, "renameat2:error=EINVAL", "linkat:error=EPERM", *lacks)
    assert [path.suffix for path in tmp_path.iterdir()] == [".json", ".json"]
    assert [read_report(path).calls["t_leaf"] for path in tmp_path.iterdir()] == [LEAVES, LEAVES]


@pytest.mark.parametrize("injection", ["mremap:error=EINVAL", "madvise:error=EINVAL:when=3+", "statx:error=ENOSYS"])
def test_capture_grows_and_is_found_on_older_kernels(injection, program, tmp_path):
    traced(tmp_path, program, injection, steps=KILL)
    assert read_through_command(tmp_path).calls["t_leaf"] == LEAVES


def on_small_disk(folder, size, script):
    if run(["unshare", "-rm", "mount", "-t", "tmpfs", "none", folder]).status != 0:
        pytest.skip("a small file system cannot be mounted here")
    return run(["unshare", "-rm", "sh", "-c", f"mount -t tmpfs -o size={size} none {folder} && {script}"])


def test_full_output_folder_still_gives_the_table_and_the_profile(program, tmp_path):
    done = on_small_disk(tmp_path, "4k", f"{COMMAND} run -f 't_*' -o {tmp_path} {program('servers.c')} confine")
    assert re.search(r" 2,048 .* t_leaf", done.err)
    kept = re.search(r"libprof report (\S+\.capture)", done.err)[1]
    assert read_report(kept).calls["t_leaf"] == LEAVES
    Path(kept).unlink()


def test_full_disk_under_the_capture_raises_no_signal(program, tmp_path):
    (tmp_path / "small").mkdir()
    command = f"{COMMAND} run -f 't_*' -o {tmp_path} --capture-dir {tmp_path}/small {program('servers.c')} confine"
    done = on_small_disk(tmp_path / "small", "200k", command)
    assert (done.status, done.out) == (0, "ok\n")
    report = read_report(*tmp_path.glob("*.json"))
    assert report.calls["t_leaf"] == LEAVES
    assert "No space left on device" in report.warnings


@needs_root
def test_report_that_another_user_wrote_is_not_made_twice(program, public_folder):
    run([program("servers.c"), "confine", str(RECORD_FIRST | SETUID)], env=preloaded(public_folder, "t_*"))
    assert libprof("report", public_folder).err == ""
    assert [path.suffix for path in public_folder.iterdir()] == [".json"]
    assert not captures_of(public_folder)


def test_run_says_when_a_capture_was_removed(tmp_path):
    done = libprof("run", "-f", "malloc", "--capture-dir", "c", "sh", "-c", "rm c/*-$$-*; kill -9 $$", cwd=tmp_path)
    assert "because something removed their captures: 1." in done.err


def test_output_folder_as_the_chosen_folder_counts_each_call_once(program, tmp_path):
    kill_into(tmp_path, program, capture_dir=tmp_path)
    report = read_through_command(tmp_path)
    assert report.calls["t_leaf"] == LEAVES
    assert not report.warnings


@pytest.mark.large
def test_past_the_size_of_the_capture_each_call_is_counted_or_stated_as_missing(program, profile):
    # Half of its time is the kernel's, for a gigabyte of new pages.
    report = profile([program("servers.c"), "fill_capture", "400"], timeout=900).report
    assert "the capture has reached its limit of 1 GiB" in report.warnings
    # None is missing if one thread has met all the names before the limit.
    missing = re.findall(r"^calls missing altogether, .*: (\d+)$", report.warnings, re.M)
    assert report.calls.total() + sum(map(int, missing)) == 400 * 20_000


def test_capture_that_cannot_be_locked_is_not_left_to_look_abandoned(program, tmp_path):
    traced(tmp_path, program, "flock:error=ENOLCK")
    report = read_report(tmp_path / "r.json")
    assert report.calls["t_leaf"] == LEAVES
    assert "No locks available" in report.warnings


@pytest.mark.parametrize(
    ("block", "files", "is_used"),
    [(4096, 1, True), (4096, 0, False), (1 << 17, 1, False)],
    ids=["ext4", "btrfs", "zfs"],
)
def test_overlay_holds_a_capture_only_if_what_lies_below_it_may(block, files, is_used, program, tmp_path):
    overlay = struct.pack("6q", 0x794C7630, block, 1, 1, 1, files)
    traced(tmp_path, program, f"statfs:poke_exit=@arg2={overlay.hex()}")
    report = read_report(tmp_path / "r.json")
    assert report.calls["t_leaf"] == LEAVES
    assert ("no folder can hold the capture" not in report.warnings) == is_used


def test_output_path_that_grows_too_long_is_not_cut(program, tmp_path):
    environment = preloaded(tmp_path, "t_*", output="%q{LONG}/%q{LONG}/r.json") | {"LONG": "long/" * 500}
    done = succeed([program("servers.c"), "confine", "0"], cwd=tmp_path, env=environment)
    assert "its path would be too long" in done.err
    assert [path.suffix for path in tmp_path.iterdir()] == [".json"]
