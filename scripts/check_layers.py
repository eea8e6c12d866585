#!/usr/bin/env python3
"""Checks that the sources keep to the layers of docs/architecture.md, and that no modules depend on each other.

A module is a .c or .S file with the .h of its name, which for a processor's file may be in the folder above.
"""

import argparse
import re
import subprocess
import sys
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

# Lowest first. A subfolder belongs to its layer. Whatever else is in collectors/ is one collector, above these.
LAYERS = {
    "report": (
        "base",
        "elf",
        "format",
        "python",
        "settings",
        "model",
        "io",
        "merge",
        "select",
        "advice",
        "diff",
        "views",
    ),
    "collectors": ("collector", "builtin", "support", "device"),
    "preload": (
        "arch",
        "process",
        "loader",
        "store",
        "arguments",
        "frames",
        "python",
        "stacks",
        "marks",
        "hooks",
        "host",
        "life",
    ),
    "cli": ("common", "live", "input", "run", "attach", "remote", "commands", "python"),
}
HIGHEST_OF_REPORT_IN_LIBRARY = "io"
PROCESSORS = ("x86_64", "aarch64")
# As the Makefile's -I options.
SEARCHED = ("", *(f"{folder}/{name}" for name in PROCESSORS for folder in ("report/base", "preload/arch")))
MOST_MODULES_IN_A_FOLDER = 22
# The folders that each link takes objects from. Where two define a symbol, the earlier folder's is used.
LINKS = {
    "library": ("preload", "collectors", "report"),
    "command": ("cli", "report"),
    "agent": ("cli/remote/agent", "cli", "report"),
    "Python's range": ("cli/python", "report/python"),
    "event timer": ("collectors/cuda_events", "collectors/support"),
    "OpenCL's layer": ("collectors/opencl/layer",),
    "ITT's entry": ("preload/marks/tools/itt_entry",),
}
ONLY_IN_THEIR_OWN_LINK = (
    "cli/remote/agent",
    "cli/python",
    "collectors/cuda_events",
    "collectors/opencl/layer",
    "preload/marks/tools/itt_entry",
)
# What stands for the parts that need NVIDIA's headers.
OF_OTHER_BUILDS = "collectors/absent"
INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)')

File = PurePosixPath
# For each module, the modules that it needs, and one reason for each.
Graph = dict[str, dict[str, str]]


@dataclass(frozen=True)
class Include:
    file: File
    line: int
    written: File
    is_quoted: bool


@dataclass(frozen=True)
class Layer:
    top: str
    name: str

    @property
    def height(self) -> int:
        names = LAYERS[self.top]
        return names.index(self.name) if self.name in names else len(names)

    @property
    def is_known(self) -> bool:
        return self.top == "collectors" or self.name in LAYERS[self.top]

    def may_include(self, other: "Layer") -> bool:
        if self.top == other.top:
            return self == other or other.height < self.height
        if (self.top, other.top) == ("preload", "report"):
            return other.height <= Layer("report", HIGHEST_OF_REPORT_IN_LIBRARY).height
        return (self.top, other.top) in (("preload", "collectors"), ("cli", "report"))

    def __str__(self) -> str:
        return f"{self.top}/{self.name}"


def layer_of(file: File) -> Layer:
    return Layer(file.parts[0], File(file.parts[1]).stem)


def module_of(file: File) -> str:
    return "/".join(part for part in file.with_suffix("").parts if part not in PROCESSORS)


def names_a_processor(file: File) -> bool:
    return any(part in PROCESSORS for part in file.parts)


def source_files(tree: Path) -> set[File]:
    paths = (path for top in LAYERS for path in (tree / top).rglob("*"))
    return {File(path.relative_to(tree)) for path in paths if path.suffix in (".c", ".h", ".S", ".inc")}


def includes_in(tree: Path, file: File) -> Iterator[Include]:
    for number, line in enumerate((tree / file).read_text().splitlines(), 1):
        if found := INCLUDE.match(line):
            yield Include(file, number, File(found[2]), is_quoted=found[1] == '"')


def targets_of(include: Include, files: set[File]) -> list[File]:
    """A processor's header is found once for each processor, and one of the system's not at all."""
    beside = include.file.parent / include.written
    if include.is_quoted and beside in files:
        return [beside]
    return [folder / include.written for folder in map(File, SEARCHED) if folder / include.written in files]


def fault_of(include: Include, targets: list[File]) -> str | None:
    if ".." in include.written.parts:
        return "give the path from the root of the tree"
    if include.is_quoted and not targets:
        return "it is in none of the layers"
    if targets and names_a_processor(include.written) and not names_a_processor(include.file):
        return "only a file in a processor's folder may name a processor"
    own = layer_of(include.file)
    for other in map(layer_of, targets):
        if not own.may_include(other):
            return f"{own} may not depend on {other}"
    return None


def shortest_loop(graph: Graph, start: str) -> list[str]:
    """The modules of a loop through `start`, from the first in the alphabet; or none."""
    waiting, seen = deque([[start]]), {start}
    while waiting:
        path = waiting.popleft()
        for needed in sorted(graph.get(path[-1], ())):
            if needed == start:
                first = path.index(min(path))
                return path[first:] + path[:first]
            if needed not in seen:
                seen.add(needed)
                waiting.append([*path, needed])
    return []


def loops_in(graph: Graph, kind: str) -> Iterator[str]:
    loops = {tuple(shortest_loop(graph, module)) for module in graph} - {()}
    for loop in sorted(sorted(loops), key=len):
        steps = (f"{module} -({graph[module][loop[(i + 1) % len(loop)]]})-> " for i, module in enumerate(loop))
        yield f"loop of {kind}: {''.join(steps)}{loop[0]}"


def add_need(graph: Graph, file: File, needed: File, reason: str) -> None:
    if module_of(file) != module_of(needed):
        graph.setdefault(module_of(file), {}).setdefault(module_of(needed), reason)


def faults_of_includes(tree: Path, files: set[File]) -> Iterator[str]:
    graph: Graph = {}
    for file in sorted(files):
        for include in includes_in(tree, file):
            targets = targets_of(include, files)
            if fault := fault_of(include, targets):
                yield f"{file}:{include.line}: includes {include.written}: {fault}"
            for target in targets:
                add_need(graph, file, target, f"{file.name}:{include.line}")
    yield from loops_in(graph, "includes")


def faults_of_folders(files: set[File]) -> Iterator[str]:
    for layer in sorted({str(layer) for layer in map(layer_of, files) if not layer.is_known}):
        yield f"{layer}: is not a layer; move it, or add it to LAYERS in {Path(__file__).name}"
    modules = defaultdict(set)
    for file in files:
        modules[file.parent].add(file.stem)
    for folder, names in sorted(modules.items()):
        if len(names) > MOST_MODULES_IN_A_FOLDER:
            yield f"{folder}: holds {len(names)} modules, and may hold {MOST_MODULES_IN_A_FOLDER}"


def symbols_of(paths: dict[File, Path], which: str) -> dict[File, list[str]]:
    """From one run of nm, which is slow to start."""
    command = ["nm", "--extern-only", "--portability", "--print-file-name", which, *map(str, paths.values())]
    by_path = defaultdict(list)
    for line in subprocess.check_output(command, text=True).splitlines() if paths else ():
        path, _, entry = line.rpartition(": ")
        by_path[path].append(entry.split()[0])
    return {file: by_path[str(path)] for file, path in paths.items()}


def members_of(link: tuple[str, ...], files: list[File]) -> list[File]:
    foreign = [folder for folder in ONLY_IN_THEIR_OWN_LINK if folder not in link]
    own = [file for file in files if not any(map(file.is_relative_to, foreign))]
    return [file for folder in link for file in own if file.is_relative_to(folder)]


def faults_of_symbols(objects: Path, files: set[File]) -> Iterator[str]:
    """Starts from the sources, so that the object of one that was since removed does not count."""
    paths = {file: objects / f"{file}.o" for file in sorted(files) if file.suffix in (".c", ".S")}
    built = {file: path for file, path in paths.items() if path.exists()}
    for file in paths:
        if file not in built and not names_a_processor(file) and not file.is_relative_to(OF_OTHER_BUILDS):
            yield f"{paths[file]}: is not built; run make"
    defined = symbols_of(built, "--defined-only")
    undefined = symbols_of(built, "--undefined-only")
    for link in LINKS.values():
        members = members_of(link, list(built))
        definers = {symbol: file for file in reversed(members) for symbol in defined[file]}
        graph: Graph = {}
        for file in members:
            for symbol in sorted(definers.keys() & undefined[file]):
                add_need(graph, file, definers[symbol], symbol)
        yield from loops_in(graph, "symbols")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", nargs="?", type=Path, default=Path(__file__).resolve().parent.parent)
    parser.add_argument("--objects", type=Path, help="also check the symbols of the objects here, as in build/objects")
    options = parser.parse_args()
    files = source_files(options.tree)
    if not files:
        parser.error(f"there are no sources in {options.tree}")
    faults = [*faults_of_folders(files), *faults_of_includes(options.tree, files)]
    if options.objects:
        faults += faults_of_symbols(options.objects, files)
    for fault in dict.fromkeys(faults):
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
