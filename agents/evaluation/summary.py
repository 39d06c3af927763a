"""An evaluation as a table and a few plain sentences."""

from collections.abc import Sequence

from tabulate import tabulate

from trigon_agents.evaluation.results import (
    AcrossSeeds,
    AgainstBest,
    AgentResult,
    Ceiling,
    Evaluation,
    Pair,
    SeedsDifference,
)
from trigon_agents.results.statistics import Difference
from trigon_env.checks import counted

RANKING_HEADERS = ("rank", "agent", "points behind the best (95%)", "p, corrected")
PAIR_HEADERS = ("agent", "against", "points ahead (95%)", "p, corrected")

_HEADERS = ("agent", "win rate (95%)", "of winnable", "banked", "moves/win", "illegal", "cut off")


def percent_range(ends: list[float], digits: int = 2) -> str:
    low, high = (f"{100 * end:.{digits}f}" for end in ends)
    return f"{low}%" if low == high else f"{low} to {high}%"


def with_interval(rate: float | list[float], interval: list[float], digits: int = 2) -> str:
    """`rate` is one value, or the two ends of a range."""
    ends = rate if isinstance(rate, list) else [rate, rate]
    low, high = (f"{100 * end:.{digits}f}" for end in interval)
    return f"{percent_range(ends, digits)} ({low}-{high})"


def points(difference: Difference | SeedsDifference, digits: int = 3) -> str:
    value, low, high = (
        f"{100 * each:+.{digits}f}" for each in (difference["value"], *difference["interval"])
    )
    return f"{value} ({low} to {high})"


def p_text(p_value: float) -> str:
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def shown_agents(evaluation: Evaluation) -> list[AgentResult]:
    agents = evaluation["agents"]
    named = any(agent["name"] == evaluation["reference"]["name"] for agent in agents)
    return agents if named else [*agents, evaluation["reference"]]


def headers(evaluation: Evaluation) -> list[str]:
    judged = ["chance given up (95%)"] if "judge" in evaluation else []
    return [*_HEADERS, f"points over {evaluation['reference']['name']}", "p", *judged]


def rows(evaluation: Evaluation) -> list[list[str]]:
    """One row of cells under `headers` for each agent, and one for the solver."""
    cells, solver = list(map(_agent_row, shown_agents(evaluation))), evaluation["solver"]
    return [*cells, _solver_row(solver, len(cells[0]))] if solver else cells


def ranking_rows(evaluation: Evaluation) -> list[list[str]]:
    """Cells under RANKING_HEADERS, the best first. There are none for one agent, or in format 1."""
    if not (tests := evaluation.get("against_best")):
        return []
    return [
        ["1", evaluation["best"], "", ""],
        *(
            [str(rank), test["name"], points(test["difference"]), p_text(test["adjusted_p_value"])]
            for rank, test in zip(ranks(tests), tests, strict=True)
        ),
    ]


def pair_rows(pairs: Sequence[Pair]) -> list[list[str]]:
    """Cells under PAIR_HEADERS."""
    return [
        [pair["name"], pair["other"], points(pair["difference"]), p_text(pair["adjusted_p_value"])]
        for pair in pairs
    ]


def ranks(tests: Sequence[AgainstBest]) -> list[int]:
    """Agents that tie share a rank."""
    behind = [0.0, *(test["difference"]["value"] for test in tests)]
    return [behind.index(value) + 1 for value in behind[1:]]


def _agent_row(agent: AgentResult) -> list[str]:
    share, moves, difference = (
        agent["share_of_winnable"],
        agent["moves_per_win"],
        agent["difference"],
    )
    cells = [
        agent["name"],
        with_interval(agent["win_rate"], agent["interval"]),
        percent_range(share) if share else "",
        f"{agent['mean_banked']:.2f}",
        f"{moves:.0f}" if moves else "",
        f"{agent['illegal_games']:,}",
        f"{agent['cut_off_games']:,}",
        points(difference) if difference else "",
        p_text(difference["p_value"]) if difference else "",
    ]
    if "chance_given_up" in agent:
        cells.append(with_interval(agent["chance_given_up"], agent["chance_given_up_interval"], 1))
    return cells


def _solver_row(solver: Ceiling, width: int) -> list[str]:
    banked = solver["mean_banked"]
    cells = [
        "solver (ceiling)",
        with_interval(solver["win_rate"], solver["interval"]),
        "100%",
        "" if banked is None else f"{banked:.2f}",
    ]
    return cells + [""] * (width - len(cells))


def findings(evaluation: Evaluation) -> list[str]:
    lines, reference = [], evaluation["reference"]["name"]
    if tests := evaluation.get("against_best", []):
        lines.append(on_the_best(evaluation["best"], tests))
    unproved = [{evaluation["best"], test["name"]} for test in tests if not test["significant"]]
    for agent in shown_agents(evaluation):
        name, difference = agent["name"], agent["difference"]
        if difference and difference["significant"]:
            word = "better" if difference["value"] > 0 else "worse"
            doubt = ", but only before the correction" if {name, reference} in unproved else ""
            lines.append(f"{name} is significantly {word} than {reference}{doubt}.")
        elif difference:
            lines.append(f"The difference between {name} and {reference} is not significant.")
        if agent["first_illegal"]:
            lines.append(
                f"{name} played masked actions in {counted(agent['illegal_games'], 'game')}, "
                f"first on {agent['first_illegal']}."
            )
        if forfeited := agent.get("forfeited_games"):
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


def on_the_best(best: str, tests: Sequence[AgainstBest]) -> str:
    pairs = len(tests) * (len(tests) + 1) // 2
    corrected = f" (corrected for {pairs:,} tests)" if pairs > 1 else ""
    tied = [test["name"] for test in tests if test["difference"]["value"] == 0]
    if tied:
        return f"It is a tie: {', '.join([best, *tied[:-1]])} and {tied[-1]} have the most wins."
    if unproved := [test["name"] for test in tests if not test["significant"]]:
        return (
            f"The best is {best}, but it is not significantly ahead of "
            f"{' or '.join(unproved)}{corrected}."
        )
    others = tests[0]["name"] if len(tests) == 1 else "each of the others"
    return f"The best is {best}, significantly ahead of {others}{corrected}."


def on_seeds(group: AcrossSeeds) -> str:
    mean = with_interval(group["win_rate"], group["interval"], 3)
    text = f"Across {len(group['runs'])} seeds ({', '.join(group['runs'])}): mean win rate {mean}"
    if "differences" not in group:  # Format 1, whose interval covers the seeds alone.
        return f"{text}."
    for difference in group["differences"]:
        text += f"; {points(difference)} points over {difference['other']}"
    return f"{text}. The luck of both the seeds and the deals is covered."


def title(evaluation: Evaluation) -> str:
    if "listed" in evaluation:
        return f"{evaluation['game']}, {counted(evaluation['deals'], 'deal')} from a list"
    return deals_title(evaluation["game"], evaluation["deals"], evaluation["first"])


def deals_title(game: str, count: int, first: int | None) -> str:
    which = "from a file" if first is None else f"({first:,} to {first + count - 1:,})"
    return f"{game}, {counted(count, 'deal')} {which}"


def as_text(evaluation: Evaluation) -> str:
    parts = [title(evaluation), _table(rows(evaluation), headers(evaluation), left=1)]
    if len(ranking := ranking_rows(evaluation)) > 2:  # Of two agents, the first table says all.
        parts.append(_table(ranking, RANKING_HEADERS, left=2))
        if others := evaluation.get("pairs", [])[len(ranking) - 1 :]:  # The ranking has the best's.
            parts.append(_table(pair_rows(others), PAIR_HEADERS, left=2))
    return "\n\n".join(filter(None, [*parts, "\n".join(findings(evaluation))]))


def _table(cells: list[list[str]], headers: Sequence[str], left: int) -> str:
    sides = ["left"] * left + ["right"] * (len(headers) - left)
    return tabulate(cells, headers, disable_numparse=True, colalign=sides)
