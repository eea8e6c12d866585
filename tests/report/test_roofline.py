import json
import re
import socket
import struct

import pytest

from harness import libprof, run
from synthetic import process_of, view

GIGA = 10**9


def figures(f64, f32, bandwidth):
    names = ("f64_flops", "f32_flops", "bytes")
    return {f"peak_{name}_per_second": value * GIGA for name, value in zip(names, (f64, f32, bandwidth), strict=True)}


PEAKS = {"threads": 4, "one_thread": figures(25, 50, 10)} | figures(100, 200, 20)
GPU = {"device": "cuda0", "busy_ns": 1, "peak_f16_flops_per_second": 8000 * GIGA} | figures(500, 1000, 400)


def work(gigaflops, gigabytes, calls=1, **more):
    """That took one second on the host."""
    times = {"calls": calls, "completed": calls, "total_ns": GIGA}
    return times | {"flops": gigaflops * GIGA, "bytes": gigabytes * GIGA} | more


def report_with(numbers, *machines):
    processes = [process_of(f"p{i}", **machine) for i, machine in enumerate(machines or [{"peaks": PEAKS}])]
    row = {"name": "gemm", "kind": "function", "object": "blas", "device": "cpu0", "self_ns": GIGA} | numbers
    return {"format": "libprof", "version": 1, "processes": processes, "functions": [row], "tree": []}


def table_of(numbers, *machines):
    return view(report_with(numbers, *machines)).out


@pytest.mark.parametrize(
    ("numbers", "line"),
    [
        (
            work(40, 2, category="f64"),
            "compute bound, at 40% of this machine's peak (f64 100 GFLOP/s, 20.0 GB/s, 4 threads)\n",
        ),
        (
            work(40, 2, category="f32"),
            "compute bound, at 20% of this machine's peak (f32 200 GFLOP/s, 20.0 GB/s, 4 threads); 80% of one",
        ),
        (work(40, 2, category="f16"), "at 20% of this machine's peak (f32 "),
        (work(40, 2), "20.0 FLOP/B, 40.0 GFLOP/s, 2.00 GB/s\n"),
        (work(1, 5, category="f64"), "memory bound, at 25% of this machine's peak"),
    ],
)
def test_table_gives_the_percent_and_names_the_peak(numbers, line):
    table = table_of(numbers)
    assert line in table
    assert "over 100%" not in table
    assert "calibrate" not in table


@pytest.mark.parametrize(("numbers", "cause"), [(work(1, 30), "caches"), (work(300, 1), "matrix units")])
def test_over_a_hundred_percent_comes_with_its_cause(numbers, cause):
    assert re.search(f"at 150% of .*\n +over 100%: .*{cause}", table_of(numbers))


def test_no_percent_without_peaks_or_with_unlike_ones():
    slow = PEAKS | figures(50, 100, 20)
    assert "run `libprof calibrate`" in table_of(work(40, 2), {})
    assert "bound" not in table_of(work(40, 2), {})
    for other in ({}, {"peaks": slow}):
        table = table_of(work(40, 2), {"peaks": PEAKS}, other)
        assert "40.0 GFLOP/s" in table
        assert "bound" not in table
        assert "peaks of these processes differ" in table


def test_work_on_a_gpu_is_over_its_time_and_against_its_peaks():
    numbers = work(8000, 20, category="f16", gpu_ns=2 * GIGA)
    table = table_of(numbers, {"peaks": PEAKS, "devices": [GPU]})
    assert "4.00 TFLOP/s, 10.0 GB/s over GPU time" in table
    assert "at 50% of the GPU's peak (f16 8.00 TFLOP/s" in table
    assert "GPU's peaks are not known" in table_of(numbers)
    assert "bound" not in table_of(numbers)


def test_each_group_has_its_own_line():
    groups = [work(10, 1, args={"m": 1}), work(30, 1, args={"m": 2})]
    table = table_of(work(40, 2, 2, total_ns=2 * GIGA, category="f64", by_args=groups))
    assert re.findall(r"at (\d+)% of this", table) == ["20", "10", "30"]


@pytest.fixture(scope="module")
def calibrated_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    done = libprof("calibrate", env={"HOME": home})
    assert done.status == 0, done
    assert "GFLOP/s" in done.out, done
    return home


def test_calibrated_peaks_reach_every_process_of_a_later_run(calibrated_home, program, profile):
    stored = json.loads((calibrated_home / f".cache/libprof/peaks.{socket.gethostname()}.json").read_text())
    report = profile([program("calls.c"), "touch_everywhere", "1"], "t_touch", env={"HOME": calibrated_home}).report
    assert [process["peaks"] for process in report["processes"]] == [stored] * 2
    assert report["warnings"] == []
    assert all(10**8 < stored["one_thread"][key] <= stored[key] for key in figures(0, 0, 0))
    flags = run(["grep", "-m1", "^flags", "/proc/cpuinfo"]).out.split()
    assert (stored["vectors"] == "AVX-512") == ("avx512f" in flags)
    assert stored["threads"] == int(run(["nproc"]).out)


@pytest.mark.parametrize(
    ("text", "is_named", "warning"),
    [
        ("\ufeff" + json.dumps(PEAKS) + "\r\n", True, ""),
        (re.sub(r"0{9}\b", ".0000000004e9", json.dumps(PEAKS)), True, ""),
        (None, False, ""),
        (None, True, "No such file"),
        (json.dumps(PEAKS)[:-9], False, "damaged"),
        (json.dumps(PEAKS | figures(0, 1, 1)), True, "damaged"),
        (json.dumps(PEAKS | {"processor": "another"}), False, "another processor's"),
    ],
)
def test_peaks_that_cannot_be_trusted_are_not_used(text, is_named, warning, program, profile, tmp_path):
    path = tmp_path / f"libprof/peaks.{socket.gethostname()}.json"
    path.parent.mkdir()
    if text:
        path.write_text(text)
    environment = {"LIBPROF_PEAKS": path} if is_named else {"XDG_CACHE_HOME": tmp_path}
    report = profile([program("calls.c"), "repeat", "1"], "t_pair", env=environment).report
    assert warning in report.warnings
    assert bool(warning) == bool(report.warnings)
    assert report["processes"][0].get("peaks") == (PEAKS if text and not warning else None)


@pytest.mark.parametrize(("path", "message"), [("notes", "is not a file of peaks"), ("notes/a", "cannot write")])
def test_calibrate_refuses_a_bad_path_and_destroys_nothing(path, message, tmp_path):
    (tmp_path / "notes").write_text("mine")
    done = libprof("calibrate", "--peaks", path, cwd=tmp_path)
    assert (done.status, done.out) == (2, "")
    assert message in done.err
    assert (tmp_path / "notes").read_text() == "mine"


@pytest.mark.parametrize(
    ("record", "teraflops"),
    [
        ("7 0 80 1530000", [7.8, 15.7, 125]),
        ("8 0 108 1410000", [19.5, 19.5, 312]),
        ("9 0 132 1980000", [67, 67, 1070]),
        ("99 0 132 1980000", []),
    ],
)
@pytest.mark.parametrize("order", [{}, {"EARLY": 1}])
def test_gpu_peaks_from_a_mock_record(record, teraflops, order, program):
    lines = run([program("gpu_peaks_mock.c"), *record.split(), "900000000"], env=order).out.splitlines()
    assert lines[0] == "1 peak_bytes_per_second 900000000000"
    assert [line.split()[1][5:8] for line in lines[1:]] == ["f64", "f32", "f16"][: len(teraflops)]
    assert [int(line.split()[2]) / 1e12 for line in lines[1:]] == pytest.approx(teraflops, rel=0.01)


@pytest.mark.parametrize(
    ("name", "record", "teraflops"),
    [
        ("NVIDIA GeForce RTX 4090", "8 9 128 2520000", 165.2),
        ("NVIDIA L40S", "8 9 142 2520000", 366),
        ("NVIDIA GeForce GTX 1660 Ti", "7 5 24 1770000", 10.9),
        ("NVIDIA GB300", "10 3 160 1907000", 2500),
    ],
)
def test_f16_peak_is_that_of_products_with_32_bit_sums(name, record, teraflops, program):
    lines = run([program("gpu_peaks_mock.c"), *record.split(), "900000000"], env={"NAME": name}).out.splitlines()
    assert int(lines[-1].split()[2]) / 1e12 == pytest.approx(teraflops, rel=0.01)


def row_in_json(numbers, *machines):
    written = view(report_with(numbers, *machines), "--format", "json").out
    assert view(json.loads(written), "--format", "json").out == written
    return json.loads(written)["functions"][0]


def test_json_has_a_roofline_for_the_row_and_each_group():
    groups = [work(1, 30, args={"m": 1}), work(20, 1, args={"m": 2}), work(0, 1, args={"m": 3})]
    row = row_in_json(work(21, 32, 3, total_ns=3 * GIGA, category="f64", by_args=groups))
    cached, computing, copying = row["by_args"]
    peak = {"of": "cpu", "precision": "f64", "flops_per_second": 1e11, "bytes_per_second": 2e10, "threads": 4}
    rates = {"intensity": 20, "flops_per_second": 2e10, "bytes_per_second": 1e9}
    assert computing["roofline"] == rates | {
        "bound": "compute",
        "percent": 20,
        "percent_of_one_thread": 80,
        "peak": peak,
    }
    assert cached["roofline"]["percent"] == 150
    assert "caches" in cached["roofline"]["over_peak"]
    assert row["roofline"]["bound"] == "memory"
    assert "roofline" not in copying
    assert row_in_json(work(20, 1), {})["roofline"] == rates


def test_group_of_launches_is_never_rated_by_its_time_on_the_host():
    groups = [work(100, 1, args={"m": 1}, gpu_ns=GIGA // 2), work(100, 1, args={"m": 2})]
    row = row_in_json(work(200, 2, 2, gpu_ns=GIGA, by_args=groups), {"devices": [GPU]})
    known, unknown = (group["roofline"] for group in row["by_args"])
    assert (known["percent"], known["peak"]["of"]) == (20, "gpu")
    assert unknown == {"intensity": 100}


def test_device_record_from_the_stand_in_reaches_the_report(replay):
    kind, kilobytes_a_second, kilohertz, multiprocessors, capability, is_visible = 8, 900000000, 1530000, 80, (7, 0), 1
    record = struct.pack(
        "<I4xQ20xI4xI56xII32xB", kind, kilobytes_a_second, kilohertz, multiprocessors, *capability, is_visible
    )
    report = replay(f"init; raw {record.hex()} -; launch cuLaunchKernel k 1000").report
    (device,) = report["processes"][0]["devices"]
    assert (device["peak_bytes_per_second"], device["peak_f32_flops_per_second"]) == (900 * GIGA, 15667200000000)


def test_open_calls_do_not_dilute_the_rates():
    returned = {"completed": 2, "min_ns": GIGA // 2, "max_ns": GIGA // 2, "histogram": [[GIGA // 2, 2]]}
    numbers = work(40, 2, calls=3, total_ns=100 * GIGA) | returned
    report = report_with(numbers | {"by_args": [numbers | {"args": {"n": 1}}]})
    (row,) = json.loads(view(report, "--format", "json").out)["functions"]
    for part in (row, *row["by_args"]):
        assert (part["roofline"]["flops_per_second"], part["bytes_per_second"]) == (40 * GIGA, 2 * GIGA)
    assert "2.00 GB\n" in table_of(numbers | {"gpu_ns": GIGA, "flops": 0})
    assert "have no rate" in table_of(numbers | {"gpu_ns": GIGA})
