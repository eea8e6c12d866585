"""The one built libprof.so, against the real headers and library of each release that setup-cupti-releases pins.

What to compare is read from the collector's source, so a field that it starts to use is checked from then on.
"""

import functools
import json
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, LIBRARY, REAL_DRIVER, ROOT, TESTS, compile_with, preloaded, read_report, run

needs_real_driver = pytest.mark.skipif(not REAL_DRIVER.exists(), reason="NVIDIA's driver is not installed")
USUAL, FURTHER = (
    re.findall(r"\[([\d.]+)\]=", part) for part in (ROOT / "scripts/setup-cupti-releases").read_text().split("== all")
)
each_release = pytest.mark.parametrize(
    "release", [*USUAL, *(pytest.param(release, marks=pytest.mark.large) for release in FURTHER)]
)
SOURCES = sorted(ROOT.glob("collectors/cuda*/**/*.c"))
HEADERS = "#include <stdbool.h>\n#include <cupti.h>\n" + "".join(
    f"#include <cupti_{name}.h>\n" for name in ("profiler_host", "range_profiler", "target")
)
RECORDS = {"KERNEL": "Kernel", "MEMCPY": "Memcpy", "PEER": "MemcpyPtoP", "MEMSET": "Memset"}


def flags(release=None):
    """Without a release, those of the build."""
    own = [f"-isystem{folder}" for folder in ROOT.glob(f".deps/cupti/{release}/nvidia/*/include")]
    assert own or not release, "scripts/setup-cupti-releases has not been run"
    built = (BUILD / "tests/cuda_includes").read_text().split()
    return [*own, *built, "-D_GNU_SOURCE", f"-I{ROOT}", f"-idirafter{ROOT}/collectors/cuda/compat"]


def library_of(release):
    (library,) = ROOT.glob(f".deps/cupti/{release}/nvidia/*/lib/libcupti.so.*")
    return library


def output_of(command, **options):
    done = run(command, **options)
    assert done.status == 0, done.err
    return done.out


@functools.cache
def collector_text():
    """The collectors' own lines, with macros expanded."""
    parts = re.split(r'^# \d+ "(.*)".*$', output_of(["gcc", "-E", *flags(), *SOURCES]), flags=re.M)
    return "".join(text for path, text in zip(parts[1::2], parts[2::2], strict=True) if "/collectors/cuda" in path)


@functools.cache
def used(pattern):
    return sorted(set(re.findall(pattern, collector_text())))


@functools.cache
def header_text(release):
    return output_of(["gcc", "-E", *flags(release), "-xc", "-"], stdin=HEADERS)


def latest(release, record):
    """The type that the release's library writes, given that of any version."""
    family = re.fullmatch(r"(CUpti_Activity\w+?)\d+", record)
    return family[1] + max(re.findall(rf"}} {family[1]}(\d+);", header_text(release)), key=int) if family else record


def parameters_of_calls():
    return [f"{call}_params" for call in used(r"CUPTI_DRIVER_TRACE_CBID_(cu\w+)")]


@functools.cache
def facts(release=None):
    """Each constant's value, each function's parameters, and the offset and size of each field that is used."""
    plain = used(r"\b(?:CU[A-Za-z]*_\w+|CU[a-z]\w+|cu\w+_params)\b") + parameters_of_calls()
    plain += re.findall(r"CUPTI_ACTIVITY_MEMCPY_KIND_[A-Z]+\b", header_text(None))
    names = {name: latest(release, name) if release else name for name in plain}
    source = HEADERS
    for function in used(r"__typeof__ ?\((cupti\w+)\)"):
        source += f"__typeof__({function}) *{names.setdefault(function, f'of_{function}')};\n"
    with tempfile.NamedTemporaryFile() as built:
        debug = ["-g", "-fno-eliminate-unused-debug-types"]
        output_of(["gcc", *debug, *flags(release), "-c", "-o", built.name, "-xc", "-"], stdin=source)
        reader = ["gdb", "-nx", "-batch", "-readnow", "-x", TESTS / "collectors/cupti_releases/layouts.py", built.name]
        described = json.loads(output_of(reader, env={"NAMES": " ".join(names.values())}))
    fields, found = set(used(r"(?:\.|->)\s*(\w+)")), {}
    for name, actual in names.items():
        if isinstance(described[actual], dict):
            found |= {f"{name}.{path}": at for path, at in described[actual].items() if set(path.split(".")) <= fields}
        elif described[actual] is not None:
            found[name] = described[actual]
    return found


def test_what_is_compared_covers_each_kind_of_fact():
    assert facts()["CUpti_ActivityKernel9.name"] == [104, 8]
    assert facts()["cuMemMap_params.handle"] == [24, 8]
    assert facts()["cuMemCreate_params.prop.location.id"] == [12, 4]
    assert facts()["CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2"] == 243
    assert facts()["cuptiActivityFlushAll"] == ["uint32_t"]
    assert facts()["CUpti_RangeProfiler_Start_Params.pRangeProfilerObject"] == [16, 8]


@each_release
def test_every_field_constant_and_function_that_is_used_is_as_in_the_build(release):
    ours, theirs = facts(), facts(release)
    assert {name: (value, theirs.get(name)) for name, value in ours.items() if theirs.get(name) != value} == {}


@each_release
def test_parameters_that_are_read_through_another_calls_type_are_laid_out_as_that(release):
    alike = [name for name in parameters_of_calls() if re.match("cuMem(Alloc(?!Pitch)|Free)", name)]
    assert len(alike) >= 9
    assert {tuple(facts(release)[f"{name}.dptr"]) for name in alike} == {(0, 8)}
    assert {tuple(facts(release)[f"{name}.bytesize"]) for name in alike if "Alloc" in name} == {(8, 8)}


@each_release
def test_collectors_compile_against_the_headers(release):
    output_of(["gcc", "-std=gnu11", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", *flags(release), *SOURCES])


@each_release
def test_library_has_every_function_that_is_looked_up(release):
    exported = re.findall(r"^\w+", output_of(["nm", "-D", "--defined-only", "-j", library_of(release)]), re.M)
    wanted = used(r"__typeof__ ?\((cupti\w+)\)")
    assert len(wanted) > 30
    assert set(wanted) - set(exported) == set()


def run_over_real_driver(folder, release, *link, libprof=LIBRARY, **settings):
    """CUPTI 13.2 crashes without a driver. As root, the driver would create device nodes."""
    for path in (libprof, REAL_DRIVER, library_of(release)):
        shutil.copy(path, folder)
    compile_with("gcc", folder / "main", *link, folder / REAL_DRIVER.name, f"-Wl,-rpath-link,{folder}")
    environment = preloaded(folder, **settings) | {"LD_LIBRARY_PATH": folder, "LD_PRELOAD": "./libprof.so"}
    output_of(["./main"], cwd=folder, env=environment, user=65534 if os.getuid() == 0 else None)
    return read_report(*folder.glob("*.json"))


@needs_real_driver
@pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="with a GPU, CUPTI does not refuse")
@each_release
def test_real_library_is_loaded_and_refuses_only_for_lack_of_a_gpu(release, public_folder):
    (public_folder / "main.c").write_text("int cuInit(int); int main(void) { cuInit(0); }")
    library = public_folder / library_of(release).name
    cuda = run_over_real_driver(public_folder, release, public_folder / "main.c", cupti_library=library).collector(
        "cuda"
    )
    assert re.match("cuptiSubscribe failed.*there is no GPU", cuda["reason"])
    version = re.search(
        r"define CUPTI_API_VERSION (\d+)", next(library_of(release).parents[1].glob("*/cupti_version.h")).read_text()
    )
    assert cuda["details"]["cupti_version"] == version[1]


def run_deviceless(folder, release, **settings):
    types = [f"-D{macro}={latest(release, f'CUpti_Activity{family}1')}" for macro, family in RECORDS.items()]
    source = TESTS / "collectors/cupti_releases/deviceless.c"
    front = folder / "wheel/front.so"
    front.parent.mkdir(exist_ok=True)
    compile_with("gcc", front, source, "-shared", "-fPIC", *types, *flags(release), library_of(release))
    return run_over_real_driver(folder, release, front, cupti_library=front, **settings)


@needs_real_driver
@each_release
def test_buffers_of_the_release_are_read_through_its_iterator(release, public_folder):
    report = run_deviceless(public_folder, release)
    assert report["warnings"] == []
    assert report["processes"][0]["devices"][0]["peak_bytes"] == 12345
    shape = {"grid": [2, 3, 4], "block": [5, 6, 7], "registers": 40, "shared_bytes": 108}
    for path, each_ns, each_bytes, arguments in (
        ("cuLaunchKernelEx/k", 1000, 0, shape),
        ("cuMemcpyHtoDAsync_v2/memcpy HtoD", 2000, 11, {"from": "pinned", "to": "device", "async": True}),
        ("cuMemcpyPeer/memcpy PtoP", 3000, 12, {"from": "device", "to": "managed", "async": False}),
        ("cuMemsetD8_v2/memset", 4000, 13, {"to": "array", "async": False}),
    ):
        row = report.row(Path(path).name)
        assert (report.paths[path], row["device"], row["total_ns"]) == (100, "cuda3", 100 * each_ns)
        assert row.get("bytes", 0) == 100 * each_bytes
        assert row["by_args"][0]["args"] == arguments | {"stream": 21}
    assert report.paths["cuGraphLaunch/node"] == 100
    assert "api" in report.row("k")
    assert "api" not in report.row("node")


def check_host_api(folder, release, libprof):
    """As in a wheel, its helpers are beside it. Those on the loader's path are another release's."""
    (folder / "wheel").mkdir()
    for helper in library_of(release).parent.glob("libnvperf_*"):
        shutil.copy(helper, folder / "wheel")
        compile_with("gcc", folder / helper.name, "-shared", "-x", "c", "/dev/null")
    counters = run_deviceless(folder, release, libprof=libprof, collectors="+gpu-counters").collector("gpu-counters")
    assert counters["details"] == {"chip": "GH100", "passes": "1"}, counters["reason"]
    assert "cuptiRangeProfilerEnable failed" in counters["reason"]


@needs_real_driver
@each_release
def test_host_api_accepts_our_parameters_and_the_default_counters_take_one_pass(release, public_folder):
    check_host_api(public_folder, release, LIBRARY)


@pytest.fixture(scope="module")
def built_with_newest_headers(tmp_path_factory):
    """Only the CUDA collector is compiled again."""
    build = tmp_path_factory.mktemp("newest")
    shutil.copytree(BUILD / "objects", build / "objects", ignore=shutil.ignore_patterns("cuda", "cli", "*.d"))
    includes = " ".join(flag for flag in flags(FURTHER[-1]) if flag != "-D_GNU_SOURCE")
    output_of(["make", "-s", f"BUILD={build}", f"CUDA_INCLUDES={includes}", build / "libprof.so"], cwd=ROOT)
    return build / "libprof.so"


@needs_real_driver
@pytest.mark.large
@pytest.mark.parametrize("release", [*USUAL, *FURTHER])
def test_host_api_accepts_a_build_with_the_newest_headers(release, built_with_newest_headers, public_folder):
    check_host_api(public_folder, release, built_with_newest_headers)


@functools.cache
def sizes_of_parameters(release):
    """For each call's parameters: the size that a build with these headers gives, and the release's own."""
    types = used(r"CUpti_(\w+)_Params\b")
    prints = "".join(f'printf("%zu %zu\\n", PARAMETERS_SIZE({t}), CUpti_{t}_Params_STRUCT_SIZE);' for t in types)
    source = f'#include "collectors/cuda/counters/profiler_api.h"\n#include <stdio.h>\nint main(void) {{ {prints} }}'
    with tempfile.TemporaryDirectory() as folder:
        output_of(["gcc", *flags(release), "-o", f"{folder}/sizes", "-xc", "-"], stdin=source)
        return dict(zip(types, map(str.split, output_of([f"{folder}/sizes"]).splitlines()), strict=True))


@pytest.mark.parametrize("release", [None, *(pytest.param(release, marks=pytest.mark.large) for release in FURTHER)])
def test_parameters_have_the_sizes_of_the_oldest_release_whatever_the_headers(release):
    given = {name: size for name, (size, _) in sizes_of_parameters(release).items()}
    assert len(given) == 20
    assert given == {name: size for name, (_, size) in sizes_of_parameters(USUAL[0]).items()}
