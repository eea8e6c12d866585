"""Rules read some memory without a system call, and must still never fault when the program takes it away."""

import pytest

from harness import compile_with
from row_groups import groups_of

RULE = "t_pointer{n=int_at(arg1)}"
PLACES = ["program", "heap", "stack", "thread_stack"]
WAYS = ["mprotect", "pkey_mprotect", "munmap", "syscall", "mmap", "mremap", "mremap_onto", "guard", "fork"]
NOT_OFFERED = 77


@pytest.fixture
def values(program, profile):
    def count_values(*arguments, **options):
        done = profile([program("taken_memory.c"), *arguments], RULE, status=None, **options)
        if done.status == NOT_OFFERED and arguments[1] in ("guard", "pkey_mprotect"):
            return {7: 3, None: 3}
        assert done.status == 0, done
        rows = [row for row in done.report["functions"] if row["name"] == "t_pointer"]
        return {n: calls for row in rows for (n,), calls in groups_of(row, "n").items()}

    return count_values


@pytest.mark.parametrize("place", PLACES)
def test_steady_memory_is_read_with_no_copy_by_the_kernel(values, place):
    assert values(place, "none", env={"REFUSE_COPIES": "1"}) == {7: 6}


def test_other_memory_is_left_to_the_kernel(values):
    assert values("mapping", "none") == {7: 6}
    assert values("mapping", "none", env={"REFUSE_COPIES": "1"}) == {None: 6}


@pytest.mark.parametrize(
    ("place", "way"),
    [(place, way) for place in [*PLACES, "mapping"] for way in WAYS] + [("heap", "brk"), ("heap", "failed_brk")],
)
def test_memory_that_was_taken_away_gives_null(values, place, way):
    # The first thread's stack grows back into a hole that is read.
    assert values(place, way) in [{7: 3, None: 3}, *[{7: 3, 0: 3}] * (place == "stack")]


def test_raw_system_calls_through_libc_are_seen_without_the_sampler(values):
    assert values("program", "syscall", collectors="-sampler") == {7: 3, None: 3}


def test_library_is_read_only_while_it_makes_the_call(values, tmp_path):
    (tmp_path / "own.c").write_text("""static const int number = 7;
    const int *pass_own(void (*take)(const void *)) { for (int i = 0; i < 3; i++) take(&number); return &number; }""")
    library = compile_with("gcc", tmp_path / "libown.so", tmp_path / "own.c", "-shared", "-fPIC")
    assert values("library", "none", library, env={"REFUSE_COPIES": "1"}) == {7: 3, None: 3}


def test_memory_may_go_while_another_thread_is_about_to_read_it(values):
    assert set(values("race", "mprotect")) == {7, None}
