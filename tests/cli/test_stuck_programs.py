"""libprof stacks, on programs that are really stuck."""

import contextlib
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from harness import BUILD, ROOT, TESTS, compile_with, libprof, preloaded, run, succeed, target
from live import started, wait_for
from pythons import interpreter
from test_jobs import OPEN_MPI

PLAIN = BUILD / "libprof"
SOURCE, SCRIPT = TESTS / "programs/stuck.c", TESTS / "programs/stuck.py"
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
UNHARMED = "0 faults, 0 signals lost\n"
# aarch64 has neither of these system calls, so glibc makes others.
PAUSE, EPOLL_WAIT = ("ppoll", "epoll_pwait") if target.ARCH == "aarch64" else ("pause", "epoll_wait")
needs_root = pytest.mark.skipif(os.getuid() != 0, reason="only root can become another user or make namespaces")


@contextlib.contextmanager
def ready(command, lines=1, **options):
    with started(command, **options) as child:
        for _ in range(lines):
            assert child.stdout.readline() == "ready\n"
        yield child


def thread_status(pid, key):
    """By the thread's name."""
    texts = [target.read_bytes(path).decode() for path in target.glob(f"/proc/{pid}/task/*/status")]
    return {re.search(r"Name:\t(.*)", text)[1]: re.search(rf"^{key}:\t(.*)", text, re.M)[1] for text in texts}


def groups(text):
    """Each heading, with the lines below it, whose columns are one space apart."""
    blocks = [block.splitlines() for block in text.split("\n\n")]
    return {
        head: [" ".join(line.split()) for line in lines]
        for head, *lines in blocks
        if re.match(r"(.*, )?threads? [^:]* \(", head)
    }


def group(text, word):
    (lines,) = [lines for head, lines in groups(text).items() if word in head]
    return lines


def names(lines):
    return [line if line.startswith("(") else line.split()[0] for line in lines]


def stacks_once(pid, accept, *options):
    """A program is ready a little before all its threads are stuck."""
    done = wait_for(lambda: libprof("stacks", *options, str(pid)), lambda done: accept(done.out), seconds=20)
    assert done.status == 0, done.err
    return done


def deadlocked(pid, *options):
    return stacks_once(pid, lambda out: "Deadlock" in out and len(groups(out)) == 4, *options)


def place(path, mark):
    (number,) = [
        n for n, text in enumerate(path.read_text().splitlines(), 1) if re.search(rf"[*#] {mark}( \*/)?$", text)
    ]
    return f"{path}:{number}"


def ending(child):
    return child.communicate("\n", timeout=60)[0]


@pytest.fixture
def stuck(program):
    return program("stuck.c", "-g")


@pytest.mark.parametrize("flags", ["-O2", "-O0", "-fno-omit-frame-pointer", "-static"])
def test_deadlock_is_named_with_its_lines_and_equal_stacks_are_grouped(program, flags):
    with ready([program("stuck.c", "-g", *{flags} - {"-O2"}), "deadlock"]) as child:
        out = deadlocked(child.pid).out
        tids = thread_status(child.pid, "Pid")
    deposit, withdraw = tids["deposit"], tids["withdraw"]
    assert out.startswith(
        f"Deadlock in pid {child.pid}: thread {deposit} waits for a mutex that {withdraw} holds, "
        f"which waits for one that {deposit} holds.\npid {child.pid}, 6 threads: "
    )
    lines = groups(out)[f"thread {deposit} (deposit): blocked in futex, for a mutex held by thread {withdraw}"]
    own = lines.index(f"take_both {place(SOURCE, 'second lock')}")
    assert "pthread_mutex_lock" in lines[own - 1]
    assert lines[own + 1] == f"t_deposit {place(SOURCE, 'deposit')}"
    assert names(lines)[own + 2] == "t_teller"
    assert re.search(rf"^threads [\d, -]+ \(idle\\x1b\[2J\): blocked in {PAUSE}$", out, re.M)
    assert "\033" not in out
    assert "unknown" not in out
    assert "guess" not in out


def test_program_under_libprof_shows_its_open_calls_and_the_callers_behind_them(program, tmp_path):
    with ready([program("stuck.c", "-g", "-O0"), "deadlock"], env=preloaded(tmp_path, "t_*")) as child:
        out, everything = deadlocked(child.pid).out, deadlocked(child.pid, "--all").out
    lines = group(out, "(withdraw)")
    assert re.fullmatch(r"open calls: t_teller / t_withdraw, the last for [\d.]+ \w+", lines[0])
    assert "take_both t_withdraw t_teller" in " ".join(names(lines))
    assert "unknown" not in out
    assert "stub_pool" not in out
    assert "stub_pool" in everything


def test_recursion_signal_handlers_and_frames_that_grew(stuck):
    with ready([stuck, "shapes"]) as child:
        out = stacks_once(child.pid, lambda out: out.count(f"blocked in {PAUSE}") == 4).out
    assert names(group(out, "(deep)"))[1:5] == ["descend", "descend", "(that frame 299 more times)", "deep"]
    assert names(group(out, "(interrupted)"))[1:3] == ["in_handler", "(signal)"]
    assert "interrupted" in names(group(out, "(interrupted)"))
    assert [name for name in names(group(out, "(grown)")) if "guess" not in name][1:3] == ["grow", "grown"]
    # aarch64's functions save the frame pointer, so nothing need be guessed.
    caller = "grown_by_pointer" if target.ARCH == "aarch64" else "(the callers below are a guess)"
    assert names(group(out, "(pointer)"))[1:3] == ["grow", caller]


def test_blocked_threads_are_not_even_woken_and_nothing_is_loaded(program):
    with ready([program("stuck.c", "-g", "-O0"), "blocked"]) as child:
        stacks_once(child.pid, lambda out: out.count(": blocked in") == 5)

        def traces():
            return thread_status(child.pid, "voluntary_ctxt_switches"), target.read_bytes(f"/proc/{child.pid}/maps")

        before = traces()
        out = libprof("stacks", str(child.pid)).out
        assert traces() == before
        assert ending(child) == UNHARMED
    assert names(group(out, f"(event): blocked in {EPOLL_WAIT}"))[1] == "await_event"
    assert names(group(out, "(signal): blocked in rt_sigtimedwait"))[1] == "await_signal"
    assert names(group(out, "(byte): blocked in recvfrom"))[1] == "await_byte"
    assert names(group(out, "(pour): blocked in write"))[1] == "pour"
    assert "unknown" not in out


def test_thread_that_keeps_writing_to_a_pipe_sees_no_write_end_short(stuck):
    with ready([stuck, "piping"]) as child:
        outs = [succeed([PLAIN, "stacks", str(child.pid)]).out for _ in range(4)]
        assert ending(child) == UNHARMED
    assert "pour" in names(group(outs[-1], "(pour)"))


@pytest.mark.parametrize(
    ("way", "threads", "times"), [("blocked", ["event", "signal", "byte"], 5), ("signals", ["signals"], 300)]
)
def test_stop_makes_no_call_fail_and_loses_no_signal(program, stuck, way, threads, times):
    folder = ROOT / "cli/commands/stacks"
    parts = [folder / "thread_stop.c", folder / "system_calls.c", folder / f"{target.ARCH}/machine_frames.c"]
    flags = [f"-I{ROOT}/report/base/{target.ARCH}", "-ffunction-sections", "-Wl,--gc-sections"]
    parts += [*ROOT.glob(f"cli/live/{target.ARCH}/*.c"), *ROOT.glob(f"report/base/{target.ARCH}/*.[cS]")]
    stopper = program("stopper.c", *parts, ROOT / "report/base/sys.c", *flags)
    with ready([stuck, way]) as child:
        tids = thread_status(child.pid, "Pid")
        succeed([stopper, str(times), *(tids[name] for name in threads)])
        assert ending(child) == UNHARMED


def test_no_stop_leaves_out_only_the_running_thread(stuck):
    with ready([stuck, "spin"]) as child:
        assert names(group(stacks_once(child.pid, lambda out: "blocked in read" in out).out, "(spin)"))[0] == "spin"
        before = thread_status(child.pid, "voluntary_ctxt_switches")
        done = libprof("stacks", "--no-stop", str(child.pid))
        assert thread_status(child.pid, "voluntary_ctxt_switches") == before
    assert done.status == 1
    assert "Leave out --no-stop" in group(done.out, "(spin): running")[0]
    assert "main" in names(group(done.out, "(stuck)"))


def test_stopped_process_is_read_and_stays_stopped(stuck):
    with ready([stuck, "spin"]) as child:
        child.send_signal(signal.SIGSTOP)
        stacks_once(child.pid, lambda out: out.count("): stopped") == 2)
        assert set(thread_status(child.pid, "State").values()) == {"T (stopped)"}


def test_process_whose_main_thread_has_ended(stuck):
    with ready([stuck, "orphan"]) as child:
        out = stacks_once(child.pid, lambda out: ", 1 thread: " in out and f"blocked in {PAUSE}" in out).out
    assert names(group(out, "(orphan)"))[1] == "idle"


def test_python_deadlock_has_lines_among_native_frames(python):
    with ready([python, SCRIPT], 2) as child:
        waiting = f"Account.überweisen {place(SCRIPT, 'second lock')}"
        out = stacks_once(child.pid, lambda out: " ".join(out.split()).count(waiting) == 2).out
    main, other = groups(out).values()
    assert main[-3:-1] == [waiting, f"main {place(SCRIPT, 'in main')}"]
    inner, outer = (
        other.index(f"compare {place(SCRIPT, 'under qsort')}"),
        other.index(f"sort {place(SCRIPT, 'call of qsort')}"),
    )
    assert other[inner - 1] == waiting
    assert any("qsort" in line for line in other[inner:outer])
    assert names(other)[-1] == "Thread._bootstrap"
    assert "_PyEval" not in out


def test_running_python_and_the_wait_for_the_gil():
    with ready([interpreter("debian"), SCRIPT, "spin"]) as child:
        (lines,) = groups(stacks_once(child.pid, lambda out: "): running\n    spin " in out).out).values()
        assert names(lines) == ["spin", "main", "<module>"]
        assert "_PyEval_EvalFrameDefault" in libprof("stacks", "--all", str(child.pid)).out
    with ready([interpreter("debian"), SCRIPT, "gil"]) as child:
        out = stacks_once(child.pid, lambda out: f"blocked in {PAUSE}" in out and "(waiting for the GIL)" in out).out
    assert any("libffi" in line for line in group(out, f"blocked in {PAUSE}"))
    assert "hold_gil" in names(group(out, f"blocked in {PAUSE}"))
    assert "unknown" not in out


@pytest.mark.large
def test_python_that_is_too_old_is_said_to_have_only_native_frames():
    with ready([interpreter("3.8"), SCRIPT], 2) as child:
        done = libprof("stacks", str(child.pid))
    assert "only native frames" in done.err
    assert "_PyEval_EvalFrameDefault" in done.out


@pytest.mark.parametrize("wrapper", [[], pytest.param([PLAIN, "run", "-p", "mpi", "--"], marks=pytest.mark.large)])
def test_rank_that_differs_is_found_from_mpirun_and_from_pids(tmp_path, wrapper):
    app = compile_with("mpicc.openmpi", tmp_path / "app", "-g", "-x", "c", TESTS / "programs/stuck_rank.c.in")
    with ready(["mpirun.openmpi", "-n", "4", *wrapper, app, "2"], 4, cwd=tmp_path, env=OPEN_MPI) as child:
        try:
            out = stacks_once(
                child.pid, lambda out: "ranks 0-1, 3, threads" in out and f"blocked in {PAUSE}" in out
            ).out
            pids = dict(map(reversed, re.findall(r"^pid (\d+), rank (\d)", out, re.M)))
            same = libprof("stacks", pids["0"], f"{pids['1']},{pids['3']}").out
        finally:
            child.terminate()
            child.wait(60)
    verdict, odd, usual = out.splitlines()[:3]
    assert verdict == "Rank 2 differs from the other 3:"
    assert re.fullmatch(r"  rank 2 +main \(stuck_rank.c.in:21\) / load_batch \S+ / pause \S+", odd)
    assert usual == "  ranks 0-1, 3  main (stuck_rank.c.in:22) / MPI_Allreduce"
    assert "mpirun" not in out
    assert ("open calls: MPI_Allreduce" in out) == bool(wrapper)
    assert same.startswith("All 3 ranks are in the same place:\n")
    assert "Not compared: rank 2 of 4 " in same


@pytest.mark.large
def test_rank_that_differs_is_found_from_torchrun():
    torch = ROOT / ".deps/torch/bin/python3"
    if not torch.exists():
        pytest.skip("PyTorch is not installed")
    launch = [torch, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    loopback = ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    with ready([*launch, *loopback, TESTS / "programs/stuck_rank.py"], 2, env={"GLOO_SOCKET_IFNAME": "lo"}) as child:
        try:
            out = stacks_once(child.pid, lambda out: "load_batch" in out and "c10d::Work::wait" in out).out
        finally:
            child.terminate()
            child.wait(60)
    verdict, odd, usual = out.splitlines()[:3]
    assert verdict == "Rank 1 differs from the other:"
    assert odd == "  rank 1  train (stuck_rank.py:16) / load_batch (stuck_rank.py:10)"
    assert re.fullmatch(r"  rank 0  train \(stuck_rank.py:17\) / .*all_reduce .*", usual)


def test_processes_without_ranks_are_compared_by_pid(stuck):
    with ready([stuck, "idle"]) as one, ready([stuck, "idle"]) as two, ready([interpreter("debian"), SCRIPT], 2) as odd:
        stacks_once(
            f"{one.pid} {two.pid} {odd.pid}", lambda out: out.startswith(f"Pid {odd.pid} differs from the other 2:")
        )


@needs_root
def test_symbols_and_debug_files_are_found_in_other_namespaces(stuck, tmp_path):
    """The same path holds another program outside."""
    shutil.copy("/bin/true", tmp_path / "app")
    inside = f"""mount -t tmpfs none {tmp_path} && cd {tmp_path} && objcopy --only-keep-debug {stuck} app.debug &&
        objcopy --strip-all --add-gnu-debuglink=app.debug {stuck} app && exec ./app deadlock"""
    with ready(["unshare", "--mount-proc", "--pid", "--fork", "sh", "-c", inside]) as child:
        out = stacks_once(child.pid, lambda out: "Deadlock" in out).out
    assert f"t_deposit {place(SOURCE, 'deposit')}" in group(out, "(deposit)")


def test_program_that_was_replaced_on_disk(stuck, tmp_path):
    app = Path(shutil.copy(stuck, tmp_path / "app"))
    with ready([app, "deadlock"]) as child:
        app.unlink()
        shutil.copy("/bin/true", app)
        assert f"t_deposit {place(SOURCE, 'deposit')}" in group(deadlocked(child.pid).out, "(deposit)")


def test_with_a_tracer_there_only_the_running_thread_is_refused(stuck):
    seize = f"import ctypes, sys; assert not ctypes.CDLL(None).ptrace({0x4206}, int(sys.argv[1]), 0, 0)"
    with ready([stuck, "spin"]) as child:
        tid = thread_status(child.pid, "Pid")["spin"]
        with ready([interpreter("debian"), "-uc", f"{seize}; print('ready'); input()", tid]) as tracer:
            done = libprof("stacks", str(child.pid))
    assert done.status == 1
    assert group(done.out, "(spin)") == [
        f"not read: pid {tracer.pid} (python3) is tracing it already. Detach or end that first"
    ]
    assert "main" in names(group(done.out, "(stuck)"))


def with_yama(scope):
    """Shows that setting to the command alone. It is the user namespace that makes the kernel refuse."""
    pretend = (
        f"cd /proc/sys && mount -t tmpfs none kernel && mkdir kernel/yama && echo {scope} > kernel/yama/ptrace_scope"
    )
    return [
        "unshare",
        "--mount",
        "sh",
        "-c",
        f'{pretend} && exec "$@"',
        "-",
        *AS_NOBODY,
        "unshare",
        "--map-current-user",
    ]


@pytest.mark.parametrize(
    ("owner", "way", "asker", "words"),
    [
        ([], "idle", AS_NOBODY, "it belongs to another user (uid 0). Run this with sudo"),
        (AS_NOBODY, "idle", ["setpriv", "--bounding-set=-sys_ptrace"], "docker run --cap-add SYS_PTRACE"),
        ([], "idle", ["setpriv", "--bounding-set=-sys_ptrace"], "it has capabilities that this command has not"),
        (AS_NOBODY, "undumpable", AS_NOBODY, "made itself undumpable. Run this with sudo"),
        (AS_NOBODY, "idle", with_yama(1), "sudo sysctl kernel.yama.ptrace_scope=0"),
        (AS_NOBODY, "idle", with_yama(3), "Yama forbids all tracing until the next boot"),
    ],
    ids=["user", "root", "capabilities", "undumpable", "yama", "yama for good"],
)
@needs_root
def test_refusal_names_the_way_out(stuck, public_folder, owner, way, asker, words):
    app, command = (shutil.copy(path, public_folder) for path in (stuck, PLAIN))
    with ready([*owner, app, way]) as child:
        done = run([*asker, command, "stacks", str(child.pid)])
    assert (done.status, done.out) == (2, "")
    assert done.err.startswith(f"libprof: pid {child.pid} cannot be read: ")
    assert words in done.err


def test_what_is_no_running_process_is_refused(stuck):
    for operands, words in ([], "name a PID"), (["12x"], "pgrep"), (["0"], "not a pid"), (["9" * 20], "not a pid"):
        done = libprof("stacks", *operands)
        assert (done.status, done.out) == (2, "")
        assert words in done.err
    with ready([stuck, "idle"]) as child, started(["true"]) as ended:
        os.waitid(os.P_PID, ended.pid, os.WEXITED | os.WNOWAIT)
        done = libprof("stacks", str(child.pid), str(ended.pid), str(2**31 - 1))
    assert done.status == 1
    assert f"pid {ended.pid} cannot be read: it has ended" in done.err
    assert "there is no such process" in done.err
    assert f"pid {child.pid}, 2 threads" in done.out
