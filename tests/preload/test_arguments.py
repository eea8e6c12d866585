"""Groups of calls by their arguments, and the notation that asks for them."""

import random
import re
from collections import Counter

import pytest

import manual
from harness import compile_with, libprof
from row_groups import groups_of

UNREAD = "could not be read or worked out"


@pytest.fixture
def job(program, profile):
    def run_job(name, number, functions, **options):
        return profile([program("arguments.c"), name, str(number)], functions, **options)

    return run_job


def test_integers_come_from_registers_and_the_stack(job):
    rule = (
        "a=int(arg1), u=uint(arg1), b=arg2, c=arg3, d=arg4, e=arg5, f=long(arg6), g=int(arg7), h=arg8, low=int(arg1,1)"
    )
    report = job("integers", 3, f"t_many{{{rule}, flops=2*c*d, bytes=e+f}}").report
    row = report.row("t_many")
    (group,) = row["by_args"]
    assert group["args"] == dict(a=-5, u=2**32 - 5, b=2**40, c=3, d=4, e=5, f=6, g=7, h=-8, low=-5)
    for part in row, group:
        assert (part["calls"], part["completed"], part["flops"], part["bytes"]) == (3, 3, 72, 33)
    assert group["total_ns"] == row["total_ns"] > 0
    assert not report.warnings


def test_expressions_agree_with_c(job):
    def expression(depth):
        if depth == 0:
            return choose(["arg3", "arg4", "arg8", "7", "0x10", "1"])
        left, right = expression(depth - 1), expression(choose(range(depth)))
        forms = [f"{left} {choose('+-*&|')} {right}", f"({left} - {right})", f"-({left})*{right}"]
        return choose([*forms, f"min({left}, {right})", f"max({left},{right})"])

    choose = random.Random(1).choice
    texts = [expression(3) for _ in range(12)]
    wanted = [eval(text, dict(arg3=3, arg4=4, arg8=-8)) for text in texts]
    by_hand = {"-7/2": -3, "-7%2": -1, "1<<2+1": 8, "arg8>>1": -4, "1<2==2>=2": 1, "3<=2 | 2>3 | 1!=1": 0}
    by_hand |= {"0 ? 1/0 : 0 ? 2 : 3": 3, "pick(1, 'a', \"b\")": "b", "pow2(5)+pow2(8)+pow2(0)": 16}
    by_hand |= {"pick(2, 5, 6)": None, "arg2*arg2": None, "1/0": None}
    rule = ",".join(f"v{i}={text}" for i, text in enumerate([*texts, *by_hand]))
    report = job("integers", 1, f"t_many{{{rule}}}").report
    assert list(report.row("t_many")["by_args"][0]["args"].values()) == [*wanted, *by_hand.values()]
    assert UNREAD in report.warnings


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("arg1", lambda i: i % 3 - 1),
        ("int(arg7)", lambda i: i % 4),
        ("int_at(arg3 + 2, 2)", lambda i: i % 5 - 2),
        ("long_at(arg3 + 4)", lambda i: i % 2 * (2**32 + 1)),
        ("int_at(arg3 + 2*(arg7 > 1), 2)", lambda i: i % 5 - 2 if i % 4 > 1 else 0),
        ("arg7 ? pick(arg1 + 1, 'a', 'b', 'c') : 'd'", lambda i: "abc"[i % 3] if i % 4 else "d"),
        ("arg7/arg1", lambda i: i % 4 * (i % 3 - 1) if i % 3 != 1 else None),
        ("arg1 + arg1 + arg1 + arg1 + arg1 + arg1 + arg7", lambda i: 6 * (i % 3 - 1) + i % 4),
    ],
)
def test_call_like_an_earlier_one_gets_its_own_group_and_amounts(job, key, value):
    count = 8000
    row = job("repeats", count, f"t_many{{key={key}, flops=arg2, bytes=3*result}}").report.row("t_many")
    wanted = {"calls": Counter(), "flops": Counter(), "bytes": Counter()}
    for i in range(count):
        amounts = {"calls": 1, "flops": i % 7 if i < count // 2 else i % (count // 4), "bytes": 3 * (i % 3 == 2)}
        for field, amount in amounts.items():
            wanted[field][value(i),] += amount
    assert {field: groups_of(row, "key", field=field) for field in wanted} == wanted


def test_calls_of_one_group_keep_their_own_callers(job):
    report = job("two_callers", 50, "t_leave, t_pointer{at=arg1}").report
    assert report.paths == {"t_pointer": 100, "t_leave": 50, "t_leave/t_pointer": 50}


def test_bad_pointers_are_null_and_counted(job):
    done = job("pointers", 0, "t_pointer{n=int_at(arg1), s=string(arg1), two=string(arg1, 2), far=0*arg40}")
    assert groups_of(done.report.row("t_pointer"), "n", "s", "two") == {
        (0x636261, "abc", "ab"): 2,
        (int.from_bytes(b"edge", "little"), None, "ed"): 1,
        (None, None, "ge"): 1,
        (None, None, None): 7,
    }
    assert re.search(f"{UNREAD}.*: 9$", done.report.warnings)


def test_any_bytes_make_a_valid_string(job):
    choose = random.Random(2)
    pieces = [
        b"a",
        b'"',
        b"\\",
        b"\n",
        b"\x1b",
        b",",
        *(c.encode() for c in "é€😀"),
        b"\xff",
        b"\xc0\x80",
        b"\xed\xa0\x80",
    ]
    texts = {b"".join(choose.choices(pieces, k=choose.randrange(8))) for _ in range(150)}
    lines = "".join(text.hex() + "\n" for text in [*texts, b"x" + "é".encode() * 500])
    row = job("strings", 0, "t_pointer{s=string(arg1)}", stdin=lines).report.row("t_pointer")
    wanted = {text.decode(errors="backslashreplace") for text in texts} | {"x" + "é" * 100 + "..."}
    assert {s for (s,) in groups_of(row, "s")} == wanted


def test_each_group_has_its_own_times(job):
    row = job("sleeps", 0, "t_sleep{ms=arg1}").report.row("t_sleep")
    short, long = sorted(row["by_args"], key=lambda group: group["args"]["ms"])
    assert (short["calls"], long["calls"]) == (2, 1)
    assert long["min_ns"] > 59e6
    assert short["min_ns"] > 0.99e6
    assert row["total_ns"] == short["total_ns"] + long["total_ns"]
    assert row["min_ns"] == short["min_ns"]


@pytest.mark.parametrize("key", ["arg1", "arg1 % 2", "0"])
def test_recursion_counts_outermost_calls_across_groups(job, key):
    report = job("recursion", 3, f"t_descend{{depth={key}}},t_sleep", collectors="+rusage").report
    row = report.row("t_descend")
    roots = [node for node in report["tree"] if node["parent"] is None]
    assert row["calls"] == 5
    assert len(roots) == 1
    assert row["total_ns"] == pytest.approx(roots[0]["total_ns"], abs=5)
    assert report.paths["t_descend/t_sleep"] == 2
    assert len(report["tree"]) == 8
    (faults,) = (name for name in row["counters"] if "minor" in name.lower())
    assert 250 <= row["counters"][faults] < 300
    by_depth = {group["args"]["depth"]: group["counters"][faults] // 50 for group in row["by_args"]}
    assert by_depth == {"arg1": {3: 4, 2: 3, 1: 2, 0: 2}, "arg1 % 2": {1: 4, 0: 4}, "0": {0: 5}}[key]


def test_groups_are_bounded_and_amounts_stay_exact(job):
    report = job("counting", 1000, "t_many{i=arg1, bytes=result*arg2, flops=int(result)}").report
    row = report.row("t_many")
    assert len(row["by_args"]) == 257
    assert groups_of(row, "other")[(True,)] == 744
    assert (row["flops"], row["bytes"]) == (sum(range(999)), 10 * sum(range(999)))
    assert "groups of arguments: 744" in report.warnings


def test_only_completed_calls_have_done_their_work(job):
    report = job("jumps", 0, "t_leave{flops=10}, t_tail{bytes=result}, t_many{bytes=2*result}").report
    row = report.row("t_leave")
    assert (row["calls"], row["completed"], row["flops"]) == (2, 1, 10)
    assert not row.get("by_args")
    assert (report.row("t_tail")["bytes"], report.row("t_many")["bytes"]) == (5, 10)


def test_rows_can_be_renamed_merged_and_given_a_precision(job):
    report = job("jumps", 0, "t_*, t_(leave|tail){name='both'}, t_p*{NAME = \"my *\", precision='F16'}").report
    assert report.calls == {"both": 3, "my ointer": 3, "t_many": 1}
    assert report.row("my ointer")["category"] == "f16"


def test_precision_that_depends_on_the_call_makes_a_row_for_each(job):
    report = job("sleeps", 0, "t_sleep{flops=arg1, precision=arg1 > 1 ? 'f64' : 'f32'}").report
    assert {row["name"]: (row["category"], row["flops"]) for row in report["functions"]} == {
        "t_sleep (f64)": ("f64", 60),
        "t_sleep (f32)": ("f32", 2),
    }


def test_arguments_of_a_compilers_copy_are_not_trusted(profile, tmp_path):
    source = tmp_path / "copy.c"
    source.write_text(
        "volatile long sink; static __attribute__((noinline)) void t_hot(long a, long b) { sink = a; sink = b; }\n"
        "int main(int argc, char **argv) { t_hot(5, argc); t_hot(5, argc + 1); }"
    )
    report = profile([compile_with("gcc", tmp_path / "copy", source, "-O3")], "t_hot{a=arg1}").report
    assert groups_of(report.row("t_hot"), "a") == {(None,): 2}
    assert UNREAD in report.warnings


def test_gpu_time_goes_to_the_group_that_caused_it(replay):
    inner = "function; launch cuLaunchKernel k 300; end"
    row = replay(f"init; function; launch cuLaunchKernel k 1000; {inner}; end", "t_function{line=arg1, bytes=13}")
    row = row.report.row("t_function")
    assert sorted(group["gpu_ns"] for group in row["by_args"]) == [300, 1300]
    assert row["gpu_ns"] == 1300
    assert row["bytes_per_second"] == 26 * 10**9 // 1300


def test_grouped_calls_are_in_the_timeline_and_survive_a_kill(replay):
    report = replay(
        "function; end; function; sleep 20; kill; end", "t_function{at=arg1}", timeline="on", status=-9
    ).report
    row = report.row("t_function")
    assert sorted((group["completed"], group["total_ns"] > 0) for group in row["by_args"])[1] == (1, True)
    assert (row["calls"], row["completed"], len(row["by_args"]), len(report["timeline"])) == (2, 1, 2, 2)
    assert [call["name"] for call in report["processes"][0]["open_calls"]] == ["t_function"]


def test_file_may_have_blocks_comments_and_rules_over_several_lines(job, tmp_path):
    text = "\ufefft_many {  # the sum\n  Use sizes;\n\n  n = _twice + Arg3,\n}\nDEFINE sizes {_twice =\u00a02*arg4}\n"
    (tmp_path / "list").write_bytes(text.replace("\n", "\r\n").encode())
    report = job("integers", 1, None, functions_file=tmp_path / "list").report
    assert [group["args"] for group in report.row("t_many")["by_args"]] == [{"n": 11}]
    assert not report.warnings
    assert report["coverage"]["patterns"] == [{"pattern": "t_many", "wrapped": 1}]


@pytest.mark.parametrize(
    ("rule", "complaint"),
    [
        ("{n=strng(arg1)}", "did you mean 'string'"),
        ("{int n}", "expected NAME=VALUE"),
        ("{n=*arg1}", "int_at(arg3)"),
        ("{n=arg0}", "from arg1 to arg40"),
        ("{n=arg1", "expected '}'"),
        ("{n=arg1}@libc*", "goes before"),
        ("{n=1, n=2}", "given twice"),
        ("{n=result}", "only be used for flops and bytes"),
        ("{bytes=result+1}", "only be multiplied"),
        ("{flops=0.5*arg1}", "must be whole"),
        ("{flops=string(arg1)}", "must be a number"),
        ("{name=string(arg1)}", "give an argument another name"),
        ("{precision='double'}", '"f64"'),
        ("{use nothing}", "no 'define nothing"),
        ("{use a}, define a {use a}", "use itself"),
        ("{n=" + "(" * 5000 + "}", "nests deeper"),
        ("{n=1" + "+1" * 5000 + "}", "past the limit"),
        ("(a|b)" * 11, "1024 patterns"),
    ],
    ids=lambda text: text[:24],
)
def test_faulty_rule_is_named_and_spoils_nothing_else(job, rule, complaint):
    refused = libprof("run", "-f", f"t_many{rule}", "--", "true")
    assert refused.status == 2
    assert complaint in refused.err
    report = job("jumps", 0, f"t_pointer,t_many{rule}").report
    assert report.calls == {"t_pointer": 3}
    assert complaint in report.warnings


def test_header_attaches_numbers_and_labels(job):
    report = job("steps", 4, None).report
    row = report.row("step")
    later = 'later, "steady"'
    assert groups_of(row, "phase", "parity") == {("first", 0): 1, (later, 0): 1, (later, 1): 2}
    assert (row["flops"], row["bytes"]) == (480, 32)
    assert not report.warnings
    assert [group["flops"] // group["calls"] for group in row["by_args"]] == [120] * 3
    assert sum(group["total_ns"] for group in row["by_args"]) == pytest.approx(row["total_ns"], abs=5)


def test_notes_stay_with_a_range_that_overlaps_another_or_outlives_a_call(profile, program, tmp_path):
    (tmp_path / "overlap.c").write_text("""#include <libprof.h>
    #include <nvtx3/nvToolsExt.h>
    void t_open(void) { libprof_begin("outlives"); libprof_number("n", 1); }
    int main(void) {
        t_open(); libprof_number("flops", 5); libprof_end();
        nvtxRangePushA("first"); libprof_begin("overlaps"); libprof_number("n", 2); libprof_number("flops", 7);
        nvtxRangePop(); libprof_end();
    }""")
    report = profile([program(tmp_path / "overlap.c", "-O0")], "t_open{flops=3}").report
    assert {row["name"]: row.get("flops") for row in report["functions"]} == dict(
        t_open=3, outlives=5, first=None, overlaps=7
    )
    assert (groups_of(report.row("outlives"), "n"), groups_of(report.row("overlaps"), "n")) == ({(1,): 1}, {(2,): 1})


def test_examples_in_the_manual_are_accepted():
    examples = re.findall(r"^\| `([^`]*\{[^`]*\})`", manual.section("functions.md", "Arguments"), re.M)
    assert len(examples) > 4
    assert libprof("run", "-q", "-f", "\n".join(examples).replace("\\|", "|"), "--", "true").status == 0


def test_table_gives_the_bytes_of_a_row_that_has_no_groups(profile):
    done = profile(["dd", "if=/dev/zero", "of=/dev/null", "bs=1000", "count=3"], "read@libc.so*{bytes=result}")
    assert "3.00 kB at " in libprof("report", done.folder).out
