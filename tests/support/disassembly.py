"""Follows calls through objdump's listing of a library."""

import re

BRANCHES = {"x86_64": r"(?:call|j\w+) +", "aarch64": r"(?:bl?|b\.\w+|[ct]bn?z)\t.*?"}
HOOK_ENTRY_POINTS = r"gate_\w+|libprof_(range|frame|recording)_\w+"


def reached_from_hooks(listing, arch):
    """The name and code of each function that the hooks reach by direct calls and jumps."""
    functions = re.findall(r"^([0-9a-f]+) <(\S+)>:\n((?:.+\n)+)", listing, re.MULTILINE)
    code = {int(address, 16): (name, body) for address, name, body in functions}
    waiting = [address for address, (name, _) in code.items() if re.fullmatch(HOOK_ENTRY_POINTS, name)]
    reached = {}
    while waiting:
        address = waiting.pop()
        if address in reached:
            continue
        reached[address] = code[address]
        for place, offset in re.findall(rf"\t{BRANCHES[arch]}(\w+) <[^+>]+(?:\+(\w+))?>", code[address][1]):
            waiting.append(int(place, 16) - int(offset or "0", 16))
    assert {"isolate", "frames_jump", "thread_attach"} <= {name for name, _ in reached.values()}
    return list(reached.values())
