"""The `trigon` command."""

import importlib
import signal
import sys
from functools import cache

import click

# Each is a module here with a function `command`, imported only when it is used.
_COMMANDS = (
    "train",
    "eval",
    "score",
    "compare",
    "solve",
    "advise",
    "play",
    "replay",
    "report",
    "study",
)
_EXTRAS = {
    "train": {"torch", "stable_baselines3", "sb3_contrib", "tensorboard"},
    "window": {"pygame"},
    "cluster": {"dask", "distributed"},
    "benchmark": {"pyspiel", "open_spiel", "jax", "pgx"},
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _command(cmd_name) if cmd_name in _COMMANDS else None

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (ValueError, OSError, ModuleNotFoundError) as error:
            click.echo(f"Error: {_cause(error)}", err=True)
            ctx.exit(2)
        except KeyboardInterrupt:
            click.echo("\nStopped.", err=True)
            ctx.exit(128 + signal.SIGINT)


@cache
def _command(name: str) -> click.Command:
    from trigon_train.cli.outputs import guard

    command: click.Command = importlib.import_module(f"{__name__}.{name}").command
    guard(command)
    return command


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, ModuleNotFoundError):
        package = (error.name or "").partition(".")[0]
        for extra, packages in _EXTRAS.items():
            if package in packages:
                return f"this needs {package}: install trigon-env with its '{extra}' extra"
    return str(error)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="trigon-env")
def trigon() -> None:
    """Train, compare and watch agents for Trigon solitaire and the Klondike family."""


def main() -> None:
    # Unwind on SIGTERM, so that workers end and half-written files are removed.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    trigon(prog_name="trigon")
