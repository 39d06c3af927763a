"""The files that follow from a checkpoint: a run's policy, curve and chart."""

import sys
from collections.abc import Callable
from pathlib import Path

from trigon_agents.policies.agent import read_weights, save_policy
from trigon_agents.policies.policy_file import PolicyInfo, read_info
from trigon_agents.policies.tensors import Weights
from trigon_agents.stored import NewerFormatError
from trigon_env.checks import counted
from trigon_env.files.atomic import atomic_file
from trigon_train.training.checkpoint import Checkpoint
from trigon_train.training.run_folder import RunFolder, set_aside
from trigon_train.training.settings import Settings
from trigon_train.training.stored_settings import fingerprint

_PNG_START, _PNG_END = b"\x89PNG", b"IEND\xaeB`\x82"


def write_policy(settings: Settings, folder: RunFolder, weights: Weights, steps: int) -> None:
    info = PolicyInfo(
        game=settings.rules.name,
        mixes=[rules.name for rules in dict.fromkeys(settings.mixes)],
        task=settings.task,
        mode=settings.mode,
        network=settings.network,
        config=fingerprint(settings),
        seed=settings.seed,
        steps=steps,
        aids=[*(f"it is taught by {name}" for name in settings.teachers), *settings.aids],
    )
    save_policy(folder.policy_file, weights, info)


def write_chart(settings: Settings, folder: RunFolder) -> None:
    from trigon_train.training.curve_chart import seeds_chart  # Matplotlib is slow to load.

    game = (
        counted(len(set(settings.mixes)), "mix", "mixes")
        if isinstance(settings.game, list)
        else settings.game
    )
    methods = " then ".join(stage.method for stage in settings.stages)
    label = f"{game}: {methods} in {settings.mode} mode, seed {settings.seed}"
    chart = seeds_chart({label: [folder.curve()]}, 7, folder.baselines())
    with atomic_file(folder.chart_file) as file:
        chart.savefig(file, format="png", dpi=120)


def faults_in(folder: RunFolder) -> dict[Path, str]:
    """What is wrong with each of the three files that is missing or damaged."""
    checks: dict[Path, Callable[[Path], object]] = {
        folder.policy_file: lambda path: read_weights(path, read_info(path)),
        folder.curve_file: lambda _: folder.curve(),
        folder.chart_file: _check_chart,
    }
    faults = {}
    for path, check in checks.items():
        try:
            if not path.exists():
                raise ValueError(f"{path} is missing")
            check(path)
        except NewerFormatError:
            raise
        except ValueError as fault:
            faults[path] = str(fault)
    return faults


def restore(settings: Settings, folder: RunFolder, checkpoint: Checkpoint) -> None:
    """They may be damaged, or older than the checkpoint if the run stopped just after it."""
    faults, finished = faults_in(folder), folder.evaluation_file.exists()
    for path, fault in faults.items():
        if finished or path.exists():
            print(f"{fault}; restoring it from the checkpoint", file=sys.stderr)
    if folder.policy_file in faults and folder.policy_file.exists():
        set_aside(folder.policy_file)
    if folder.policy_file in faults or not finished:
        write_policy(settings, folder, checkpoint.best, checkpoint.progress.curve[-1].steps)
    folder.write_curve(checkpoint.progress.curve, checkpoint.progress.baselines)


def _check_chart(path: Path) -> None:
    content = path.read_bytes()
    if not (content.startswith(_PNG_START) and content.endswith(_PNG_END)):
        raise ValueError(f"{path} is damaged")
