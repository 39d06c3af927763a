import json

import gymnasium as gym
import numpy as np
import pytest

from tests.env.text.test_text import offered
from tests.train.commands import output_of
from trigon_agents import evaluate, from_text
from trigon_env import AsText, TrigonEnv

QUICK = {"solver_budget": 0, "workers": 1}


def last_on_offer(prompt):
    return offered(prompt)[-1]


class LastAction:
    def __init__(self, mode):
        self.mode = mode

    def act(self, observations, masks):
        return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)


def rows_of(result):
    return {row["name"]: row for row in result["agents"]}


@pytest.mark.parametrize(("game", "mode"), [("thumb_and_pouch", "useful"), ("trigon", "onward")])
def test_it_plays_the_games_of_the_same_policy_in_numbers(game, mode):
    batches = []

    def reply(prompts):
        batches.append(len(prompts))
        return (f"Not draw. Move: {last_on_offer(prompt)}." for prompt in prompts)

    agents = {"text": from_text(reply, game, mode), "numbers": LastAction(mode)}
    rows = rows_of(evaluate(agents, deals=12, **QUICK))
    for key in ("wins", "mean_banked", "moves_per_win", "illegal_games"):
        assert rows["text"][key] == rows["numbers"][key]
    assert (batches[0], rows["text"]["forfeited_games"]) == (12, 0)


def test_its_prompt_is_that_of_the_text_environment():
    env, prompts = AsText(TrigonEnv("chinaman", mode="useful")), []
    prompt, info = env.reset(seed=0)
    agent = from_text(lambda asked: prompts.extend(asked) or [info["moves"][0]], "chinaman")
    action = agent.act(env.unwrapped.positions().observations(), info["action_mask"][None])
    assert (prompts, action.tolist()) == ([prompt], [info["action_mask"].argmax()])


def test_only_refused_replies_are_asked_again_and_each_is_told_why():
    env = TrigonEnv("klondike")
    observation, info = env.reset(options={"deal": 7})
    answers, asked = iter([["draw", None, "KS>_"], ["4H>5S", "AS>F"], ["4H>JC"]]), []
    agent = from_text(lambda prompts: asked.append(prompts) or next(answers), "klondike", "full")
    actions = agent.act(np.tile(observation, (3, 1)), np.tile(info["action_mask"], (3, 1)))
    assert actions.tolist() == [0, env.parse_action("4H>5S"), -1]
    assert "names no move" in asked[1][0]
    assert "there is no space" not in asked[1][0]
    assert "there is no space" in asked[2][0]
    assert "AS has not been turned up" in asked[2][0]


def test_three_refusals_lose_the_game_and_the_transcript_has_them_all(tmp_path):
    asked = []

    def reply(prompts):
        asked.extend(prompts)
        is_first = len(asked) == len(prompts)
        return [last_on_offer(prompt) if is_first else 'Je "passe"\n♠' for prompt in prompts]

    path = tmp_path / "transcript.jsonl"
    result = evaluate({"mine": from_text(reply, "klondike")}, deals=4, transcript=path, **QUICK)
    row = rows_of(result)["mine"]
    assert (result["game"], row["wins"], row["forfeited_games"]) == ("klondike", 0, 4)
    lines = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    assert sorted(line["prompt"] for line in lines) == sorted(asked)
    first, *others = (line for line in lines if line["deal"] == 2)
    assert (first["agent"], first["move"]) == ("mine", last_on_offer(first["prompt"]))
    assert [(line["attempt"], line["reply"], line["refused"][:16]) for line in others] == [
        (attempt, 'Je "passe"\n♠', "it names no move") for attempt in (1, 2, 3)
    ]


@pytest.mark.parametrize("fault", [ConnectionError, KeyboardInterrupt])
def test_what_was_asked_before_a_fault_is_kept(fault):
    def reply(prompts):
        yield "draw"
        yield from ["Hmm."] * 2 if len(prompts) == 3 else ()
        if len(prompts) == 2:
            raise fault

    observation, info = TrigonEnv("klondike").reset(options={"deal": 7})
    agent = from_text(reply, "klondike", "full")
    with pytest.raises(fault):
        agent.act(np.tile(observation, (3, 1)), np.tile(info["action_mask"], (3, 1)))
    kept = [(each["row"], each["reply"]) for each in agent.take_exchanges()]
    assert kept == [(0, "draw"), (1, "Hmm."), (2, "Hmm."), (1, "draw"), (2, None)]


def test_each_chat_is_its_own_games_as_the_text_environment_has_it():
    def answer(messages):
        return "Hmm." if len(messages) == 3 else last_on_offer(messages[-1]["content"])

    def reply(chats):
        asked.extend(json.dumps(messages) for messages in chats)
        replies = list(map(answer, chats))
        chats[0].append({"role": "assistant", "content": "This changes no history."})
        return replies

    asked, expected = [], []
    evaluate({"mine": from_text(reply, "klondike", chat=True)}, deals=3, **QUICK)
    env = AsText(TrigonEnv("klondike", mode="useful"), chat=True)
    for deal in range(3):
        env.reset(options={"deal": deal})
        over = False
        while not over:
            expected.append(json.dumps(env.messages))
            over = env.step(answer(env.messages))[2]
    assert sorted(asked) == sorted(expected)


def test_a_chat_is_forgotten_once_its_game_has_left_the_batch():
    observation, info = TrigonEnv("klondike").reset(options={"deal": 7})
    lengths, batch = [], (np.tile(observation, (2, 1)), np.tile(info["action_mask"], (2, 1)))

    def reply(chats):
        lengths.append(list(map(len, chats)))
        return ["draw"] * 2

    agent = from_text(reply, "klondike", "full", chat=True)
    for games in ([1, 2], [3, 1], [1, 2]):
        agent.act(*batch, games=np.array(games))
    assert lengths == [[1, 1], [1, 3], [5, 1]]
    with pytest.raises(ValueError, match="a number of its own"):
        agent.act(*batch, games=np.array([1, 1]))


@pytest.mark.parametrize("task", ["Patience/Trigon-v0", "Patience/Mixes-v0"])
def test_for_a_task_it_has_the_tasks_prompts_and_actions(task):
    def reply(prompts):
        asked.extend(prompts)
        return [min(offered(prompt)) for prompt in prompts]

    asked, agent = [], from_text(reply, task)
    for seed in range(3):
        env = gym.make(task)
        observation, info = env.reset(seed=seed)
        prompt, text_info = AsText(env).reset(seed=seed)
        (action,) = agent.act(observation[None], info["action_mask"][None])
        assert env.unwrapped.action_name(action) == min(text_info["moves"])
        assert asked[-1] == prompt


def test_a_transcript_outlives_a_fault(tmp_path):
    def reply(chats):
        if len(chats[0]) == 5:
            raise ConnectionError
        return [last_on_offer(messages[-1]["content"]) for messages in chats]

    path, agent = tmp_path / "transcript.jsonl", from_text(reply, "Patience/Mixes-v0", chat=True)
    with pytest.raises(ValueError, match="ConnectionError"):
        evaluate({"mine": agent}, deals=1, transcript=path, **QUICK)
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    assert [(line["step"], bool(line["reply"])) for line in lines] == [(0, 1), (1, 1), (2, 0)]


def only_draws(game):
    return from_text(lambda prompts: ["draw"] * len(prompts), game, "full")


def test_the_commands_take_it_and_stop_at_its_forfeit(tmp_path):
    agent, game = f"{__name__}:only_draws", ("--game", "thumb_and_pouch")
    path = tmp_path / "transcript.jsonl"
    table = output_of("eval", agent, *game, "--deals", 2, "--workers", 1, "--transcript", path)
    assert "lost 2 games by naming no legal move" in table
    assert len(path.read_text().splitlines()) == 2 * (24 + 3)
    assert output_of("replay", agent, *game).endswith("0 of 52 banked after 24 moves.\n")
    typed = "draw\n" * 24 + "hint"
    assert "no legal move" in output_of("play", "--deal", 0, *game, "--agent", agent, typed=typed)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (lambda prompts: "draw", "must return a list, with one text a prompt"),
        (lambda prompts: ["draw"], "returned 1 text for 4 prompts"),
        (lambda prompts: [0] * len(prompts), "each reply must be text or None, not 0"),
        (lambda prompts: ["draw"] * 5, "returned 5 texts for 4 prompts"),
    ],
)
def test_a_faulty_function_is_reported_and_loses_no_game(reply, cause):
    with pytest.raises(ValueError, match=f"the agent mine .*{cause}"):
        evaluate({"mine": from_text(reply, "klondike")}, deals=4, **QUICK)


def test_its_arguments_are_checked():
    with pytest.raises(TypeError, match="must be a function"):
        from_text("gpt2")
    with pytest.raises(ValueError, match="unknown mode 'usefull'"):
        from_text(list, "klondike", "usefull")
