"""The option of the commands that go on after an interruption."""

import click

fresh_option = click.option(
    "--fresh", is_flag=True, help="Start again, without what an interrupted run finished."
)
