"""Programs that run while `libprof attach` comes and goes."""

import contextlib
import os
import re
import signal
import subprocess
import time

from harness import BUILD, checked_report, run, start, target

# Cycles would take several times as long under the sanitizers.
PLAIN_COMMAND = BUILD / "libprof"


class Running:
    def __init__(self, child):
        self.child, self.pid = child, child.pid

    def ask(self, line=""):
        assert self.child.poll() is None, self.child.stderr.read()
        self.child.stdin.write(line + "\n")
        self.child.stdin.flush()
        answer = self.child.stdout.readline()
        assert answer, f"the program ended with {self.child.wait()}: {self.child.stderr.read()}"
        return answer.split()

    def finish(self):
        _, err = self.child.communicate(timeout=60)
        assert (self.child.returncode, err) == (0, "")

    def status(self, key):
        return re.search(rf"^{key}:\s*(\S+)", self.read("status"), re.MULTILINE)[1]

    def read(self, name):
        return target.read_bytes(f"/proc/{self.pid}/{name}").decode()


@contextlib.contextmanager
def running(*command, **options):
    """The program prints "ready" first."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with start(command, text=True, **pipes, **options) as child:
        try:
            assert child.stdout.readline() == "ready\n"
            yield Running(child)
        finally:
            if child.poll() and not child.stderr.closed:
                print(f"the program ended with {child.returncode}:", os.read(child.stderr.fileno(), 4096))
            with contextlib.suppress(ProcessLookupError):
                target.kill(-child.pid, signal.SIGKILL)


def wait_until(condition, seconds=60):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.01)


def attach_briefly(pid, *options, duration="20ms"):
    """Returns the text of the report."""
    done = run([PLAIN_COMMAND, "attach", "--quiet", "-o", "/dev/stdout", "--duration", duration, *options, str(pid)])
    assert done.status == 0, done.err
    return done.out


class Attachment:
    def __init__(self, command, report):
        self.command, self.path = command, report

    def wait(self):
        self.out, self.err = self.command.communicate(timeout=60)
        assert self.command.returncode == 0, self.err
        return checked_report(self.path.read_bytes())

    def interrupt(self):
        self.command.send_signal(signal.SIGINT)
        return self.wait()


def begin_attachment(command, pid, report, *options, **popen):
    """Returns once the recording has started."""
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    child = start([command, "attach", "-o", report, *options, str(pid)], text=True, **pipes, **popen)
    line = child.stderr.readline()
    assert line.startswith(f"libprof: recording {pid}"), line + child.stderr.read()
    return Attachment(child, report)
