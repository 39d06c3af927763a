"""Work on a real Dask scheduler and worker processes, all on loopback."""

import json
import socket
import subprocess
import threading
from contextlib import ExitStack, contextmanager
from itertools import count

import pytest

from tests.optional import require
from tests.processes import ROOT, python_process, wait_until
from tests.train.commands import error_of, output_of
from tests.train.sample_runs import sample_run
from tests.train.tiny import IMITATION, policy_of, tiny_config, weights_of
from trigon_agents.evaluation.workers import Workers

pytestmark = [pytest.mark.slow, pytest.mark.ci_only]

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
ON_LOOPBACK = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard")


@contextmanager
def scheduler_in(folder):
    require("distributed")
    file = folder / "scheduler.json"
    options = (*ON_LOOPBACK, "--port", 0, "--scheduler-file", file)
    with python_process("-m", "distributed.cli.dask_scheduler", *options, **QUIET) as process:
        wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        yield json.loads(file.read_text())["address"], process


@contextmanager
def worker_of(address, folder, **variables):
    options = (address, *ON_LOOPBACK, "--no-nanny", "--nthreads", 2, "--local-directory", folder)
    with python_process(
        "-m", "distributed.cli.dask_worker", *options, variables=variables, cwd=folder, **QUIET
    ) as process:
        yield process


def wait_for_workers(address, number):
    import distributed

    with distributed.Client(address, set_as_default=False) as client:
        wait_until(lambda: len(client.nthreads()) == number)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with scheduler_in(folder) as (address, _), ExitStack() as workers:
        for _ in range(2):
            workers.enter_context(worker_of(address, folder))
        wait_for_workers(address, 2)
        yield address


@pytest.mark.parametrize(
    "command",
    [
        ("eval", "random", "search,budget=20", "tests.agents.users:Gambler", "--deals", 300),
        ("solve", "--deals", 5000),
        ("solve", "--game", "klondike_draw3", "--deals", 40, "--budget", 2000),
    ],
    ids=["eval", "solve", "solve by search"],
)
def test_results_are_those_of_a_local_run(cluster, tmp_path, command):
    here, there = tmp_path / "here.csv", tmp_path / "there.csv"
    local = output_of(*command, "--json", "--csv", here, "--workers", 1)
    assert output_of(*command, "--json", "--csv", there, "--cluster", cluster) == local
    assert there.read_bytes() == here.read_bytes()


def test_seeds_train_as_they_do_here_with_a_teacher_named_from_here(cluster, tmp_path, monkeypatch):
    require("sb3_contrib")
    monkeypatch.chdir(tmp_path)
    output_of("train", tiny_config(tmp_path), "--out", "teacher", "--workers", 1)
    config = tiny_config(tmp_path, IMITATION | {"teacher": "teacher"})
    local = output_of("train", config, "--seeds", 3, "--out", "local", "--workers", 1)
    remote = output_of("train", config, "--seeds", 3, "--out", "other", "--cluster", cluster)
    assert remote.replace("other/", "local/") == local
    for seed in range(3):
        here, there = (tmp_path / out / f"seed-{seed}" for out in ("local", "other"))
        assert (policy_of(there), weights_of(there)) == (policy_of(here), weights_of(here))


def test_a_report_is_played_on_the_cluster_and_is_that_of_a_local_run(cluster, tmp_path):
    import distributed

    here, there = tmp_path / "here.html", tmp_path / "there.html"
    command = ("report", sample_run(tmp_path / "run"), "greedy", "--deals", 300, "--losses", 1)
    output_of(*command, "--out", here, "--workers", 1)
    client = distributed.Client(cluster, set_as_default=False)
    with client, distributed.get_task_stream(client) as tasks:
        output_of(*command, "--out", there, "--cluster", cluster)
    assert tasks.data
    assert b"greedy loses" in there.read_bytes()
    assert there.read_bytes() == here.read_bytes()


def test_the_documented_options_listen_on_loopback_alone(cluster):
    require("psutil")
    import psutil

    lines = (ROOT / "docs" / "evaluation.md").read_text().splitlines()
    assert [" ".join(ON_LOOPBACK) in line for line in lines if line[:5] == "dask "] == [True] * 2
    servers = [each for each in psutil.Process().children() if "dask" in " ".join(each.cmdline())]
    sockets = [each for server in servers for each in server.net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


def test_a_faulty_agent_is_reported_from_a_worker(cluster):
    agent = "tests.agents.users:RaisesOnOneDeal"
    error = error_of("eval", agent, "--deals", 40, "--cluster", cluster)
    assert f"{agent} raised RuntimeError: unlucky, on deal 13" in error


def test_a_killed_worker_loses_nothing(cluster, tmp_path):
    command = ("eval", "tests.agents.users:KillsItsWorker", "--deals", 2000, "--json")
    with worker_of(cluster, tmp_path, KILL_MARKER=str(tmp_path / "killed")):
        wait_for_workers(cluster, 3)
        remote = output_of(*command, "--cluster", cluster)
    assert (tmp_path / "killed").exists()
    assert remote == output_of(*command, "--workers", 1)


@pytest.mark.parametrize("while_waiting", [False, True])
def test_a_scheduler_that_dies_is_reported(tmp_path, while_waiting):
    def work(piece):
        threading.Event().wait(1000 if piece and while_waiting else 0)

    with scheduler_in(tmp_path) as (address, scheduler), worker_of(address, tmp_path):
        results = Workers(cluster=address).map(work, count())
        next(results)
        if while_waiting:
            threading.Timer(0.5, scheduler.kill).start()
        else:
            scheduler.kill()
        with pytest.raises(ConnectionError, match=f"lost the Dask scheduler at {address}"):
            list(results)


def test_an_unreachable_scheduler_gets_a_clear_error():
    require("distributed")
    with socket.socket() as reserved:  # Bound and not listening, so it refuses connections.
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        error = error_of("solve", "--deals", 10, "--cluster", address)
    assert f"cannot reach a Dask scheduler at {address}" in error
