"""Work on local processes."""

import multiprocessing
import os
import signal
import subprocess
import sys
from functools import partial
from itertools import count, islice
from types import SimpleNamespace

import pytest

from tests.processes import PATIENCE, python_process
from trigon_agents import evaluate
from trigon_agents.evaluation import workers
from trigon_agents.evaluation.workers import Workers

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def processes_at_once(monkeypatch):
    monkeypatch.setattr(workers, "_SECONDS_TO_START", 0)


@pytest.mark.ci_only
def test_an_evaluation_is_the_same_for_any_number_of_workers(capfd):
    users = ["Chatty", "Gambler", "Gambler,games_at_once=70", "Remembering"]
    agents = ["random", "search,budget=4", *(f"tests.agents.users:{name}" for name in users)]
    spread = evaluate(agents, deals=300, seed=5, workers=3)
    printed = capfd.readouterr()
    assert "thinking" in printed.err
    assert printed.out == ""
    assert spread == evaluate(agents, deals=300, seed=5, workers=1)
    assert spread != evaluate(agents, deals=300, seed=6, workers=1) | {"seed": 5}


def test_results_come_in_order_and_pieces_are_taken_only_as_needed():
    pieces = count()
    assert list(islice(Workers(2).map(str, pieces), 50)) == list(map(str, range(50)))
    assert next(pieces) < 70


def test_no_process_is_started_for_a_lone_piece():
    assert list(Workers(8).map(lambda _: os.getpid(), [0], long=True)) == [os.getpid()]
    assert list(Workers(8).map(str, [])) == []


def test_a_job_is_shared_only_once_it_has_run_as_long_as_a_start_takes(monkeypatch):
    monkeypatch.setattr(workers, "_SECONDS_TO_START", 3)
    monkeypatch.setattr(workers, "time", SimpleNamespace(monotonic=count().__next__))
    pids = list(Workers(2).map(lambda _: os.getpid(), range(5)))
    assert [pid == os.getpid() for pid in pids] == [True, True, False, False, False]


def test_an_error_in_a_worker_arrives_as_it_is():
    with pytest.raises(ValueError, match="invalid literal"):
        list(Workers(2).map(int, ["1", "x"]))


@pytest.mark.ci_only
def test_deaths_of_workers_lose_nothing_while_the_work_goes_on(tmp_path, monkeypatch):
    def work(folder, piece):
        if piece % 20 == 15 and not (marker := folder / str(piece)).exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return piece

    monkeypatch.setattr(workers, "_POOL_RESTARTS", 1)
    assert list(Workers(2).map(partial(work, tmp_path), range(40))) == list(range(40))
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.ci_only
def test_a_piece_that_kills_every_worker_is_given_up(monkeypatch):
    monkeypatch.setattr(workers, "_POOL_RESTARTS", 0)
    with pytest.raises(ChildProcessError, match="keep dying"):
        list(Workers(2).map(os._exit, [1, 1]))


INTERRUPTED = """
import os, signal, sys, time
from trigon_agents.evaluation.progress import progress_bar
from trigon_agents.evaluation.workers import Workers
signal.signal(signal.SIGINT, signal.default_int_handler)
def pieces():
    yield from range(int(sys.argv[1]))
    time.sleep(0.1)
    os.killpg(os.getpid(), signal.SIGINT)
    time.sleep(1000)
try:
    list(Workers(2).map(lambda _: progress_bar(1, "", False).close(), pieces(), long=True))
except KeyboardInterrupt:
    print("stopped")
"""


@pytest.mark.parametrize("pieces", [2, 20], ids=["as they start", "as they work"])
@pytest.mark.ci_only
def test_workers_say_nothing_on_ctrl_c(pieces):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with python_process("-c", INTERRUPTED, pieces, start_new_session=True, **pipes) as parent:
        assert parent.communicate(timeout=PATIENCE)[0] == "stopped\n"


@pytest.mark.ci_only
def test_workers_end_when_their_parent_is_killed():
    program = (
        "import time\nfrom trigon_agents.evaluation.workers import Workers\n"
        "for _ in Workers(2).map(time.sleep, [0, 1000, 1000], long=True): print(flush=True)"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with python_process("-c", program, **pipes) as parent:
        parent.stdout.readline()
        parent.kill()
        # The pipe stays open for as long as any worker holds it.
        parent.communicate(timeout=PATIENCE)
    assert parent.returncode == -signal.SIGKILL


def processes_used(_):
    return set(Workers(2).map(lambda _: os.getpid(), range(4), long=True)), os.getpid()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_worker_of_a_pool_does_the_work_itself():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        ((used, own),) = pool.map(processes_used, [0])
    assert used == {own}


WITH_NO_WAY_TO_KILL = """
import sys, threading, time
sys.modules["psutil"] = None
from trigon_agents.evaluation.workers import Workers
def work(_):
    threading.Thread(target=time.sleep, args=[1000]).start()
    return 1
print(sum(Workers(2).map(work, range(2), long=True)))
"""


@pytest.mark.ci_only
def test_a_program_ends_without_psutil_or_pgrep_even_if_its_workers_left_threads():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with python_process("-c", WITH_NO_WAY_TO_KILL, variables={"PATH": ""}, **pipes) as parent:
        assert parent.communicate(timeout=PATIENCE)[0] == "2\n"
    assert parent.returncode == 0


def test_on_windows_a_dead_parent_is_noticed_though_its_number_stays(monkeypatch):
    import psutil  # noqa: F401 (as it is for this system)

    with python_process("-c", "input()", stdin=subprocess.PIPE) as parent:
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", "win32")
            patch.setattr(os, "getppid", lambda: parent.pid)
            lives = workers._watch(parent.pid)
        assert lives()
    assert not lives()
