"""What can be checked of a score's track. docs/tasks.md says what each allows."""

from collections.abc import Sequence

from trigon_agents.evaluation.batches import Player
from trigon_agents.names import BUILT_IN
from trigon_agents.results.record import Track

BUDGET = 2_000_000  # Steps a task and seed.


def track_of(players: Sequence[Player], claimed: Track | None, steps: int | None) -> Track:
    """With no claim it is open, unless they are runs whose files show that they kept the rules."""
    if claimed is None:
        runs = (player.entrant.policy for player in players)
        are_known = all(run and run.task and run.aids == [] for run in runs)
        return "sample" if are_known and not _fault(players, "sample", steps) else "open"
    if claimed != "open" and (fault := _fault(players, claimed, steps)):
        raise ValueError(f"this is not in the {claimed} track: {fault}")
    return claimed


def _fault(players: Sequence[Player], track: Track, steps: int | None) -> str | None:
    if (steps or 0) > BUDGET:
        return f"it took {steps:,} steps, and the budget is {BUDGET:,}. Use the open track"
    for player in players:
        name, game, run = player.entrant.name, player.game, player.entrant.policy
        source = getattr(player.agent, "source", None)
        if player.mode != game.mode:
            return f"{name} plays {player.mode} mode, and {game.name} is in {game.mode} mode"
        if source != "random" and source in BUILT_IN:
            return f"{source} is a shipped agent, which is in the open track"
        if run and (run.aids or run.network.kind == "value"):
            return f"{name} has aids: {'; '.join(run.aids or ['a planner'])}"
        if track == "sample" and "positions" in getattr(player.agent, "extras", ()):
            return f"{name} asks for positions, which are for the planning track"
    return None
