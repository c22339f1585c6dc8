"""firesteel.Dataset in real PyTorch: a DataLoader's workers, and distributed training on loopback."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from spark.helpers import free_port

pytestmark = pytest.mark.full

ROWS = 3001


@pytest.fixture
def run(user, with_torch):
    python, path = with_torch

    def child(*arguments):
        command = [python, Path(__file__).with_name("torch_child.py"), *arguments]
        return json.loads(user.run(command, PYTHONPATH=path, GLOO_SOCKET_IFNAME="lo").stdout.splitlines()[-1])

    return child


def test_workers_give_each_row_once_in_each_of_three_epochs(run):
    seen = run("load")
    epochs = seen.pop("alone")
    assert [sorted(rows) for rows in epochs] == [list(range(ROWS))] * 3
    assert epochs[0] != epochs[1] != epochs[2]
    assert seen.pop("twins") == [epochs[2]] * 3
    assert seen == dict.fromkeys(["forked", "persistent", "spawned"], epochs)


@pytest.mark.parametrize(("even", "length"), [("drop", 20), ("pad", 41)])
def test_distributed_training_ends_with_uneven_shares(run, even, length):
    port = free_port()
    with ThreadPoolExecutor() as pool:
        ranks = list(pool.map(lambda rank: run("train", rank, port, even), range(2)))
    assert [(it["length"], it["steps"]) for it in ranks] == [(length, 8 * length)] * 2
    assert ranks[0]["weights"] == ranks[1]["weights"] == pytest.approx([2, -1], abs=0.05)
    assert not set(ranks[0]["rows"]) & set(ranks[1]["rows"])
    assert even == "drop" or sorted(ranks[0]["rows"] + ranks[1]["rows"]) == list(range(ROWS))
