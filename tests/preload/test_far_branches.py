"""The search of a large object for jumps into the bytes that a patch would replace."""

from harness import compile_with

# Where each jump's opcode lies, from the start of a page.
OFFSETS = range(-6, 3)
MAIN = """
#include <stdio.h>
#include <string.h>
long t_alone(long);
extern long (*const jumpers[])(long);
int main(void) {
    long resident = -1;
    char line[200];
    for (FILE *status = fopen("/proc/self/status", "r"); fgets(line, sizeof line, status);)
        sscanf(line, "RssFile: %ld", &resident);
    for (int i = 0; jumpers[i]; i++)
        if (jumpers[i](i) != i + 1)
            return 1;
    printf("%ld", resident);
    return t_alone(-1);
}
"""


def function(name, code):
    return f".globl {name}; .type {name},@function; {name}: {code}; .size {name},.-{name}\n"


def jumpers(side, jump):
    """Each is 1.7 MiB and a little from the next, so that the lower halves of their distances differ too."""
    return "".join(
        f".balign 4096; .fill {431 * 4096 + offset - 3},1,0xCC\n"
        + function(f"{side}{index}", f"push %rbx; xor %eax,%eax; {jump} .Lin_{side}{index}")
        for index, offset in enumerate(OFFSETS)
    )


def test_jumps_from_afar_are_found_and_the_code_does_not_stay_resident(profile, tmp_path):
    names = [f"{side}{index}" for side in ("before", "after") for index in range(len(OFFSETS))]
    body = "push %rbx; .Lin_{0}: lea 1(%rdi),%rax; nopl 0(%rax,%rax); pop %rbx; ret"
    targets = "".join(function(f"t_{name}", body.format(name)) for name in [*names, "alone"])
    table = f".data; .globl jumpers; jumpers: .quad {','.join(names)},0\n"
    stack = '.section .note.GNU-stack,"",@progbits\n'
    (tmp_path / "far.s").write_text(jumpers("before", "jmp") + targets + jumpers("after", "jz") + table + stack)
    (tmp_path / "main.c").write_text(MAIN)
    done = profile([compile_with("gcc", tmp_path / "far", tmp_path / "main.c", tmp_path / "far.s")], "t_*")
    assert done.report.calls == {"t_alone": 1}
    assert {entry["name"] for entry in done.report["coverage"]["skipped"]} == {f"t_{name}" for name in names}
    assert int(done.out) < 20 << 10
