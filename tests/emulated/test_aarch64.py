"""What is special about aarch64, and what passes between it and this machine. `make test-aarch64` runs these."""

import re
import shlex
import shutil
import tarfile
from collections import Counter

import pytest

import native
import samples
from attaching import PLAIN_COMMAND, begin_attachment, running
from disassembly import reached_from_hooks
from harness import BUILD, LIBRARY, PYTHON, ROOT, checked_report, libprof, preloaded, run, succeed, target
from live import started, wait_for

OWN_COMMAND = ROOT / "build/libprof"
SQL = "select count(distinct hex(randomblob(8))) from generate_series(1, 2000); select 1; select 2"


def test_hook_code_uses_no_vector_register_and_nothing_of_libc(tmp_path):
    # The symbols that tell code from data slow objdump a hundredfold.
    succeed(["aarch64-linux-gnu-strip", "-g", "-N", "$x", "-N", "$d", "-o", tmp_path / "a.so", LIBRARY], on=native)
    listing = succeed(["aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", tmp_path / "a.so"], on=native).out
    reached = reached_from_hooks(listing, "aarch64")
    save_them = {"machine_call_on_stack", "cpu_syscall_keeping_vectors"}
    assert {name for name, body in reached if re.search(r"[\t {][bhsdqvzp]\d\d?[,.]", body)} == save_them
    calls = {(name, callee) for name, body in reached for callee in re.findall(r"\tbl?\t\w+ <(\w+)@plt>", body)}
    assert calls == set()


@pytest.mark.parametrize("job", ["failed_wait", "short_write"])
@pytest.mark.parametrize("is_seen", ["0", "1"])
def test_call_that_a_stop_ends_is_repeated_only_if_its_first_argument_was_seen(job, is_seen, program):
    objects = ["cli/live/aarch64/stopped_call.c.o", "report/base/sys.c.o", "report/base/aarch64/*.o"]
    stopper = program("aarch64/stopped_calls.c", *(path for name in objects for path in BUILD.glob(f"objects/{name}")))
    assert succeed([stopper, job, is_seen]).out == "ok\n"


def test_report_gives_the_counters_resolution(program, profile):
    details = profile([program("calls.c"), "repeat", "1"], "t_leaf").report.collector("timer")["details"]
    assert details["clock"] == "arch_sys_counter"
    assert int(details["resolution"].removesuffix(" ns")) > 0


def test_sqlite_is_counted_and_sampled(profile):
    done = profile(["sqlite3", ":memory:", SQL], "sqlite3_prepare_v2{length=arg3},sqlite3_column_text")
    assert done.out == "2000\n1\n2\n"
    assert done.report.calls["sqlite3_column_text"] == 3
    assert samples.under(done.report, "/sqlite3_step/sqlite3VdbeExec") > 0


@pytest.mark.parametrize(
    ("command", "out"),
    [(["sqlite3", ":memory:", "select 6 * 7"], "42\n"), ([PYTHON, "-Sc", "print(6 * 7)"], "42\n")],
    ids=["sqlite3", "python"],
)
def test_real_program_runs_with_every_function_wrapped(command, out, profile):
    done = profile(command, "*@*")
    assert done.out == out
    coverage = done.report["coverage"]
    assert coverage["patterns"][0]["wrapped"] > 3000
    skipped = Counter(entry["object"] for entry in coverage["skipped"])
    # With small pages, the vDSO lies between the loader's segments.
    assert skipped.pop("ld-linux-aarch64.so.1") > 10
    assert skipped.total() < 10


def test_python_functions_are_counted_and_sampled(profile, tmp_path):
    (tmp_path / "work.py").write_text(
        "import time, zlib\n"
        "def inner():\n    zlib.crc32(b'a')\n"
        "def outer():\n    end = time.process_time() + 0.5\n"
        "    while time.process_time() < end:\n        sum(range(999))\n"
        "for _ in range(7):\n    inner()\n"
        "outer()\n"
    )
    report = profile([PYTHON, "-S", "work.py"], "inner@work.py,crc32@libz*").report
    assert report.paths == {"inner": 7, "inner/crc32": 7}
    assert samples.under(report, "/<module>/outer") > 300_000_000


def test_libtorch_is_wrapped_beyond_the_reach_of_a_branch(profile):
    script = """
import torch
x = torch.rand(4, 4)
for _ in range(100):
    x.mul(x).sum()
print(torch.ones(3).sum().item())
"""
    environment = {"PYTHONPATH": ROOT / ".deps/emulator/torch", "OMP_NUM_THREADS": 1}
    done = profile([PYTHON, "-c", script], "at::native::*", environment, presets="torch", timeout=1800)
    assert done.out == "3.0\n"
    assert done.report.calls["aten::mul"] == done.report.calls["at::native::structured_mul_out::impl"] == 100
    assert done.report.calls["aten::sum"] == done.report.calls["at::native::structured_sum_out::impl"] == 101
    coverage = done.report["coverage"]
    print("wrapped:", coverage["patterns"][0]["wrapped"], "skipped:", len(coverage["skipped"]))
    assert len(coverage["skipped"]) < coverage["patterns"][0]["wrapped"] / 40


def test_calibrate_uses_neon(tmp_path):
    done = libprof("calibrate", env={"XDG_CACHE_HOME": tmp_path}, timeout=600)
    assert done.status == 0, done.err
    assert "NEON" in done.out


def test_instructions_of_a_wrapped_call_are_about_those_on_x86(tmp_path):
    def added(on, library, **settings):
        counter = tmp_path / on.ARCH
        build = ["gcc", "-O2", "-o", counter, ROOT / "scripts/bench/programs/instructions.c"]
        succeed(build, env={"PATH": on.BUILD_PATH}, on=native)
        variables = preloaded(tmp_path, "stepped", collectors="-sampler", **settings) | {"LD_PRELOAD": library}
        return int(succeed([counter], env=variables, on=on).out) - int(succeed([counter], on=on).out)

    own = OWN_COMMAND.with_name("libprof.so")
    counts = added(target, LIBRARY), added(native, own, test_no_quick_gate=1), added(native, own)
    print("instructions that wrapping adds: aarch64 {}; x86-64 {} in the same C code, {} in assembly".format(*counts))
    assert 0 < counts[0] < 1.25 * counts[1]


def read_here(*arguments):
    return checked_report(succeed([OWN_COMMAND, "report", "--format", "json", *arguments], on=native).out)


def test_report_and_capture_from_there_open_here(program, profile, tmp_path):
    written = profile([program("calls.c"), "repeat", "5"], "t_leaf")
    assert read_here(written.folder).calls == written.report.calls
    with started([program("phases.c"), "shares"], env=preloaded(tmp_path, "light")) as child:
        (capture,) = wait_for(lambda: target.glob(f"/tmp/libprof-0/*-{child.pid}-*.capture"))
    # It is 1 GiB long, nearly all of it a hole.
    succeed(["sh", "-c", f"head -c 1048576 {capture} >killed.capture && rm {capture}"], cwd=tmp_path)
    assert "heavy" in {row["name"] for row in read_here(tmp_path / "killed.capture")["sampled"]["functions"]}


@pytest.mark.parametrize("name", ["version1.json", "version1-budget.capture", "version2.capture"])
def test_report_and_capture_from_x86_open_there(name):
    path = ROOT / "tests/fixtures" / name
    there = checked_report(libprof("report", "--format", "json", path).out)
    assert there["functions"]
    assert there["functions"] == read_here(path)["functions"]


def run_via(command, folder, *arguments, **variables):
    via = shlex.join(target.MACHINE.ssh())
    return run([command, "run", "--via", via, "-o", folder / "r.json", *arguments], folder, variables, on=native)


def test_command_here_runs_a_program_there(tmp_path):
    done = run_via(OWN_COMMAND, tmp_path, "-f", "sqlite3_column_text", "--", "sqlite3", ":memory:", SQL)
    assert done.status == 0, done.err
    assert done.out.startswith("2000\n1\n2\n")
    assert checked_report((tmp_path / "r.json").read_bytes()).calls == {"sqlite3_column_text": 3}


def test_command_without_the_other_build_says_where_to_put_it(tmp_path):
    for path in OWN_COMMAND.parent.glob("lib*"):
        shutil.copy(path, tmp_path)
    done = run_via(tmp_path / "libprof", tmp_path, "true", HOME=tmp_path)
    assert done.status == 2
    assert f"{tmp_path}/.local/share/libprof/aarch64/bin/libprof" in done.err
    (tmp_path / "aarch64").symlink_to(OWN_COMMAND.parent)
    done = run_via(tmp_path / "libprof", tmp_path, "true", HOME=tmp_path)
    assert done.status == 2
    assert "for aarch64, and" in done.err


def test_tarball_runs_there_and_serves_the_command_here(tmp_path):
    (path,) = BUILD.glob("dist/libprof-*-linux-aarch64.tar.gz")
    with tarfile.open(path) as tarball:
        tarball.extractall(tmp_path)
    tree = tmp_path / "libprof/aarch64"
    tree.parent.mkdir()
    (tmp_path / path.name.removesuffix(".tar.gz")).rename(tree)
    done = succeed([tree / "bin/libprof", "run", "-f", "sqlite3_step", "sqlite3", ":memory:", "select 1"], cwd=tmp_path)
    assert "sqlite3_step" in done.err + done.out
    here = tmp_path / "here"
    here.mkdir()
    for own in OWN_COMMAND.parent.glob("lib*"):
        shutil.copy(own, here)
    done = run_via(
        here / "libprof", here, "-f", "sqlite3_step", "sqlite3", ":memory:", "select 1", XDG_DATA_HOME=tmp_path
    )
    assert done.status == 0, done.err
    assert checked_report((here / "r.json").read_bytes()).calls["sqlite3_step"]


def test_wheel_profiles_a_block(tmp_path):
    (wheel,) = BUILD.glob("dist/libprof-*-py3-none-manylinux_2_28_aarch64.whl")
    pip = [ROOT / ".deps/venv/bin/pip", "install", "-q", "--no-deps", "--platform", "manylinux_2_28_aarch64"]
    succeed([*pip, "--target", tmp_path, wheel], on=native)
    script = """
import libprof, zlib
with libprof.profile(functions=["crc32@libz*"]) as profile, libprof.range("step"):
    zlib.crc32(b"a")
print(sorted((row["name"], row["calls"]) for row in profile.report["functions"]))
"""
    assert succeed([PYTHON, "-c", script], cwd=tmp_path, timeout=600).out == "[('crc32', 1), ('step', 1)]\n"


def test_attach_writes_and_removes_a_long_jump_in_one_piece(program, tmp_path):
    traced = tmp_path / "traced"
    traced.write_text(f'#!/bin/sh\nexec strace -f -e pwrite64 -o {tmp_path}/writes {PLAIN_COMMAND} "$@"\n')
    traced.chmod(0o755)
    with running(program("aarch64/far_server.c", "-Wl,--section-start=.far=0x12000000")) as server:
        address, code = server.ask()
        attachment = begin_attachment(traced, server.pid, tmp_path / "r.json", "-f", "t_*", "--duration", "3s")
        assert server.ask()[1] != code
        assert attachment.wait().calls == {"t_near": 1, "t_far": 1}
        assert server.ask()[1] == code
    writes = re.findall(r", (\d+), (\d+)(?:\) += \d+| <unfinished ...>)$", (tmp_path / "writes").read_text(), re.M)
    assert [size for size, place in writes if 0 <= int(place) - int(address, 16) < 12] == ["12", "12"]


def test_threads_that_once_blocked_often_are_waited_for_together(program):
    with running(program("aarch64/pool_at_work.c")) as server:
        done = run([PLAIN_COMMAND, "attach", "-o", "/dev/null", "--duration", "20ms", "-f", "t_*", str(server.pid)])
    assert done.status == 0, done.err
    assert "stopped for at most" in done.err
