"""A pytest plugin for CI, where a skip means that something was not installed: it turns skips into failures."""

import pytest

# The reasons that come from the processor, the kernel or a GPU, which no set-up can change.
EXPECTED = {
    "the processor lacks avx2",
    "the processor lacks avx512f",
    "ticks are nanoseconds on this machine",
    "perf events are not allowed here",
    "the processor has only one core",
    "there is a GPU",
    "this machine has a CUDA driver",
    "with a GPU, CUPTI does not refuse",
}


def judged(report):
    if not report.skipped or hasattr(report, "wasxfail"):
        return report
    _file, _line, message = report.longrepr
    reason = message.removeprefix("Skipped: ")
    if reason not in EXPECTED:
        report.outcome = "failed"
        report.longrepr = f"unexpected skip: {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return judged((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return judged((yield))
