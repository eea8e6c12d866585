"""The torch preset, on real releases of PyTorch."""

import json
import re
import shutil
from collections import Counter

import pytest

import harness
from harness import TESTS, compile_with
from pytorch import PYTHON, RELEASES, WHEEL, needs_pytorch, profile_in
from row_groups import groups_of

pytestmark = needs_pytorch

WORK = TESTS / "programs/torch_work.py"
CASES = TESTS / "programs/torch_cases.py"
RUNS_BACKWARD = "autograd::engine::execute"


def calls_under(report, scope):
    roots, calls = {}, Counter()
    for node in report["tree"]:
        name = report["functions"][node["function"]]["name"]
        roots[node["id"]] = roots.get(node["parent"], name)
        if node["parent"] and roots[node["id"]] == scope:
            calls[name] += node["calls"]
    return calls


@pytest.mark.parametrize("python", RELEASES)
def test_counts_are_those_of_torch_profiler(python, tmp_path):
    command = [python, WORK, "training", "overloads", "repeats", "exported", "int8", "scripted"]
    done = profile_in(tmp_path, command, presets="torch", collectors="-sampler,-itt")
    report, theirs = done.report, json.loads(done.out)
    # PyPI's wheel asks ldconfig for NVIDIA's libraries, with an environment of its own.
    assert [warning for warning in report["warnings"] if "ldconfig ran unprofiled" not in warning] == []
    theirs["training"][RUNS_BACKWARD] = 3
    assert {work: calls_under(report, work) for work in theirs} == theirs
    assert theirs["repeats"]["mine::twice"] == 2
    assert theirs["int8"]["quantized::linear_dynamic"] == 2
    assert report.paths["overloads/aten::sum"] == 100
    assert report.row("mine::twice")["calls"] == report.row("mine::twice")["completed"] == 8
    described = {row["name"]: (row["kind"], row["object"]) for row in report["functions"]}
    assert described["aten::addmm"] == ("function", "libtorch_cpu.so")
    assert described["AddmmBackward0"] == ("range", "libtorch_cpu.so")
    assert described["Optimizer.step#AdamW.step"] == ("range", "")


@pytest.mark.large
@pytest.mark.parametrize("python", RELEASES)
def test_compiled_model_has_the_counts_of_torch_profiler_and_named_kernels(python, tmp_path):
    cache = tmp_path / "cache"
    environment = {"TORCHINDUCTOR_CACHE_DIR": cache, "TORCHINDUCTOR_COMPILE_THREADS": 1}
    environment |= {"CPATH": python.parent.parent / "include"}
    done = profile_in(tmp_path, [python, WORK, "compiled"], environment, presets="torch", only_in="compiled")
    ours, theirs = calls_under(done.report, "compiled"), json.loads(done.out)["compiled"]
    written = "".join(path.read_text() for path in cache.glob("??/*.py"))
    kernels = Counter(re.findall(r"^ +(cpp_fused\w+)\(", written, re.M))
    assert len(kernels) >= 2
    assert ours == Counter(theirs) + kernels + Counter([RUNS_BACKWARD])


@pytest.fixture(scope="module", params=RELEASES)
def cases(request, tmp_path_factory):
    command = [request.param, CASES, "shapes", "interleaved", "failing", "handed_over", "forked", "backward_elsewhere"]
    return profile_in(
        tmp_path_factory.mktemp("cases"), command, presets="torch-shapes", functions="!aten::empty"
    ).report


def test_operators_are_grouped_by_the_types_and_shapes_of_their_inputs(cases):
    def shapes(name):
        return {key: calls for (key,), calls in groups_of(cases.row(name), "shapes").items()}

    assert shapes("aten::mm") == {
        "float32[4, 8], float32[8, 2]": 4,
        "float64[4, 8], float64[8, 2]": 1,
        "float32[2, 3], float32[2, 3]": 3,
    }
    assert shapes("aten::cat")["(float32[4, 8], float32[1, 8])"] == 1
    assert shapes("aten::stack") == {f"({', '.join(['int64[3]'] * 8)} and 2 more)": 1}
    assert shapes("aten::neg") == {"bfloat16[1, 2, 3, 4, 5, 6, 7]": 1}
    assert shapes("aten::linear") == {"float32[4, 8], float32[2, 8]": 1}
    assert shapes("aten::logical_not")["bool[]"] == 1
    assert shapes("aten::tanh")["float32[?]"] == 1
    assert shapes("aten::sum")["float32[4, 8]"] == 5


def test_scopes_may_end_in_any_order(cases):
    assert cases.row("task")["completed"] == 2001
    assert cases.paths["interleaved/aten::cos"] == 1


def test_operator_that_throws_ends(cases):
    assert cases.paths["failing/aten::matmul/aten::mm"] == 3
    assert cases.paths["failing/aten::sinh"] == 3


def test_scope_that_ends_on_another_thread_is_closed_with_a_warning(cases):
    assert cases.paths["handed_over/aten::cosh"] == 1
    assert "ended on another thread" in cases.warnings


def test_forked_child_has_operators_of_its_own(cases):
    assert cases.calls["around fork"] == 1
    assert cases.calls["aten::atan"] == 2


def test_operator_can_be_excluded(cases):
    assert "aten::empty" not in cases.calls
    assert "aten::empty_like" in cases.calls


def test_work_of_autograds_threads_is_under_the_range_that_called_backward(cases):
    roots = {path.split("/")[-1]: path.split("/")[0] for path in cases.paths}
    assert (roots["aten::erf"], roots["aten::erfc"]) == ("first", "second")
    assert not any(path.startswith("autograd::") for path in cases.paths)
    in_children = Counter()
    for node in cases["tree"]:
        in_children[node["parent"]] += node["total_ns"]
    for node in cases["tree"]:
        if cases["functions"][node["function"]]["name"] == RUNS_BACKWARD:
            assert node["self_ns"] == pytest.approx(max(0, node["total_ns"] - in_children[node["id"]]), abs=100)


def test_work_of_a_devices_thread_is_under_the_range_that_called_backward(tmp_path):
    paths = profile_in(tmp_path, [PYTHON, CASES, "on_device"], presets="torch").report.paths
    below = f"{RUNS_BACKWARD}/autograd::engine::evaluate_function: ToDeviceBackward/ToDeviceBackward/aten::erf"
    assert (paths[f"on_device/early/{below}"], paths[f"on_device/late/{below}"]) == (1, 2)


def test_window_may_be_an_operator_and_old_names_still_exclude(tmp_path):
    settings = dict(presets="auto", only_in="aten::linear", functions="!at::_ops::t::call")
    calls = profile_in(tmp_path, [PYTHON, CASES, "shapes"], **settings).report.calls
    assert (calls["aten::linear"], calls["aten::mm"], calls["aten::transpose"]) == (1, 1, 1)
    assert "aten::t" not in calls


@pytest.mark.parametrize("python", [PYTHON, pytest.param(WHEEL, marks=pytest.mark.large)], ids=["conda", "wheel"])
def test_blas_preset_has_batched_and_bfloat16_products(python, tmp_path):
    report = profile_in(tmp_path, [python, CASES, "products"], presets="blas").report
    muladds, inputs, outputs = 30 * 50 * 70, 30 * 70 + 70 * 50, 30 * 50
    for name, arguments, precision, flops, size in [
        ("cblas_sgemm_batch", dict(m=50, n=30, k=70, batch=11), "f32", 22 * muladds, 44 * (inputs + outputs)),
        ("cblas_dgemm_batch", dict(m=50, n=30, k=70, batch=11), "f64", 22 * muladds, 88 * (inputs + outputs)),
        ("cblas_gemm_bf16bf16f32", dict(m=30, n=50, k=70), "f16", 2 * muladds, 2 * inputs + 4 * outputs),
    ]:
        rows = [row for row in report["functions"] if row["name"] == name]
        assert rows, name
        for row in rows:
            found = ([group["args"] for group in row["by_args"]], row["category"], row["flops"], row["bytes"])
            assert found == ([arguments], precision, flops, size)


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("-DMAJOR=2", "PyTorch 2.99.0 in .*libtorch_cpu.so cannot be observed: its at::RecordFunction has a layout"),
        ("-DMAJOR=3", "PyTorch 3.99.0 in .* cannot be observed: libprof knows only the observers of PyTorch 2"),
        ("-DOLD", "cannot be observed: it lacks functions of at::RecordFunction"),
    ],
)
def test_unknown_release_is_refused_by_name_and_its_operators_are_wrapped(profile, tmp_path, flag, words):
    source = TESTS / "programs/unknown_torch.cc"
    library = compile_with("g++", tmp_path / "libtorch_cpu.so", source, "-shared", "-fPIC", flag)
    done = profile([harness.PYTHON, "-c", f"import ctypes; ctypes.CDLL('{library}').work()"], presets="torch")
    assert done.out == "0 callbacks\n"
    assert re.search(words, done.report.warnings)
    assert done.report.calls == {"aten::sum": 1}


def test_inductor_kernel_is_named_from_the_newest_module_that_has_its_source(profile, tmp_path):
    def cached(letter, extension, text):
        path = tmp_path / "cache" / (letter * 2) / f"c{letter * 51}{extension}"
        path.parent.mkdir(parents=True)
        path.write_text(text)
        return path

    def module(name, source):
        return f"{name} = async_compile.cpp_pybinding(['float*'], r'''\n#include <prefix.h>\n{source}''')\n"

    kernel = 'extern "C" void kernel()\n{\n    for (volatile long i = 0; i < 100000000; i = i + 1) {}\n}\n'
    source = cached("a", ".main.cpp", f"\n{kernel}\n// Python bindings to call kernel():\n")
    library = compile_with("g++", source.with_suffix(".so"), source, "-shared", "-fPIC")
    harness.succeed(["touch", "-d", "yesterday", cached("b", ".py", module("cpp_fused_old_3", kernel))])
    cached("d", ".py", module("cpp_fused_other_0", "void kernel() {}") + module("cpp_fused_add_1", kernel))
    cached("e", ".py", module("cpp_fused_later_0", "void kernel() {}"))
    command = [harness.PYTHON, "-c", f"import ctypes; ctypes.CDLL('{library}').kernel()"]
    report = profile(command, presets="torch", collectors="+sampler").report
    assert report.calls == {"cpp_fused_add_1": 1}
    assert "cpp_fused_add_1" in [row["name"] for row in report["sampled"]["functions"]]
    shutil.rmtree(tmp_path / "cache/bb")
    shutil.rmtree(tmp_path / "cache/dd")
    assert profile(command, presets="torch").report.calls == {"kernel": 1}
