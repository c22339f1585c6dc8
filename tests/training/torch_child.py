"""The work of test_torch.py, in a Python that has torch. It prints its findings as JSON."""

import json
import sys
import tempfile
from pathlib import Path

import torch
from torch.utils.data import DataLoader, IterableDataset

import firesteel
import support

ROWS = 3001


def examples(scratch):
    spark = support.start_session(support.session_settings(Path(scratch)))
    columns = ["id", "array(id % 7 / 7, id % 3 / 3) emb", "float(2 * (id % 7 / 7) - id % 3 / 3) label"]
    return spark.range(0, ROWS, 1, 3).selectExpr(*columns)


def load(scratch):
    data = firesteel.Dataset(
        examples(scratch), 64, shuffle=True, seed=1, dtype={"emb": torch.float32}, format="torch"
    )
    assert isinstance(data, IterableDataset)
    loaders = {
        "alone": {},
        "forked": {"num_workers": 2, "multiprocessing_context": "fork"},
        "persistent": {"num_workers": 2, "persistent_workers": True},
        "spawned": {"num_workers": 2, "multiprocessing_context": "spawn"},
    }
    seen = {}
    for name, arguments in loaders.items():
        loader = DataLoader(data, batch_size=None, **arguments)
        # A loop that is left must not disturb the next.
        assert next(iter(loader))["emb"].dtype == torch.float32
        seen[name] = []
        for epoch in range(3):
            data.set_epoch(epoch)
            seen[name].append(torch.cat([batch["id"] for batch in loader]).tolist())
    # Loaders with one seed, side by side.
    twins = [
        iter(DataLoader(data, batch_size=None, num_workers=it, generator=torch.Generator().manual_seed(0)))
        for it in (2, 2, 3)
    ]
    seen["twins"] = [torch.cat([batch["id"] for batch in twin]).tolist() for twin in twins]
    return seen


def train(scratch, rank, port, even):
    rank = int(rank)
    torch.distributed.init_process_group("gloo", f"tcp://127.0.0.1:{port}", rank=rank, world_size=2)
    # One rank has two partitions, and the other has one.
    share = {"rank": rank, "world_size": 2, "shard": "partitions", "even": even}
    data = firesteel.Dataset(examples(scratch), 50, shuffle=True, dtype={"emb": "float32"}, **share)
    loader = DataLoader(data, batch_size=None, num_workers=2)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.3)
    steps, rows = 0, set()
    for epoch in range(8):
        data.set_epoch(epoch)
        for batch in loader:
            optimizer.zero_grad()
            torch.nn.functional.mse_loss(model(batch["emb"]).squeeze(1), batch["label"]).backward()
            optimizer.step()
            steps += 1
            rows.update(batch["id"].tolist())
    torch.distributed.destroy_process_group()
    return {
        "length": len(loader),
        "steps": steps,
        "rows": sorted(rows),
        "weights": model.module.weight[0].tolist(),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps({"load": load, "train": train}[sys.argv[1]](folder, *sys.argv[2:])))
