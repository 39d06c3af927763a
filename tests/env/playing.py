"""Rule mixes, random play and made-up positions for the tests."""

import itertools

import numpy as np

from tests.env.plain_game import PACK, RANKS, SUITS, PlainGame, fits
from trigon_env import GAMES, Rules, observation_views
from trigon_env.envs import saved
from trigon_env.envs.episode import PLAYING
from trigon_env.observations.compact import positions_from
from trigon_env.rules import environment_id, get_rules

IDS = tuple(map(environment_id, GAMES))
MODES = ("full", "decisions", "onward")
BUILDS = ("suit", "colour", "other_suit", "any")
TABLES = ({}, {"visibility": "open"}, {"fill_from_right": True})

# Between them, these pair each build with each table and each kind of space and stock.
CUSTOM_GAMES = (
    "trigon,visibility=open",
    "trigon,spaces=any,draw=2",
    "trigon,passes=2",
    "trigon_left,spaces=any,passes=1",
    "trigon_left,draw=5,passes=3",
    "klondike,fill_from_right=true",
    "klondike,draw=24,passes=3",
    "saratoga,spaces=any,passes=1",
    "saratoga,build=other_suit,draw=7",
    "chinaman,fill_from_right=true",
    "klondike,build=any,draw=4,passes=1",
    "saratoga,build=any,passes=2",
    "trigon_left,build=any,spaces=any,draw=6",
    "trigon_left,visibility=known",
    "klondike_draw3,returns=true,visibility=known",
    "thumb_and_pouch,returns=true",
    "saratoga,returns=true,passes=3",
    "klondike,returns=true,fill_from_right=true",
)
SPREAD = (*GAMES, *CUSTOM_GAMES)

_UNSEEN, _NO_CARD = 52, 53
_NUMBERS = {card: number for number, card in enumerate(PACK)}


def mixes(builds=BUILDS, spaces=("king", "any"), draws=(1, 3), passes=(None, 1, 2), **others):
    """Every combination of these rules and TABLES, each with the `others`."""
    return [
        Rules(build=build, spaces=space, draw=draw, passes=limit, **table | others)
        for build, space, draw, limit, table in itertools.product(
            builds, spaces, draws, passes, TABLES
        )
    ]


def random_action(rng, mask):
    legal = np.flatnonzero(mask)
    return int(legal[rng.randrange(len(legal))])


def random_actions(generator, masks):
    return (generator.random(masks.shape, np.float32) + masks).argmax(axis=1)


def legal_names(env, mask):
    return sorted(env.action_name(action) for action in np.flatnonzero(mask))


def play_randomly(env, rng, steps):
    """Yields what each step returns, until the game ends or the steps are used."""
    for _ in range(steps):
        outcome = env.step(random_action(rng, env.unwrapped.action_masks()))
        yield outcome
        if outcome[2] or outcome[3]:
            return


def play_together(envs, masks, steps, seed=0):
    """Give vector environments the same random actions, and yield the outcomes of each step."""
    generator = np.random.default_rng(seed)
    for _ in range(steps):
        actions = random_actions(generator, masks)
        outcomes = [env.step(actions) for env in envs]
        masks = outcomes[0][4]["action_mask"]
        yield outcomes


def same(first, second):
    """Whether two outcomes, with their nested arrays and infos, hold equal values."""
    if isinstance(first, dict):
        return first.keys() == second.keys() and all(same(first[key], second[key]) for key in first)
    if isinstance(first, tuple | list) or getattr(first, "dtype", None) == np.dtype(object):
        return len(first) == len(second) and all(map(same, first, second))
    return np.array_equal(first, second)


def observation_of(game):
    """What the player of a plain game knows, encoded as docs/environment.md describes."""
    places = dict.fromkeys(PACK, 0) | dict.fromkeys(game.banked, 2)
    values = []
    for number, (column, down) in enumerate(zip(game.columns, game.face_down, strict=True)):
        unseen = down if game.rules.visibility == "hidden" else 0
        places |= dict.fromkeys(column[unseen:], 3 + number)
        values += [_UNSEEN] * unseen + [_NUMBERS[card] for card in column[unseen:]]
        values += [_NO_CARD] * (19 - len(column))
    values += [*map(len, game.columns), *game.face_down]
    stock = game.waste + game.stock
    places |= dict.fromkeys(set(stock) - game.unseen_stock, 1)
    values += [_UNSEEN if card in game.unseen_stock else _NUMBERS[card] for card in stock]
    values += [_NO_CARD] * (24 - len(stock))
    redeals = game.rules.passes - 1 - game.redeals if game.rules.passes else 0
    return np.array([*places.values(), *values, len(stock), len(game.waste), redeals], np.uint8)


def plain_game_of(observation, rules):
    """The plain game that an observation shows, once the whole stock has been seen."""
    views = observation_views(observation)
    places = dict(zip(PACK, views.cards.ravel().tolist(), strict=True))
    unseen = (card for card in PACK if places[card] == 0)

    def names(cards):
        return tuple(next(unseen) if n == _UNSEEN else PACK[n] for n in cards if n != _NO_CARD)

    stock = names(views.stock.tolist())
    return PlainGame(
        rules,
        columns=tuple(map(names, views.columns.tolist())),
        face_down=tuple(views.face_down.tolist()),
        stock=stock[views.waste_size :],
        waste=stock[: views.waste_size],
        banked=frozenset(card for card in PACK if places[card] == 2),
        redeals=rules.passes - 1 - int(views.redeals) if rules.passes else 0,
    )


def positions_of(game):
    """The engine's record of a plain game, hidden cards included."""
    positions = positions_from(observation_of(game)[None], game.rules)
    deck = positions["deck"][0]
    for number, (column, down) in enumerate(zip(game.columns, game.face_down, strict=True)):
        first = number * (number + 1) // 2
        deck[first : first + down] = [_NUMBERS[card] for card in column[:down]]
    deck[52 - len(game.stock) :] = [_NUMBERS[card] for card in game.stock]
    return positions


def take_up(env, game):
    """Put an environment in a plain game's position, hidden cards included."""
    episodes = env.in_play.options.blank_episodes(1)
    episodes["position"], episodes["paid"] = positions_of(game), len(game.banked)
    episodes["deal"], episodes["phase"] = -1, PLAYING
    return env.restore_position(saved.Saver(env.in_play.options).save(episodes, 0, None))


def endgame(rules, rng, cards_left):
    """A random position with the low cards banked and the stock known."""
    heights = dict.fromkeys(SUITS, 13)
    while 52 - sum(heights.values()) < cards_left:
        heights[rng.choice([suit for suit in SUITS if heights[suit]])] -= 1
    banked = frozenset(rank + suit for suit in SUITS for rank in RANKS[: heights[suit]])
    cards = [card for card in PACK if card not in banked]
    rng.shuffle(cards)
    stock_size = rng.randint(0, min(cards_left // 2, 24))
    stock, columns, buried = cards[:stock_size], [[] for _ in range(7)], [0] * 7
    for card in cards[stock_size:]:
        builds = [c for c in range(7) if columns[c] and fits(rules, card, columns[c][-1])]
        has_room = [c for c in range(7) if len(columns[c]) <= c]
        spaces = [c for c in has_room if not columns[c]]
        if builds and (not has_room or rng.random() < 0.5):
            columns[rng.choice(builds)].append(card)
        elif has_room:
            all_filled_first = spaces and (rules.fill_from_right or rules.spaces == "any")
            number = spaces[0] if all_filled_first else rng.choice(has_room)
            buried[number] = len(columns[number])
            columns[number].append(card)
        else:
            stock.append(card)
    waste_size = rng.randint(0, len(stock))
    return PlainGame(
        rules,
        columns=tuple(map(tuple, columns)),
        face_down=(0,) * 7 if rules.visibility == "open" else tuple(buried),
        stock=tuple(stock[waste_size:]),
        waste=tuple(stock[:waste_size]),
        banked=banked,
        redeals=rng.randrange(rules.passes or 1),
    )


def position(game, columns, stock="", waste="", redeals=0):
    """A plain game from text such as `"2C 9H / 8S 7D"`, where `/` follows the face-down cards.

    Cards that are not named are banked.
    """
    parts = [text.rpartition("/") for text in [*columns, *[""] * (7 - len(columns))]]
    piles = tuple(tuple(down.split() + up.split()) for down, _, up in parts)
    return PlainGame(
        get_rules(game),
        columns=piles,
        face_down=tuple(len(down.split()) for down, _, _ in parts),
        stock=tuple(stock.split()),
        waste=tuple(waste.split()),
        banked=frozenset(PACK).difference(*piles, stock.split(), waste.split()),
        redeals=redeals,
    )
