"""A game in progress as bytes, for `save_position` and `restore_position`."""

import struct
import zlib
from dataclasses import dataclass

import numpy as np

from trigon_env.checks import brief
from trigon_env.engine.card_sets import CARDS, UNSEEN
from trigon_env.engine.state import COLUMNS, DEALT, NOT_SEEN, OBSERVATION_SIZE, Array
from trigon_env.episode import PLAYING, TERMINATED
from trigon_env.observation import observation_views, positions_from
from trigon_env.options import Options

FORMAT_VERSION = 1
_MAGIC = b"TRGP"
# Magic, version, checksum of the rest.
_HEAD = struct.Struct("<4sBI")
# Deal, phase, cards paid, whether the moves are known, length of the name, observation, deck.
# The name of the game and mode follows, and then the actions as 16-bit numbers.
_BODY = struct.Struct(f"<qBB?B{OBSERVATION_SIZE}s{CARDS}s")
_COLUMN_SLOTS = np.tril_indices(COLUMNS)


@dataclass(frozen=True)
class SavedGame:
    positions: Array
    deal: int
    phase: int
    paid: int
    actions: list[int] | None


def _name(options: Options) -> bytes:
    return f"{options.rules.name} in {options.mode} mode".encode()


def to_bytes(game: SavedGame, options: Options) -> bytes:
    name = _name(options)
    body = _BODY.pack(
        game.deal,
        game.phase,
        game.paid,
        game.actions is not None,
        len(name),
        game.positions.tobytes()[:OBSERVATION_SIZE],
        game.positions["deck"].tobytes(),
    )
    body += name + np.array(game.actions or [], "<u2").tobytes()
    return _HEAD.pack(_MAGIC, FORMAT_VERSION, zlib.crc32(body)) + body


def from_bytes(saved: bytes, options: Options) -> SavedGame:
    if not isinstance(saved, bytes | bytearray):
        raise TypeError(f"a saved position is the bytes from save_position, not {brief(saved)}")
    if len(saved) < _HEAD.size + _BODY.size or not saved.startswith(_MAGIC):
        raise ValueError("the saved position is damaged, or is not from save_position")
    _, version, checksum = _HEAD.unpack_from(saved)
    if version != FORMAT_VERSION:
        raise ValueError(f"the saved position is damaged, or has the newer format {version}")
    body = bytes(saved[_HEAD.size :])
    if zlib.crc32(body) != checksum:
        raise ValueError("the saved position is damaged: its checksum is wrong")
    deal, phase, paid, has_moves, name_size, observation, deck = _BODY.unpack_from(body)
    name, moves = body[_BODY.size :][:name_size], body[_BODY.size + name_size :]
    if name != _name(options):
        raise ValueError(
            f"the position was saved from {name.decode(errors='replace')}, "
            f"not {_name(options).decode()}"
        )
    known = np.frombuffer(observation, np.uint8)
    positions = positions_from(known[None], options.rules)
    positions["deck"] = np.frombuffer(deck, np.int8)
    actions = np.frombuffer(moves, "<u2", len(moves) // 2)
    if not (
        deal >= -1
        and PLAYING <= phase <= TERMINATED
        and paid <= int(positions["banked"][0]).bit_count()
        and (actions < options.rules.action_count).all()
        and _deck_agrees(positions["deck"][0], known, whole=has_moves)
    ):
        raise ValueError("the saved position is damaged: its parts do not agree")
    return SavedGame(positions, deal, phase, paid, actions.tolist() if has_moves else None)


def _deck_agrees(deck: Array, observation: Array, *, whole: bool) -> bool:
    views = observation_views(observation)
    face_down = deck[:DEALT][views.columns[_COLUMN_SLOTS] == UNSEEN]
    unturned = deck[CARDS - np.count_nonzero(views.stock == UNSEEN) :]
    unseen = sorted(face_down.tolist() + unturned.tolist())
    if unseen != np.flatnonzero(views.cards == NOT_SEEN).tolist():
        return False
    return not whole or sorted(deck.tolist()) == list(range(CARDS))
