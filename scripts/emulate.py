#!/usr/bin/env python3
"""Runs commands on an emulated aarch64 machine, which scripts/emulator/setup installs."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from emulator.machine import PAGES, ROOT, BootFailure, Machine, Model, boot, booted

KEPT = ROOT / "build/emulator"


def run(machine: Machine, words: list[str]) -> int:
    is_visible = any(Path.cwd().is_relative_to(share.mount_point) for share in machine.shares())
    return subprocess.run(machine.command(words, Path.cwd() if is_visible else machine.shared), check=False).returncode


def run_beside(machine: Machine, words: list[str]) -> int:
    variables = {"EMULATED_MACHINE": str(machine.folder), "TMPDIR": str(machine.shared)}
    return subprocess.run(words, env=os.environ | variables, check=False).returncode


def refresh(machine: Machine) -> None:
    stamp = machine.folder / "refreshed"
    changed = subprocess.check_output(
        ["find", ROOT, "-name", ".*", "-prune", "-o", "-cnewer", stamp, "-print", "-quit"]
    )
    if changed:
        stamp.touch()
        machine.forget_files()


def stop() -> None:
    if KEPT.exists():
        Machine(KEPT.resolve()).stop()
    KEPT.unlink(missing_ok=True)


def start(model: Model) -> None:
    stop()
    machine = boot(model)
    KEPT.parent.mkdir(exist_ok=True)
    KEPT.symlink_to(machine.folder)
    (machine.folder / "refreshed").touch()
    print(machine.shared)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", choices=PAGES, default=PAGES[0], help="the page size of a machine that is started")
    parser.add_argument("--parallel", action="store_true", help="give it two cores, and with them the real clock")
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("start", help="keep a machine running, and print the folder that both sides can write")
    actions.add_parser("stop", help="end that machine, and remove its folder")
    running = actions.add_parser("run", help="run a command on that machine, or else on one that is started for it")
    beside = actions.add_parser("beside", help="run pytest here, with the programs that it tests on such a machine")
    for action in (running, beside):
        action.add_argument("command", nargs=argparse.REMAINDER)
    arguments = parser.parse_args()

    model = Model(arguments.pages, arguments.parallel)

    if arguments.action == "start":
        start(model)
        return 0
    if arguments.action == "stop":
        stop()
        return 0
    if not arguments.command:
        parser.error("name a command to run")
    act = run if arguments.action == "run" else run_beside
    kept = Machine(KEPT.resolve())
    if KEPT.exists() and kept.is_running():
        refresh(kept)
        return act(kept, arguments.command)
    with booted(model) as machine:
        return act(machine, arguments.command)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BootFailure as failure:
        sys.exit(f"emulate: {failure}")
