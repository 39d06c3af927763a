"""The report in Chromium."""

import base64
import json
import re
import shutil
from contextlib import chdir, contextmanager
from xml.etree import ElementTree

import pytest

from tests.optional import require
from tests.train.commands import output_of
from tests.train.sample_runs import sample_run
from trigon_agents.results import summary

pytestmark = [pytest.mark.slow, pytest.mark.ci_only]

# Two folders, so that the name holds a closing tag.
ODD_NAME = '_<!--</script><img src=x onerror="window.ran=1">&amp; {{7*7}} $x^$ 日本'
SWEEP = "sweep/ppo_lr={}_width=256_gamma=1.0_entropy=0.01_batch=1024"
DRAWER = "tests.agents.users:Drawer"
DEALS = ("--deals", 300, "--workers", 1)
PHONE, PAPER = 360, 700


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
        page, faults = context.new_page(), set()
        page.on("pageerror", lambda error: faults.add(str(error)))
        page.on("request", lambda request: faults.add(request.url))
        page.goto(path.as_uri())
        yield page
        assert faults == {path.as_uri()}


def report_in(folder, *arguments):
    with chdir(folder):
        assert output_of("report", *arguments) == "Wrote report.html.\n"
    return folder / "report.html"


@pytest.fixture(scope="module")
def report_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    for name in ("plain", ODD_NAME):
        sample_run(folder / name)
    return report_in(folder, ODD_NAME, "plain", *DEALS, "--losses", 2)


@pytest.fixture
def page(browser, report_file):
    with opened(browser, report_file) as page:
        yield page


def cells(page, kind):
    rows = page.locator(f"table.{kind} tbody tr").all()
    return [row.locator("td").all_text_contents() for row in rows]


def moves(page):
    return page.locator(".side .move").all_text_contents()


def boards(page):
    """Each card and empty place of each side, and where on the table it lies."""
    return page.locator(".table").evaluate_all(
        """(tables) => tables.map((table) => [...table.querySelectorAll(".card")].map((card) => {
          const [at, frame] = [card, table].map((each) => each.getBoundingClientRect());
          return [card.textContent, Math.round(at.x - frame.x), Math.round(at.y - frame.y)];
        }))"""
    )


def check_marks(page):
    """Both sides show one position, each with its own move from its card to its place."""
    left, right = boards(page)
    assert left == right
    marked = [move.partition(": ")[2] for move in moves(page)]
    assert marked[0] != marked[1]
    for move, side in zip(marked, page.locator(".side").all(), strict=True):
        card, _, place = move.partition(">")
        moving, target = side.locator(".moving").first, side.locator(".target")
        assert moving.get_attribute("data-card") == (card if place else None)
        assert target.count() == 1
        assert side.locator(".column .target").count() == (place not in ("", "F"))
        if place == "_":
            assert "slot" in target.get_attribute("class")
        elif len(place) == 2:
            assert target.get_attribute("data-card") == place


def shown_charts(page):
    """Each chart as SVG, with the pixels that the page gives to one of its points."""
    page.wait_for_function("[...document.images].every((image) => image.complete)")
    shown = page.evaluate("[...document.images].map((image) => [image.currentSrc, image.width])")
    for address, width in shown:
        svg = ElementTree.fromstring(base64.b64decode(address.partition(",")[2]))
        yield svg, width / float(svg.get("viewBox").split()[2])


def texts(svg):
    return list(svg.iterfind(".//{*}text"))


def words(svg):
    return "".join(text.text for text in texts(svg))


def check_readable(page):
    """Nothing is cut off, and no chart or board has small text."""
    for media, width in [("screen", PHONE), ("screen", 820), ("print", PAPER)]:
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 700})
        page.reload()
        assert page.evaluate("document.documentElement.scrollWidth") == width
        p_value = page.locator('[data-label="p, corrected"]:not(:empty)').first.bounding_box()
        assert p_value["x"] + p_value["width"] <= width
        for svg, scale in shown_charts(page):
            sizes = [float(re.search(r"([\d.]+)px", text.get("style"))[1]) for text in texts(svg)]
            assert min(sizes) * scale >= 12
        on_boards = "(all) => all.map((each) => parseFloat(getComputedStyle(each).fontSize))"
        assert min(page.locator(".corner, .counts").evaluate_all(on_boards), default=12) >= 12


def test_the_ranking_and_tests_are_those_of_eval(page, report_file):
    with chdir(report_file.parent):
        agents = (ODD_NAME, "plain", "heuristic", "random,mode=decisions,as=random", "greedy")
        evaluation = json.loads(output_of("eval", *agents, *DEALS, "--json"))
    assert cells(page, "comparison") == summary.agents_table(evaluation).cells()
    ranking = [[rank, name, *rest] for name, rank, *rest in cells(page, "ranking")]
    assert ranking == summary.ranking_table(evaluation).cells()
    assert {row[1] for row in ranking} == {name.rpartition(",as=")[2] for name in agents}
    assert cells(page, "pairs") == summary.pairs_table(evaluation["pairs"]).cells()
    assert len(cells(page, "pairs")) == 10
    assert page.locator(".findings li").all_text_contents() == summary.findings(evaluation)


def test_a_name_stays_text(page):
    assert page.evaluate("window.ran") is None
    assert cells(page, "runs")[0][0] == ODD_NAME
    assert page.locator(".side h4").first.text_content() == f"{ODD_NAME} loses"
    assert ODD_NAME in page.locator("optgroup").first.get_attribute("label")
    assert all(
        re.fullmatch(r"Deal \d+", text) for text in page.locator("option").all_text_contents()
    )
    assert [ODD_NAME in words(svg) for svg, _ in shown_charts(page)] == [True, True]


def test_each_pair_opens_in_one_position_with_two_kings_marked(page):
    assert page.locator("option").count() == 4
    for index in range(4):
        page.locator("select").select_option(index=index)
        assert all(re.fullmatch(r"Move .*: K.>_", move) for move in moves(page))
        check_marks(page)
        page.get_by_role("button", name="End").click()


def test_buttons_keys_and_the_slider_step_through_both_games(page):
    key = page.locator(".key").text_content()
    assert all(word in key for word in ("7H>8H", "7H>F", "KH>_", "←", "→", "Home", "End"))

    opening = moves(page)
    page.get_by_role("button", name="Forward").click()
    assert all(now != before for now, before in zip(moves(page), opening, strict=True))
    assert not page.locator(".about").is_visible()
    page.keyboard.press("ArrowLeft")
    assert moves(page) == opening

    page.get_by_role("slider").press("End")
    page.keyboard.press("ArrowRight")
    lost, won = page.locator(".side p").all_text_contents()
    assert re.fullmatch(r"The end \(\d+ of 52 banked\)", lost)
    assert won == "The end (won)"

    page.keyboard.press("Home")
    assert page.locator(".side").first.locator(".column .card.down").count() == 21
    page.get_by_role("button", name="Losing move").click()
    assert moves(page) == opening


def test_the_open_view_is_marked(page):
    pressed = page.get_by_role("button", pressed=True)
    assert pressed.all_text_contents() == ["Losing move"]
    page.get_by_role("button", name="First difference").click()
    assert pressed.all_text_contents() == ["First difference"]


def test_the_arrow_keys_step_after_a_game_is_chosen_by_mouse_or_by_keys(page):
    menu, slider = page.locator("select"), page.get_by_role("slider")
    menu.focus()
    menu.select_option(index=1)
    assert page.evaluate("document.activeElement.className") == "viewer"
    page.keyboard.press("ArrowRight")
    assert slider.input_value() == "1"
    menu.focus()
    for key in ("ArrowDown", "ArrowDown", "ArrowLeft"):
        page.keyboard.press(key)
    assert (menu.evaluate("(menu) => menu.selectedIndex"), slider.input_value()) == (3, "-1")


def test_the_line_of_several_seeds_names_its_runs(browser, tmp_path):
    for seed, name in enumerate(("first", "second")):
        sample_run(tmp_path / name, seed=seed)
    arguments = ("first", "second", "--losses", 0, "--deals", 8, "--workers", 1)
    with opened(browser, report_in(tmp_path, *arguments)) as page:
        assert "first + second (2 seeds)" in words(next(shown_charts(page))[0])
        assert page.locator(".methods dt").all_text_contents() == ["first, second"]


def test_the_menu_and_the_boards_agree_after_going_back(page):
    page.locator("select").select_option(index=1)
    page.get_by_role("button", name="Forward").click()
    page.goto("about:blank")
    page.go_back()
    page.wait_for_timeout(200)  # The browser restores controls after the page has loaded.
    shown = boards(page), page.get_by_role("slider").input_value()
    page.locator("select").dispatch_event("change")
    assert (boards(page), "0") == shown


def test_the_page_is_readable_on_a_phone_and_on_paper(page):
    check_readable(page)


def test_a_sweep_has_one_band_a_config_under_names_that_differ(browser, tmp_path):
    for seed in range(12):
        sample_run(tmp_path / SWEEP.format(0.1) / f"seed-{seed}", seed=seed)
    sample_run(tmp_path / SWEEP.format(0.01) / "seed-0", validation={"deals": 21})
    sample_run(tmp_path / SWEEP.format(0.01) / "seed-1", validation={"deals": 21}, seed=1)
    arguments = ("sweep", "--reference", SWEEP.format(0.1) + "/seed-0", "--losses", 0)
    with opened(browser, report_in(tmp_path, *arguments, "--deals", 8, "--workers", 1)) as page:
        curves, comparison = (svg for svg, _ in shown_charts(page))
        assert words(curves).endswith("…lr=0.01… (2 seeds)…lr=0.1… (12 seeds)")
        assert all(f"…lr=0.1…seed-{seed}" in words(comparison) for seed in range(12))
        assert [row[3] for row in cells(page, "runs")[2:]] == list(map(str, range(12)))
        headings = page.locator("h3").all_text_contents()
        assert headings == ["Learning curves", "Comparison", "Ranking"]
        check_readable(page)


def test_klondike_opens_at_the_losing_move_and_a_step_limit_is_named(browser, tmp_path):
    arguments = ("greedy", DRAWER, "--game", "klondike_draw3", "--against", "heuristic")
    options = ("--deals", 100, "--losses", 2, "--solver-budget", 50_000, "--workers", 1)
    with opened(browser, report_in(tmp_path, *arguments, *options)) as page:
        assert page.locator("table.runs").count() == 0
        for index in range(2):
            page.locator("select").select_option(index=index)
            assert "After the first board's move the solver" in page.locator(".about").inner_text()
            check_marks(page)
            page.get_by_role("button", name="First difference").click()
            assert page.locator(".side h4").last.text_content() == "heuristic wins"
            check_marks(page)

        page.locator("select").select_option(index=2)
        assert page.locator(".side h4").first.text_content() == f"{DRAWER} meets the step limit"
        assert "the solver can still win" in page.locator(".about").inner_text()
        assert page.get_by_role("button", name="Losing move").is_disabled()
        page.get_by_role("button", name="End").click()
        assert moves(page) == ["Stopped at the step limit", "The end"]


def test_known_cards_lie_face_down_and_a_card_returns_from_its_foundation(browser, tmp_path):
    arguments = ("random", "--game", "klondike,returns=true,visibility=known", "--losses", 1)
    options = ("--against", "heuristic", "--deals", 8, "--solver-budget", 0, "--workers", 1)
    with opened(browser, report_in(tmp_path, *arguments, *options)) as page:
        assert "The solver was left out" in page.locator(".about").inner_text()
        check_marks(page)
        page.get_by_role("button", name="Start").click()
        side = page.locator(".side").first
        assert side.locator(".column .buried[data-card]").count() == 21
        assert side.locator(".column .down").count() == 0
        on_foundation = side.locator(".row > .card.moving[data-card]")
        while not on_foundation.count() and moves(page)[0].startswith("Move"):
            page.keyboard.press("ArrowRight")
        card, place = moves(page)[0].partition(": ")[2].split(">")
        assert on_foundation.get_attribute("data-card") == card
        assert side.locator(".column .target").get_attribute("data-card") == place
