"""What the built files are made of."""

import re

import pytest

from disassembly import reached_from_hooks
from harness import BUILD, LIBRARY, ROOT, TESTS, run


@pytest.mark.parametrize("name", [f"{path.parent.name}/{path.stem}" for path in sorted(TESTS.glob("*/unit_*.c"))])
def test_unit_tests_pass_under_sanitizers(name):
    done = run([BUILD / "sanitized" / name])
    assert done.status == 0, done.out + done.err
    assert "PASSED" in done.err, done.out + done.err


def test_library_needs_only_glibc():
    assert re.findall(r"NEEDED\s+(\S+)", run(["objdump", "-p", LIBRARY]).out) == ["libc.so.6", "ld-linux-x86-64.so.2"]


def test_library_exports_only_its_entry_points():
    exported = run(["nm", "-D", "--defined-only", "-j", LIBRARY]).out.split()
    assert sorted(exported) == [
        *("InitializeInjection", "InitializeInjectionNvtx2", "__asan_default_options", "__gmon_start__"),
        *("libprof_attach", "libprof_attach_mailbox", "libprof_block_begin", "libprof_block_end", "libprof_block_mark"),
        *("libprof_frame_label", "libprof_frame_number", "libprof_itt_join", "libprof_opencl_join"),
        *("libprof_python_meet", "libprof_python_range_close", "libprof_python_range_open", "libprof_python_refresh"),
        *("libprof_python_span_close", "libprof_python_span_open", "libprof_range_begin", "libprof_range_end"),
        *("libprof_recording_pause", "libprof_recording_resume", "libprof_rescan"),
    ]


def test_library_calls_nothing_that_glibc_228_lacks():
    """Those that moved into libc from libdl and libpthread got a new version in 2.34, but are older."""
    versions = re.findall(r"(\w+)@GLIBC_2\.(\d+)", run(["nm", "-D", "-u", LIBRARY]).out)
    assert versions
    assert [name for name, minor in versions if int(minor) > 28 and not re.match("dl|pthread_", name)] == []


def test_hook_code_uses_no_vector_register_and_nothing_of_libc():
    reached = reached_from_hooks(run(["objdump", "-d", "--no-show-raw-insn", LIBRARY]).out, "x86_64")
    assert [name for name, body in reached if re.search(r"%([xyz]mm|st)", body)] == []
    assert [name for name, body in reached if "@plt" in name or re.search(r"\*.*@GLIBC", body)] == []


@pytest.mark.parametrize("arch", ["x86_64", "aarch64"])
def test_make_with_no_target_builds_the_product(arch):
    assert (
        "\n.DEFAULT_GOAL := all\n"
        in run(["make", "--print-data-base", "--question", f"ARCH={arch}", "clean"], ROOT).out
    )


def test_missing_packages_are_named():
    done = run([ROOT / "scripts/check-packages", "cc", "-nostdinc"])
    assert done.status == 1
    assert "libzydis-dev" in done.err
    assert "scripts/setup build" in done.err


def test_demo_shows_a_table(tmp_path):
    for path in BUILD.glob("lib*"):
        (tmp_path / path.name).symlink_to(path)
    done = run([ROOT / "scripts/demo", tmp_path])
    assert done.status == 0
    assert re.search(r"Hot path: .*sqlite3VdbeExec", done.out)
    assert re.search(r"%.* sqlite3_step", done.out)
    assert "Warning" not in done.out
