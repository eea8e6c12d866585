"""The presets whose libraries are large downloads, on those libraries."""

import json
import re

import pytest

from harness import BUILD, LIBRARY, PYTHON, ROOT, TESTS, compile_with, libprof, read_report, run
from row_groups import groups_of

pytestmark = pytest.mark.large

TORCH = ROOT / ".deps/torch"
WHEELS = ROOT / ".deps/wheels"
UNREAD = "could not be read or worked out"


def nvidia(name):
    return next(WHEELS.glob(f"lib/*/site-packages/nvidia/*/*/{name}"))


def wrapped_by(preset, library):
    """The rows that a preset would make, as `libprof list` prints them."""
    environment = {"LD_PRELOAD": f"{LIBRARY} {library}", "LIBPROF_PRESETS": preset, "LIBPROF_RUN_LIST": library}
    done = run(["true"], env=environment)
    assert done.status == 0, done
    assert not re.search(r"^#|# (skipped|counted but not timed):", done.out, re.M), done
    return [line.partition("  # ")[2] or line.split("@")[0] for line in done.out.splitlines()]


def test_torch_counts_agree_with_its_own_profiler(profile):
    models = ROOT / ".deps/torch-models"
    command = [models / "bin/python", TESTS / "programs/torch_model.py", models / "distilgpt2"]
    done = profile(command, presets="torch", only_in="inference", collectors="-itt")
    ours, theirs = done.report.calls, json.loads(done.out)
    assert ours["aten::addmm"] == 24
    assert len(ours) > 30
    assert ours == theirs | {"inference": 1}


def test_every_torch_operator_that_could_be_wrapped_has_the_name_of_its_schema():
    library = TORCH / "lib/libtorch_cpu.so"
    script = "import torch\nfor schema in torch._C._jit_get_all_schemas(): print(schema.name, schema.overload_name)"
    schemas = [line.split() for line in run([TORCH / "bin/python", "-c", script]).out.splitlines()]
    names = {"_".join(words).removeprefix("aten::"): words[0] for words in schemas}
    symbols = re.findall(r" T at::_ops::(\w+)::call\(", run(["nm", "-DCn", library]).out)
    assert len(symbols) > 3000
    operators = [name for name in wrapped_by("torch", library) if name.startswith("aten::")]
    assert operators == [names[symbol] for symbol in symbols]


def test_tvm_model_gives_a_table_of_operators_and_shapes(profile):
    done = profile([WHEELS / "bin/python", TESTS / "programs/tvm_model.py"], presets="tvm")
    assert done.out == "4.0\n" * 3
    assert not done.report.warnings
    shapes = {row["name"]: groups_of(row, "shapes") for row in done.report["functions"]}
    assert shapes["fused_matmul_add_relu"] == {
        ("float32[4, 784], float32[784, 256], float32[256], float32[4, 256]",): 3
    }
    assert shapes["softmax"] == {("float32[4, 10], float32[4, 10]",): 3}
    assert len(shapes) == 5
    assert re.search(r" softmax .*\n.*shapes=float32\[4, 10\]", libprof("report", done.folder).out)


def parameters_in(header):
    text = re.sub(r"/\*.*?\*/|//.*?$", "", header.read_text(), flags=re.S | re.M)
    found = re.findall(r"\b(\w+)\s*\(([^;{()]*)\)\s*;", text)
    # The first is the declaration; cuBLAS then has inline functions that call it.
    return {name: re.findall(r"(\w+)(?:\[\])?\s*(?:,|$)", listed) for name, listed in reversed(found)}


def call_each(profile, preset, library, parameters, values):
    """Calls every function that the preset wraps, with `values` by the header's names. Each fails for want of a GPU."""
    calls = {name: [values.get(word, 0) for word in parameters[name]] for name in wrapped_by(preset, library)}
    script = f"""import ctypes; library = ctypes.CDLL("{library}")
for name, values in {calls}.items(): getattr(library, name)(*map(ctypes.c_long, values))"""
    report = profile([PYTHON, "-c", script], presets=preset).report
    assert not report.warnings
    return {name: next(row for row in report["functions"] if row["name"].split()[0] == name) for name in calls}


def test_cublas_arguments_are_where_its_header_has_them(profile):
    parameters = parameters_in(nvidia("cublas_api.h"))
    m, n, k, bf16, right = 3, 5, 7, 14, 1
    values = dict(m=m, n=n, k=k, batchCount=11, Atype=bf16, Btype=bf16, side=right, lda=99, ldb=99, ldc=99)
    rows = call_each(profile, "cublas", nvidia("libcublas.so.13"), parameters, values)
    muladds = dict(gemm=m * n * k, gemv=m * n, syrk=k * n * (n + 1) / 2, herk=k * n * (n + 1) / 2, trsm=m * n * n / 2)
    muladds |= dict(dot=n, axpy=n)
    assert len(rows) > 90
    for name, row in rows.items():
        wanted = {
            word.removesuffix("Count"): values[word]
            for word in ("m", "n", "k", "batchCount")
            if word in parameters[name]
        }
        wanted |= {"k": n} if "trsm" in name else {"type": "bf16"} if "Ex" in name else {}
        (each,) = (count for routine, count in muladds.items() if routine in name.lower())
        precision = "f16" if "Ex" in name else {"H": "f16", "D": "f64", "Z": "f64"}.get(name[6], "f32")
        flops = wanted.get("batch", 1) * each * (8 if name[6] in "CZ" and "Ex" not in name else 2)
        assert ([group["args"] for group in row["by_args"]], row["flops"], row["category"]) == (
            [wanted],
            flops,
            precision,
        ), name
    assert rows["cublasGemmEx"]["bytes"] == 2 * (m * k + k * n) + 4 * m * n
    assert rows["cublasDgemmBatched_64"]["bytes"] == 11 * 8 * (m * k + k * n + m * n)


def test_cublas_lt_shapes_come_from_real_descriptors(profile):
    script = f"""from ctypes import *; lt = CDLL("{nvidia("libcublasLt.so.13")}")
def layout(rows, columns):
    made, half, batch_count = c_void_p(), 2, 5
    assert not lt.cublasLtMatrixLayoutCreate(byref(made), half, c_long(rows), c_long(columns), c_long(99))
    assert not lt.cublasLtMatrixLayoutSetAttribute(made, batch_count, byref(c_int(11)), c_long(4))
    return made
values = dict(Adesc=layout(7, 3), Bdesc=layout(7, 5), Cdesc=layout(3, 5), Ddesc=layout(3, 5))
assert lt.cublasLtMatmul(*map(values.get, {parameters_in(nvidia("cublasLt.h"))["cublasLtMatmul"]}))"""
    row = profile([PYTHON, "-c", script], presets="cublas").report.row("cublasLtMatmul (f16)")
    assert [group["args"] for group in row["by_args"]] == [dict(m=3, n=5, k=7, batch=11, type="f16")]
    assert (row["flops"], row["bytes"]) == (11 * 2 * 3 * 5 * 7, 11 * 2 * (21 + 35 + 15))


@pytest.mark.parametrize(
    ("constant", "word", "size"),
    [
        ("Int8", "i8", 1),
        ("Uint64", "u64", 8),
        ("Float32", "f32", 4),
        ("Bfloat16", "bf16", 2),
        ("Float8e5m2", "f8e5m2", 1),
    ],
)
def test_nccl_arguments_are_where_its_header_has_them(profile, constant, word, size):
    header = nvidia("nccl.h")
    parameters = parameters_in(header)
    datatype = int(re.search(rf"nccl{constant}\s*= (\d+)", header.read_text())[1])
    values = dict(count=1000, sendcount=1000, recvcount=1000, datatype=datatype, root=3, peer=5)
    rows = call_each(profile, "nccl", nvidia("libnccl.so.2"), parameters, values)
    assert rows.pop("ncclGroupEnd")["calls"] >= 1
    assert len(rows) == 11
    for name, row in rows.items():
        wanted = dict(count=1000, type=word) | {key: values[key] for key in ("root", "peer") if key in parameters[name]}
        assert [group["args"] for group in row["by_args"]] == [wanted]
        assert row["bytes"] == 1000 * size * row["calls"]


MPICH = ROOT / ".deps/mpich"
ON_MPICH = [f"-I{MPICH}/include", f"-L{MPICH}/lib", f"-Wl,-rpath,{MPICH}/lib"]
MPI_BUILDS = {
    "Open MPI": ["mpicc.openmpi"],
    "MPICH": ["gcc", *ON_MPICH, "-lmpi"],
    "standard ABI": ["gcc", *ON_MPICH, "-DMPI_ABI", "-lmpi_abi"],
}


def mpi_program(folder, build, source, *definitions):
    compiler, *flags = MPI_BUILDS[build]
    return compile_with(compiler, folder / "ranks", "-x", "c", TESTS / "programs" / source, *definitions, *flags)


def mpi_report(folder, build, ranks, *command):
    open_mpi = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe"]
    launcher = open_mpi if build == "Open MPI" else [MPICH / "bin/mpiexec"]
    done = run([*launcher, "-n", str(ranks), BUILD / "libprof", "run", "-qo", "out/%r.json", *command], folder)
    assert done.status == 0, done.err
    return read_report(folder / "out")


@pytest.mark.parametrize("build", ["MPICH", "standard ABI"])
def test_every_predefined_type_has_the_size_that_mpi_gives(tmp_path, build):
    types = re.findall(r"define (MPI_\w+) +\(\(MPI_Datatype\)", (MPICH / "include/mpi_abi.h").read_text())
    declared = (MPICH / "include" / ("mpi.h" if build == "MPICH" else "mpi_abi.h")).read_text()
    types = [name for name in types if re.search(rf"define {name}\b", declared)]
    program = mpi_program(tmp_path, build, "mpi_types.c.in", f"-DTYPES={','.join(types)}")
    preset = (ROOT / "report/settings/presets/mpi.functions").read_text()
    (tmp_path / "by_tag").write_text(preset.replace("{peer=int(arg4), use second}", "{size=int(arg5), use second}"))
    groups = mpi_report(tmp_path, build, 1, "--functions-file", "by_tag", program).row("MPI_Send")["by_args"]
    assert sum(group["calls"] for group in groups) > 55
    assert [group for group in groups if group.get("bytes") != group["calls"] * group["args"]["size"]] == []


def test_mpi4py_on_mpich_has_bytes_and_peers_in_its_large_count_calls(tmp_path):
    report = mpi_report(tmp_path, "MPICH", 2, "-p", "mpi", MPICH / "bin/python", TESTS / "programs/mpi_calls.py")
    assert groups_of(report.row("MPI_Send_c"), "peer", "up_to", field="bytes") == {(0, 1024): 800, (1, 1024): 800}
    doubles = dict(Irecv=200, Ibcast=7, Ialltoall=9, Allreduce=11, Allgather=13, Gather=15, Iscan=3, Put=17, Get=19)
    assert {name: report.row(f"MPI_{name}_c")["bytes"] / 16 for name in doubles} == doubles
    assert report.row("MPI_Recv_c")["bytes"] == 2 * (5 << 30)
    assert 6000 < report.row("MPI_Mrecv_c")["bytes"] == report.row("MPI_Isend_c")["bytes"]
    assert groups_of(report.row("MPI_Ibcast_c"), "root") == {(1,): 2}
    assert report.calls["MPI_Alltoallv_c"] == 2
    assert UNREAD not in report.warnings


@pytest.mark.parametrize("build", MPI_BUILDS)
def test_mpi_gives_bytes_and_peers(tmp_path, build):
    is_open_mpi = build == "Open MPI"
    report = mpi_report(tmp_path, build, 2, "-p", "mpi", mpi_program(tmp_path, build, "mpi_calls.c.in"))
    assert groups_of(report.row("MPI_Send"), "peer", "up_to", field="bytes") == {(0, 1024): 800, (1, 1024): 800}
    each = dict(Irecv=1600, Bcast=14, Reduce=36, Allreduce=88, Allgather=13, Gather=60, Scatter=68, Barrier=0, Wait=0)
    assert {name: report.row(f"MPI_{name}").get("bytes", 0) / 2 for name in each} == each
    assert all(
        groups_of(report.row(f"MPI_{name}"), "root") == {(1,): 2} for name in ("Bcast", "Reduce", "Gather", "Scatter")
    )
    # MPICH keeps the size of a derived type to itself.
    assert (report.row("MPI_Sendrecv").get("bytes"), UNREAD in report.warnings) == (
        (120, False) if is_open_mpi else (None, True)
    )
