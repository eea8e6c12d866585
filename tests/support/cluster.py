"""A real Slurm cluster of one node. Its daemons listen on every address, so it has a network of its own, with only
loopback. Nothing else can reach it there, so it needs no authentication."""

import os
import shlex
import socket
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

import manual
from harness import ROOT, run, start

UNPACKED = ROOT / ".deps/slurm/usr"
CLIENTS = ("srun", "sbatch", "salloc", "scancel", "squeue", "sinfo")
# glibc resolves no name for Slurm on a host whose only address is 127.0.0.1.
ADDRESS = "127.0.0.2"
NETWORK = f"ip link set lo up && ip address add {ADDRESS}/8 dev lo"
CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}({address})
AuthType=auth/none
CredType=cred/none
PluginDir={plugins}
PlugStackConfig={folder}/no-plugins.conf
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
KillWait=3
NodeName={host} NodeAddr={address} CPUs=8
PartitionName=all Nodes=ALL Default=YES
"""


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.2)


@dataclass
class Cluster:
    tools: Path

    def follow(self, commands, folder, **environment):
        return manual.follow(commands, folder, self.tools, **environment)

    def ask(self, *command):
        return run([self.tools / command[0], *command[1:]]).out.strip()

    def state_of(self, job):
        return self.ask("squeue", "--noheader", "--states=all", "--format=%T", f"--jobs={job}")

    def wait_until_idle(self, seconds=60):
        wait_until(lambda: self.ask("sinfo", "--noheader", "--format=%t") == "idle", seconds)


def write_tools(folder, enter):
    folder.mkdir()
    for name in CLIENTS:
        (folder / name).write_text(f'#!/bin/sh\nexec {shlex.join([*enter, str(UNPACKED / "bin" / name)])} "$@"\n')
        (folder / name).chmod(0o755)
    return folder


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    if os.geteuid() != 0 or run(["unshare", "--net", "true"]).status != 0:
        pytest.skip("needs root, to make a network of its own")
    folder = tmp_path_factory.mktemp("slurm")
    (plugins,) = UNPACKED.glob("lib/*/slurm-wlm")
    host = socket.gethostname().partition(".")[0]
    (folder / "slurm.conf").write_text(CONFIGURATION.format(host=host, address=ADDRESS, plugins=plugins, folder=folder))
    settings = ["env", f"SLURM_CONF={folder}/slurm.conf", f"LD_LIBRARY_PATH={plugins}"]
    daemons = []

    def start_daemon(prefix, name, *options):
        with (folder / f"{name}.log").open("w") as log:
            command = [*prefix, UNPACKED / f"sbin/{name}-wlm", "-D", *options]
            daemons.append(start(command, folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log))

    try:
        in_new_network = ["unshare", "--net", "sh", "-c", f'PATH=$PATH:/usr/sbin; {NETWORK} && exec "$@"', "-"]
        start_daemon([*in_new_network, *settings], "slurmctld")
        # Only now is it surely in its own network.
        wait_until((folder / "slurmctld.pid").exists)
        enter = ["nsenter", f"--net=/proc/{daemons[0].pid}/ns/net", *settings]
        start_daemon(enter, "slurmd", "-d", UNPACKED / "sbin/slurmstepd-wlm")
        cluster = Cluster(write_tools(folder / "bin", enter))
        cluster.wait_until_idle()
        yield cluster
        cluster.ask("scancel", "--partition=all")
        cluster.wait_until_idle()
    finally:
        for daemon in reversed(daemons):
            daemon.terminate()
            daemon.wait()
        print(*(path.read_text() for path in folder.glob("*.log")))
