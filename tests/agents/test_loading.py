"""From a name, a folder or `module:factory` to an agent."""

import sys

import pytest

from tests.agents.positions import met_in_play, untrained_policy
from tests.optional import require
from trigon_agents import load
from trigon_agents.names import policy_path, run_folders, split_name
from trigon_env import Rules

USERS = "tests.agents.users"


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("random", "full"),
        ("greedy", "decisions"),
        ("heuristic", "decisions"),
        ("search", "decisions"),
    ],
)
def test_a_name_gives_an_agent_with_its_mode(name, mode):
    assert load(name).mode == load(name, Rules(draw=3), 2**64 - 1).mode == mode


def test_the_seed_fixes_the_random_agent():
    met = met_in_play("klondike", "full")
    first, again, other = (load("random", "klondike", n).act(*met).tolist() for n in (1, 1, 2))
    assert first == again != other


def test_a_factory_gets_the_keywords_and_what_it_accepts_of_game_and_seed():
    assert load(f"{USERS}:needs_depth", "klondike", 3, depth=2).given == {"depth": 2}
    given = load(f"{USERS}:Recorder", Rules(build="colour"), 3, depth=2).given
    assert given == {"game": "klondike", "seed": 3, "depth": 2}


def test_keywords_may_follow_the_name():
    written = "a=5, b=-1e-3,c=True,d=none,e=x,y.pt,f='7',g=007,h=C:/a=b,seed=9,name=n,as=mine"
    assert load(f"{USERS}:Recorder,{written}", i=[1]).given == {
        **{"game": "trigon", "seed": 9, "a": 5, "b": -0.001, "c": True, "d": None, "e": "x,y.pt"},
        **{"f": "7", "g": "007", "h": "C:/a=b", "name": "n", "i": [1]},
    }


@pytest.mark.parametrize("folder", ["lr=0.1,width=8", "a,b", "a:b", "sb3:a", "as=x"])
def test_a_path_stays_whole_whatever_is_in_it(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lr=0.1").mkdir()
    (policy := tmp_path / folder / "seed-0" / "policy.safetensors").parent.mkdir(parents=True)
    policy.touch()
    assert split_name(folder) == (folder, {})
    assert split_name(f"{folder},network=a:B") == (folder, {"network": "a:B"})
    assert run_folders(f"{folder},network=a:B") == [f"{folder}/seed-0,network=a:B"]
    assert policy_path(f"{folder}/seed-0").resolve() == policy


def test_a_module_in_the_working_folder_is_found(tmp_path, monkeypatch):
    (tmp_path / "my_own_agent.py").write_text(f"import {USERS} as inner")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    assert load("my_own_agent:inner.First").mode == "decisions"


def test_a_folder_does_not_hide_a_name(tmp_path, monkeypatch):
    (tmp_path / "random").mkdir()
    monkeypatch.chdir(tmp_path)
    assert load("random").mode == "full"


@pytest.mark.slow
def test_a_run_is_named_by_its_folder_or_its_policy(tmp_path):
    require("torch", "safetensors")
    policy = untrained_policy(tmp_path / "run" / "policy.safetensors", mode="full")
    met = met_in_play("trigon", "full")
    agents = [load(name) for name in (policy, str(policy), policy.parent, f"{policy.parent}/")]
    assert {agent.mode for agent in agents} == {"full"}
    assert len({agent.act(*met).tobytes() for agent in agents}) == 1


def test_a_folder_of_seeds_lists_its_runs_in_order(tmp_path):
    runs = [tmp_path / f"seed-{seed}" for seed in (2, 9, 10)]
    for run in runs:
        run.mkdir()
        (run / "policy.safetensors").touch()
    assert run_folders(str(tmp_path)) == list(map(str, runs))
    assert run_folders(str(runs[0])) == [str(runs[0])]


@pytest.mark.parametrize(
    ("name", "keywords", "cause"),
    [
        ("heuristik", {}, "unknown agent 'heuristik' .did you mean 'heuristic'"),
        ("", {}, "unknown agent ''"),
        ("x" * 5000, {}, "unknown agent"),
        ("a\0b", {}, "unknown agent"),
        ("runs/none", {}, "or give a run folder or module:factory"),
        (".", {}, "has no policy.safetensors"),
        (7, {}, "named by text or a path, not 7"),
        ("greedy", {"game": "spider"}, "unknown game 'spider'"),
        ("greedy", {"seed": -1}, "seed must be from 0"),
        ("greedy", {"budget": 5}, "greedy cannot be made.*budget"),
        ("search", {"budget": 0}, "budget must be from 1"),
        ("search", {"budget": "many"}, "budget must be a whole number"),
        ("search,budget=0", {}, "budget must be from 1"),
        ("search,budget", {}, "write a keyword of 'search' as name=value, not 'budget'"),
        ("search,budget=1,budget=2", {}, "budget is given twice"),
        ("search,budget=1", {"budget": 2}, "budget is given twice"),
        ("search,game=klondike", {}, "give the game on its own"),
        ("random,seed=-1", {}, "the seed of random,seed=-1 must be from 0"),
        ("model.zip", {}, "can run code .* name it sb3:model.zip"),
        ("no_such_module:make", {}, "no_such_module:make could not be loaded.*No module named"),
        (f"{USERS}:absent", {}, "has no attribute 'absent'"),
        (f"{USERS}:MARKED_DEAL", {}, "MARKED_DEAL could not be loaded.*not a callable"),
        (f"{USERS}:needs_depth", {}, "missing a required argument: 'depth'"),
        (f"{USERS}:broken_factory", {}, "broken_factory could not .* RuntimeError: no weights"),
        (f"{USERS}:Modeless", {}, "Modeless needs .* a mode"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_mistake_is_named(name, keywords, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        load(name, **keywords)
