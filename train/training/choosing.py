"""Which settings a run gets, from a config, the changes to it, and the folder that it resumes."""

from trigon_train.training.changes import Changes
from trigon_train.training.config_file import is_shipped, read_config, settings_from
from trigon_train.training.run_folder import RunFolder, RunRecord
from trigon_train.training.settings import Settings


def chosen_settings(
    config: str | None, changes: Changes, resumed: RunFolder | None
) -> tuple[str, Settings]:
    """The config's name too. With no config, a resumed run keeps its own."""
    record = resumed.record() if resumed and resumed.record_file.exists() else None
    if record and (config is None or _predates(record, config)):
        source = str(resumed and resumed.record_file)
        return record.config, settings_from(record.settings.model_dump(), source, changes)
    name = "default" if config is None else config
    settings = read_config(name, changes)
    if record and "seed" not in settings.model_fields_set:
        settings = settings.model_copy(update={"seed": record.seed})
    return name, settings


def _predates(record: RunRecord, config: str) -> bool:
    """A shipped config may have changed since version 1, but that run's command must still work."""
    return record.format == 1 and record.config == config and is_shipped(config)
