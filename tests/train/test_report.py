import base64
import json
import re
import shutil
from contextlib import contextmanager
from xml.etree import ElementTree

import pytest

from tests.optional import require
from tests.train.commands import error_of, output_of
from trigon_agents import load
from trigon_agents.evaluation import summary
from trigon_agents.evaluation.comparison import Comparison
from trigon_agents.evaluation.deals import Deals
from trigon_agents.evaluation.entrants import Entrant
from trigon_agents.parallel.workers import Workers
from trigon_env import GAMES, TrigonEnv
from trigon_train.report.frames import viewer_data
from trigon_train.report.losses import LossFinder, first_difference

# Two folders, so that the name holds a closing tag.
ODD_NAME = '_<!--</script><img src=x onerror="window.ran=1">&amp; {{7*7}} $x^$ 日本'
QUICK = ("--deals", 1000, "--losses", 2, "--workers", 1)

OTHER_GAME = """
game = "trigon_left"
mode = "full"
network = { width = 8 }
stages = [{ method = "ppo", steps = 16, envs = 2 }]
validation = { deals = 8, times = 1 }
evaluation = { deals = 8 }
"""


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def losses_of(loser, winner, game, deals):
    entrants = [Entrant.named(loser), Entrant.named(winner)]
    finder = LossFinder(entrants, [loser], GAMES[game], 3, seed=0)
    comparison = Comparison(entrants, GAMES[game], Deals(0, deals), solver_budget=1)
    comparison.run(Workers(1), on_piece=finder.add)
    return finder.losses()


def first_differing_actions(one, other, game, deal):
    env, agents = TrigonEnv(game, mode="decisions"), [load(one, game), load(other, game)]
    observation, info = env.reset(options={"deal": deal})
    while True:
        actions = [agent.act(observation[None], info["action_mask"][None])[0] for agent in agents]
        if actions[0] != actions[1]:
            return [env.action_name(action) for action in actions]
        observation, *_, info = env.step(actions[0])


@pytest.mark.parametrize("game", ["trigon", "klondike_draw3", "chinaman"])
def test_games_part_where_the_agents_first_choose_differently(game):
    losses = losses_of("greedy", "heuristic", game, 400)
    assert len(losses) == 3
    for loss in losses:
        lost, won = viewer_data(loss)["sides"]
        assert lost["frames"][-1]["score"] != "won" == won["frames"][-1]["score"]
        shown = [side["frames"][side["parting"]] for side in (lost, won)]
        assert shown[0]["columns"] == shown[1]["columns"]
        expected = first_differing_actions("greedy", "heuristic", game, loss.loser.game.deal)
        assert [frame["move"] for frame in shown] == expected


def test_a_game_of_chance_is_shown_only_if_it_was_won_again():
    losses = losses_of("greedy", "random", "trigon", 1000)
    assert losses
    for loss in losses:
        assert viewer_data(loss)["sides"][1]["frames"][-1]["score"] == "won"


@pytest.mark.parametrize(
    ("game", "one", "other", "expected"),
    [
        ("trigon", "AH>F draw KH>_ KS>_", "draw KH>_ AH>F draw draw KD>_", (3, 5)),
        ("trigon", "KH>_ draw", "KH>_ AH>F KD>_", (2, 2)),
        ("klondike", "draw AH>F 7H>8S", "AH>F 7H>8C", (2, 1)),
        ("chinaman", "draw AH>F", "AH>F draw", (0, 0)),
    ],
)
def test_only_a_real_choice_is_a_difference(game, one, other, expected):
    assert first_difference(GAMES[game], one.split(), other.split()) == expected


@pytest.fixture(scope="module")
def browser():
    require("playwright")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@contextmanager
def opened(browser, path):
    """The page, which must raise no error and ask for no other file."""
    with browser.new_context(offline=True) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: faults.append(request.url))
        page.goto(path.as_uri())
        yield page
        assert faults == [path.as_uri()]


@pytest.fixture(scope="module")
def report_file(smoke_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    for name in ("plain", ODD_NAME):
        shutil.copytree(smoke_run, folder / name)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert output_of("report", ODD_NAME, "plain", *QUICK) == "Wrote report.html.\n"
    return folder / "report.html"


@pytest.fixture
def page(browser, report_file):
    with opened(browser, report_file) as page:
        yield page


def cells(page, kind):
    rows = page.locator(f"table.{kind} tbody tr").all()
    return [row.locator("td").all_text_contents() for row in rows]


def moves(page):
    return page.locator(".side .move").all_text_contents()


@pytest.mark.slow
class TestInChromium:
    def test_the_comparison_is_that_of_eval(self, page, report_file, monkeypatch):
        monkeypatch.chdir(report_file.parent)
        agents = (ODD_NAME, "plain", "heuristic", "random", "greedy")
        printed = output_of("eval", *agents, "--deals", 1000, "--workers", 1, "--json")
        assert cells(page, "comparison") == summary.rows(json.loads(printed))

    def test_the_charts_show(self, page):
        widths = page.evaluate("[...document.images].map((image) => image.naturalWidth)")
        assert len(widths) == 2
        assert all(widths)

    def test_a_name_stays_text(self, page):
        assert page.evaluate("window.ran") is None
        assert cells(page, "runs")[0][0] == ODD_NAME
        assert page.locator(".side h4").first.text_content() == f"{ODD_NAME} loses"
        assert ODD_NAME in page.locator("option").first.text_content()
        for image in page.locator("img").all():
            svg = ElementTree.fromstring(base64.b64decode(image.get_attribute("src").split(",")[1]))
            assert ODD_NAME[-30:] in "".join(svg.itertext())

    def test_each_pair_opens_at_two_different_kings(self, page):
        assert page.locator("option").count() == 4
        for index in range(4):
            page.locator("select").select_option(index=index)
            kings = [re.fullmatch(r"Move .*: (K.)>_", move)[1] for move in moves(page)]
            assert kings[0] != kings[1]
            for king, side in zip(kings, page.locator(".side").all(), strict=True):
                assert side.locator(".row .moving").get_attribute("data-card") == king
            page.get_by_role("button", name="End").click()

    def test_buttons_keys_and_the_slider_step_through_both_games(self, page):
        opening = moves(page)
        page.get_by_role("button", name="Forward").click()
        assert all(now != before for now, before in zip(moves(page), opening, strict=True))
        page.keyboard.press("ArrowLeft")
        assert moves(page) == opening

        page.get_by_role("slider").press("End")
        page.keyboard.press("ArrowRight")
        lost, won = page.locator(".side p").all_text_contents()
        assert re.fullmatch(r"The end \(\d+ of 52 banked\)", lost)
        assert won == "The end (won)"

        page.get_by_role("button", name="Start").click()
        assert page.locator(".side").first.locator(".column .card.down").count() == 21
        page.get_by_role("button", name="First difference").click()
        assert moves(page) == opening

    def test_the_page_fits_a_phone(self, page):
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") == 360

    def test_each_game_gets_its_own_section(self, browser, smoke_run, tmp_path):
        (tmp_path / "left.toml").write_text(OTHER_GAME)
        output_of("train", "left.toml", "--out", "left", "--workers", 1)
        output_of("report", smoke_run, "left", "--deals", 200, "--losses", 1, "--workers", 1)
        with opened(browser, tmp_path / "report.html") as page:
            assert page.locator("h2").all_text_contents() == ["trigon", "trigon_left"]
            assert page.locator(".side h4").all_text_contents()[-2] == "left loses"


@pytest.mark.slow
class TestCommand:
    @pytest.fixture
    def run(self, smoke_run, tmp_path):
        return shutil.copytree(smoke_run, tmp_path / "run")

    @pytest.fixture
    def html(self, tmp_path):
        def report_on(*arguments):
            output_of("report", *arguments, "--deals", 16, "--against", "greedy", "--workers", 1)
            return (tmp_path / "report.html").read_text(encoding="utf-8")

        return report_on

    def test_the_same_runs_give_the_same_page(self, run, html):
        assert html("run") == html("run", "./run")

    def test_seeds_unfinished_runs_and_awkward_names_are_reported(self, run, html):
        (run / "evaluation.json").unlink()
        for name in ("many/seed-0", "many/seed-1", "heuristic", "bell\a"):
            shutil.copytree(run, name)
        text = html("many", "heuristic", "bell\a", "--losses", 0)
        for name in ("many/seed-0", "many/seed-1", "heuristic/", "bell\ufffd"):
            assert text.count(f"<td>{name}</td>") == 2
        assert text.count("(unfinished)") == 4
        assert "no such game to show" in text

    @pytest.mark.parametrize(
        ("arguments", "cause"),
        [
            (["missing"], "missing is not a run folder"),
            (["run", "--against", "nobody"], "unknown agent 'nobody'"),
            (["run", "--out", "no/report.html"], "no/report.html: No such file"),
        ],
    )
    def test_a_mistake_gets_its_cause(self, run, arguments, cause):
        assert cause in error_of("report", *arguments)

    @pytest.mark.parametrize("file", ["run.json", "curve.json", "policy.safetensors"])
    def test_a_damaged_run_is_named_and_the_old_page_stays(self, run, tmp_path, file):
        (run / file).write_text("{")
        (tmp_path / "report.html").write_text("old")
        assert f"{file} is damaged" in error_of("report", "run")
        assert (tmp_path / "report.html").read_text() == "old"

    def test_a_run_without_a_policy_is_told_to_resume(self, run):
        (run / "policy.safetensors").unlink()
        assert "has no policy yet" in error_of("report", "run")
