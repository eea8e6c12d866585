"""A build on a machine that has none of NVIDIA's headers."""

import os
import shutil

import pytest

from harness import BUILD, ROOT, read_report, run, succeed

pytestmark = pytest.mark.large


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("without-nvidia")
    command = ["make", "-s", f"-j{os.cpu_count()}", f"BUILD={folder}", "CUDA_FOLDERS=", "CFLAGS=-O0", "WERROR=-Werror"]
    assert "building without NVIDIA's headers" in succeed(command, cwd=ROOT, timeout=900).err
    return folder


def test_functions_are_recorded_and_only_the_report_mentions_cuda(built, tmp_path):
    done = succeed([built / "libprof", "run", "-o", "out.json", "-f", "getpid", "sh", "-c", ":"], cwd=tmp_path)
    report = read_report(tmp_path / "out.json")
    assert report.calls["getpid"] >= 1
    assert "built without NVIDIA's headers" in report.collector("cuda")["reason"]
    assert "NVIDIA" not in done.err


def test_program_that_loads_the_driver_is_told_what_is_missing(built, tmp_path):
    shutil.copy(BUILD / "tests/libcupti.so.13", tmp_path / "libcuda.so.1")
    done = succeed(["true"], cwd=tmp_path, env={"LD_PRELOAD": f"{built}/libprof.so:{tmp_path}/libcuda.so.1"})
    assert "GPU work is not recorded: this libprof was built without NVIDIA's headers" in done.err


def test_doctor_gives_the_reason_for_each_collector_and_opencl_works(built):
    lines = run([built / "libprof", "doctor"]).out.splitlines()
    absent = {line.split()[0] for line in lines if "built without NVIDIA's headers" in line}
    assert absent == {"cuda", "nvtx", "gpu-counters", "cuda-events"}
    assert "opencl        works" in lines
