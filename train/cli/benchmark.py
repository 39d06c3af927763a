"""`trigon study benchmark`."""

import click
from tabulate import tabulate


@click.command("benchmark")
@click.option("--quick", is_flag=True, help="A hundredth of the work, to see that it runs.")
def command(quick: bool) -> None:
    """Measure speed beside OpenSpiel, start-up time, and memory. Use an idle machine."""
    from trigon_train.studies import costs, speed

    scale, rounds = (0.01, 1) if quick else (1.0, 7)
    rates = speed.step_rates(scale, rounds)
    _print(
        ["Path", "Steps a second", "Times OpenSpiel"],
        [[name, f"{rate:,.0f}", f"{rate / rates[speed.PEER]:.1f}"] for name, rate in rates.items()],
    )

    def gain(cores: str) -> str:
        one, two = (rates[f"8,192 games, {each}{cores}"] for each in ("one thread", "two threads"))
        return f"{two / one:.2f}"

    cold, warm = costs.start_up_seconds(rounds)
    share = costs.environment_share(rounds)
    _print(
        ["Measure", "Result"],
        [
            ["Two threads over one", gain("")],
            ["Two threads over one, every core busy", gain(", every core busy")],
            ["Import and first step, warm cache", f"{warm:.2f} s"],
            ["Import and first step, empty cache", f"{cold:.1f} s"],
            ["Environment and adapter in `trigon train full`", f"{share:.1%} of the time"],
        ],
    )

    rows = []
    for words in (["solve"], ["eval", "heuristic"]):
        costs.command_cost(*words, "--deals", "100")  # Fills the cache of kernels.
        for deals in (10**6, 10**7):
            arguments = [*words, "--deals", str(int(deals * scale))]
            seconds, peak = costs.command_cost(*arguments)
            rows.append([f"`trigon {' '.join(arguments)}`", f"{seconds:.1f}", f"{peak / 1e6:.0f}"])
    _print(["Command", "Seconds", "Peak MB, all processes"], rows)


def _print(headers: list[str], rows: list[list[str]]) -> None:
    click.echo(tabulate(rows, headers, "github", disable_numparse=True) + "\n")
