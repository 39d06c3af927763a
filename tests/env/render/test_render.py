import copy
import dataclasses
import importlib
import pickle
import random
import re
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import DependencyNotInstalled
from PIL import Image, ImageColor, ImageSequence

from tests.env.playing import observation_of, play_randomly, position
from tests.optional import require
from trigon_env import GAMES, TrigonEnv
from trigon_env.notation import CARD_NAMES
from trigon_env.render import cards
from trigon_env.render.board import ansi_text, board_of
from trigon_env.render.picture import FRAME_SIZE, board_picture, write_gif

SPADES = "KS QS JS TS 9S 8S 7S 6S 5S 4S 3S 2S AS"


def board(game, columns, last_move=None, **piles):
    plain = position(game, columns, **piles)
    return board_of(plain.rules, observation_of(plain), last_move)


def pixels(shown):
    return np.array(board_picture(shown))


def count_of(colour, frame):
    return int((frame == ImageColor.getrgb(colour)).all(axis=-1).sum())


def under_way(game, render_mode, steps=12, mode="full"):
    env = TrigonEnv(game, mode=mode, render_mode=render_mode)
    observation, _ = env.reset(options={"deal": 3})
    outcomes = list(play_randomly(env, random.Random(0), steps))
    return env, outcomes[-1][0] if outcomes else observation


@pytest.fixture
def pygame(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    require("pygame")
    return importlib.import_module("pygame")


def test_text_shows_the_whole_table():
    shown = board(
        "chinaman",
        ["KS QH", "KC / JH", "", "KD"],
        "QH>KS",
        stock="QS KH",
        waste="JS QC QD",
        redeals=0,
    )
    assert ansi_text(shown) == (
        "chinaman | 42 of 52 banked | 1 more pass | last move QH>KS\n"
        "Foundations  JC   JD   TH   TS\n"
        "Stock  2  QS KH\n"
        "Waste  3  QD QC JS\n"
        "\n"
        " KS   ##   --   KD   --   --   --\n"
        "[QH]  JH\n"
    )


def test_colour_adds_nothing_but_codes_round_red_cards():
    shown = board("trigon", ["KS", "KH"])
    coloured = ansi_text(shown, colour=True)
    assert re.findall(r"\x1b\[31m(..)", coloured) == ["KD", "QH", "KH"]
    assert re.sub(r"\x1b\[\d+m", "", coloured) == ansi_text(shown)


@pytest.mark.parametrize("game", GAMES)
def test_text_names_the_cards_that_the_player_knows(game):
    env, observation = under_way(game, "ansi")
    table = env.render().partition("Stock")[2]
    in_play = np.flatnonzero(~np.isin(observation[:52], (0, 2)))
    assert sorted(re.findall(r"\b[2-9ATJQK][CDHS]\b", table)) == sorted(
        CARD_NAMES[card] for card in in_play
    )
    assert table.count("##") == np.count_nonzero(observation[:52] == 0)


@pytest.mark.parametrize("render_mode", ["ansi", "rgb_array"])
@pytest.mark.parametrize("game", GAMES)
def test_no_frame_depends_on_an_unseen_card(game, render_mode):
    env, _ = under_way(game, render_mode)
    before = env.render()
    env.reshuffle_unseen(1)
    assert np.array_equal(env.render(), before)


@pytest.mark.parametrize("mode", ["full", "decisions"])
@pytest.mark.parametrize("game", GAMES)
def test_frames_have_one_size_and_belong_to_the_caller(game, mode):
    env, _ = under_way(game, "rgb_array", mode=mode)
    frame = env.render()
    assert (frame.shape, frame.dtype) == ((624, 560, 3), np.uint8)
    frame[:] = 0
    assert env.render().any()


def test_every_card_can_be_told_by_the_part_that_shows():
    faces = [cards.card_picture(card) for card in range(52)]
    for showing in [(0, 0, cards.WIDTH, 17), (0, 0, 26, cards.HEIGHT)]:
        assert len({face.crop(showing).tobytes() for face in faces}) == 52
    assert len({cards.small_card_picture(card).tobytes() for card in range(53)}) == 53
    for name, face in zip(CARD_NAMES, faces, strict=True):
        assert (count_of(cards.RED, np.array(face)[..., :3]) > 0) == (name[1] in "DH")


@pytest.mark.parametrize(
    ("game", "buried"),
    [
        ("trigon", "KC QC JC KD QD JD /"),
        ("trigon,visibility=known", "KC QC JC KD QD JD /"),
        ("trigon,visibility=open", "KC QC JC KD QD JD"),
    ],
)
def test_the_longest_column_fits(game, buried):
    frame = pixels(board(game, [*[""] * 6, f"{buried} {SPADES}"]))
    empty = pixels(board(game, []))
    assert count_of(cards.PAPER, frame[-60:]) > 0
    assert np.array_equal(frame[-2:], empty[-2:])


@pytest.mark.parametrize(
    ("move", "marked"), [("JS>QS", ["JS", "TS"]), ("QH>F", ["QH"]), ("draw", ["KH"]), (None, [])]
)
def test_the_last_move_is_marked(move, marked):
    shown = board("trigon", ["KS QS JS TS"], move, waste="KH")
    assert sorted(re.findall(r"\[(..)\]", ansi_text(shown))) == marked
    assert (count_of(cards.MARKED_PAPER, pixels(shown)) > 0) == bool(marked)


def test_a_draw_of_three_is_fanned():
    single, triple = (board(game, [], waste="KS KH KD KC") for game in ("trigon", "chinaman"))
    assert [CARD_NAMES[card] for card in triple.fan] == ["KH", "KD", "KC"]
    waste_area = np.s_[38:126, 96:240]
    assert count_of(cards.RED, pixels(single)[waste_area]) == 0
    assert count_of(cards.RED, pixels(triple)[waste_area]) > 0


def test_the_picture_shows_the_known_stock_and_the_passes_left():
    shown = board("chinaman", [], stock="KS KH", waste="KD")
    for change in [{"stock": shown.stock[::-1]}, {"redeals": 0}, {"redeals": None}]:
        assert not np.array_equal(pixels(dataclasses.replace(shown, **change)), pixels(shown))


def test_a_gif_holds_each_frame(tmp_path):
    env = TrigonEnv("klondike_draw3")
    boards = [board_of(env.rules, env.reset(seed=0)[0])] * 2
    for observation, *_ in play_randomly(env, random.Random(0), 6):
        boards.append(board_of(env.rules, observation, env.moves()[-1]))
    write_gif(tmp_path / "game.gif", boards, 5)
    with Image.open(tmp_path / "game.gif") as gif:
        assert (gif.size, gif.info["loop"], gif.info["duration"]) == (FRAME_SIZE, 0, 200)
        for frame, shown in zip(ImageSequence.Iterator(gif), boards, strict=True):
            error = np.abs(np.array(frame.convert("RGB"), int) - pixels(shown))
            assert error.max() < 64


def test_the_vector_environment_gives_a_frame_a_game():
    envs = gym.make_vec("Trigon-v0", num_envs=2, render_mode="rgb_array")
    envs.reset(options={"deal": [5, 3]})
    single, _ = under_way("trigon", "rgb_array", steps=0)
    assert [np.array_equal(frame, single.render()) for frame in envs.render()] == [False, True]


@pytest.mark.parametrize("render_mode", ["ansi", "rgb_array", "human"])
def test_an_environment_can_be_copied_after_rendering(render_mode, request):
    if render_mode == "human":
        request.getfixturevalue("pygame")
    env, _ = under_way("trigon", render_mode, steps=1)
    frame = env.render()
    for twin in (copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        assert np.array_equal(twin.render(), frame)
        assert twin.moves() == env.moves()
        twin.close()
    env.close()


def test_the_window_shows_the_picture_and_survives_being_closed(pygame):
    env, _ = under_way("klondike", "human", steps=1)
    window = env._renderer._window._window
    shown = pygame.surfarray.array3d(window.get_surface()).swapaxes(0, 1)
    assert np.array_equal(shown, under_way("klondike", "rgb_array", steps=1)[0].render())
    pygame.event.post(pygame.event.Event(pygame.WINDOWCLOSE, window=window))
    assert env.render() is None
    env.close()
    env.close()


@pytest.mark.parametrize("reopened", [False, True])
def test_games_go_on_after_other_code_has_quit_pygame(pygame, reopened):
    envs = [under_way(name, "human", steps=0)[0] for name in ("klondike", "klondike", "trigon")]
    for stop in (pygame.quit, pygame.display.quit):
        stop()
        if reopened:
            pygame.display.init()
            pygame.display.set_mode((20, 20))
        envs[0].close()
        for env in envs[1:]:
            env.metadata["render_fps"] = 1000
            env.step(0)
            assert env._renderer._window._window.get_surface().get_size() == FRAME_SIZE
        assert not reopened or pygame.display.get_window_size() == (20, 20)
    pygame.quit()
    for env in envs:
        env.close()


def test_the_window_leaves_the_programs_own_events(pygame):
    env, _ = under_way("klondike", "human", steps=0)
    pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=pygame.K_a))
    env.render()
    assert [event.key for event in pygame.event.get(pygame.KEYDOWN)] == [pygame.K_a]
    env.close()


@pytest.mark.parametrize("mode", ["full", "decisions"])
def test_a_frame_names_the_last_move_without_replaying_the_game(mode, monkeypatch):
    env, other = (TrigonEnv("klondike", mode=mode, render_mode="ansi") for _ in range(2))
    env.reset(seed=0)
    for _ in play_randomly(env, random.Random(0), 30):
        with monkeypatch.context() as patch:
            patch.setattr("trigon_env.envs.single.plain_moves", None)
            frame = env.render()
        assert env.moves()[-1] in frame
        other.restore_position(env.save_position())
        assert other.render() == frame


def test_a_window_without_pygame_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygame", None)
    monkeypatch.delitem(sys.modules, "trigon_env.render.window", raising=False)
    with pytest.raises(DependencyNotInstalled, match="'window' extra"):
        TrigonEnv(render_mode="human").reset()


def test_record_video_writes_a_film(tmp_path):
    require("moviepy")
    import imageio_ffmpeg

    game = gym.make("Trigon-v0", render_mode="rgb_array")
    env = gym.wrappers.RecordVideo(game, str(tmp_path / "videos"))
    env.reset(seed=0)
    steps = len(list(play_randomly(env, random.Random(0), 3)))
    env.close()
    film, *frames = imageio_ffmpeg.read_frames(next(tmp_path.glob("videos/*.mp4")))
    assert (film["size"], len(frames)) == (FRAME_SIZE, steps + 1)


@pytest.mark.slow
def test_text_needs_no_graphics_library():
    program = (
        "import sys, trigon_env; env = trigon_env.TrigonEnv(render_mode='ansi'); env.reset();"
        "env.render(); print({'PIL', 'pygame', 'matplotlib'} & set(sys.modules))"
    )
    output = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert output.stdout.strip() == b"set()"


def test_a_known_card_that_is_face_down_looks_different():
    known = board("klondike,visibility=known", ["KS", "QH / KH"])
    face_up = board("klondike,visibility=open", ["KS", "QH KH"])
    assert " KS  (QH)" in ansi_text(known)
    assert "(" not in ansi_text(face_up)
    assert count_of(cards.BURIED_PAPER, pixels(known)) > 500
    assert count_of(cards.BURIED_PAPER, pixels(face_up)) == 0
