"""`trigon compare`."""

import csv
import io
import json
import re
import shutil
import subprocess
import tracemalloc
from pathlib import Path

import pytest

from tests.processes import SAMPLES
from tests.train.commands import error_of, output_of
from trigon_agents import difference, evaluate, score
from trigon_agents.results import files, tables
from trigon_env import TASKS, deal_layout

ODD_NAME = "=a|b_ *[c](d) <e> & 5% $#{~}^\\--"


@pytest.fixture(autouse=True)
def published(tmp_path, monkeypatch):
    """An empty folder of published results, in an empty working folder."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "published").mkdir()
    monkeypatch.setattr(files, "PUBLISHED", tmp_path / "published")


def saved(file, *arguments, deals=100):
    how = "--csv" if file.endswith(".csv") else "--save"
    count = ["--deals", deals] if deals else []
    output_of("eval", *arguments, *count, how, file, "--solver-budget", 0, "--workers", 1)
    return file


def table_of(*arguments):
    text = output_of("compare", *arguments, "--format", "csv")
    return {row["agent"]: row for row in csv.DictReader(io.StringIO(text))}


def test_separate_evaluations_give_the_figures_of_a_joint_one():
    table = table_of(saved("a.csv", "random"), saved("b.json", "greedy"), "--reference", "greedy")
    joint = evaluate(["random", "heuristic", "greedy"], deals=100, reference="greedy", workers=1)
    assert list(table) == joint["ranking"]
    for agent in joint["agents"][:2]:
        row, lead = table[agent["name"]], agent["difference"]
        assert (int(row["wins"]), float(row["p"])) == (agent["wins"], lead["p_value"])
        assert [float(row[f"over_reference_{end}"]) for end in ("low", "high")] == (
            lead["interval"]
        )
    for test in joint["pairs"][:2]:
        assert float(table[test["other"]]["corrected_p"]) == test["adjusted_p_value"]


def test_a_name_stays_text_in_each_format():
    file = saved("a.csv", f"greedy,as={ODD_NAME}")
    markdown = output_of("compare", file, "--reference", ODD_NAME)
    assert r"=a\|b\_ \*\[c\](d) \<e> \& 5% \$#{\~}^\\--" in markdown
    assert len({len(re.findall(r"(?<!\\)\|", line)) for line in markdown.split("\n")[2:6]}) == 1
    assert (
        r"=a\textbar{}b\_ *[c](d) \textless{}e\textgreater{} \& 5\% \$\#\{\textasciitilde{}\}"
        r"\textasciicircum{}\textbackslash{}-{}- &"
    ) in re.sub(" +", " ", output_of("compare", file, "--format", "latex"))
    assert f"'{ODD_NAME}" in table_of(file)
    assert "a b" in table_of(saved("b.json", "greedy,as=a\nb"))


def test_files_are_seeds_of_one_method_only_under_a_name_that_the_user_gives():
    paths = [saved(f"seed-{seed}.csv", "random", "--seed", seed) for seed in (1, 2)]
    assert set(table_of(*paths)) == {"heuristic", *(f"random ({path})" for path in paths)}
    table = table_of(*(f"{path},as=mine" for path in [*paths, f"./{paths[0]}"]))
    runs, mean = ["mine/seed-0", "mine/seed-1"], "mine, mean of 2 seeds"
    assert set(table) == {"heuristic", *runs, mean}
    total = sum(int(table[run]["wins"]) for run in runs)
    assert float(table[mean]["win_rate"]) == pytest.approx(total / 200)
    assert "as= cannot name one" in error_of(
        "compare", saved("b.json", "random", "greedy") + ",as=x"
    )


def test_scores_pair_with_each_other_and_with_evaluations():
    one, other = (score(name, 60, save=f"{name}.json", workers=1) for name in ("greedy", "random"))
    lead = difference(other, one)
    text = output_of("compare", "greedy.json", "random.json")
    assert "{:.3f} ({:.3f} to {:.3f})".format(lead["value"], *lead["interval"]) in text
    assert all(f"{task}, 60 deals" in text for task in TASKS)
    table = table_of("greedy.json", saved("a.csv", "heuristic", "--game", "klondike", deals=60))
    alone = evaluate("greedy", "klondike", deals=60, solver_budget=0)["agents"][0]
    assert float(table["greedy"]["over_reference"]) == alone["difference"]["value"]
    assert "holds only counts" in error_of("compare", SAMPLES / "score-v1.json")


@pytest.mark.parametrize("name", ["# big", "- x", "+ x", "> x", "1. x", "    x", "=== "])
def test_a_note_that_begins_with_a_name_stays_a_paragraph(name):
    table = tables.Table(name, {"a": tables.Column("A")}, [{"a": 1}], [f"{name} is first."])
    first, *_, last = tables.as_markdown([table]).splitlines()
    assert not any(re.match(r"[-+#>= ]|[0-9]+\.", line) for line in (first, last))
    assert last.replace("\\", "") == f"{name} is first.".lstrip()


def test_rules_are_compared_and_not_their_names():
    one, other = saved("a.csv", "greedy"), saved("b.csv", "random")
    Path(other).write_text(Path(other).read_text().replace("trigon", '"klondike,build=suit"'))
    assert len(table_of(one, other)) == 3
    error = error_of("compare", one, saved("c.json", "greedy", "--game", "trigon_left"))
    assert "the rules differ: a.csv is of trigon, and c.json is of trigon_left" in error
    assert "the rules differ: --game is klondike" in error_of("compare", one, "--game", "klondike")


def test_other_deals_are_refused_unless_common_ones_are_chosen():
    paths = saved("a.csv", "greedy"), saved("b.json", "random", "--first", 40)
    assert "a.csv has greedy on deals 0 to 99, and b.json has random on deals 40 to 139" in (
        error_of("compare", *paths)
    )
    common = table_of(*paths, "--first", 40, "--deals", 50)
    alone = evaluate("greedy", first=40, deals=50, workers=1)["agents"][0]
    assert (common["greedy"]["deals"], int(common["greedy"]["wins"])) == ("50", alone["wins"])
    assert "not on all of 40 to 100" in error_of("compare", *paths, "--deals", 61)


def test_deal_files_pair_by_their_cards():
    for name, first in (("one", 0), ("same", 0), ("other", 1)):
        layouts = [deal_layout(deal) for deal in range(first, first + 9)]
        Path(name).write_text(json.dumps(layouts, indent=len(name)))
        saved(f"{name}.csv", "greedy", "--file", name, deals=None)
    assert "9 deals from a file" in output_of("compare", "one.csv", "same.csv")
    for other in ("other.csv", saved("numbered.csv", "greedy", "--first", 1, deals=9)):
        assert "the deals differ" in error_of("compare", "one.csv", other)


def test_published_agents_pair_by_name():
    saved("published/game-a.json", "search,budget=2", deals=60)
    saved("published/game-b.json", "greedy", deals=200)
    table = table_of(saved("mine.csv", "random", deals=40), "greedy", "--reference", "search")
    assert set(table) == {"random", "heuristic", "greedy", "search,budget=2"}
    assert {row["deals"] for row in table.values()} == {"40"}
    assert "the published table has search,budget=2 on deals 0 to 59" in error_of(
        "compare", saved("more.csv", "random"), "search"
    )
    assert "published for klondike" in error_of("compare", "search", "--game", "klondike")
    assert table_of("greedy", "search")["greedy"]["deals"] == "60"

    whole = table_of()
    assert {name: row["deals"] for name, row in whole.items()} == (
        {"search,budget=2": "60", "greedy": "200", "heuristic": "200"}
    )
    lead = evaluate("search,budget=2", deals=60, workers=1)["agents"][0]["difference"]["value"]
    assert float(whole["search,budget=2"]["over_reference"]) == lead


@pytest.mark.parametrize("sample", ["deals-v1.csv", "deals-v2.csv", "wins-v1.json"])
def test_a_stored_file_opens(sample):
    assert output_of("compare", SAMPLES / sample).startswith("trigon_left, 30 deals (5 to 34)")
    assert table_of(SAMPLES / sample)["greedy"]["wins"] == "8"


@pytest.mark.parametrize("sample", ["deals.csv", "wins.json"])
def test_a_file_of_the_last_release_opens(sample):
    stored = json.loads((SAMPLES / "3fa3c92" / "evaluation.json").read_text())["agents"]
    table = table_of(SAMPLES / "3fa3c92" / sample)
    assert [int(table[each["name"]]["wins"]) for each in stored] == [e["wins"] for e in stored]


def test_a_file_that_names_no_game_is_held_to_its_games_of_heuristic():
    old = shutil.copy(SAMPLES / "deals-v1.csv", "old.csv")
    other = saved("a.csv", "greedy", "--first", 5, deals=30)
    assert "old.csv is of trigon_left" in error_of("compare", other, old)
    assert "are not those of trigon on" in error_of("compare", old, "--game", "trigon")
    Path(old).write_text(re.sub(".*heuristic.*\n", "", Path(old).read_text()))
    assert "no rows of heuristic" in error_of("compare", old, "--game", "trigon_left")


@pytest.mark.parametrize(
    ("delimiter", "encoding", "quoting"),
    [(",", "utf-8-sig", csv.QUOTE_ALL), (";", "utf-8", csv.QUOTE_MINIMAL), ("\t", "utf-16", 0)],
)
def test_a_file_that_a_spreadsheet_sorted_and_saved_reads_alike(delimiter, encoding, quoting):
    file = saved("a.csv", "greedy,as=é;1")
    header, *rows = csv.reader(Path(file).read_text("utf-8").splitlines())
    with Path("excel.csv").open("w", encoding=encoding, newline="") as excel:
        writer = csv.writer(excel, delimiter=delimiter, quoting=quoting)
        writer.writerows([[*header, "my notes"], *sorted(rows, reverse=True), [""] * 13])
    assert table_of("excel.csv") == table_of(file)


def test_results_may_come_through_a_pipe():
    for sample in (SAMPLES / "deals-v2.csv", SAMPLES / "wins-v1.json"):
        assert output_of("compare", "-", typed=sample.read_bytes()) == output_of("compare", sample)


@pytest.mark.parametrize(
    ("start", "size", "cause"),
    [
        ("", 2**30, "no columns deal, agent and won"),
        ('{"weights": [', 2**30, "it has no format number"),
        ("deal,agent,won\n", 2**30, "line 2"),
        ('{"format": 1,', 2**30 + 1, "larger than the limit"),
    ],
)
def test_a_huge_wrong_file_is_refused_without_being_read(start, size, cause):
    with Path("huge").open("w") as file:
        file.write(start)
        file.truncate(size)
    tracemalloc.start()
    try:
        assert cause in error_of("compare", "huge")
        assert tracemalloc.get_traced_memory()[1] < size / 20
    finally:
        tracemalloc.stop()


def test_every_pair_has_the_test_of_a_joint_evaluation():
    paths = saved("a.csv", "random"), saved("b.json", "greedy")
    rows = csv.DictReader(io.StringIO(output_of("compare", *paths, "--pairs", "--format", "csv")))
    joint = evaluate(["random", "heuristic", "greedy"], deals=100, workers=1)["pairs"]
    assert len(joint) == 3
    assert [(row["name"], row["other"], float(row["adjusted_p_value"])) for row in rows] == [
        (pair["name"], pair["other"], pair["adjusted_p_value"]) for pair in joint
    ]


def test_equal_wins_are_a_tie():
    file = saved("a.json", "heuristic,as=mine")
    assert [row["rank"] for row in table_of(file).values()] == ["1", "1"]
    assert re.search(r"\btie", output_of("compare", file))
    assert "1 deal (" in output_of("compare", file, "--deals", 1)


@pytest.mark.slow
def test_latex_compiles_with_every_character_that_it_does_not_warn_of():
    if not shutil.which("pdflatex"):
        pytest.skip("there is no pdflatex on the PATH")

    def needs_no_font(name):
        table = tables.Table("", {"name": tables.Column("Name")}, [{"name": name}])
        return "XeLaTeX" not in tables.as_latex([table])

    marks = [chr(code) for code in (*range(32, 0x500), *range(0x2000, 0x2700))]
    marks = "".join(filter(needs_no_font, marks))
    assert set("ελ≤Δ²é") <= set(marks) and not set("яŋ") & set(marks)
    file = saved("a.json", "greedy,as=[ε=0.1] λ≤1", "random,as=*", f"heuristic,as={ODD_NAME}")
    Path("b.json").write_text(Path(file).read_text().replace('"*"', json.dumps(marks)))
    score("random", 60, name="a_b & c", uses="5% of #1", save="mine.json", workers=1)
    commands = ("compare", "b.json"), ("compare", file, "--pairs"), ("score", "mine.json")
    latex = "\n\n".join(output_of(*words, "--format", "latex") for words in commands)
    document = f"\\documentclass{{article}}\n\\begin{{document}}\n{latex}\\end{{document}}\n"
    Path("paper.tex").write_text(document, "utf-8")
    words = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "-draftmode", "paper"]
    done = subprocess.run(words, capture_output=True)
    log = Path("paper.log").read_text("latin-1")
    assert done.returncode == 0 and "Missing character" not in log, log[-1500:]


@pytest.mark.parametrize(
    ("sample", "old", "new", "cause"),
    [
        ("deals-v2.csv", "\n6,greedy", "\n1.09951E+12,greedy", "line 3: deal must be a whole"),
        ("deals-v2.csv", "\n6,greedy", "\n99,greedy", "greedy has no row for deal 6"),
        ("deals-v2.csv", r"\n6,greedy,\d", "\n6,greedy,2", "line 3: won must be 0 or 1, not '2'"),
        ("deals-v2.csv", r"\n6,greedy,\d(.*)", r"\n6,greedy,0\1\n6,greedy,1\1", "both wins and"),
        ("deals-v2.csv", ",2\n", ",3\n", "newer trigon-env"),
        ("deals-v2.csv", "won", "lost", "no columns deal, agent and won"),
        ("deals-v2.csv", "(?s)\n.*", "", "has no rows"),
        ("wins-v1.json", '"format": 1', '"format": 3', "newer trigon-env"),
        ("wins-v1.json", '"deals": 30', '"deals": 0', "is damaged: deals"),
        ("wins-v1.json", '"deals": 30', '"deals": 90', "do not match its numbers"),
        ("wins-v1.json", '"wins": ', '"wins": 1', "do not match its numbers"),
        ("wins-v1.json", '(?s)"won.*', "", "is damaged"),
        ("evaluation-v2.json", "", "", "holds totals, not the result of each deal"),
    ],
)
def test_a_damaged_file_is_named(sample, old, new, cause):
    Path("file").write_text(re.sub(old, new, (SAMPLES / sample).read_text(), count=1))
    error = error_of("compare", "file")
    assert error.startswith("Error: file")
    assert cause in error


def test_a_mistake_is_named():
    assert "expret is neither a file nor a published agent" in error_of("compare", "expret")
    assert "must be one of the agents: greedy; heuristic" in error_of(
        "compare", SAMPLES / "wins-v1.json", "--reference", "mine"
    )
