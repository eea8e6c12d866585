"""`libprof attach`: what it records, that it leaves the program as it was, and what it refuses."""

import contextlib
import os
import random
import shutil
import signal
import subprocess
import time

import pytest

import manual
from attaching import PLAIN_COMMAND, attach_briefly, begin_attachment, running, wait_until
from harness import BUILD, COMMAND, checked_report, libprof, preloaded, run, start, target

only_root = pytest.mark.skipif(os.getuid() != 0, reason="only root can become another user")
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}


@pytest.fixture
def puppet_path(program):
    return program("attach_puppet.c")


@pytest.fixture
def server(puppet_path):
    with running(puppet_path) as server:
        yield server


@pytest.fixture
def late(program):
    return program("attach_late.c", "-shared", "-fPIC")


@pytest.fixture
def busy(program, late):
    return lambda *kinds: running(program("attach_busy.cc", "-std=c++17"), late, *kinds)


@pytest.fixture
def attach(tmp_path):
    begun = []

    def begin(server, *options):
        begun.append(begin_attachment(COMMAND, server.pid, tmp_path / f"{len(begun)}.json", *options))
        return begun[-1]

    yield begin
    for attachment in begun:
        with attachment.command:
            attachment.command.kill()


def test_program_that_ends_with_its_last_page_is_wrapped(program, attach, tmp_path):
    (tmp_path / "last.c").write_text("char last[1 << 16] __attribute__((aligned(1 << 16), common));")
    with running(program("attach_puppet.c", tmp_path / "last.c")) as server:
        attachment = attach(server, "-f", "first_step")
        server.ask("call 700")
        assert attachment.interrupt().calls == {"first_step": 700, "marked": 700}


def test_counts_are_exact_and_each_attach_has_its_own_patterns(server, attach):
    code, answer = server.ask(), server.ask("call 700")
    attachment = attach(server, "-f", "first_step")
    assert server.ask() != code
    assert server.ask("call 700") == answer
    report = attachment.interrupt()
    assert report.calls == {"first_step": 700, "marked": 700}
    assert "already open are missing" in report.warnings
    assert "first_step" in attachment.out
    assert server.ask() == code
    server.ask("call 50")
    attachment = attach(server, "-f", "second_step")
    server.ask("call 30")
    assert attachment.interrupt().calls == {"second_step": 30, "marked": 30}
    server.finish()


def test_each_attach_samples_by_default(server, attach):
    for _ in range(2):
        attachment = attach(server)
        server.ask("burn")
        rows = attachment.interrupt()["sampled"]["functions"]
        assert f"libprof attach -f burn {server.pid}" in attachment.out
        assert max(rows, key=lambda row: row["self_cpu_ns"])["name"] == "burn"


def test_budget_counts_exactly_in_each_attach(server, attach):
    for _ in range(3):
        attachment = attach(server, "-f", "first_step", "--budget", "1%")
        server.ask("call 200000")
        assert attachment.interrupt().calls["first_step"] == 200000


def test_library_that_is_opened_later_is_wrapped(server, attach, late):
    attachment = attach(server, "-f", "work_late")
    assert server.ask(f"late {late}") == ["2"]
    assert attachment.interrupt().calls == {"work_late": 2}


def test_cupti_is_subscribed_to_late_for_each_attach(server, attach, program):
    flags = [
        "-shared",
        "-fPIC",
        "-Wl,-soname,libcuda.so.1",
        BUILD / "tests/libcupti.so.13",
        f"-Wl,-rpath,{BUILD}/tests",
    ]
    launch = f"launch {program('launchers.cc', *flags)}"
    server.ask(launch)
    attachment = attach(server)
    for _ in range(3):
        server.ask(launch)
    assert attachment.interrupt().calls["gemm"] == 3
    server.ask(launch)
    attachment = attach(server)
    server.ask(launch)
    assert attachment.interrupt().paths == {"cuLaunchKernel": 1, "cuLaunchKernel/gemm": 1}
    server.finish()


def test_deadlock_during_the_recording_does_not_keep_the_patches_in(server, attach):
    attachment = attach(server, "-f", "pthread_mutex_lock")
    server.ask("deadlock")
    wait_until(lambda: server.status("State") == "S")
    assert attachment.interrupt().calls["pthread_mutex_lock"] == 2


def test_program_that_installs_a_filter_meanwhile_is_not_touched_again(server, attach):
    attachment = attach(server, "-f", "first_step")
    server.ask("confine")
    attachment.command.send_signal(signal.SIGINT)
    assert "stay wrapped" in attachment.command.communicate(timeout=60)[1]
    assert attachment.command.returncode == 1
    assert attachment.path.exists()


def test_environment_descriptors_timers_and_mask_stay_as_they_were(server, attach):
    def look():
        descriptors = sorted(path.name for path in target.glob(f"/proc/{server.pid}/fd/*"))
        return server.ask("variables"), descriptors, server.read("timers"), server.status("SigBlk")

    before = look()
    attach(server, "--presets", "io").interrupt()
    assert look() == before
    server.finish()


def test_child_gets_its_own_code_and_records_nothing(server, attach):
    code = server.ask()
    attachment = attach(server, "-f", "first_step")
    assert server.ask("fork") == code
    assert server.child.stdout.readline() == "0\n"
    assert not attachment.interrupt().calls


def test_child_of_an_attached_program_can_be_attached_to(server, attach):
    code = server.ask()
    attachment = attach(server, "-f", "first_step")
    server.pid = int(server.ask("hand-over")[0])
    attachment.interrupt()
    attachment = attach(server, "-f", "second_step")
    server.ask("call 9")
    server.ask("burn")
    report = attachment.interrupt()
    assert report.calls == {"second_step": 9, "marked": 9}
    assert "burn" in {row["name"] for row in report["sampled"]["functions"]}
    assert server.ask() == code


def test_borrowed_thread_resumes_its_sleep(server):
    server.ask("sleep")
    attach_briefly(server.pid)
    assert server.child.stdout.readline() == "0\n"


@pytest.mark.parametrize("ending", ["exit", "kill", "exec"])
def test_calls_are_reported_if_the_program_ends_first(server, attach, ending):
    attachment = attach(server, "-f", "first_step")
    server.ask("call 12")
    (capture,) = {line.split()[5] for line in server.read("maps").splitlines() if ".capture" in line}
    if ending == "exit":
        server.finish()
    elif ending == "kill":
        server.child.kill()
    else:
        server.child.stdin.write("exec\n")
        server.child.stdin.flush()
    assert attachment.wait().calls["first_step"] == 12
    assert not target.glob(capture)


def test_killed_command_still_leaves_the_code_as_it_was(server, attach):
    code = server.ask()
    attachment = attach(server, "-f", "first_step")
    target.kill(-attachment.command.pid, signal.SIGKILL)
    attachment.command.communicate(timeout=60)
    assert server.ask() == code


def kill_command_and_worker(command):
    with contextlib.suppress(OSError):
        for worker in target.read_bytes(f"/proc/{command.pid}/task/{command.pid}/children").decode().split():
            target.kill(int(worker), signal.SIGKILL)
    command.kill()
    command.communicate(timeout=60)


def test_next_attach_ends_a_recording_that_was_abandoned(server, attach):
    code = server.ask()
    kill_command_and_worker(attach(server, "-f", "first_step").command)
    assert server.ask() != code
    attachment = attach(server, "-f", "second_step")
    server.ask("call 5")
    assert attachment.interrupt().calls == {"second_step": 5, "marked": 5}
    assert server.ask() == code


def check_all_go_on(server, code):
    before = server.ask()
    assert before[0] == code
    wait_until(lambda: all(old == "0" or old != new for old, new in zip(before[1:], server.ask()[1:], strict=True)))


PATTERNS = (["-f", "work_*"], [], ["--presets", "alloc,io"], ["-f", "work_*,__cxa_throw", "--budget", "5%"])


@pytest.mark.parametrize("cycles", [8, pytest.param(1000, marks=pytest.mark.large)])
def test_cycles_leave_a_busy_program_right_and_no_larger(busy, cycles):
    with busy() as server:
        code, sizes = server.ask()[0], []
        for cycle in range(cycles):
            attach_briefly(server.pid, *PATTERNS[cycle % len(PATTERNS)])
            sizes.append(int(server.status("RssAnon")))
        check_all_go_on(server, code)
        server.finish()
    # A recording's memory is given back at a later pause, and malloc's own varies.
    assert min(sizes[-len(PATTERNS) :]) < max(sizes[: max(8, cycles // 10)]) + 512


@pytest.mark.parametrize("kind", ["spin", "allocate", "throw", "compute", "load", "events"])
def test_only_thread_can_be_borrowed_in_the_middle_of_its_work(busy, kind):
    with busy("alone", kind) as server:
        for _ in range(3):
            attach_briefly(server.pid, "-f", "work_*")
        assert server.child.poll() is None, server.child.stderr.read()


def kill_at_random(server, kill, rounds):
    for _ in range(rounds):
        arguments = ["attach", "--quiet", "-o", "/dev/null", "--duration", "5ms", "-f", "work_*", str(server.pid)]
        command = start([PLAIN_COMMAND, *arguments], stderr=subprocess.PIPE)
        time.sleep(random.uniform(0, 0.1))
        kill(command)


@pytest.mark.parametrize("rounds", [5, pytest.param(200, marks=pytest.mark.large)])
def test_program_survives_the_command_being_killed_at_any_moment(busy, rounds):
    def kill(command):
        target.kill(-command.pid, signal.SIGKILL)
        command.communicate(timeout=60)

    with busy() as server:
        code = server.ask()[0]
        kill_at_random(server, kill, rounds)
        check_all_go_on(server, code)
        server.finish()


@pytest.mark.large
def test_borrowed_thread_finds_its_way_back_if_its_tracer_dies(busy):
    with busy("spin", "allocate", "throw", "compute", "load", "start", "signal") as server:
        code = server.ask()[0]
        kill_at_random(server, kill_command_and_worker, 40)
        attach_briefly(server.pid)
        check_all_go_on(server, code)
        server.finish()


def test_thread_gets_its_vector_registers_back_without_its_tracer(busy):
    with busy("alone", "compute") as server:
        command = start([PLAIN_COMMAND, "attach", "-o", "/dev/null", str(server.pid)], stderr=subprocess.PIPE)
        while (
            not int(server.status("SigBlk"), 16) and command.poll() is None and "libprof.so" not in server.read("maps")
        ):
            pass
        kill_command_and_worker(command)
        wait_until(lambda: not int(server.status("SigBlk"), 16))
        assert checked_report(attach_briefly(server.pid, "-f", "work_sum", duration="200ms")).calls["work_sum"]
        assert server.child.poll() is None


@only_root
def test_root_attaches_to_another_user_who_cannot_read_the_library(puppet_path, public_folder, tmp_path):
    for name in (
        "libprof",
        "libprof.so",
        "libprof-events.so",
        "libprof-itt.so",
        "libprof-opencl.so",
        *(path.name for path in BUILD.glob("libZydis*")),
    ):
        shutil.copy(BUILD / name, tmp_path)
    tmp_path.chmod(0o700)
    with running(shutil.copy(puppet_path, public_folder), **NOBODY) as server:
        attachment = begin_attachment(tmp_path / "libprof", server.pid, tmp_path / "r.json", "-f", "first_step")
        server.ask("call 4")
        assert attachment.interrupt().calls["first_step"] == 4
        assert "libprof.so (deleted)" in server.read("maps")


def test_it_reaches_into_another_mount_namespace(puppet_path, attach):
    if run(["unshare", "--mount", "true"]).status != 0:
        pytest.skip("no mount namespace can be made")
    script = f"""mount -t tmpfs none /mnt && cp {puppet_path} /mnt/inside && mount -t tmpfs none {BUILD.resolve()} &&
                 mount -t tmpfs none /tmp && exec /mnt/inside"""
    with running("unshare", "--mount", "sh", "-c", script) as server:
        attachment = attach(server, "-f", "first_step")
        server.ask("call 4")
        server.ask("burn")
        report = attachment.interrupt()
        assert report.calls["first_step"] == 4
        assert "burn" in {row["name"] for row in report["sampled"]["functions"]}
        assert not target.glob(f"/proc/{server.pid}/root/tmp/libprof-attach-*")


def check_refusal(server, words, *options, command=(COMMAND,), **popen):
    before = server.read("maps")
    done = run([*command, "attach", "--duration", "10ms", "-o", "/dev/null", *options, str(server.pid)], **popen)
    assert done.status == 2
    assert words in done.err
    assert server.read("maps") == before


def test_static_program_is_refused(program):
    with running(program("attach_puppet.c", "-static", "-DIS_STATIC")) as server:
        check_refusal(server, "linked statically")


def test_program_with_its_own_filter_is_refused(server):
    assert server.ask("confine") == ["0"]
    check_refusal(server, "seccomp filter")


def test_stopped_program_is_refused(server):
    server.child.send_signal(signal.SIGSTOP)
    wait_until(lambda: server.status("State") == "T")
    check_refusal(server, f"kill -CONT {server.pid}")


def test_program_with_a_tracer_is_refused(server):
    with start(["strace", "-o", "/dev/null", "-qq", "-p", str(server.pid)]) as tracer:
        try:
            wait_until(lambda: server.status("TracerPid") != "0")
            check_refusal(server, f"pid {tracer.pid} (strace) is tracing it")
        finally:
            tracer.terminate()


def test_second_command_is_refused_while_the_first_records(server, attach):
    attachment = attach(server, "--collectors=-sampler")
    check_refusal(server, "another `libprof attach`")
    attachment.interrupt()


def test_program_under_libprof_is_refused(puppet_path, tmp_path):
    with running(puppet_path, env=preloaded(tmp_path, collectors="-sampler")) as server:
        check_refusal(server, "libprof top")


def test_collector_that_cannot_come_late_is_refused(server):
    check_refusal(server, "rusage collector must be there", "--collectors", "+rusage")


@only_root
def test_another_users_program_is_refused(server, public_folder):
    check_refusal(server, "another user", command=[shutil.copy(PLAIN_COMMAND, public_folder)], **NOBODY)


@only_root
def test_root_without_the_capability_is_refused(server):
    check_refusal(server, "CAP_SYS_PTRACE", command=["setpriv", "--bounding-set=-sys_ptrace", PLAIN_COMMAND])


@pytest.mark.parametrize(
    ("order", "words"), [("deadlock", "libprof stacks"), ("handler", "signal"), ("flood", "write")]
)
def test_program_with_no_safe_point_is_refused(server, order, words):
    server.ask(order)
    wait_until(lambda: server.status("State") == "S")
    check_refusal(server, words, command=[PLAIN_COMMAND])


@pytest.mark.parametrize("operands", [[], ["abc"], ["1", "2"], ["0"]])
def test_anything_but_one_pid_is_refused(operands):
    done = libprof("attach", *operands)
    assert done.status == 2
    assert "name one process" in done.err


def test_manuals_commands_run(server, tmp_path):
    commands = manual.script("attach.md").replace("4242", str(server.pid)).replace("--duration 10s", "")
    done = manual.follow(commands.replace("libprof attach", "libprof attach --duration 50ms"), tmp_path)
    assert done.out.count("while attached") == 2
