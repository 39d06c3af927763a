"""Reading training configs."""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trigon_env import TASKS
from trigon_env.envs.tasks import HELD_OUT_MIXES, TASK_KEYWORDS, TRAINING_MIXES
from trigon_train import configs
from trigon_train.training.config_file import MAX_BYTES, read_config
from trigon_train.training.settings import ImitationStage, PlayoutsStage, PpoStage, Settings
from trigon_train.training.stored_settings import fingerprint

SHIPPED = sorted(Path(configs.__file__).parent.glob("*.toml"))
STAGE = '[[stages]]\nmethod = "ppo"\nsteps = 100000\n'
CLEAN = f'game = "trigon_left"\n\n[network]\nwidth = 16\n\n{STAGE}gamma = 1.0\n'


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    file = tmp_path_factory.mktemp("configs") / "mine.toml"

    def read(content):
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_config(str(file))

    return read


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_a_shipped_config_loads_by_path_and_by_name(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / path.stem).mkdir()  # A run folder may well have its config's name.
    by_path = read_config(str(path))
    assert by_path == read_config(path.stem) == read_config(f"configs/{path.name}")


@pytest.mark.parametrize("task", TASKS)
def test_a_tasks_id_is_a_config_with_its_mode_and_reward_and_within_its_budget(task):
    settings, keywords = read_config(task), TASK_KEYWORDS[task]
    (stage,) = settings.stages
    assert (settings.task, settings.mode, stage.reward) == (
        task,
        keywords["mode"],
        keywords["reward"],
    )
    assert settings.steps <= 2_000_000
    assert settings.description()[-2:] == ["Teacher: none.", "Aids: none."]
    assert fingerprint(Settings.model_validate(settings.model_dump())) == fingerprint(settings)


def test_the_task_of_mixes_is_validated_on_none_of_the_mixes_that_test_it():
    settings = read_config("Patience/Mixes-v0")
    assert settings.validation_games == settings.mixes == list(TRAINING_MIXES)
    assert settings.test_games == list(HELD_OUT_MIXES)
    assert "trained on 37 mixes and tested on the 11 held out" in settings.description()[0]
    with pytest.raises(ValueError, match="cannot be validated on the mixes that test it"):
        read_config("Patience/Mixes-v0", {"validation.on_held_out_mixes": True})


@pytest.mark.parametrize(
    ("changes", "aid"),
    [
        ({"network.kind": "moves_ahead"}, "looks one move ahead, through hand-made features"),
        ({"network.kind": "moves"}, "looks one move ahead, through hand-made features"),
        ({"network.kind": "suits"}, "network sees hand-made features"),
        ({"network": {"kind": "suits", "module": "a:B"}}, "critic sees hand-made features"),
        ({"stages.0.winnable_only": True}, "only on deals that the solver can win"),
        ({"stages.0.reward": "foundation"}, "another reward than the task's"),
        ({"stages.0.mode": "useful"}, "another mode than the task's"),
    ],
)
def test_whatever_goes_beyond_a_tasks_own_observations_and_rewards_is_an_aid(changes, aid):
    (named,) = read_config("Patience/Trigon-v0", changes).aids
    assert aid in named


def test_a_weight_repeats_a_game(read):
    rest = f'mode = "useful"\n[network]\nkind = "cards"\n{STAGE}'
    weighted = read(f'game = [{{ game = "klondike", weight = 2 }}, "trigon"]\n{rest}')
    assert weighted == read(f'game = ["klondike", "klondike", "trigon"]\n{rest}')


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("trigon", ["Mode: onward", "Teacher: none.", "one move ahead", "the solver can win"]),
        ("pretrained", ["Teacher: heuristic.", "one of its inputs", "charged for leaving"]),
        ("pretrained-full", ["imitation of heuristic", "Mode: full"]),
        ("klondike", ["Method: value", "Mode: useful", "Teacher: none.", "tries moves ahead"]),
    ],
)
def test_settings_name_their_method_mode_teacher_and_aids(config, words):
    described = "\n".join(read_config(config).description())
    assert [each for each in words if each not in described] == []


def test_an_unknown_config_is_named():
    with pytest.raises(ValueError, match=r"no file smoek.*did you mean 'smoke'"):
        read_config("smoek")


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-be"),
        CLEAN.replace("\n", " \t\n\n  "),
        CLEAN.replace("100000", "1e5").replace("1.0", "1"),
        f"# {'.' * 80}\n{CLEAN}",
    ],
    ids=range(8),
)
def test_a_file_as_people_save_it_reads_as_a_clean_one(read, saved):
    assert read(saved) == read(CLEAN)
    assert fingerprint(read(saved)) == fingerprint(read(CLEAN))


def test_a_teachers_path_stays_as_written(read):
    path = "Runs/Ann\u2019s"
    text = f'[[stages]]\nmethod = "imitation"\nsteps = 1\nteacher = "{path}"'
    assert read(text).stages[0].teacher == path


def test_the_fingerprint_leaves_out_the_seed_alone(read):
    assert fingerprint(read(f"seed = 4\n{CLEAN}")) == fingerprint(read(CLEAN))
    assert fingerprint(read(f"{CLEAN}epochs = 2")) != fingerprint(read(CLEAN))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "stages is missing"),
        ("game = trigon", "is not valid TOML: Invalid value (at line 1"),
        (f'gaem = "trigon"\n{STAGE}', "unknown key 'gaem' (did you mean 'game'?)"),
        (f"{STAGE}[ppo]\nepochs = 2", "unknown key 'ppo'"),
        (f"{STAGE}playouts = 2", "stages[1].playouts: unknown key 'playouts'"),
        (f"{STAGE}[network]\nppo = 2", "network.ppo: unknown key 'ppo'"),
        (f"{STAGE}[network]\nwidht = 2", "network.widht: unknown key 'widht' (did you mean"),
        (f"{STAGE}{STAGE}teacher = 'greedy'", "stages[2].teacher: unknown key"),
        (f"{STAGE}Epochs = 5", "stages[1].Epochs: unknown key 'Epochs'"),
        (STAGE.replace('"ppo"', "“ppo”"), "is not valid TOML: Invalid value (at line 2"),
        (f'game = "Patience/Vegas"\n{STAGE}', "did you mean 'Patience/Vegas-v0'"),
        (f'game = "Patience/Vegas-v0"\nmode = "full"\n{STAGE}', "is played in useful mode"),
        (f'game = "Patience/Mixes-v0"\n{STAGE}', "network.kind 'cards' or 'moves_ahead'"),
        *(
            (f"game = [{{ game = 'trigon', {rest} }}]\n{STAGE}", "game: write each entry as")
            for rest in ("weight = 0", "weight = 0.5", "weight = true", "wieght = 2")
        ),
        (f"game = [{{ game = 'trigon', weight = 1e15 }}]\n{STAGE}", "must add up to 65,536"),
        (f"{STAGE}critic_sees_all = true\n[network]\nkind = 'cards'", "not for network.kind"),
        (STAGE.replace("ppo", "playouts") + 'mode = "onward"', "playouts needs mode 'decisions'"),
        (STAGE.replace("[[stages]]", "[stages]"), "[[stages]], in double brackets"),
        ("stages = [1979-05-27]", "stages[1] must be a table"),
        (f"network = 'moves'\n{STAGE}", "network must be a table of settings, not 'moves'"),
        (
            STAGE.replace("ppo", "dqn"),
            "method must be one of ppo, imitation, playouts, value, not 'dqn'",
        ),
        ("[[stages]]\nsteps = 5", "stages[1].method must be one of"),
        (STAGE.replace("ppo", "imitation"), "stages[1].teacher is missing"),
        (f'game = "spider"\n{STAGE}', "game: unknown game 'spider'"),
        (
            f'mode = "half"\n{STAGE}',
            "mode: input should be 'full', 'onward', 'decisions' or 'useful'",
        ),
        (f"seed = {2**64}\n{STAGE}", "seed: input should be less than"),
        (f"{STAGE}gamma = nan", "stages[1].gamma"),
        (f"{STAGE}gamma = {'9' * 400}", "stages[1].gamma"),
        (f"{STAGE}envs = true", "stages[1].envs: input should be a valid integer, not True"),
        (f"{STAGE}envs = 1.5", "stages[1].envs"),
        (f"{STAGE}envs = 1000000", "stages[1].envs: input should be less than or equal to 65536"),
        (f"{STAGE}steps_per_env = 4096", "envs times steps_per_env must be at most"),
        (f"{STAGE}batch_size = 1000", "batch_size must divide"),
        (f'game = "klondike"\n{STAGE}winnable_only = true', "winnable_only needs a Trigon-like"),
        (f'game = "klondike"\n{STAGE}solver_shaping = true', "solver_shaping needs a Trigon-like"),
        (STAGE.replace("ppo", "playouts") + 'mode = "full"', "playouts needs mode 'decisions'"),
        (
            f'{STAGE}mode = "full"\n[network]\nuseful_moves_only = true',
            "needs mode 'decisions' or 'useful' throughout",
        ),
        (STAGE * 101, "at most 100 items"),
        ("#" * (MAX_BYTES + 1), "larger than the limit"),
        ("a = " + "[" * 50_000, "nested too deeply"),
        ("a." * 40_000 + "a = 1", "nested too deeply"),
        ('" ".' * 2000 + "a = 1", "nested too deeply"),
        ("a = {" + "a." * 2000 + "a = 1}", "nested too deeply"),
        (b"game = '\xe9'", "line 1: not UTF-8"),
    ],
    ids=lambda value: repr(value[-24:]),
)
def test_a_mistake_is_named_with_the_file(read, text, cause):
    with pytest.raises(ValueError, match=rf"mine\.toml.*{re.escape(cause)}"):
        read(text)


TABLES = (Settings, PpoStage, ImitationStage, PlayoutsStage)
KEYS = st.sampled_from(
    sorted({"ppo", "width", '""'}.union(*(each.model_fields for each in TABLES)))
)
WORDS = ("true", "nan", "-inf", "1e400", "0.5", "'ppo'", "'full'", "''", "07:32:00", "[]", "{}")
VALUES = st.recursive(
    st.sampled_from(WORDS) | st.integers().map(str),
    lambda inner: inner.map("[{}]".format) | st.builds("{{{} = {}}}".format, KEYS, inner),
    max_leaves=3,
)
LINES = st.one_of(
    st.builds("{} = {}".format, KEYS, VALUES),
    KEYS.map("[{}]".format),
    KEYS.map("[[{}]]".format),
    st.sampled_from([STAGE, "[[stages]]"]),
)
FILES = st.one_of(
    st.lists(LINES, max_size=4).map("\n".join),
    st.builds(
        lambda at, patch: CLEAN.encode()[:at] + patch + CLEAN.encode()[at + 1 :],
        st.integers(0, len(CLEAN)),
        st.binary(max_size=3),
    ),
)


@settings(max_examples=600)
@given(FILES)
def test_any_file_gives_settings_or_a_clear_error(read, content):
    try:
        assert read(content).steps > 0
    except ValueError as error:
        assert "mine.toml" in str(error)
        assert len(str(error)) < 2000
