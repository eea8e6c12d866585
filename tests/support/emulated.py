"""Processes and files of the emulated aarch64 machine, for tests that run under `scripts/emulate.py beside`."""

import os
import shlex
import signal
import subprocess
import tempfile
import time
from functools import cached_property
from pathlib import Path

from emulator.machine import PATH, Machine

MACHINE = Machine(Path(os.environ["EMULATED_MACHINE"]))
ARCH = "aarch64"
SEARCHED = PATH
BUILD_PATH = f"{MACHINE.compilers}:{os.environ['PATH']}"
POLL_SECONDS = 0.01


def shell(script):
    return subprocess.run([*MACHINE.ssh("-n"), script], capture_output=True, check=False)


def kill(pid, number):
    if shell(f"kill -{int(number)} {pid}").returncode:
        raise ProcessLookupError(pid)


def read_bytes(path):
    done = shell(f"exec /busybox/cat {shlex.quote(str(path))}")
    if done.returncode:
        raise FileNotFoundError(done.stderr.decode())
    return done.stdout


def glob(pattern):
    names = shell(f'for name in {pattern}; do [ -e "$name" -o -L "$name" ] && printf "%s\\0" "$name"; done').stdout
    return [Path(os.fsdecode(name)) for name in names.split(b"\0")[:-1]]


def heads(patterns, size):
    """The files must be that long."""
    each = f'[ -f "$name" ] && printf "%s\\0" "$name" && /busybox/head -c {size} "$name"'
    found, rest = {}, shell(f"for name in {' '.join(patterns)}; do {each}; done").stdout
    while rest:
        name, _, rest = rest.partition(b"\0")
        found[Path(os.fsdecode(name))], rest = rest[:size], rest[size:]
    return found


class Process:
    """As subprocess.Popen. Its streams are those of the ssh that runs it."""

    def __init__(self, command, cwd, env, user=0, group=0, extra_groups=(), preexec_fn=None, **options):
        assert not extra_groups
        assert not preexec_fn, "this machine's Python cannot run inside an emulated process"
        self.args, self.returncode = [str(word) for word in command], None
        descriptor, self.record = tempfile.mkstemp(dir=MACHINE.shared, prefix="process-")
        os.close(descriptor)
        variables = [f"{name}={value}" for name, value in env.items()]
        words = ["/busybox/launch", self.record, cwd or "/", user, group, *variables, "--", *self.args]
        script = f"exec {shlex.join(map(str, words))}"
        self.ssh = subprocess.Popen([*MACHINE.ssh(), script], **{"stdin": subprocess.DEVNULL} | options)
        self.stdin, self.stdout, self.stderr = self.ssh.stdin, self.ssh.stdout, self.ssh.stderr

    def recorded(self, index):
        """None while the command has yet to get that far."""
        has_ended = self.ssh.poll() is not None
        numbers = Path(self.record).read_text().split("\n")[:-1]
        if numbers and int(numbers[0]) < 0:
            raise OSError(-int(numbers[0]), os.strerror(-int(numbers[0])), self.args[0])
        assert index < len(numbers) or not has_ended, "the connection to the emulated machine was lost"
        return int(numbers[index]) if index < len(numbers) else None

    @cached_property
    def pid(self):
        while (pid := self.recorded(0)) is None:
            time.sleep(POLL_SECONDS)
        return pid

    def poll(self):
        if self.returncode is None and (status := self.recorded(1)) is not None:
            self.returncode = os.waitstatus_to_exitcode(status)
        return self.returncode

    def wait(self, timeout=None):
        start = time.monotonic()
        while self.poll() is None:
            if timeout is not None and time.monotonic() - start > timeout:
                raise subprocess.TimeoutExpired(self.args, timeout)
            time.sleep(POLL_SECONDS)
        return self.returncode

    def communicate(self, input=None, timeout=None):
        streams = self.ssh.communicate(input, timeout)
        self.wait(timeout)
        return streams

    def send_signal(self, number):
        if self.poll() is None:
            shell(f"kill -{int(number)} {self.pid}")

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.ssh.__exit__(*failure)
        self.wait()
