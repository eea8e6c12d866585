"""An aarch64 machine under qemu-system, which runs commands through its sshd.

It sees the tree, read-only, and one folder that both sides may write, each at the same path as here. Its only
connection is sshd's port, which is forwarded on loopback and takes a key that is made for the one machine.
"""

import contextlib
import os
import shlex
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

ROOT = Path(__file__).resolve().parents[2]
FILES = ROOT / ".deps/emulator"
PAGES = ("16k", "4k", "64k")
PATH = "/usr/sbin:/usr/bin:/sbin:/bin:/busybox"
# The clock advances by 4 ns an instruction, so that the host's load changes no test's timing. That allows one core.
STEADY_CLOCK = ("-smp", "1", "-icount", "shift=2")
PARALLEL_CORES = ("-smp", "2")
BOOT_SECONDS = 600
# Every feature, such as BTI and pointer authentication. The standard's cipher for the latter is very slow to emulate.
PROCESSOR = "max,pauth-impdef=on,sve-max-vq=2"

LIBRARIES = shlex.quote(f"-Wl,-L{FILES}/root/usr/lib/aarch64-linux-gnu,--allow-shlib-undefined")
COMPILERS = {
    **{name: f"aarch64-linux-gnu-{name}" for name in ("strip", "objcopy", "objdump", "nm")},
    **{name: f"aarch64-linux-gnu-{name} {LIBRARIES}" for name in ("gcc", "g++")},
    **{
        name: f"/usr/bin/{name} --target=aarch64-linux-gnu -Qunused-arguments {LIBRARIES}"
        for name in ("clang", "clang++")
    },
}

SSHD_CONFIG = f"""\
HostKey /etc/host_key
AuthorizedKeysFile /etc/authorized_keys
AuthenticationMethods publickey
StrictModes no
UsePAM no
PidFile none
MaxSessions 200
LoginGraceTime 0
SetEnv PATH={PATH}
"""


class BootFailure(Exception):
    pass


@dataclass(frozen=True)
class Model:
    pages: str
    is_parallel: bool


@dataclass(frozen=True)
class Share:
    source: Path
    mount_point: Path
    is_writable: bool = False

    def mount_options(self) -> str:
        return "cache=mmap" if self.is_writable else "cache=loose,ro"

    def qemu_option(self, tag: str) -> str:
        path = str(self.source).replace(",", ",,")
        readonly = "" if self.is_writable else ",readonly=on"
        return f"local,path={path},mount_tag={tag},security_model=none,multidevs=remap{readonly}"


@dataclass(frozen=True)
class Machine:
    """All of a machine's state is in its folder, so one process can start it and others use it."""

    folder: Path

    @property
    def shared(self) -> Path:
        return self.folder / "shared"

    @property
    def compilers(self) -> Path:
        """A folder for PATH on this side, whose compilers have the usual names and build for the machine."""
        return self.folder / "compilers"

    @property
    def console(self) -> Path:
        return self.folder / "console"

    def ssh(self, *options: str) -> list[str]:
        """A command line that takes one more word: a script for the machine's shell."""
        return ["ssh", "-F", str(self.folder / "ssh_config"), *options, "emulated"]

    def command(self, words: Sequence[str], folder: Path) -> list[str]:
        """A command line that runs `words` there. As in a shell, a signal gives a status above 128."""
        return [*self.ssh(), f"cd {shlex.quote(str(folder))} && {shlex.join(words)}; exit"]

    def is_running(self) -> bool:
        return subprocess.run(self.ssh("-O", "check"), capture_output=True, check=False).returncode == 0

    def forget_files(self) -> None:
        """The machine keeps what it has read of the tree, so it needs this after a build."""
        subprocess.run([*self.ssh("-n"), "echo 3 >/proc/sys/vm/drop_caches"], check=True)

    def start(self, model: Model) -> None:
        """The folder must be empty, and have a path that is short enough for a socket."""
        self.folder.chmod(0o711)
        self.shared.mkdir()
        self.shared.chmod(0o711)
        self.write_compilers()
        shares = self.shares()
        self.write_ramdisk(model, shares)
        port = free_port()
        self.write_ssh_config(port)
        subprocess.run(self.qemu(model, shares, port), stdin=subprocess.DEVNULL, check=True)
        deadline = time.monotonic() + BOOT_SECONDS
        while b"Server listening" not in self.console.read_bytes():
            if time.monotonic() > deadline or not (self.folder / "pid").exists():
                raise BootFailure(f"the emulated machine did not start:\n{self.console.read_text(errors='replace')}")
            time.sleep(0.1)
        # Later commands share this connection, since a handshake costs more than most of them.
        master = self.ssh("-M", "-f", "-N", "-E", str(self.folder / "ssh.log"))
        null = subprocess.DEVNULL
        subprocess.run(master, stdin=null, stdout=null, stderr=null, start_new_session=True, check=True)

    def stop(self) -> None:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            pid = int((self.folder / "pid").read_text())
            if os.fsencode(self.folder) in Path(f"/proc/{pid}/cmdline").read_bytes():
                os.kill(pid, signal.SIGKILL)
        # ssh removes its socket as it ends.
        shutil.rmtree(self.folder, ignore_errors=True)

    def shares(self) -> list[Share]:
        linked = {(ROOT / name).resolve() for name in (".deps", os.environ.get("BUILD", "build"))}
        outside = sorted(path for path in linked if path.exists() and not path.is_relative_to(ROOT))
        return [
            Share(FILES / "root", Path("/debian")),
            *(Share(path, path) for path in (ROOT, *outside)),
            Share(self.shared, self.shared, is_writable=True),
        ]

    def write_compilers(self) -> None:
        self.compilers.mkdir()
        for name, command in COMPILERS.items():
            (self.compilers / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
            (self.compilers / name).chmod(0o755)

    def write_ramdisk(self, model: Model, shares: list[Share]) -> None:
        tree = self.folder / "ramdisk"
        shutil.copytree(FILES / model.pages / "modules", tree / "modules")
        (tree / "busybox").mkdir()
        (tree / "etc").mkdir()
        shutil.copy(FILES / "root/bin/busybox", tree / "busybox")
        shutil.copy(Path(__file__).with_name("init"), tree)
        source, launcher = Path(__file__).with_name("launch.c"), tree / "busybox/launch"
        subprocess.run([self.compilers / "gcc", "-O2", "-static", "-D_GNU_SOURCE", "-o", launcher, source], check=True)
        for key in (self.folder / "key", self.folder / "host_key"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        shutil.copy(self.folder / "host_key", tree / "etc")
        shutil.copy(self.folder / "key.pub", tree / "etc/authorized_keys")
        (tree / "etc/sshd_config").write_text(SSHD_CONFIG)
        lines = (f"share{n} {share.mount_options()} {share.mount_point}\n" for n, share in enumerate(shares))
        (tree / "shares").write_text("".join(lines))
        pack = "umask 077 && find . | cpio --quiet -o -H newc -R 0:0 >../ramdisk.cpio"
        subprocess.run(pack, shell=True, cwd=tree, check=True)
        shutil.rmtree(tree)

    def write_ssh_config(self, port: int) -> None:
        (self.folder / "known_hosts").write_text(f"emulated {(self.folder / 'host_key.pub').read_text()}")
        (self.folder / "ssh_config").write_text(
            f"HostName 127.0.0.1\nPort {port}\nUser root\nHostKeyAlias emulated\nBatchMode yes\nLogLevel ERROR\n"
            f"IdentityFile {self.folder}/key\nIdentitiesOnly yes\nIdentityAgent none\n"
            f"UserKnownHostsFile {self.folder}/known_hosts\nStrictHostKeyChecking yes\n"
            f"KexAlgorithms curve25519-sha256\nControlPath {self.folder}/control\n"
        )

    def qemu(self, model: Model, shares: list[Share], port: int) -> list[str]:
        return [
            *("qemu-system-aarch64", "-M", "virt,gic-version=3", "-cpu", PROCESSOR, "-m", "2048"),
            *(PARALLEL_CORES if model.is_parallel else STEADY_CLOCK),
            *("-nodefaults", "-display", "none", "-no-reboot", "-serial", f"file:{self.console}"),
            *("-daemonize", "-pidfile", str(self.folder / "pid")),
            *("-kernel", str(FILES / model.pages / "kernel"), "-initrd", str(self.folder / "ramdisk.cpio")),
            *("-append", "console=ttyAMA0 quiet panic=-1 mitigations=off cryptomgr.notests init_on_alloc=0"),
            *("-netdev", f"user,id=net,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:{port}-:22"),
            *("-device", "virtio-net-pci,netdev=net,romfile="),
            *(word for n, share in enumerate(shares) for word in ("-virtfs", share.qemu_option(f"share{n}"))),
        ]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def boot(model: Model) -> Machine:
    if not (FILES / model.pages / "kernel").exists():
        raise BootFailure(f"the emulated machine is not installed. Run: scripts/emulator/setup {model.pages}")
    machine = Machine(Path(mkdtemp(prefix="libprof-emulator-")))
    try:
        machine.start(model)
    except BaseException:
        machine.stop()
        raise
    return machine


@contextlib.contextmanager
def booted(model: Model) -> Iterator[Machine]:
    machine = boot(model)
    try:
        yield machine
    finally:
        machine.stop()
