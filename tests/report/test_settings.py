import socket
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import libprof, preloaded, read_report, run

BAD_SETTINGS = [
    ("LIBPROF_FUNCTION", "x", "did you mean LIBPROF_FUNCTIONS?"),
    ("libprof_quiet", "1", "did you mean LIBPROF_QUIET?"),
    ("LIBPROF_COLLECTORS", "+pappi", "did you mean 'papi'?"),
    ("LIBPROF_QUIET", "ture", "did you mean 'true'?"),
    ("LIBPROF_FUNCTIONS_FILE", "/no/such", "No such file"),
    ("LIBPROF_CLOCK", "\033[2J", "\\x1b[2J"),
]
spaces = st.text(" \t\xa0", max_size=2)


@pytest.mark.parametrize(("name", "value", "message"), BAD_SETTINGS)
def test_bad_setting_warns_in_the_library_and_stops_the_command(name, value, message, program, profile):
    command = [program("calls.c"), "repeat", "1"]
    done = profile(command, "t_pair", env={name: value})
    assert message in done.err
    assert done.report.calls == {"t_pair": 1}
    assert done.report["warnings"]
    refused = libprof("run", *command, env={name: value})
    assert (refused.status, refused.out) == (2, "")
    assert message in refused.err


@given(
    padding=st.lists(spaces, min_size=4, max_size=4),
    line_end=st.sampled_from(["\n", "\r\n", "\r", "\n\n", " # comment, here\n", ",\n"]),
    mark=st.sampled_from(["", "\ufeff", "# heading\n"]),
)
def test_functions_file_as_people_save_it(program, padding, line_end, mark):
    with tempfile.TemporaryDirectory() as folder:
        lines = [f"{padding[0]}t_*{padding[1]}", f"{padding[2]}!t_leaf{padding[3]}"]
        Path(folder, "list").write_text(mark + line_end.join(lines), newline="")
        run([program("calls.c"), "repeat", "2"], folder, preloaded(folder, functions_file="list"))
        report = read_report(folder)
    assert report.calls == {"t_pair": 2}
    assert report["warnings"] == []


def test_utf16_functions_file_is_refused_with_the_cause(tmp_path):
    (tmp_path / "list").write_text("t_pair\n", encoding="utf-16")
    assert "UTF-16" in libprof("run", "--functions-file", "list", "true", cwd=tmp_path).err


def test_keywords_take_any_case_and_spacing(program, profile):
    done = profile(
        [program("calls.c"), "repeat", "1"],
        " ,t_pair,, ",
        collectors=" -CUDA ,, -Nvtx, -Sampler,-OpenCL,-KOKKOS,-itt",
        quiet=" Yes ",
    )
    assert done.err == ""
    assert [collector["name"] for collector in done.report["collectors"]] == ["timer"]


def test_output_placeholders_are_filled_and_folders_made(program, profile, tmp_path):
    environment = {"OMPI_COMM_WORLD_RANK": "3", "JOB": "j 7", "SECRET": "hunter2"}
    profile([program("calls.c"), "repeat", "1"], "t_pair", env=environment, output="a/%q{JOB}/%h.%r.100%%.json")
    path = tmp_path / f"a/j 7/{socket.gethostname()}.3.100%.json"
    assert read_report(path)["processes"][0]["rank"] == 3
    assert "hunter2" not in path.read_text()


def test_capture_is_private_and_kept_where_asked(program, profile, tmp_path):
    done = profile([program("endings.c"), "kill"], "t_*", capture_dir="captures", status=-9)
    (capture,) = (tmp_path / "captures").iterdir()
    assert capture.stat().st_mode & 0o777 == 0o600
    assert done.report.calls["t_step"] == 1000


def test_flags_override_variables_and_lists_add_up(program, tmp_path):
    arguments = ["run", "-f", "t_pair", "--functions=t_leaf", "--quiet", program("calls.c"), "repeat", "1"]
    assert libprof(*arguments, cwd=tmp_path, env={"LIBPROF_FUNCTIONS": "main"}).err == ""
    assert read_report(tmp_path).calls == {"t_pair": 1, "t_leaf": 2}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["repot"], "did you mean 'report'?"),
        (["sqlite3", "my.db"], "libprof run -- sqlite3"),
        (["./app"], "To profile a program: libprof run"),
        (["-f", "main", "./app"], "To profile a program: libprof run"),
        (["run", "--funtions", "x", "true"], "did you mean --functions?"),
        (["run", "-f"], "needs a value"),
        (["run"], "name a command"),
        (["run", "-o", "%x.json", "true"], "'%x' is not known"),
        (["report", "--format", "tabel", "."], "did you mean 'table'?"),
        (["report"], "name a report"),
    ],
)
def test_wrong_usage_gets_status_two_and_a_hint(arguments, message):
    done = libprof(*arguments)
    assert (done.status, done.out) == (2, "")
    assert message in done.err
