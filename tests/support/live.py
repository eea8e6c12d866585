"""A program that the tests steer while it runs, and a real terminal."""

import contextlib
import re
import signal
import subprocess
import time

import pytest

from harness import COMMAND, preloaded, run, start, target

PATH = {"PATH": f"{COMMAND.parent}:/usr/bin:/bin"}
NO_SUCH_PID = str(2**22 + 1)


def wait_for(look, accept=bool, seconds=60):
    deadline = time.monotonic() + seconds
    while not accept(seen := look()):
        assert time.monotonic() < deadline, seen
        time.sleep(0.03)
    return seen


@contextlib.contextmanager
def started(command, cwd=None, env=None, **options):
    """Ends the command and all that it started."""
    with start(command, cwd, env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **options) as child:
        try:
            yield child
        finally:
            with contextlib.suppress(ProcessLookupError):
                target.kill(-child.pid, signal.SIGKILL)


class Puppet:
    """Steers tests/programs/puppet.c."""

    def __init__(self, child, folder):
        self.child, self.folder, self.pid = child, folder, child.stdout.readline().strip()

    def do(self, *lines):
        """Returns the pid of the process that now listens."""
        for line in lines:
            print(line, file=self.child.stdin, flush=True)
            pid = self.child.stdout.readline().strip()
        return pid

    def finish(self):
        self.child.stdin.close()
        assert self.child.wait(60) == 0


@pytest.fixture
def puppet(program, tmp_path):
    with contextlib.ExitStack() as stack:

        def launch(**settings):
            folder = tmp_path / "my reports"
            environment = preloaded(folder, "t_*", quiet=1, **settings)
            return Puppet(stack.enter_context(started([program("puppet.c")], env=environment)), folder)

        yield launch


class Terminal:
    """A shell in a tmux server of its own."""

    def __init__(self, folder):
        self.folder = folder
        shell = "PS1='ready> ' exec dash -i"
        self.tmux("-f", "/dev/null", "new-session", "-d", "-x", "110", "-y", "30", shell)
        self.shows("ready>")

    def tmux(self, *arguments):
        done = run(["tmux", "-S", "tmux.sock", *arguments], self.folder, PATH | {"SHELL": "/bin/sh"})
        assert done.status == 0, done.err
        return done.out

    def type(self, line):
        self.tmux("send-keys", "-l", line + "\n")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def text(self):
        return self.tmux("capture-pane", "-p")

    def shows(self, pattern):
        return wait_for(self.text, re.compile(pattern, re.M).search)

    def state(self):
        """All that a full-screen program must give back. Unlike bash, dash repairs none of it."""
        device, flags = self.tmux("display", "-p", "#{pane_tty} #{alternate_on}#{cursor_flag}#{wrap_flag}").split()
        return flags, run(["stty", "-g", "-F", device]).out


@pytest.fixture
def terminal(tmp_path):
    opened = Terminal(tmp_path)
    yield opened
    opened.tmux("kill-server")
