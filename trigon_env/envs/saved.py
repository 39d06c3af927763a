"""A game in progress as bytes, for `save_position` and `restore_position`."""

import struct
import zlib
from array import array
from contextlib import suppress

import numpy as np

from trigon_env.checks import brief
from trigon_env.engine.card_sets import ALL_CARDS, CARDS, UNSEEN
from trigon_env.engine.knowledge import FAULTS, SOUND, rebuild
from trigon_env.engine.state import (
    COLUMNS,
    NOT_SEEN,
    OBSERVATION_SIZE,
    POSITION_SIZE,
    Array,
    Position,
    deck_index,
)
from trigon_env.envs.episode import GIVEN_DECK, PLAYING, TERMINATED, TRUNCATED, restore_menu
from trigon_env.envs.options import Options
from trigon_env.jit.compiler import kernel
from trigon_env.jit.intrinsics import copy_bytes, count_bits
from trigon_env.rules import get_rules

FORMAT_VERSION = 1
_MAGIC = b"TRGP"
# Magic, version, checksum of the rest.
_HEAD = struct.Struct("<4sBI")
# Deal, phase, cards paid, whether the moves are known, length of the name.
_FIELDS = struct.Struct("<qBB?B")
# Then the observation and the deck, which are also the first bytes of a position.
_CARDS_START, _CARDS_SIZE = _HEAD.size + _FIELDS.size, OBSERVATION_SIZE + CARDS
# Then the name of the game and mode, and the actions as 16-bit numbers.
_NAME_START = _CARDS_START + _CARDS_SIZE
_PARTS_DISAGREE = -1


def no_actions() -> "array[int]":
    return array("H")


class _WithCounts(bytes):
    """An episode's counts are no part of its position, but a look-ahead must not change them."""

    counts: tuple[int, int]

    def __reduce__(self) -> tuple[type[bytes], tuple[bytes]]:
        return bytes, (bytes(self),)


class Saver:
    """Writes and reads the positions of one environment."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._names = [f"{rules.name} in {options.mode} mode".encode() for rules in options.mixes]
        self._scratch = options.blank_positions.copy()

    def save(self, episodes: Array, mix: int, actions: "array[int] | None") -> bytes:
        name = self._names[mix]
        deal, phase, paid, counts = _fields_of(episodes)
        fields = _FIELDS.pack(deal, phase, paid, actions is not None, len(name))
        body = b"".join((fields, episodes.tobytes()[:_CARDS_SIZE], name, actions or b""))
        saved = _WithCounts(_HEAD.pack(_MAGIC, FORMAT_VERSION, zlib.crc32(body)) + body)
        saved.counts = counts
        return saved

    def restore(self, saved: bytes, episodes: Array) -> "array[int] | None":
        """Returns the actions so far, if they are known. A refusal leaves the episode as it was."""
        _check_head(saved)
        deal, phase, paid, has_moves, name_size = _FIELDS.unpack_from(saved, _HEAD.size)
        moves_start = _NAME_START + name_size
        mix = self._mix_named(saved[_NAME_START:moves_start])
        fault, moves = _PARTS_DISAGREE, np.frombuffer(bytes(saved), np.uint8)
        if (len(saved) - moves_start) % 2 == 0:
            counts = saved.counts if isinstance(saved, _WithCounts) else (0, 0)
            fields = mix, deal, phase, paid, has_moves, *counts
            fault = _take_up(episodes, self._scratch, moves, moves_start, *fields)
        if fault != SOUND:
            cause = FAULTS.get(fault, "its parts do not agree")
            raise ValueError(f"the saved position is damaged: {cause}")
        return array("H", saved[moves_start:]) if has_moves else None

    def _mix_named(self, saved_name: bytes) -> int:
        if saved_name in self._names:
            return self._names.index(saved_name)
        # The same rules have another name once a nearer game is named.
        name = saved_name.decode(errors="replace")
        game, _, mode = name.partition(" in ")
        with suppress(ValueError):
            if mode == f"{self._options.mode} mode":
                return self._options.mixes.index(get_rules(game))
        ours = self._names[0].decode()
        if len(self._names) > 1:
            ours = f"a game of the list in {self._options.mode} mode"
        raise ValueError(f"the position was saved from {name}, not {ours}")


def _check_head(saved: bytes) -> None:
    if not isinstance(saved, bytes | bytearray):
        raise TypeError(f"a saved position is the bytes from save_position, not {brief(saved)}")
    if len(saved) < _NAME_START or not saved.startswith(_MAGIC):
        raise ValueError("the saved position is damaged, or is not from save_position")
    _, version, checksum = _HEAD.unpack_from(saved)
    if version != FORMAT_VERSION:
        raise ValueError(f"the saved position is damaged, or has the newer format {version}")
    if zlib.crc32(saved[_HEAD.size :]) != checksum:
        raise ValueError("the saved position is damaged: its checksum is wrong")


@kernel(entry=True)
def _fields_of(episodes: Array) -> tuple[int, int, int, tuple[int, int]]:
    episode = episodes[0]
    phase = PLAYING if episode.phase == TRUNCATED else episode.phase
    return episode.deal, phase, episode.paid, (episode.position.moves_made, episode.masked_steps)


@kernel(entry=True)
def _take_up(
    episodes: Array,
    scratch: Array,
    saved: Array,
    moves_start: int,
    mix: int,
    deal: int,
    phase: int,
    paid: int,
    has_moves: bool,
    moves_made: int,
    masked_steps: int,
) -> int:
    position = scratch[mix]
    fault = rebuild(position, saved[_CARDS_START:])
    if fault != SOUND:
        return fault
    copy_bytes(position.deck, saved[_CARDS_START + OBSERVATION_SIZE :], CARDS)
    if deal < GIVEN_DECK or not PLAYING <= phase <= TERMINATED:
        return _PARTS_DISAGREE
    if paid > count_bits(position.banked) or not _deck_agrees(position, has_moves):
        return _PARTS_DISAGREE
    for index in range(moves_start, len(saved), 2):
        if saved[index] + 256 * saved[index + 1] > position.rules.blocks * CARDS:
            return _PARTS_DISAGREE
    episode = episodes[0]
    copy_bytes(episode.position, position, POSITION_SIZE)
    episode.mix, episode.deal, episode.phase, episode.paid = mix, deal, phase, paid
    episode.position.moves_made, episode.masked_steps = moves_made, masked_steps
    restore_menu(episode)
    return SOUND


@kernel()
def _deck_agrees(position: Position, whole: bool) -> bool:
    """Whether the unseen cards lie in the unseen places, and a whole deck has every card."""
    unseen = placed = dealt = 0
    for card in range(CARDS):
        unseen |= int(position.cards[card] == NOT_SEEN) << card
        dealt |= _as_set(position.deck[card])
    for column in range(COLUMNS):
        for index in range(position.face_down[column]):
            if position.columns[column, index] == UNSEEN:
                placed |= _as_set(position.deck[deck_index(column, index)])
    for index in range(CARDS - position.unseen_stock, CARDS):
        placed |= _as_set(position.deck[index])
    return placed == unseen and (dealt == ALL_CARDS or not whole)


@kernel(inline=True)
def _as_set(card: int) -> int:
    return 1 << card if 0 <= card < CARDS else 0
