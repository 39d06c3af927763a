"""The training loop. The same settings give the same policy, however often the run is resumed."""

import time

import numpy as np
import torch

from trigon_agents.evaluation.progress import progress_bar
from trigon_agents.policies.agent import agent_for, build_network, load_weights
from trigon_agents.policies.tensors import Weights, copied_to_cpu
from trigon_agents.policies.value_network import ValueNetwork
from trigon_train.training.checkpoint import Checkpoint, Progress
from trigon_train.training.logs import Logs
from trigon_train.training.methods import Method, method_for
from trigon_train.training.methods.value import starting_weights
from trigon_train.training.products import write_chart, write_policy
from trigon_train.training.run_folder import CurvePoint, RunFolder
from trigon_train.training.settings import Settings
from trigon_train.training.stored_settings import fingerprint
from trigon_train.training.validation import baseline_rates, wins_in_all_games

CHECKPOINT_SECONDS = 10

_WEIGHTS, _DEALS, _ROUND = range(3)  # What a seed is for.


def chosen_device(name: str) -> torch.device:
    if name == "cpu":
        return torch.device("cpu")
    if torch.cuda.is_available():
        return torch.device("cuda")
    if name == "auto":
        return torch.device("cpu")
    cause = (
        "torch finds no GPU"
        if torch.backends.cuda.is_built()
        else f"there is no GPU to use, since torch {torch.__version__} was built without CUDA"
    )
    raise ValueError(
        f"device is 'cuda', but {cause}: set device to 'cpu' or 'auto', as with --set device=cpu"
    )


class Trainer:
    def __init__(self, settings: Settings, folder: RunFolder, resumed: Checkpoint | None) -> None:
        self._settings, self._folder, self._resumed = settings, folder, resumed
        self._progress = Progress(config=fingerprint(settings), seed=settings.seed)
        self._device = chosen_device(settings.device)
        self._seed_torch(self._seed(_WEIGHTS))
        self._network = build_network(
            settings.rules, settings.network, settings.network.module, settings.mixes
        )
        self._best: Weights = {}
        if resumed:
            self._progress, self._best = resumed.progress, resumed.best
            try:
                load_weights(self._network, resumed.network)
            except ValueError as error:
                raise ValueError(
                    f"{folder.checkpoint_file} does not fit the network: {error}"
                ) from None
        elif isinstance(self._network, ValueNetwork) and settings.start_from:
            self._network.take_over(starting_weights(settings))
        self._network.to(self._device)
        self._logs = Logs(folder.logs, self._progress.saves)
        self._saved_at = self._charted_at = time.monotonic()

    def train(self, show_progress: bool) -> None:
        settings, progress = self._settings, self._progress
        with progress_bar(
            settings.steps, "training", show_progress, "steps", progress.steps
        ) as bar:
            while progress.stage < len(settings.stages):
                stage, method = settings.stages[progress.stage], self._begin_stage()
                self._validate_if_due(method)
                while progress.rounds < stage.rounds:
                    self._train_round(method)
                    if _is_long_ago(self._saved_at):
                        self._save(method)
                    self._validate_if_due(method)
                    bar.set_postfix_str(self._standing(), refresh=False)
                    bar.update(stage.steps_per_round)
                progress.stage, progress.rounds = progress.stage + 1, 0

    def _begin_stage(self) -> Method:
        stage = self._settings.stages[self._progress.stage]
        self._seed_torch(self._seed(_WEIGHTS, self._progress.stage))
        method = method_for(stage, self._network, stage.mode or self._settings.mode)
        method.start(self._seed(_DEALS, self._progress.steps))
        if self._resumed:
            method.restore(self._resumed.method)
            self._resumed = None
        return method

    def _train_round(self, method: Method) -> None:
        settings, progress = self._settings, self._progress
        stage = settings.stages[progress.stage]
        learning_rate = stage.learning_rate * (1 - progress.rounds / stage.rounds)
        seed = self._seed(_ROUND, progress.steps) % 2**32
        self._seed_torch(seed)
        figures = method.train_round(learning_rate, seed)
        if not all(weights.isfinite().all() for weights in self._network.parameters()):
            raise ValueError("training has diverged: try a lower learning_rate")
        progress.rounds += 1
        progress.steps += stage.steps_per_round
        self._logs.add(progress.steps, figures | {"train/learning_rate": learning_rate})

    def _validate_if_due(self, method: Method) -> None:
        settings, steps, curve = self._settings, self._progress.steps, self._progress.curve
        times, deals = settings.validation.times, settings.validation.deals
        if curve and steps * times // settings.steps == curve[-1].steps * times // settings.steps:
            return
        if not self._progress.baselines:
            self._progress.baselines = baseline_rates(settings)
            self._logs.chart_together("validation deals won", "validation/.*")
        baselines = self._progress.baselines
        wins = wins_in_all_games(
            lambda rules: agent_for(self._network, settings.mode, game=rules), settings
        )
        if wins >= max((point.wins for point in curve), default=0):
            self._best = copied_to_cpu(self._network.state_dict())
        curve.append(CurvePoint(steps=steps, wins=wins, deals=deals))
        rates = {"win_rate": wins / deals} | baselines
        self._logs.add(steps, {f"validation/{label}": rate for label, rate in rates.items()})
        self._save(method)
        write_policy(settings, self._folder, self._best, steps)
        self._folder.write_curve(curve, baselines)
        if steps < settings.steps and _is_long_ago(self._charted_at):
            write_chart(settings, self._folder)
            self._charted_at = time.monotonic()

    def _save(self, method: Method) -> None:
        self._logs.save()
        self._progress.saves += 1
        weights = self._network.state_dict()
        Checkpoint(self._progress, weights, self._best, method.state()).save(self._folder)
        self._saved_at = time.monotonic()

    def _standing(self) -> str:
        rates = [point.win_rate for point in self._progress.curve]
        standing = f"validation {rates[-1]:.2%}, best {max(rates):.2%}"
        heuristic = self._progress.baselines.get("heuristic")
        return standing if heuristic is None else f"{standing}, heuristic {heuristic:.2%}"

    def _seed_torch(self, seed: int) -> None:
        """Only the generators in use: `torch.manual_seed` would reseed those of every device."""
        torch.default_generator.manual_seed(seed)
        if self._device.type == "cuda":
            torch.cuda.manual_seed(seed)

    def _seed(self, *purpose: int) -> int:
        """Independent of every other purpose and of neighbouring seeds."""
        sequence = np.random.SeedSequence(self._settings.seed, spawn_key=purpose)
        return int(sequence.generate_state(1, np.uint64)[0])


def _is_long_ago(moment: float) -> bool:
    return time.monotonic() - moment >= CHECKPOINT_SECONDS
