"""The presets for BLAS, files and the allocator, on real programs."""

import re

import pytest

from harness import PYTHON, ROOT, TESTS, compile_with, libprof
from row_groups import groups_of

WHEELS = ROOT / ".deps/wheels/bin/python"
PYTHONS = [PYTHON, pytest.param(WHEELS, marks=pytest.mark.large, id="wheels")]
FILES = sorted(path.stem for path in ROOT.glob("report/settings/presets/*.functions"))
PRESETS = [name for name in FILES if name != "torch_operators"]


def blas_rows(profile, python, job):
    """By the routine's standard name."""
    done = profile([python, TESTS / "programs/blas_calls.py", job], presets="blas")
    assert not done.report.warnings
    return done, {re.sub("^scipy_|64_$", "", row["name"]): row for row in done.report["functions"]}


def only_group(row, **arguments):
    (group,) = (group for group in row["by_args"] if group["args"] == arguments)
    return row["category"], group["calls"], group["flops"], group["bytes"]


@pytest.mark.parametrize("python", PYTHONS)
def test_numpy_products_are_grouped_by_shape(profile, python):
    _, rows = blas_rows(profile, python, "products")
    shape, muladds, elements = dict(m=90, n=170, k=310), 90 * 170 * 310, 90 * 310 + 310 * 170 + 90 * 170
    assert len(rows["cblas_dgemm"]["by_args"]) == 1
    assert only_group(rows["cblas_dgemm"], **shape) == ("f64", 7, 7 * 2 * muladds, 7 * 8 * elements)
    assert only_group(rows["cblas_sgemm"], **shape) == ("f32", 1, 2 * muladds, 4 * elements)
    assert only_group(rows["cblas_cgemm"], **shape) == ("f32", 1, 8 * muladds, 8 * elements)
    assert only_group(rows["cblas_zgemm"], **shape) == ("f64", 1, 8 * muladds, 16 * elements)
    assert only_group(rows["cblas_dsyrk"], n=90, k=310)[2] == 90 * 91 * 310
    assert [sorted(group["args"].values()) for group in rows["cblas_dgemv"]["by_args"]] == [[90, 310]]
    assert only_group(rows["cblas_ddot"], n=310) == ("f64", 1, 620, 2 * 8 * 310)


@pytest.mark.large
@pytest.mark.parametrize("python", PYTHONS)
def test_rate_of_a_large_product_is_what_python_measures(profile, python):
    done, rows = blas_rows(profile, python, "large")
    row = rows["cblas_dgemm"]
    assert row["flops"] / row["total_ns"] * 1e9 == pytest.approx(float(done.out), rel=0.1)


@pytest.mark.large
@pytest.mark.parametrize("python", PYTHONS)
def test_scipy_calls_fortran_with_sizes_by_pointer(profile, python):
    _, rows = blas_rows(profile, python, "fortran")
    for name, shape, flops in [
        ("dgemm_", dict(m=9, n=17, k=31), 2 * 9 * 17 * 31),
        ("cgemm_", dict(m=9, n=17, k=31), 8 * 9 * 17 * 31),
        ("dsyrk_", dict(n=9, k=31), 9 * 10 * 31),
        ("dsyr2k_", dict(n=9, k=31), 2 * 9 * 10 * 31),
        ("dsymm_", dict(m=9, n=31, k=9), 2 * 9 * 9 * 31),
        ("dtrsm_", dict(m=31, n=9, k=9), 9 * 9 * 31),
        ("dtrmm_", dict(m=9, n=31, k=9), 9 * 9 * 31),
        ("sgemv_", dict(m=9, n=31), 2 * 9 * 31),
        ("dger_", dict(m=31, n=17), 2 * 31 * 17),
        ("ddot_", dict(n=31), 2 * 31),
        ("zaxpy_", dict(n=31), 8 * 31),
    ]:
        assert only_group(rows[name], **shape)[1:3] == (1, flops), name


def test_other_cblas_routines_have_their_shapes(profile):
    _, rows = blas_rows(profile, PYTHON, "cblas")
    assert only_group(rows["cblas_dsyr2k"], n=9, k=17)[2] == 2 * 9 * 10 * 17
    assert only_group(rows["cblas_dsymm"], m=9, n=31, k=9)[2] == 2 * 9 * 31 * 9
    assert only_group(rows["cblas_dtrsm"], m=9, n=31, k=31)[2] == 9 * 31 * 31
    assert only_group(rows["cblas_dger"], m=9, n=31)[2] == 2 * 9 * 31
    assert only_group(rows["cblas_daxpy"], n=9)[2] == 18


def test_io_counts_the_bytes_that_moved(profile, tmp_path):
    (tmp_path / "in").write_bytes(bytes(10_000))
    report = profile(["dd", "if=in", "of=out", "bs=3000", "status=none"], presets=" IO, ").report
    assert groups_of(report.row("read"), "up_to", field="bytes") == {(4096,): 10_000}
    assert groups_of(report.row("write"), "up_to") == {(4096,): 3, (1024,): 1}
    write = report.row("write")
    assert write["bytes_per_second"] == 10_000 * 10**9 // write["total_ns"]
    assert not report.warnings


def test_failed_io_moves_nothing(profile):
    report = profile(["dd", "if=/", "status=none"], presets="io", status=1).report
    assert report.row("read")["calls"] == 1
    assert "bytes" not in report.row("read")


def test_alloc_groups_sizes_by_power_of_two(profile):
    script = """import ctypes; c = ctypes.CDLL(None); p = ctypes.c_void_p(); M = 1 << 24
c.malloc(M); c.malloc(M + 1); c.malloc(2 * M); c.calloc(M, 3); c.realloc(None, M)
c.posix_memalign(ctypes.byref(p), 64, M); c.free(p)"""
    report = profile([PYTHON, "-c", script], presets="alloc").report
    large = {
        (row["name"], group["args"]["up_to"] >> 24): (group["calls"], group["bytes"] >> 24)
        for row in report["functions"]
        for group in row.get("by_args", [])
        if group["args"]["up_to"] >> 24
    }
    assert large.pop(("malloc", 1))[0] in (1, 2), "realloc of nothing may call malloc"
    assert large == {
        ("malloc", 2): (2, 3),
        ("calloc", 4): (1, 3),
        ("realloc", 1): (1, 1),
        ("posix_memalign", 1): (1, 1),
    }
    assert report.calls["free"] > 0
    assert not report.warnings


def test_own_patterns_exclude_from_a_preset_and_override_it(profile):
    report = profile(["dd", "status=none"], "!read, write{fd=int(arg1)}", presets="io", stdin="text").report
    assert "read" not in report.calls
    assert groups_of(report.row("write"), "fd", "up_to") == {(1, None): 1}


def test_preset_that_matches_nothing_says_so_once(profile):
    done = profile(["dd", "status=none"], presets=",".join(PRESETS), stdin="text")
    absent = sorted(set(PRESETS) - {"io", "alloc"})
    assert len(PRESETS) == 10
    assert sorted(re.findall(r"the (\w+) preset matched nothing", done.err)) == absent
    assert len(done.err.splitlines()) == len(absent) + 1
    assert len(done.report["coverage"]["patterns"]) == 10


def test_tvm_operator_has_the_shapes_of_its_tensors(profile, tmp_path):
    (tmp_path / "module.c").write_text("""
    struct tensor { void *data; int device[2], rank; unsigned char code, bits; short lanes; long *shape, rest[2]; };
    struct any { long type; void *value; };
    int __tvm_ffi_fused_add(void *handle, struct any *arguments, int count, struct any *result) { return 0; }
    int main(void) {
        struct tensor plain = {0, {1}, 2, 2, 32, 1, (long[]){1, 784}};
        struct { long header[3]; struct tensor tensor; } object = {{0}, {0, {1}, 0, 1, 8, 4}};
        struct any arguments[] = {{7, &plain}, {1, (void *)5}, {70, &object}, {7, (void *)0x5000}};
        return __tvm_ffi_fused_add(0, arguments, 3, 0) + __tvm_ffi_fused_add(0, arguments, 4, 0);
    }""")
    report = profile([compile_with("gcc", tmp_path / "module", tmp_path / "module.c", "-O0")], presets="tvm").report
    assert groups_of(report.row("fused_add"), "shapes") == {("float32[1, 784], uint8x4[]",): 1, (None,): 1}


@pytest.mark.parametrize("name", FILES)
def test_preset_is_a_valid_functions_file(name):
    done = libprof("run", "-q", "--functions-file", ROOT / f"report/settings/presets/{name}.functions", "--", "true")
    assert (done.status, done.err) == (0, "")


def test_misspelt_preset_is_refused():
    done = libprof("run", "--presets", "pytorch", "--", "true")
    assert done.status == 2
    assert "did you mean 'torch'" in done.err
