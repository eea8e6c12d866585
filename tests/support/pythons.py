"""The interpreters that scripts/setup-python installs, and Debian's."""

import pytest

from harness import IS_EMULATED, PYTHON, ROOT, TESTS

IN_CI = ["debian"] if IS_EMULATED else ["debian", "3.14"]
OTHERS = ["3.9", "3.10", "3.12", "3.13", "3.13t", "3.14t"]
WORK = TESTS / "programs/python_work.py"


def interpreter(version):
    path = ROOT / f".deps/python/{version}/bin/python3"
    if version != "debian" and not path.exists():
        pytest.skip(f"Python {version} is not installed")
    return PYTHON if version == "debian" else path


@pytest.fixture(params=[*IN_CI, *(pytest.param(version, marks=pytest.mark.large) for version in OTHERS)])
def python(request):
    return interpreter(request.param)


def line_of(mark):
    """The line of python_work.py that ends in this comment."""
    (number,) = [n for n, text in enumerate(WORK.read_text().splitlines(), 1) if text.endswith(f"# {mark}")]
    return number
