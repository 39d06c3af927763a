"""An Optuna sweep over `trigon_train.train`, with no config files of its own."""

import tempfile

import optuna

import trigon_train

SMALL = {"stages.0.steps": 60_000, "validation.deals": 50_000, "validation.times": 1}


def objective(trial: optuna.Trial) -> float:
    settings = SMALL | {
        "stages.0.learning_rate": trial.suggest_float("learning_rate", 1e-4, 3e-2, log=True),
        "network.width": trial.suggest_categorical("width", [16, 32, 64]),
        "evaluation.deals": 1,  # The sweep has no use for test deals.
    }
    with tempfile.TemporaryDirectory() as folder:
        # Choosing by validation deals keeps the test deals fair for the run that you publish.
        return trigon_train.train("smoke", out=folder, settings=settings).validation_win_rate


if __name__ == "__main__":
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(objective, n_trials=5)
    print(f"{study.best_params} wins {study.best_value:.2%} of the validation deals")
