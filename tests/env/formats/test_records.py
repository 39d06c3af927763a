import hashlib
import json
import os
import random

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings

from tests.env.damage import damaged_files
from tests.env.playing import MODES, SPREAD, play_randomly
from tests.processes import SAMPLES
from trigon_env import GAMES, TrigonEnv, deal_layout, observation_views, pysol_layout
from trigon_env.formats.deal_files import read_deals
from trigon_env.formats.layouts import layout_of
from trigon_env.formats.records import MAX_MOVES, GameRecord

# Never regenerate this file: it stands for the records that users have saved.
SAMPLE = SAMPLES / "record-v1.json"
FIELDS = json.loads(SAMPLE.read_text())


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("records") / "game.json"

    def record_in(content):
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return GameRecord.load(path)

    return record_in


def without(*keys):
    return {key: value for key, value in FIELDS.items() if key not in keys}


def test_a_version_1_record_opens_and_is_still_a_win():
    record = GameRecord.load(SAMPLE)
    assert (record.rules, record.layout) == (GAMES["chinaman"], pysol_layout(record.pysol))
    *_, (last, _) = record.positions()
    assert (observation_views(last).cards == 2).all()


def test_an_old_record_is_saved_in_the_newest_version(tmp_path):
    GameRecord.load(SAMPLE).save(tmp_path / "again.json")
    newest = FIELDS | {"version": 3, "rules": FIELDS["rules"] | {"returns": False}}
    assert json.loads((tmp_path / "again.json").read_text()) == newest


@pytest.mark.parametrize(
    ("name", "digest"), [("record", "518b1f153680"), ("record-from-board", "c3e0b489fd7d")]
)
def test_a_record_of_the_release_shows_the_positions_that_it_did_then(name, digest):
    positions = GameRecord.load(SAMPLES / "3fa3c92" / f"{name}.json").positions()
    assert hashlib.sha256(b"".join(shown for shown, _ in positions)).hexdigest()[:12] == digest


@pytest.mark.parametrize("game", SPREAD)
def test_a_record_refuses_the_moves_that_the_environment_masks(game):
    env = gym.wrappers.TimeLimit(TrigonEnv(game), 40)
    env.reset(seed=2)
    list(play_randomly(env, random.Random(0), 40))
    record = GameRecord.from_env(env)
    for action in np.flatnonzero(env.unwrapped.action_masks() == 0)[::7]:
        moves = [*record.moves, env.unwrapped.action_name(action)]
        with pytest.raises(ValueError, match=f"move {len(moves)}: "):
            GameRecord(record.rules, record.layout, moves)


def test_a_version_2_record_opens_with_its_returns_and_is_saved_alike(tmp_path):
    sample = SAMPLE.with_name("record-v2.json")
    record = GameRecord.load(sample)
    assert record.rules.name == "klondike_draw3,visibility=known,returns=true"
    banked = [(observation_views(shown).cards == 2).sum() for shown, _ in record.positions()]
    assert (min(np.diff(banked)), banked[-1]) == (-1, 52)
    record.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == sample.read_text().replace(": 2,", ": 3,", 1)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("game", SPREAD)
def test_a_saved_game_replays_to_the_same_position(game, mode, tmp_path):
    env = gym.wrappers.TimeLimit(TrigonEnv(game, mode=mode), 60)
    env.reset(seed=1)
    *_, (observation, *_) = play_randomly(env, random.Random(0), 60)
    record = GameRecord.from_env(env)
    record.save(tmp_path / "game.json")
    assert GameRecord.load(tmp_path / "game.json") == record
    observations, moves = zip(*record.positions(), strict=True)
    assert list(moves) == [None, *env.unwrapped.moves()]
    if mode == "onward" and env.unwrapped.rules.passes is None:
        observation_views(observation).redeals[...] = 0  # Idle passes, which a replay has none of.
    assert np.array_equal(observations[-1], observation)


def test_a_typed_record_equals_a_saved_one(load):
    moves = [move.lower().replace("t", "10").replace(">", " > ") for move in FIELDS["moves"]]
    typed = without("layout") | {"rules": "Chinaman", "moves": moves}
    text = json.dumps(typed, indent=1).replace("\n", "\r\n")
    assert load(text.encode("utf-16")) == GameRecord.load(SAMPLE)


def test_a_numpy_deal_number_is_saved(tmp_path):
    GameRecord("trigon", deal_layout(7), deal=np.int64(7)).save(tmp_path / "game.json")
    assert GameRecord.load(tmp_path / "game.json").deal == 7


def test_a_record_is_also_a_deal_file():
    assert layout_of(read_deals(SAMPLE)[0]) == FIELDS["layout"]


FAULTS = {
    "not a game record": FIELDS["layout"],
    "holds none": [],
    "holds more": [FIELDS, FIELDS],
    "has version 4, .* reads up to 3": FIELDS | {"version": 4, "new key": 0},
    "version must be a whole number": without("version"),
    "has no 'moves'": without("moves"),
    "has no 'layout'": without("layout", "pysol"),
    "unknown key 'move' .did you mean 'moves'": FIELDS | {"move": []},
    "unknown rule 'jokers'": FIELDS | {"rules": {"jokers": 2}},
    "draw must be from 1 to 24": FIELDS | {"rules": {"draw": 0}},
    "the layout is not that of deal 5": FIELDS | {"deal": 5},
    "moves must be a list": FIELDS | {"moves": "draw"},
    "move 2: 'drew' is not a move": FIELDS | {"moves": ["draw", "drew"]},
    "move 1: KS>F is not legal": FIELDS | {"moves": ["KS>F"]},
    "draw comes after the end": FIELDS | {"moves": [*FIELDS["moves"], "draw"]},
    "over the limit of 100,000": FIELDS | {"moves": ["draw"] * (MAX_MOVES + 1)},
    "line 1, column .*ends too soon": json.dumps(FIELDS)[:-1].encode(),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_wrong_record_gets_its_cause(load, cause):
    with pytest.raises(ValueError, match=f"game.json.*{cause}"):
        load(FAULTS[cause])


def test_a_full_disk_leaves_the_old_record(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    path = tmp_path / "game.json"
    path.write_bytes(SAMPLE.read_bytes())
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space left"):
        GameRecord("trigon", deal_layout(0)).save(path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == SAMPLE.read_bytes()


@settings(max_examples=300)
@given(content=damaged_files(FIELDS | {"moves": FIELDS["moves"][:5]}))
def test_any_file_gives_a_playable_record_or_a_clear_error(load, content):
    try:
        record = load(content)
    except ValueError as error:
        assert "game.json" in str(error)
        assert "\n" not in str(error)
    else:
        assert len(list(record.positions())) == len(record.moves) + 1
