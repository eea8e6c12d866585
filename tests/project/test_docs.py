"""The README and docs/: their commands run, their links lead somewhere, and they agree with the code."""

import html
import os
import re
import shutil
from pathlib import Path

import pytest

import manual
from harness import BUILD, ROOT, libprof, read_report, run
from manual import PAGES

# These need a server, a job, root or a report of known numbers, which their own tests have.
FOLLOWED_ELSEWHERE = {
    "Attaching",
    "Writing a collector",
    "Installing",
    "Running programs",
    "Serving a running program",
    "Queries",
    "Remote hosts",
    "Jobs with many ranks",
    "Slurm",
}
FOLLOWED_BELOW = {"README.md", "tour.md", "recipes.md"}
RECIPES = ["A C or C++ program", "numpy", "PyTorch", "A training loop", "Generating text", "CUDA", "A check in CI"]
# Each is a page and one of its main headings, or its title for the commands that come before those.
OTHER_SECTIONS = sorted(
    {
        (page, block.headings[:2][-1])
        for page in PAGES.keys() - FOLLOWED_BELOW
        for block in manual.blocks(page, "sh")
        if FOLLOWED_ELSEWHERE.isdisjoint(block.headings)
    }
)

LAUNCHES = "repeat 20\npush step\nlaunch cuLaunchKernel saxpy 9000\npop\nend\n"
OVER_CUPTI = f"exec {BUILD}/tests/replay <<.\ninit\n{LAUNCHES}."
OVER_THE_DRIVER = f"exec {BUILD}/tests/events/launcher lookup <<.\ndevice 0\n{LAUNCHES}."
DRY_RUN_UNLESS_INSTALLING = '$([ "$1" = install ] || echo --dry-run)'
# tests/project/test_wheel.py runs the real one.
WITHOUT_PIP = "pip() { :; }\n"
COMPLAINT = re.compile(r"matched nothing|wrapped nothing|no report|never opened|is not recorded")


def write_script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def words_of(text):
    return set(re.findall(r"\b[A-Za-z_][\w:.]{3,}", re.sub(r"\w*(B|FLOP)/s", "", text)))


@pytest.fixture
def follow(tmp_path):
    """Runs the commands of a page or a section, beside the manual's files, and compares the output that it shows."""
    manual.save_files(tmp_path)

    def follow_page(page, heading=None, **options):
        commands = WITHOUT_PIP + manual.with_make(manual.script(page, heading), DRY_RUN_UNLESS_INSTALLING)
        options |= {"HOME": tmp_path}
        done = manual.follow(commands, tmp_path, **options)
        assert not COMPLAINT.search(done.err), done.err
        for shown in manual.blocks(page, "text", heading):
            assert words_of(shown.text) - words_of(done.out + done.err) == set(), done.out + done.err
        return done

    return follow_page


def test_readme_installs_and_profiles(follow, tmp_path):
    follow("README.md")
    assert (tmp_path / ".local/bin/libprof").exists()
    assert "fdatasync" in (tmp_path / "profile.html").read_text()
    assert read_report(tmp_path).calls["sqlite3BtreeIndexMoveto"] >= 3_000_000


def test_tour_finds_the_commits_and_shows_the_fix(follow, tmp_path):
    done = follow("tour.md")
    assert read_report(tmp_path / "first.json")["sampled"]["processes"][0]["cpu_ns"] > 0
    assert read_report(tmp_path / "commits.json").paths["sqlite3_step/sqlite3PagerCommitPhaseOne/fdatasync"] == 400
    assert [read_report(tmp_path / side).calls["fdatasync"] for side in ("before", "after")] == [5 * 400, 5 * 4]
    assert "\n1200\n" in done.out


def test_each_recipe_has_a_test():
    assert list(dict.fromkeys(block.headings[-1] for block in manual.blocks("recipes.md", "sh"))) == RECIPES


def test_cpp_recipe_counts_allocations_and_misses_the_inlined_call(follow, tmp_path):
    assert follow("recipes.md", "A C or C++ program").out.startswith("99901 words\n" * 2)
    report = read_report(tmp_path / "words.json")
    assert report.paths["main/words::count/free"] == 99901
    assert "words::is_short" not in report.calls


def test_numpy_recipe_puts_blas_under_python_functions(follow, tmp_path):
    follow("recipes.md", "numpy")
    assert read_report(tmp_path / "fit.json").paths["step/cblas_dgemv"] == 200


@pytest.mark.large
def test_pytorch_recipe_sets_the_first_calls_apart(follow, tmp_path):
    done = follow("recipes.md", "PyTorch", tools=ROOT / ".deps/torch/bin")
    calls = read_report(tmp_path / "model.json").calls
    assert (calls["aten::relu (warm-up)"], calls["aten::relu"]) == (3, 17)
    assert "aten::linear" in done.out
    assert "(warm-up)" not in done.out


@pytest.mark.large
def test_training_recipe_names_the_transform_and_divides_a_step(follow, tmp_path):
    done = follow("recipes.md", "A training loop", tools=ROOT / ".deps/torch/bin")
    assert len(re.findall(r"data-loader: .* in smooth \(train.py:5\)", done.err)) == 2
    assert read_report(tmp_path / "steps").calls["(step)"] == 60


@pytest.mark.large
def test_generating_recipe_names_the_logits_processor(follow):
    hub = {name: value for name, value in os.environ.items() if re.search("^HF_|SSL_CERT|CA_BUNDLE|(?i:_proxy)", name)}
    hub.setdefault("HF_HOME", Path.home() / ".cache/huggingface")
    done = follow("recipes.md", "Generating text", tools=ROOT / ".deps/torch-models/bin", **hub)
    assert re.search(r"^Your Python code.*\n.*NoDigits.__call__ at generate.py:7", done.err, re.M)
    assert re.search(r"Between the calls\n.* mostly in NoDigits.__call__", done.err)


def test_cuda_recipe_gives_callers_a_trace_and_counters(follow, tmp_path):
    write_script(tmp_path / "app", OVER_CUPTI)
    assert re.search(r"replay_launch at replay_gpu.c:\d+", follow("recipes.md", "CUDA").out)
    assert (tmp_path / "trace.json").read_text().count('"saxpy"') == 20
    assert "dram__bytes_read.sum" in read_report(tmp_path / "counters.json").row("saxpy")["counters"]


@pytest.mark.parametrize(("old_rows", "new_rows", "status"), [(100_000, 10, 0), (10, 100_000, 1)])
def test_ci_recipe_fails_only_on_a_regression(tmp_path, old_rows, new_rows, status):
    for side, rows in ("old", old_rows), ("new", new_rows):
        write_script(
            tmp_path / side / "app", f"exec sqlite3 :memory: 'select sum(value) from generate_series(1, {rows})'"
        )
    done = run(["sh", "-ec", manual.script("recipes.md", "A check in CI")], tmp_path, {"PATH": f"{BUILD}:/usr/bin"})
    assert done.status == status, done.err
    assert "`sqlite3_step`" in (tmp_path / "summary.md").read_text(), done.err


@pytest.mark.parametrize(("page", "heading"), OTHER_SECTIONS)
def test_commands_of_a_reference_page_run(page, heading, follow, tmp_path):
    """FILE, ./app and out/ stand for the reader's own."""
    shutil.copy(ROOT / "LICENSE", tmp_path / "FILE")
    (tmp_path / "flamegraph.pl").write_text(Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl").read_text())
    (tmp_path / "flamegraph.pl").chmod(0o755)
    write_script(tmp_path / "app", OVER_THE_DRIVER if heading == "The event timer" else OVER_CUPTI)
    manual.follow("libprof run -q --timeline 1M -o out/ -- ./app", tmp_path)
    # An empty cache would have Go build pprof anew.
    follow(page, heading, tools=tmp_path, GOCACHE=os.environ.get("GOCACHE", Path.home() / ".cache/go-build"))
    if manual.blocks(page, "sh", heading)[0].mark == "gpu":
        assert [read_report(path).calls["saxpy"] for path in tmp_path.glob("libprof.*.json")] == [20, 20]


def rendered(page):
    return run(["cmark-gfm", "--extension", "table", PAGES[page]]).out


def anchors_of(page):
    headings = (re.sub("<.*?>", "", heading) for heading in re.findall(r"<h\d>(.*)</h\d>", rendered(page)))
    return {re.sub(r"[^\w -]", "", html.unescape(heading).lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for link in re.findall(r'(?:href|src)="((?!https://)[^"]*)"', rendered(page)):
        name, _, anchor = link.partition("#")
        target = PAGES[page].parent / name if name else PAGES[page]
        assert target.is_file(), link
        assert not anchor or anchor in anchors_of(target.name), link


@pytest.mark.parametrize("page", PAGES)
def test_no_command_escapes_its_test(page):
    blocks = manual.blocks(page)
    assert rendered(page).count("<pre") == len(blocks), "an indented block is not run; fence it"
    for block in blocks:
        assert block.language in ("sh", "text", "", "c", "cpp", "python", "json")
        assert block.language != "sh" or block.mark in ("", "gpu", "root", "large", "build")
        assert block.language == "sh" or not re.match(r"(\$ )?(libprof|make) ", block.text)


@pytest.mark.parametrize("page", PAGES)
def test_each_heading_has_an_anchor_of_its_own(page):
    assert len(anchors_of(page)) == len(re.findall(r"<h\d>", rendered(page)))


def test_pages_that_the_sources_name_exist():
    folders = ("cli", "collectors", "preload", "report", "scripts", "tests")
    named = set(run(["grep", "-rhoIE", r"docs/[a-z-]+\.md", *folders], ROOT).out.split())
    assert len(named) > 5
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_readme_lists_every_page():
    index = PAGES["README.md"].read_text().split("## Manual")[1]
    assert {"README.md", *re.findall(r"\(docs/(.*?)\)", index)} == set(PAGES)


def test_source_files_that_are_named_exist():
    text = "".join(path.read_text() for path in PAGES.values())
    named = set(re.findall(r"`((?:cli|collectors|preload|report|scripts|tests)/[a-z0-9_./-]*)[` ]", text))
    assert len(named) > 20
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_settings_page_agrees_with_the_table():
    rows = re.findall(r"^\| `(LIBPROF_\w+)` \| (.*?) \| (.*)", PAGES["settings.md"].read_text(), re.M)
    table = [line.split("\t") for line in libprof("--settings").out.splitlines()]
    assert [(variable, re.sub("[`,]", "", flags)) for variable, flags, _ in rows] == [tuple(row[:2]) for row in table]
    for (*_, meaning), (variable, _, value, keywords, summary) in zip(rows, table, strict=True):
        is_switch = value == "1"
        assert meaning.endswith("| off |") if is_switch else all(f"`{word}`" in meaning for word in keywords.split())
        default = re.search(r" \((.*)\)$", summary)
        assert not default or meaning.replace("`", "").endswith(f"| {default[1]} |"), variable


@pytest.mark.parametrize(
    ("page", "arguments", "listed", "cell"),
    [
        ("usage.md", ["--help"], r"^  ([a-z]+) ", "`libprof {}"),
        ("reading.md", ["report", "--help"], r"^ {4,}([a-z-]+)  ", "`{}`"),
    ],
)
def test_each_command_and_format_is_in_its_table(page, arguments, listed, cell):
    names = re.findall(listed, libprof(*arguments).out, re.M)
    first_table = re.search(r"(^\|.*\n)+", PAGES[page].read_text(), re.M)[0]
    first_column = "".join(re.findall(r"^\| (.*?) \| ", first_table, re.M))
    assert len(names) > 7
    assert [name for name in names if cell.format(name) not in first_column] == []


def test_troubleshooting_quotes_real_messages():
    sources = (path for folder in ("cli", "collectors", "preload", "report") for path in (ROOT / folder).rglob("*.c"))
    code = re.sub(r'"\s+"', "", "".join(path.read_text() for path in sources))
    quoted = re.findall(r"^\| `(.*?)` \|", manual.section("troubleshooting.md", "By message"), re.M)
    assert len(quoted) > 20
    assert [message for message in quoted if message not in code] == []
