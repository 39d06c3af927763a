"""The training loop. The same settings give the same policy, however often the run is resumed."""

import time

import numpy as np
import torch

from trigon_agents.learned.agent import LearnedAgent, Weights, save_policy
from trigon_agents.learned.network import PolicyNetwork
from trigon_agents.learned.policy_file import PolicyInfo
from trigon_agents.parallel.progress import progress_bar
from trigon_env.files.atomic import atomic_file
from trigon_train.methods import Method, method_for
from trigon_train.training.checkpoint import Checkpoint, Progress, latest_checkpoint
from trigon_train.training.curve_chart import curve_chart
from trigon_train.training.logs import Logs
from trigon_train.training.run_folder import CurvePoint, RunFolder
from trigon_train.training.settings import Settings
from trigon_train.training.validation import validation_wins

CHECKPOINT_SECONDS = 10

_WEIGHTS, _DEALS, _ROUND = range(3)  # What a seed is for.


class Trainer:
    def __init__(self, settings: Settings, folder: RunFolder) -> None:
        self._settings, self._folder = settings, folder
        self._progress = Progress(config=settings.fingerprint, seed=settings.seed)
        torch.manual_seed(self._seed(_WEIGHTS))
        self._network = PolicyNetwork(settings.rules, settings.network)
        self._best: Weights = {}
        self._resumed = latest_checkpoint(folder)
        if self._resumed:
            saved = self._resumed.progress
            if (saved.config, saved.seed) != (settings.fingerprint, settings.seed):
                raise ValueError(f"the checkpoint in {folder.path} was made with other settings")
            self._progress, self._best = saved, self._resumed.part("best")
            self._network.load_state_dict(self._resumed.part("network"))
        self._logs = Logs(folder.logs, self._progress.saves)
        self._saved_at = time.monotonic()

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
                    self._validate_if_due(method)
                    if time.monotonic() - self._saved_at >= CHECKPOINT_SECONDS:
                        self._save(method)
                    bar.set_postfix_str(self._standing(), refresh=False)
                    bar.update(stage.steps_per_round)
                progress.stage, progress.rounds = progress.stage + 1, 0
        self._publish()

    def _begin_stage(self) -> Method:
        stage = self._settings.stages[self._progress.stage]
        torch.manual_seed(self._seed(_WEIGHTS, self._progress.stage))
        method = method_for(stage, self._network, stage.mode or self._settings.mode)
        method.games.reset(seed=self._seed(_DEALS, self._progress.steps))
        if self._resumed:
            self._resumed.restore(method)
            self._resumed = None
        return method

    def _train_round(self, method: Method) -> None:
        settings, progress = self._settings, self._progress
        stage = settings.stages[progress.stage]
        learning_rate = stage.learning_rate * (1 - progress.rounds / stage.rounds)
        seed = self._seed(_ROUND, progress.steps) % 2**32
        torch.manual_seed(seed)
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
        self._save(method)  # Validation may take long.
        wins = validation_wins(LearnedAgent(self._network, settings.mode), settings.rules, deals)
        if wins >= max((point.wins for point in curve), default=0):
            self._best = {name: each.clone() for name, each in self._network.state_dict().items()}
        curve.append(CurvePoint(steps=steps, wins=wins, deals=deals))
        self._logs.add(steps, {"validation/win_rate": wins / deals})
        self._save(method)
        self._publish()

    def _save(self, method: Method) -> None:
        self._logs.save()
        self._progress.saves += 1
        Checkpoint.of(self._progress, self._network, self._best, method).save(self._folder)
        self._saved_at = time.monotonic()

    def _publish(self) -> None:
        """Write the files that follow from the checkpoint."""
        settings, folder = self._settings, self._folder
        info = PolicyInfo(
            game=settings.game,
            mode=settings.mode,
            network=settings.network,
            config=settings.fingerprint,
            seed=settings.seed,
        )
        save_policy(folder.policy_file, self._best, info)
        folder.write_curve(self._progress.curve)
        chart = curve_chart({f"{settings.game}, seed {settings.seed}": self._progress.curve})
        with atomic_file(folder.chart_file) as file:
            chart.savefig(file, format="png", dpi=120)

    def _standing(self) -> str:
        rates = [point.win_rate for point in self._progress.curve]
        return f"validation {rates[-1]:.2%}, best {max(rates):.2%}"

    def _seed(self, *purpose: int) -> int:
        """Independent of every other purpose and of neighbouring seeds."""
        sequence = np.random.SeedSequence(self._settings.seed, spawn_key=purpose)
        return int(sequence.generate_state(1, np.uint64)[0])
