"""`libprof run --via` and `libprof fetch`."""

import fcntl
import json
import os
import pty
import random
import re
import select
import shlex
import shutil
import signal
import subprocess
import termios
from pathlib import Path

import pytest

import manual
import remote_host
from harness import BUILD, COMMAND, ROOT, compile_with, libprof, read_report, run, start
from remote_host import wait_until

SSH = "ssh gpu1"
CONDA_PAPI = ROOT / ".deps/papi/lib/libpapi.so"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
WAIT_FOR_GO = 'until [ -e "$0" ]; do sleep 0.02; done'
ODD_ARGUMENTS = ['it\'s "$HOME" `id` $(id) \\ ; | & * ~', "", " two\nlines ", "'", "-n", "é\udcff", "x" * 100000]


@pytest.fixture(scope="module")
def remote(program):
    with remote_host.serve() as host:
        host.put(program("calls.c"))
        host.put(program("endings.c"))
        yield host


class User:
    """Types commands in a local folder of its own."""

    def __init__(self, remote, folder):
        self.remote, self.folder, self.reports = remote, folder, folder / "reports"
        self.env = remote.env | {"SSH_PID_FILE": folder / "ssh.pid"}
        self.env["PATH"] += f":{COMMAND.parent}"
        self.go = remote.home / f"go-{folder.name}"
        self.cache = folder / "home/.cache/libprof/remote"
        self.nearby = f"env -i HOME={folder}/home"

    def words(self, via, options, command):
        return ["run", "--via", via, "-o", f"{self.reports}/", *options, "--", *command]

    def run(self, *command, via=SSH, options=(), **keywords):
        return libprof(*self.words(via, options, command), cwd=self.folder, env=self.env, **keywords)

    def start(self, *command, via=SSH, options=(), **keywords):
        return start([COMMAND, *self.words(via, options, command)], self.folder, self.env, **PIPES | keywords)

    def shell(self, line):
        return run(["sh", "-ec", line], self.folder, self.env)

    def signal_ssh(self, number):
        os.kill(int((self.folder / "ssh.pid").read_text()), number)


@pytest.fixture
def user(remote, tmp_path):
    user = User(remote, tmp_path)
    yield user
    user.go.touch()


def advised(err):
    return re.search(r": (libprof fetch .*)", err if isinstance(err, str) else err.decode())[1]


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]


def test_manual_is_run_as_written(user, remote):
    manual.save_files(user.folder)
    compile_with("gcc", user.folder / "heap.so", "-shared", "-fPIC", user.folder / "heap.c")
    (user.folder / "hot.txt").write_text("# hot\r\nsqlite3_prepare_v2\r\n")
    (remote.home / "work").mkdir()
    (remote.home / "work/app").write_text('#!/bin/sh\nexec sqlite3 :memory: "select ${THREADS:-0}"\n')
    (remote.home / "work/app").chmod(0o755)
    done = user.shell(manual.script("machines.md", "Remote hosts"))
    assert (done.status, done.out) == (0, "far away\n4\n0\n0\n0\n1\n"), done.err
    here = read_report(*user.folder.glob("libprof.*.json"))
    assert here.calls["sqlite3_step"] == 2
    assert here["warnings"] == []
    assert set(here.row("sqlite3_prepare_v2")["counters"]) == {"heap::GROWTH", "perf::PAGE-FAULTS"}
    (process,) = read_report(user.folder / "runs")["processes"]
    assert process["report"] == f"{user.folder}/runs/{process['host']}.{process['pid']}.json"
    assert len({process["run"] for process in read_report(user.folder / "io")["processes"]}) == 3


@pytest.mark.parametrize("through", ["ssh", "bash", "dash", "busybox", "whole lines"])
def test_arguments_streams_and_status_are_exact(through, user, remote):
    tools = user.folder / "tools"
    tools.mkdir()
    if through == "busybox":
        assert run([remote_host.BUSYBOX, "--install", "-s", tools]).status == 0
    elif through in ("bash", "dash"):
        (tools / "sh").symlink_to(shutil.which(through))
    via = {
        "ssh": SSH,
        "busybox": f"{user.nearby} PATH={tools}",
        "whole lines": f'sh -c \'"$@" | LC_ALL=C grep -a --line-buffered ""\' - {user.nearby}',
    }.get(through, f"{user.nearby} PATH={tools}:/usr/bin:/bin")
    data = random.Random(1).randbytes(5 << 20)
    script = 'printf "%s\\0" "$@" >&2; cat; "$0" repeat 20 >/dev/null; exit 7'
    child = user.start("sh", "-c", script, remote.home / "calls", *ODD_ARGUMENTS, via=via, options=["-qf", "t_pair"])
    out, err = child.communicate(data, timeout=120)
    assert (child.returncode, err) == (7, b"".join(os.fsencode(word) + b"\0" for word in ODD_ARGUMENTS))
    assert out == data
    assert read_report(user.reports).calls == {"t_pair": 20}


def test_streams_that_go_to_one_place_keep_their_order(user):
    script = "for n in $(seq 300); do echo $n; echo $n >&2; done"
    child = user.start("sh", "-c", script, via=user.nearby, options=["-q"], stderr=subprocess.STDOUT)
    assert child.communicate(timeout=60)[0].decode() == "".join(f"{n}\n{n}\n" for n in range(1, 301))


def test_program_gets_sigpipe_when_its_reader_goes(user):
    with user.start("yes", via=user.nearby) as child:
        assert child.stdout.read(2) == b"y\n"
        child.stdout.close()
        assert child.wait(60) == -signal.SIGPIPE


def test_program_inherits_nothing_of_the_machinery(user):
    script = "ls /proc/$$/fd; grep -E 'Sig(Blk|Ign)' /proc/self/status; umask; env | grep -i libprof_ | cut -d= -f1"
    done = user.run("bash", "-c", script + " | sort", via=f"umask 027; {user.nearby} LIBPROF_DELAY=9s", options=["-q"])
    run_variables = [f"LIBPROF_RUN_{name}" for name in ("FOLDER", "ID", "JOURNAL")]
    # What make starts has glibc's own signals ignored.
    signals_alone = run(["grep", "-E", "Sig(Blk|Ign)", "/proc/self/status"]).out.split()
    assert done.out.split() == [
        *("0", "1", "2", *signals_alone, "0027"),
        *("LIBPROF_OUTPUT", "LIBPROF_QUIET", *run_variables),
    ]


def test_counter_and_plugin_travel_with_what_they_load(user, program):
    (user.folder / "deep.c").write_text("int deep(void) { return 1; }")
    (user.folder / "helper.c").write_text("int deep(void); int helper(void) { return deep(); }")
    linking = ["-shared", "-fPIC", f"-L{user.folder}", "-Wl,--no-as-needed", f"-Wl,-rpath,{user.folder}"]
    compile_with("gcc", user.folder / "libdeep.so", user.folder / "deep.c", *linking)
    compile_with("gcc", user.folder / "libhelper.so", user.folder / "helper.c", *linking, "-ldeep")
    shutil.copy(program("faulty_collector.c", *linking, "-lhelper"), user.folder / "my plugin.so")
    # The files are taken away before the program starts, for a remote host that is the same user.
    script = f"rm -f {user.folder}/*.so 2>/dev/null; exec ./calls touch 1000"
    options = ["-f", "t_touch", "--collectors", "my plugin.so", "--papi-events", "perf::PAGE-FAULTS"]
    assert user.run("sh", "-c", script, options=options).status == 0
    report = read_report(user.reports)
    counters = report.row("t_touch")["counters"]
    assert counters["sevens"] == 7
    assert 1000 <= counters["perf::PAGE-FAULTS"] <= 1005
    assert report["warnings"] == []


@pytest.mark.skipif(not CONDA_PAPI.exists(), reason="PAPI 7.2 is not installed: it needs micromamba")
def test_papi_travels_with_libpfm(user, remote):
    event = "perf::PERF_COUNT_SW_PAGE_FAULTS_MIN"
    options = ["-f", "t_touch", "--papi-events", event, "--papi-library", CONDA_PAPI]
    assert user.run("./calls", "touch", "1000", options=options).status == 0
    report = read_report(user.reports)
    library = Path(report.collector("papi")["details"]["library"])
    assert 1000 <= report.row("t_touch")["counters"][event] <= 1005
    assert library.is_relative_to(remote.home)
    assert (library.parent / "libpfm.so.4").exists()


def test_event_timer_and_unwinder_travel_when_asked_for(user):
    options = ["-q", "--collectors", "+cuda-events", "--stacks"]
    preloaded = user.run("sh", "-c", "echo $LD_PRELOAD", via=user.nearby, options=options).out.strip().split(":")
    (folder,) = (user.cache / "files").iterdir()
    assert preloaded == [f"{folder}/libprof.so", f"{folder}/libprof-events.so"]
    assert (folder / "libunwind.so.8").exists()


def test_files_are_sent_once_and_again_if_changed_or_damaged(user, remote):
    def bytes_sent(function, *more):
        (user.folder / "hot.txt").write_text(function)
        shutil.rmtree(user.reports, ignore_errors=True)
        via, options = f"tee sent | {user.nearby}", ["--functions-file", "hot.txt", *more]
        done = user.run(remote.home / "calls", "touch", "1", via=via, options=options)
        assert done.status == 0, done.err
        assert read_report(user.reports).calls["t_touch"] == (function == "t_touch"), done.err
        return (user.folder / "sent").stat().st_size

    library_size = (BUILD / "libprof.so").stat().st_size
    assert bytes_sent("t_other") > library_size
    assert bytes_sent("t_touch") < 10000
    (library,) = user.cache.glob("files/*/libprof.so")
    library.write_bytes(bytes(library_size))
    next(user.cache.glob("agent-*")).write_bytes(b"cut")
    assert bytes_sent("t_touch") > library_size > bytes_sent("t_touch", "--stacks")
    (agent,) = user.cache.glob("agent-*")
    agent.write_bytes(bytes(agent.stat().st_size))
    assert bytes_sent("t_touch") > agent.stat().st_size
    assert user.cache.stat().st_mode & 0o777 == 0o700
    assert not list(user.cache.glob("runs/*"))


def test_agent_needs_only_glibc():
    assert re.findall(r"NEEDED\s+(\S+)", run(["objdump", "-p", BUILD / "remote/agent"]).out) == ["libc.so.6"]


@pytest.mark.parametrize("flaw", ["no home", "shared", "link", "colon"])
def test_cache_is_only_ever_a_private_folder(flaw, user, remote):
    user.cache.parent.mkdir(parents=True)
    (user.folder / "elsewhere").mkdir(0o700)
    if flaw == "shared":
        user.cache.mkdir()
        user.cache.chmod(0o770)
    elif flaw == "link":
        user.cache.symlink_to(user.folder / "elsewhere")
    via = {"no home": "env -i", "colon": f"{user.nearby}/a:b"}.get(flaw, user.nearby)
    spare = user.folder / "it's spare"
    via += " " + shlex.quote(f"TMPDIR={spare}")
    assert user.run(remote.home / "calls", "repeat", "3", via=via, options=["-f", "t_pair"]).status == 0
    assert read_report(user.reports).calls == {"t_pair": 3}
    assert not list(user.cache.glob("*"))
    assert list(spare.glob(f"libprof-remote-{os.getuid()}/files/*/libprof.so"))


def test_reports_of_children_and_of_a_killed_program_land(user):
    script = "OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=4 ./calls repeat 5; exec ./endings term"
    done = user.run("sh", "-c", script, options=["-f", "t_pair,t_step", "-o", "reports/%r-%q{LC_ALL}%%.json"])
    report = read_report(user.reports)
    assert done.status == -signal.SIGTERM
    assert report.calls == {"t_pair": 5, "t_step": 1000}
    assert sorted(path.name for path in user.reports.iterdir()) == ["0-C.UTF-8%.json", "3-C.UTF-8%.json"]
    assert [process["ending"] for process in report["processes"]] == ["signal", "exit"]
    assert "t_step" in done.err
    assert "wrote 2 reports" in done.err


def test_remote_host_cannot_name_a_local_path(user, program, profile):
    report = json.loads(profile([program("calls.c"), "repeat", "1"], "t_pair").files[0].read_text())
    report["processes"][0] |= {"host": "../../chosen", "report": f"{user.folder}/chosen.json"}
    script = 'cat >"$HOME/forged"; printf "R%s\\0E\\033[2J\\0" "$HOME/forged" >>"$LIBPROF_RUN_JOURNAL"'
    options = ["--collectors=-sampler", "-o", "reports/%h/a.json"]
    done = user.run("sh", "-c", script, via=user.nearby, options=options, stdin=json.dumps(report))
    assert done.status == 0
    assert "\\x1b[2J" in done.err
    assert not (user.folder / "chosen.json").exists()
    assert list(user.folder.rglob("a.json")) == [user.reports / "_._.._chosen/a.json"]


def test_series_uses_one_connection_and_rewinds_its_input(user):
    options = ["-f", "t_pair", "--warmup", "1", "--repeat", "3"]
    via = f"echo hello >&2; {SSH} env SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=0 SLURM_NTASKS=1"
    done = user.run("sh", "-c", "cat; ./calls repeat 4", via=via, options=options, stdin="in\n")
    assert (done.status, done.out, done.err.count("hello")) == (0, "in\nok\n" * 4, 1)
    assert read_report(user.reports).calls == {"t_pair": 12}
    assert "wrote 6 reports" in done.err
    assert len({process["run"] for process in read_report(user.reports)["processes"]}) == 3


def test_signal_reaches_a_program_whose_output_nobody_reads(user):
    script = 'trap "touch $0; exit 9" TERM; head -c 1000000 /dev/zero; echo >$0.full; while sleep 0.02; do :; done'
    child = user.start("sh", "-c", script, user.folder / "heard", via=user.nearby)
    wait_until((user.folder / "heard.full").exists)
    child.terminate()
    wait_until((user.folder / "heard").exists)
    assert len(child.communicate(timeout=60)[0]) == 1000000
    assert child.returncode == 9


def test_terminal_serves_a_passphrase_then_input_and_job_control(user):
    def expect(pattern):
        nonlocal screen
        while not (match := re.search(pattern, screen)):
            assert select.select([keyboard], [], [], 60)[0], screen
            screen += os.read(keyboard, 4096).decode(errors="replace")
        screen = screen[match.end() :]
        return match

    def press(keys):
        os.write(keyboard, keys.encode())

    screen, (keyboard, terminal) = "", pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    shell = start(
        ["dash", "-i"], user.folder, user.env, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0), **streams
    )
    try:
        script = "read word; echo $word-$$; exec ./endings wait"
        press(f"libprof run --via 'ssh locked' -f t_step -o reports/ -- sh -c '{script}'\n")
        expect("Enter passphrase")
        press(f"{remote_host.PASSPHRASE}\n")
        wait_until(lambda: termios.tcgetattr(terminal)[3] & termios.ECHO)
        press("typed\n")
        pid = expect(r"typed-(\d+)\s+ok")[1]
        press("\x1a")
        expect("Stopped")
        wait_until(lambda: state_of(pid) == "T")
        press("fg\n")
        wait_until(lambda: state_of(pid) != "T")
        press("\x03")
        expect("wrote")
        press("echo status $?\n")
        assert expect(r"status (\d+)")[1] == "130"
        assert read_report(user.reports).calls == {"t_step": 1000}
    finally:
        os.close(keyboard)
        os.close(terminal)
        shell.kill()
        shell.wait()


def test_connection_cut_twice_loses_and_repeats_nothing(user):
    def read_some_then_cut(child):
        out = child.stdout.read(1000)
        user.signal_ssh(signal.SIGKILL)
        with child:
            rest, err = child.stdout.read(), child.stderr.read()
        assert child.returncode == 255
        assert b"connection is lost" in err
        assert not user.reports.exists()
        assert (b"input ends there" in err) == (child.args[0] == COMMAND)
        return out + rest, advised(err)

    script = f"./calls repeat 2; seq 900000; cat; {WAIT_FOR_GO}; echo last words >&2; ./calls repeat 3; exit 5"
    via = "ssh -o 'ServerAliveInterval 60' gpu1"
    first, command = read_some_then_cut(user.start("sh", "-c", script, user.go, via=via, options=["-f", "t_pair"]))
    listed = user.shell(f"libprof fetch --via '{SSH}'").out
    assert re.search(rf"{command[-8:]}  \d{{4}}-.*  running  sh -c ./calls repeat 2", listed)
    second, command = read_some_then_cut(start(["sh", "-c", command], user.folder, user.env, **PIPES))
    user.go.touch()
    done = user.shell(command)
    assert (first + second).decode() + done.out == "ok\n" + "".join(f"{n}\n" for n in range(1, 900001)) + "ok\n"
    assert done.status == 5
    assert "last words\n" in done.err
    assert read_report(user.reports).calls == {"t_pair": 5}
    again = user.shell(command)
    assert again.status == 2
    assert "fetched already" in again.err


def test_hung_connection_is_given_up_on_ctrl_c_and_a_fetch_passes_signals(user):
    child = user.start("./endings", "wait", options=["-f", "t_step"])
    assert child.stdout.read(3) == b"ok\n"
    user.signal_ssh(signal.SIGSTOP)
    child.send_signal(signal.SIGINT)
    err = child.communicate(timeout=60)[1]
    assert child.returncode == 255
    assert b"stopped answering" in err
    fetch = start(["sh", "-c", f"exec {advised(err)}"], user.folder, user.env, **PIPES)
    # The dying ssh may have delivered the signal after all.
    if b"still running" in fetch.stderr.readline():
        fetch.send_signal(signal.SIGINT)
    assert fetch.communicate(timeout=60)[0] == b""
    assert fetch.returncode == -signal.SIGINT
    assert read_report(user.reports).calls == {"t_step": 1000}


def test_run_outlives_a_killed_command_and_is_listed(user, remote):
    script = f"echo started; {WAIT_FOR_GO}; exec {remote.home}/endings wait"
    with user.start("sh", "-c", script, user.go, via=user.nearby, options=["-f", "t_step"]) as child:
        assert child.stdout.readline() == b"started\n"
        child.kill()
    user.go.touch()
    name = libprof("fetch", "--via", user.nearby).out.split()[0]
    words = [COMMAND, "fetch", f" {name.upper()} ", "--via", user.nearby, "--from", "8", "-o", "reports/"]
    fetch = start(words, user.folder, **PIPES)
    assert fetch.stdout.readline() == b"ok\n"
    fetch.terminate()
    fetch.communicate(timeout=60)
    assert fetch.returncode == -signal.SIGTERM
    assert read_report(user.reports).calls == {"t_step": 1000}


def test_reports_survive_a_remote_host_that_kills_the_whole_job(user, remote):
    script = f"echo $PPID; exec {remote.home}/endings wait"
    child = user.start("sh", "-c", script, via=user.nearby, options=["-f", "t_step"])
    keeper, _ = int(child.stdout.readline()), child.stdout.readline()
    os.kill(keeper, signal.SIGKILL)
    command = advised(child.communicate(timeout=60)[1])
    done = user.shell(command)
    assert done.status == 255
    assert "status is unknown" in done.err
    assert read_report(user.reports).calls == {"t_step": 1000}


def test_processes_left_running_are_fetched_later(user, remote):
    script = f"{remote.home}/calls repeat 1; ({WAIT_FOR_GO}; {remote.home}/calls repeat 10) &"
    done = user.run("sh", "-c", script, user.go, via=user.nearby, options=["-f", "t_pair"])
    assert (done.status, done.out) == (0, "ok\n")
    assert read_report(user.reports).calls == {"t_pair": 1}
    user.go.touch()
    wait_until(lambda: " ended " in libprof("fetch", "--via", user.nearby).out)
    assert user.shell(advised(done.err)).out == "ok\n"
    assert sum(bool(read_report(path).calls) for path in user.reports.iterdir()) == 2
    assert read_report(user.reports).calls == {"t_pair": 11}
    assert not list(user.cache.glob("runs/*"))


def test_what_cannot_be_written_here_is_kept_there(user, remote):
    user.reports.write_text("in the way")
    with Path("/dev/full").open("wb") as full:
        child = user.start(
            remote.home / "calls", "repeat", "6", via=user.nearby, options=["-qf", "t_pair"], stdout=full
        )
    err = child.communicate(timeout=60)[1]
    assert child.returncode == 255
    assert b"No space left" in err
    done = user.shell(advised(err) + " -q")
    assert done.out == "ok\n"
    assert "cannot write the report" in done.err
    user.reports.unlink()
    assert user.shell(advised(done.err)).out == ""
    assert read_report(user.reports).calls == {"t_pair": 6}


@pytest.mark.parametrize(
    ("via", "message"),
    [
        ("setarch i686 {}", "the remote host is Linux i686, and libprof runs only on Linux x86_64 and aarch64"),
        ("{} PATH=$PWD/old:$PATH", "the remote host has glibc 2.17, and "),
        ("{} PATH=$PWD/musl:$PATH", "has musl, and libprof needs glibc"),
        ("ssh -tt gpu1", "gives sh a terminal"),
        ("</dev/null {}", "It must pass on standard input"),
        ("ssh -o PubkeyAuthentication=no gpu1", "ended with status 255 before the remote host answered"),
        ("no-such-transport", "ended with status 127 before the remote host answered"),
        ("sh -c '\"$@\" | sed -u p' - {}", "runs more than one sh"),
        ("yes", "no answer from sh"),
        (" \r\n", "--via needs a command"),
    ],
)
def test_unfit_remote_host_is_refused_before_anything_runs(via, message, user):
    for name, text in {
        "old/getconf": "echo glibc 2.17",
        "musl/getconf": "exit 1",
        "musl/ldd": "echo 'musl libc (x86_64)' >&2; exit 1",
    }.items():
        (user.folder / name).parent.mkdir(exist_ok=True)
        (user.folder / name).write_text(f"#!/bin/sh\n{text}\n")
        (user.folder / name).chmod(0o755)
    done = user.run("echo", "ran", via=via.format(user.nearby))
    assert (done.status, done.out) == (2, ""), done.err
    assert message in done.err, done.err
    assert not list(user.cache.glob("files"))


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        (["./nothing"], 127, "command not found on the remote host, where the working folder is /"),
        (["/etc/passwd"], 126, "cannot run /etc/passwd on the remote host: Permission denied"),
        (["/sbin/ldconfig", "--version"], 0, "runs without being profiled: it is statically linked"),
    ],
)
def test_program_that_cannot_be_profiled_is_explained(command, status, message, user):
    done = user.run(*command, via=user.nearby)
    assert done.status == status, done.err
    assert message in done.err, done.err
    assert done.err.count("libprof: ") == 1, done.err
    assert not list(user.cache.glob("runs/*"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["fetch", "3fa81c07"], "name the transport"),
        (["fetch", "--via", "env", "../../x"], "not the name of a run"),
        (["fetch", "--via", "env", "--from", "-1", "3fa81c07"], "--from takes a whole number"),
        (["run", "--via", "env", "--collectors", "./huge.so", "true"], "larger than the limit of 64 MiB"),
    ],
)
def test_bad_request_is_refused(words, message, tmp_path):
    with (tmp_path / "huge.so").open("wb") as huge:
        huge.truncate(65 << 20)
    done = libprof(*words, cwd=tmp_path)
    assert done.status == 2
    assert message in done.err
