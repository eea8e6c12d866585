import os
import re
import shutil
import subprocess

import pytest

from harness import BUILD, REAL_DRIVER, ROOT, TESTS, compile_with, libprof, run

GPU_COLLECTORS = ("cuda", "gpu-counters", "cuda-events")
needs_no_driver = pytest.mark.skipif(
    "libcuda.so.1 " in run(["/sbin/ldconfig", "-p"]).out, reason="this machine has a CUDA driver"
)


def verdicts(done):
    return dict(re.findall(r"^([a-z-]+) +(.*)", done.out, re.M))


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    folder, includes = tmp_path_factory.mktemp("driver"), (BUILD / "tests/cuda_includes").read_text().split()
    source, standin = TESTS / "collectors/cuda/one_kernel_driver.c", BUILD / "tests/libcupti.so.13"
    compile_with("gcc", folder / "libcuda.so.1", "-shared", "-fPIC", f"-I{ROOT}", *includes, source, standin)
    return {
        "LD_LIBRARY_PATH": f"{folder}:{standin.parent}",
        "LSAN_OPTIONS": "detect_leaks=0",
        "OCL_ICD_VENDORS": folder,
    }


@needs_no_driver
def test_each_collector_gets_a_verdict_and_nothing_is_left_behind(tmp_path):
    without_opencl = {"OCL_ICD_VENDORS": tmp_path}
    done = libprof("doctor", cwd=tmp_path, env={"TMPDIR": tmp_path, "LIBPROF_OUTPUT": "mine.json"} | without_opencl)
    found = verdicts(done)
    assert [found[name] for name in ("functions", "timer", "nvtx", "papi", "rusage", "kokkos", "itt")] == ["works"] * 7
    assert all(re.match(r"unavailable +there is no CUDA driver.*Install", found[name]) for name in GPU_COLLECTORS)
    assert (done.status, done.err, list(tmp_path.iterdir())) == (1, "", [])


def test_gpu_collectors_work_when_a_kernel_is_really_recorded(driver):
    done = libprof("doctor", env=driver)
    assert (verdicts(done)["cuda"], verdicts(done)["gpu-counters"]) == ("works", "works")
    assert "GH100" in done.out


@pytest.mark.parametrize(
    ("environment", "collector", "advice"),
    [
        ({"STANDIN_FAIL": "cuptiSubscribe:39"}, "cuda", "another profiler"),
        ({"STANDIN_FAIL": "cuptiSubscribe:39"}, "gpu-counters", "another profiler"),
        ({"STANDIN_FAIL": "cuptiRangeProfilerEnable:35"}, "gpu-counters", "NVreg_RestrictProfilingToAdminUsers"),
        ({"STANDIN_FAIL": "cuptiActivityFlushAll:999"}, "cuda", "cuptiActivityFlushAll"),
        ({"DRIVER_CRASHES": "1"}, "cuda", "the check died"),
        ({"LIBPROF_PAPI_EVENTS": "NO_SUCH_EVENT"}, "papi", "none of its counters"),
    ],
)
def test_fault_is_named_with_its_remedy_and_spoils_no_other_verdict(environment, collector, advice, driver):
    found = verdicts(libprof("doctor", env=driver | environment))
    assert found[collector].startswith("unavailable")
    assert advice in found[collector]
    assert found["nvtx"] == "works"


@needs_no_driver
@pytest.mark.skipif(not REAL_DRIVER.exists(), reason="NVIDIA's driver is not installed: it needs micromamba")
def test_real_driver_with_no_gpu(public_folder):
    for path in (*BUILD.glob("lib*"), REAL_DRIVER):
        shutil.copy(path, public_folder)
    # As root, the driver would create device nodes.
    user = 65534 if os.getuid() == 0 else None
    done = run([public_folder / "libprof", "doctor"], public_folder, {"LD_LIBRARY_PATH": public_folder}, user=user)
    assert all("there is no GPU: cuInit returned CUDA_ERROR_NO_DEVICE" in verdicts(done)[n] for n in GPU_COLLECTORS)


@pytest.mark.skipif(not shutil.which("ptxas"), reason="the CUDA toolkit is not installed")
def test_probes_kernel_is_valid_ptx(tmp_path):
    (source,) = re.findall(rb"\.version [^\0]*", (BUILD / "libprof").read_bytes())
    (tmp_path / "probe.ptx").write_bytes(source)
    subprocess.run(["ptxas", "-arch=sm_90", "probe.ptx"], cwd=tmp_path, check=True)
    assert b"libprof_probe_kernel" in (tmp_path / "elf.o").read_bytes()
