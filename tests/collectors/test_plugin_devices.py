"""Plugins that deliver a device's work, built against the first interface and against today's."""

import pytest

from harness import TESTS, libprof, read_report

FIRST_INTERFACE = ("-DFIRST_INTERFACE", f"-iquote{TESTS}/fixtures/plugin-interface-1")


@pytest.fixture
def with_plugin(program, profile):
    def run_with(*flags, **options):
        plugin = program("device_collector.c", "-shared", "-fPIC", *flags)
        return profile([program("calls.c"), "repeat", "3"], "t_pair", collectors=plugin, **options).report

    return run_with


def test_plugin_built_against_the_first_header_still_works(with_plugin):
    report = with_plugin(*FIRST_INTERFACE)
    assert (report.row("scale")["device"], report.row("scale")["total_ns"]) == ("cuda1", 700)
    assert report["processes"][0]["devices"] == [{"device": "cuda1", "busy_ns": 700}]
    assert report["warnings"] == []


def test_plugin_names_its_device_and_the_roles_of_its_calls(with_plugin):
    report = with_plugin()
    assert (report.row("scale")["device"], report.row("scale")["total_ns"]) == ("opencl1", 700)
    assert report["processes"][0]["devices"] == [{"device": "opencl1", "busy_ns": 700}]
    assert report.row("clFinish")["roles"] == ["device-wait"]
    assert report.counts("device") == {"bad_api": 1, "later_member": 1, "too_small": 1}


def test_cause_that_is_no_position_costs_only_the_place_in_the_tree(with_plugin):
    report = with_plugin(*FIRST_INTERFACE, env={"CAUSE": 99})
    assert report.paths == {"t_pair": 3, "scale": 1}
    assert report["warnings"] == [
        "pieces of work at the top of the tree, because their collector gave a cause that is no position of this "
        "process: 1"
    ]


@pytest.fixture
def tracking_plugin(program):
    return program("tracking_collector.c", "-shared", "-fPIC")


def test_plugin_gets_joining_clocks_groups_and_busy_time_from_a_tracker(tracking_plugin, profile):
    done = profile(["/bin/true"], collectors=tracking_plugin, timeline="1")
    report, blur = done.report, done.report.row("blur")
    assert report.paths == {"npuRun": 5, "npuRun/blur": 3}
    assert (blur["device"], blur["total_ns"]) == ("npu2", 3000)
    assert {group["args"]["tiles"]: group["calls"] for group in blur["by_args"]} == {0: 2, 1: 1}
    assert 40_000_000 < blur["queue"]["max_ns"] < 51_000_000
    assert report["processes"][0]["devices"] == [
        {"device": "npu2", "model": "Model \033[1mX", "busy_ns": 2500, "idle_ns": 500, "longest_idle_ns": 500}
    ]
    assert report.counts("npu") == {"launches": 4, "failed_launches": 1, "records": 3, "launches_without_records": 1}
    assert "launches whose kernels are missing: 1" in report["warnings"]
    assert "\033" not in libprof("report", done.folder).out


def test_plugins_settings_are_tidied_and_stored(tracking_plugin, tmp_path):
    given = {"LIBPROF_PLUGIN_NPU_MODE": " Exact\r", "LIBPROF_PLUGIN_NPU_CORES": "a, ,b ,"}
    done = libprof("run", "--collectors", tracking_plugin, "-o", "out.json", "/bin/true", cwd=tmp_path, env=given)
    assert done.status == 0
    report = read_report(tmp_path / "out.json")
    assert (report.collector("npu")["details"]["mode"], report.collector("npu")["details"]["second_core"]) == (
        "exact",
        "b",
    )
    assert given.items() <= report["processes"][0]["settings"].items()


def test_mistakes_in_a_plugins_settings_are_named(tracking_plugin, profile):
    done = profile(["/bin/true"], collectors=tracking_plugin, plugin_npu_mode="exakt", plugin_npu_core="1")
    assert done.report.collector("npu")["details"]["mode"] == "unset"
    assert "LIBPROF_PLUGIN_NPU_MODE: 'exakt' is not known; did you mean 'exact'?" in done.err
    assert "LIBPROF_PLUGIN_NPU_CORE is not a setting; did you mean LIBPROF_PLUGIN_NPU_CORES?" in done.err
