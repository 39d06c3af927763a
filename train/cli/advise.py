"""`trigon advise`."""

import gc
import json

import click

from trigon_agents.expert.agent import Advice, ExpertAgent
from trigon_env.engine.card_sets import CARDS, UNSEEN
from trigon_env.render.board import board_of
from trigon_env.rules import Rules, get_rules
from trigon_train.cli import one_deal, options
from trigon_train.cli.deal_file import chosen_entry
from trigon_train.play.terminal_game import percent

FORMAT_VERSION = 1


@click.command()
@click.argument("file")
@options.game
@one_deal.layout
@options.as_json
@options.seed
def command(file: str, game: str | None, layout: int | None, as_json: bool, seed: int) -> None:
    """Rank the legal moves on a board by the expert's chance of winning.

    FILE holds the board as its player sees it, with ## for each unseen card, or a game record.
    After the moves comes the line to play, up to the next card to turn.
    """
    entry = chosen_entry(file, layout or 1)
    rules = (entry.rules() or Rules()) if game is None else get_rules(game)
    observation = entry.observation(rules, forgetful=True)
    if entry.board and UNSEEN in (stock := set(entry.board.stock.cards)) and len(stock) > 1:
        click.echo("Note: the talon is partly unseen, so its named cards are not used.", err=True)
    advice = ExpertAgent(rules, seed).advice(observation)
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


def _as_text(advice: Advice, rules: Rules) -> str:
    rows = [f"{move:7}{percent(chance)}" for move, chance in advice.moves]
    return "\n".join(
        [f"Move   Chance to win {rules.name}", *rows, "Line: " + " ".join(advice.line)]
    )
