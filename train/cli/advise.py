"""`trigon advise`."""

import gc
import json

import click

from trigon_agents.expert.agent import Advice, ExpertAgent
from trigon_env.engine.card_sets import CARDS
from trigon_env.formats.deal_files import Entry
from trigon_env.render.board import board_of
from trigon_env.rules import Rules, get_rules
from trigon_train.cli import one_deal, options
from trigon_train.cli.deal_file import chosen_entry
from trigon_train.play.terminal_game import percent

FORMAT_VERSION = 1

_POSSIBILITIES = 64  # For the stock cards that a board leaves unnamed.


@click.command()
@click.argument("file")
@click.option(
    "--game",
    metavar="GAME",
    help="A game, as in klondike_draw3,passes=3, or a task's id. Needed unless FILE names one.",
)
@one_deal.layout
@options.as_json
@options.seed
def command(file: str, game: str | None, layout: int | None, as_json: bool, seed: int) -> None:
    """Rank the legal moves on a board by the expert's chance of winning.

    FILE holds the board as its player sees it, with ## for each unseen card, or a game record.
    After the moves comes the line to play, up to the next card to turn.
    """
    entry = chosen_entry(file, layout or 1)
    rules = _rules_of(entry, game)
    if entry.board is None:
        as_played, observations = rules, entry.observation(rules)[None]
    else:
        as_played, observations = entry.board.possibilities(rules, _POSSIBILITIES, seed)
    expert, observation = ExpertAgent(as_played, seed), observations[0]
    is_known = len(observations) == 1
    advice = expert.advice(observation) if is_known else expert.mean_advice(observations)
    if as_json:
        moves = [{"move": move, "chance": chance} for move, chance in advice.moves]
        fields = {"format": FORMAT_VERSION, "game": rules.name, "moves": moves, "line": advice.line}
        click.echo(json.dumps(fields))
    elif advice.moves:
        click.echo(_as_text(advice, rules))
    else:
        end = "is won" if board_of(rules, observation).banked == CARDS else "is stuck, and lost"
        click.echo(f"This game of {rules.name} {end}.")
    gc.freeze()  # A last search for garbage at exit would take longer than the advice did.


def _rules_of(entry: Entry, game: str | None) -> Rules:
    named = entry.rules()
    if game is not None:
        rules = get_rules(game)
        if named is not None and named != rules and entry.record() is None:
            click.echo(
                f"Note: {entry.place} names {named.name}, but --game is {rules.name}.", err=True
            )
        return rules
    if named is None:
        raise ValueError(
            f"{entry.place}: the board names no game: give --game, or add a line such as "
            '`Game: klondike_draw3` (in JSON, a key "game")'
        )
    return named


def _as_text(advice: Advice, rules: Rules) -> str:
    rows = [f"{move:7}{percent(chance)}" for move, chance in advice.moves]
    return "\n".join(
        [f"Move   Chance to win {rules.name}", *rows, "Line: " + " ".join(advice.line)]
    )
