import random
import re

import gymnasium as gym
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env

from tests.env.playing import SPREAD, legal_names
from trigon_env import AsText, TrigonEnv, board_text, observation_views, read_move
from trigon_env.notation import CARD_NAMES
from trigon_env.rules import get_rules
from trigon_env.text.prompts import rules_text

MODES = ("full", "onward", "decisions", "useful")


def offered(prompt):
    return re.search("Moves on offer: (.*)", prompt)[1].split(", ")


@pytest.mark.parametrize(("number", "game"), list(enumerate(SPREAD)))
def test_it_is_the_same_game_and_shows_nothing_unseen(number, game):
    mode, rng = MODES[number % 4], random.Random(number)
    env, twin = AsText(TrigonEnv(game, mode=mode)), TrigonEnv(game, mode=mode)
    prompt, info = env.reset(seed=number)
    observation, _ = twin.reset(seed=number)
    for _ in range(40):
        assert prompt in env.observation_space
        assert board_text(observation, game) in prompt
        assert offered(prompt) == list(info["moves"])
        assert sorted(info["moves"]) == legal_names(twin, twin.action_masks())
        places = dict(zip(CARD_NAMES, observation_views(observation).cards.ravel(), strict=True))
        assert all(places[card] for card in re.findall(r"\b[2-9ATJQK][CDHS]\b", prompt))

        move = rng.choice(info["moves"])
        prompt, *outcome, info = env.step(f"Not draw, nor 2C>F. Move: {move.lower()}.")
        observation, *expected, _ = twin.step(twin.parse_action(move))
        assert (outcome, info["illegal"]) == (expected, False)
        assert (info["move"], info["refused"], read_move(prompt)) == (move, None, None)
        if outcome[1]:
            assert prompt.endswith("won." if info["is_success"] else "lost.")
            break


def test_each_mix_has_its_own_rules_in_words():
    assert len({rules_text(get_rules(game), "full") for game in SPREAD}) == len(SPREAD)
    chinaman = rules_text(get_rules("chinaman"), "full")
    assert re.search("any other suit.*only a King.*turns 3 cards.*2 passes in all", chinaman)


def test_a_task_with_many_mixes_states_the_rules_of_each_deal():
    env, stated = AsText(gym.make("Patience/Mixes-v0")), set()
    for seed in range(5):
        prompt, info = env.reset(seed=seed)
        assert prompt.startswith(rules_text(env.unwrapped.mixes[info["game"]], "useful"))
        assert not env.step(offered(prompt)[-1])[4]["illegal"]
        stated.add(prompt.partition("\n")[0])
    assert len(stated) > 1


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        ("Hmm.", "it names no move"),
        (None, 'either alone or after "Move:"'),
        ("4H>5S keeps the draw pile intact", "it names no move"),
        ("Move: 4H>5S\nMove: KS>_", "KS>_ is not legal: there is no space"),
        ("4H>JC", "4H does not fit on JC"),
        ("AS>F", "AS has not been turned up"),
    ],
)
def test_a_reply_with_no_legal_move_changes_nothing_and_is_told_why(reply, why):
    env = AsText(gym.make("Klondike-v0", max_episode_steps=2))
    before, _ = env.reset(options={"deal": 7})
    prompt, reward, terminated, _, info = env.step(reply)
    assert why in prompt
    assert (why in info["refused"], info["move"]) == (True, None)
    assert re.sub("Your reply was refused.*\n", "", prompt) == before
    assert (reward, terminated, info["illegal"]) == (0, False, True)
    assert env.step(reply)[3]  # The step limit counts it.

    strict = AsText(gym.make("Klondike-v0", illegal="raise"))
    strict.reset(options={"deal": 7})
    with pytest.raises(ValueError, match=why):
        strict.step(reply)


def test_three_refusals_running_lose_the_game():
    env = AsText(gym.make("Patience/Klondike-v0"))
    _, info = env.reset(options={"deal": 7})
    replies = ["", "Hmm.", info["moves"][0], None, "KS>QS"]
    assert not any(any(env.step(reply)[2:4]) for reply in replies)
    prompt, reward, terminated, truncated, info = env.step("Hmm.")
    assert (reward, terminated, truncated, info["is_success"]) == (0, True, False, False)
    assert prompt.endswith("the game is lost.")
    with pytest.raises(ResetNeeded):
        env.step("draw")
    assert env.reset()[1].keys() == info.keys()
    assert not env.step("Hmm.")[2]


def test_a_chat_gives_the_rules_once_a_game():
    env, plain = AsText(gym.make("Klondike-v0"), chat=True), AsText(gym.make("Klondike-v0"))
    for _ in range(2):
        said = [env.reset(options={"deal": 7})[0]]
        assert said == [plain.reset(options={"deal": 7})[0]]
        for reply in ("Hmm.", "4H>5S"):
            said += [reply, env.step(reply)[0]]
            assert said[-1].startswith("Talon:")
            assert plain.step(reply)[0].endswith(said[-1])
        assert [message["content"] for message in env.messages] == said
    assert [message["role"] for message in env.messages] == [*["user", "assistant"] * 2, "user"]
    assert len(plain.messages) == 1
    assert gym.make(env.spec).spec.additional_wrappers[0].kwargs == {"chat": True}


def test_in_other_processes_the_prompts_are_right_or_refused():
    def vector(mode, **keywords):
        return gym.make_vec("Klondike-v0", 2, mode, keywords, wrappers=[AsText])

    with pytest.raises(ValueError, match="shared_memory=False"):
        vector("async")
    apart, here = vector("async", shared_memory=False), vector("sync")
    assert apart.reset(seed=0)[0] == here.reset(seed=0)[0]
    assert apart.step(("draw", "Hmm."))[0] == here.step(("draw", "Hmm."))[0]
    apart.close()


@pytest.mark.filterwarnings("ignore:.*is different from the unwrapped version")
def test_it_passes_gymnasiums_check():
    env = AsText(gym.make("Trigon-v0"))
    check_env(env, skip_render_check=True)
    assert gym.make(env.spec).reset(seed=1)[0] == env.reset(seed=1)[0]


def test_what_it_cannot_take_is_refused():
    with pytest.raises(TypeError, match="single games"):
        AsText(gym.make_vec("Trigon-v0", 2))
    env = AsText(TrigonEnv())
    env.reset(seed=0)
    with pytest.raises(TypeError, match="a reply must be text"):
        env.step(0)
