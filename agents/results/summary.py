"""An evaluation as tables and a few plain sentences."""

from collections.abc import Sequence

from trigon_agents.results.evaluations import (
    AcrossSeeds,
    AgentResult,
    Ceiling,
    Evaluation,
    Pair,
    agents_in,
)
from trigon_agents.results.tables import (
    Column,
    Row,
    Table,
    as_plain_text,
    p_text,
    percent_range,
    points,
    points_column,
    rate_column,
    with_interval,
)
from trigon_env.checks import counted

CORRECTED_P = Column("p, corrected", p_text)

_AGENT = Column("agent", is_text=True)


def as_text(evaluation: Evaluation) -> str:
    tables = [
        agents_table(evaluation)._replace(title=title(evaluation), notes=findings(evaluation))
    ]
    if len(evaluation["ranking"]) > 2:  # Of two agents, the first table says all.
        others = [pair for pair in evaluation["pairs"] if pair["name"] != evaluation["best"]]
        tables += [ranking_table(evaluation), pairs_table(others)]
    return as_plain_text([table for table in tables if table.rows])


def title(evaluation: Evaluation) -> str:
    if "listed" in evaluation:
        return f"{evaluation['game']}, {counted(evaluation['deals'], 'deal')} from a list"
    return deals_title(evaluation["game"], evaluation["deals"], evaluation["first"])


def deals_title(game: str, count: int, first: int | None) -> str:
    which = "from a file" if first is None else f"({first:,} to {first + count - 1:,})"
    return f"{game}, {counted(count, 'deal')} {which}"


def agents_table(evaluation: Evaluation) -> Table:
    """A row for each agent, and one for the solver."""
    reference = evaluation["reference"]["name"]
    columns = {
        "name": _AGENT,
        "win_rate": rate_column("win rate (95%)"),
        "share_of_winnable": Column("of winnable", percent_range),
        "mean_banked": Column("banked", "{:.2f}".format),
        "moves_per_win": Column("moves/win", "{:.0f}".format),
        "illegal_games": Column("illegal", "{:,}".format),
        "cut_off_games": Column("cut off", "{:,}".format),
        "difference": points_column(f"points over {reference}"),
        "p": CORRECTED_P,
        "given_up": rate_column("chance given up (95%)", 1),
    }
    p_values = {
        name: test["adjusted_p_value"] for name, test in _with_reference(evaluation).items()
    }
    rows = [_agent_row(each) | {"p": p_values.get(each["name"])} for each in agents_in(evaluation)]
    rows += [_solver_row(evaluation["solver"])] if evaluation["solver"] else []
    return Table("", columns, rows)


def ranking_table(evaluation: Evaluation) -> Table:
    columns = {
        "rank": Column("rank", is_text=True),
        "name": _AGENT,
        "difference": points_column("points behind the best (95%)"),
        "adjusted_p_value": CORRECTED_P,
    }
    wins = {agent["name"]: agent["wins"] for agent in agents_in(evaluation)}
    tests = {
        pair["other"]: pair for pair in evaluation["pairs"] if pair["name"] == evaluation["best"]
    }
    rows = [
        {**tests.get(name, {}), "name": name, "rank": rank_of(wins[name], list(wins.values()))}
        for name in evaluation["ranking"]
    ]
    return Table("", columns, rows)


def pairs_table(pairs: Sequence[Pair]) -> Table:
    columns = {
        "name": _AGENT,
        "other": Column("against", is_text=True),
        "difference": points_column("points ahead (95%)"),
        "adjusted_p_value": CORRECTED_P,
    }
    return Table("", columns, list(map(dict, pairs)))


def rank_of(wins: int, everyones: Sequence[int]) -> int:
    """Agents that tie share a rank."""
    return 1 + sum(others > wins for others in everyones)


def findings(evaluation: Evaluation) -> list[str]:
    """Whatever they call significant is so after the correction for every pair."""
    reference = evaluation["reference"]["name"]
    lines = on_the_best(evaluation["ranking"], evaluation["pairs"])
    for agent in agents_in(evaluation):
        name, difference = agent["name"], agent["difference"]
        if difference and _with_reference(evaluation)[name]["significant"]:
            word = "better" if difference["value"] > 0 else "worse"
            lines.append(f"{name} is significantly {word} than {reference}.")
        elif difference:
            lines.append(f"The difference between {name} and {reference} is not significant.")
        if agent["first_illegal"]:
            lines.append(
                f"{name} played masked actions in {counted(agent['illegal_games'], 'game')}, "
                f"first on {agent['first_illegal']}."
            )
        if forfeited := agent["forfeited_games"]:
            lines.append(f"{name} lost {counted(forfeited, 'game')} by naming no legal move.")
    if "judge" in evaluation:
        lines.append(
            f"The chance given up a game is an estimate by {evaluation['judge']}, summed over the "
            "choices. Less is better, and it favours the judge's own style."
        )
    lines += map(on_seeds, evaluation["across_seeds"])
    solver = evaluation["solver"]
    if solver and solver["unknown"]:
        lines.append(
            f"The solver left {counted(solver['unknown'], 'deal')} unknown at "
            f"{counted(solver['budget'], 'position')} a deal, "
            "so the ceiling and the shares are ranges."
        )
    return lines


def on_the_best(ranking: Sequence[str], pairs: Sequence[Pair]) -> list[str]:
    """One sentence, or none where the best was not tested against each of the others."""
    best, *others = ranking
    tests = [pair for pair in pairs if pair["name"] == best]
    if not tests or len(tests) < len(others):
        return []
    count = len(ranking) * len(others) // 2
    corrected = f" (corrected for {count:,} tests)" if count > 1 else ""
    if tied := [test["other"] for test in tests if test["difference"]["value"] == 0]:
        return [f"It is a tie: {', '.join([best, *tied[:-1]])} and {tied[-1]} have the most wins."]
    if unproved := " or ".join(test["other"] for test in tests if not test["significant"]):
        return [f"The best is {best}, but it is not significantly ahead of {unproved}{corrected}."]
    behind = others[0] if len(others) == 1 else "each of the others"
    return [f"The best is {best}, significantly ahead of {behind}{corrected}."]


def on_seeds(group: AcrossSeeds) -> str:
    mean = with_interval(group["win_rate"], group["interval"], 3)
    text = f"Across {len(group['runs'])} seeds ({', '.join(group['runs'])}): mean win rate {mean}"
    for difference in group["differences"]:
        text += f"; {points(difference)} points over {difference['other']}"
    return f"{text}."


def _with_reference(evaluation: Evaluation) -> dict[str, Pair]:
    """Each other agent's test against the reference."""
    reference = evaluation["reference"]["name"]
    return {
        pair["other"] if pair["name"] == reference else pair["name"]: pair
        for pair in evaluation["pairs"]
        if reference in (pair["name"], pair["other"])
    }


def _agent_row(agent: AgentResult) -> Row:
    row: Row = {**agent, "win_rate": {"value": agent["win_rate"], "interval": agent["interval"]}}
    if "chance_given_up" in agent:
        interval = agent["chance_given_up_interval"]
        row["given_up"] = {"value": agent["chance_given_up"], "interval": interval}
    return row


def _solver_row(solver: Ceiling) -> Row:
    return {
        "name": "solver (ceiling)",
        "win_rate": {"value": solver["win_rate"], "interval": solver["interval"]},
        "share_of_winnable": [1.0, 1.0],
        "mean_banked": solver["mean_banked"],
    }
