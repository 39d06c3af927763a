"""An evaluation as a table and a few plain sentences."""

from tabulate import tabulate

from trigon_agents.evaluation.results import REFERENCE, AgentResult, Ceiling, Evaluation
from trigon_agents.evaluation.statistics import Difference

HEADERS = (
    "agent",
    "win rate (95%)",
    "of winnable",
    "banked",
    "moves/win",
    "illegal",
    "cut off",
    f"points over {REFERENCE}",
    "p",
)


def percent_range(ends: list[float], digits: int = 2) -> str:
    low, high = (f"{100 * end:.{digits}f}" for end in ends)
    return f"{low}%" if low == high else f"{low} to {high}%"


def with_interval(rate: list[float], interval: list[float], digits: int = 2) -> str:
    low, high = (f"{100 * end:.{digits}f}" for end in interval)
    return f"{percent_range(rate, digits)} ({low}-{high})"


def points(difference: Difference, digits: int = 3) -> str:
    value, low, high = (
        f"{100 * each:+.{digits}f}" for each in (difference["value"], *difference["interval"])
    )
    return f"{value} ({low} to {high})"


def p_value(difference: Difference) -> str:
    return "<0.001" if difference["p_value"] < 0.001 else f"{difference['p_value']:.3f}"


def shown_agents(evaluation: Evaluation) -> list[AgentResult]:
    agents = evaluation["agents"]
    named = any(agent["name"] == REFERENCE for agent in agents)
    return agents if named else [*agents, evaluation["reference"]]


def rows(evaluation: Evaluation) -> list[list[str]]:
    """One row of cells under HEADERS for each agent, and one for the solver."""
    return [*map(_agent_row, shown_agents(evaluation)), _solver_row(evaluation["solver"])]


def _agent_row(agent: AgentResult) -> list[str]:
    share, moves, difference = (
        agent["share_of_winnable"],
        agent["moves_per_win"],
        agent["difference"],
    )
    return [
        agent["name"],
        with_interval([agent["win_rate"]] * 2, agent["interval"]),
        percent_range(share) if share else "",
        f"{agent['mean_banked']:.2f}",
        f"{moves:.0f}" if moves else "",
        f"{agent['illegal_games']:,}",
        f"{agent['cut_off_games']:,}",
        points(difference) if difference else "",
        p_value(difference) if difference else "",
    ]


def _solver_row(solver: Ceiling) -> list[str]:
    banked = solver["mean_banked"]
    cells = [
        "solver (ceiling)",
        with_interval(solver["win_rate"], solver["interval"]),
        "100%",
        "" if banked is None else f"{banked:.2f}",
    ]
    return cells + [""] * (len(HEADERS) - len(cells))


def findings(evaluation: Evaluation) -> list[str]:
    lines = []
    for agent in evaluation["agents"]:
        name, difference = agent["name"], agent["difference"]
        if difference and difference["significant"]:
            word = "better" if difference["value"] > 0 else "worse"
            lines.append(f"{name} is significantly {word} than {REFERENCE}.")
        elif difference:
            lines.append(f"The difference between {name} and {REFERENCE} is not significant.")
        if agent["first_illegal"]:
            lines.append(
                f"{name} played masked actions in {agent['illegal_games']:,} games, "
                f"first on {agent['first_illegal']}."
            )
    for group in evaluation["across_seeds"]:
        mean = with_interval([group["win_rate"]] * 2, group["interval"], 3)
        lines.append(
            f"Across {len(group['runs'])} seeds ({', '.join(group['runs'])}): mean win rate {mean}."
        )
    solver = evaluation["solver"]
    if solver["unknown"]:
        lines.append(
            f"The solver left {solver['unknown']:,} deals unknown at {solver['budget']:,} "
            "positions each, so the ceiling and the shares are ranges."
        )
    return lines


def title(evaluation: Evaluation) -> str:
    count, first = evaluation["deals"], evaluation["first"]
    which = "from a file" if first is None else f"({first:,} to {first + count - 1:,})"
    return f"{evaluation['game']}, {count:,} deal{'s' * (count != 1)} {which}"


def as_text(evaluation: Evaluation) -> str:
    table = tabulate(
        rows(evaluation),
        HEADERS,
        disable_numparse=True,
        colalign=("left", *["right"] * (len(HEADERS) - 1)),
    )
    return "\n\n".join(filter(None, [title(evaluation), table, "\n".join(findings(evaluation))]))
