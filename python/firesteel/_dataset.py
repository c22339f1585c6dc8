"""A DataFrame as a data set that a training loop reads once for each epoch."""

from __future__ import annotations

import multiprocessing
import os
import secrets
import sys
import weakref
from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from firesteel._dealer import Batches, Dealer, Seat
from firesteel._options import Options
from firesteel._source import Source, with_format

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_Base: Any = import_module("torch.utils.data").IterableDataset if find_spec("torch") else object


class Dataset(_Base):  # type: ignore[misc]
    """Takes the arguments of `firesteel.batches`, and yields the batches each time that it is iterated.

    Where torch is installed, it is an `IterableDataset`. It yields whole batches, so give a `DataLoader`
    `batch_size=None`. The loader's workers share one query, which this process runs. Unlike in `batches`,
    decimals, MLlib's vectors and arrays of arrays are numbers by default, and times are Python objects.
    """

    def __init__(self, df: DataFrame, batch_size: int = 256, **arguments: Any):
        options = Options(batch_size, **arguments)
        self._format = options.format
        self._has_length = options.even is not None
        self._epochs: _Epochs | None = _Epochs(Source(df, options, for_torch=True), options.seed)
        self._owner = os.getpid()
        self._passes = 0
        # Now, because a DataLoader forks without telling its data set.
        dealer = Dealer(self._epochs)
        self._remote = dealer.remote
        weakref.finalize(self, dealer.close)

    def set_epoch(self, epoch: int) -> None:
        """Chooses the shuffle of the passes that follow. Without it, each has the same order."""
        if not isinstance(epoch, Integral) or epoch < 0:
            raise ValueError(f"epoch must be an integer of at least 0, not {epoch!r}.")
        (self._own_epochs() or self._remote).set_epoch(int(epoch))

    def __len__(self) -> int:
        """The number of batches, which is the same for every rank."""
        if not self._has_length:
            raise TypeError("A firesteel.Dataset has a length only with even='drop' or even='pad'.")
        return (self._own_epochs() or self._remote).length()

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Any]:
        epochs = self._own_epochs()
        return with_format(epochs.read() if epochs else self._remote.read(self._seat()), self._format)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_epochs": None}

    def _own_epochs(self) -> _Epochs | None:
        return self._epochs if os.getpid() == self._owner else None

    def _seat(self) -> Seat:
        self._passes += 1
        data = sys.modules.get("torch.utils.data")
        worker = data.get_worker_info() if data else None
        if worker is None:
            return Seat(secrets.token_hex(), 0, 1)
        # A loader draws one seed for its workers, which can repeat, and numbers their processes in a row.
        process: Any = multiprocessing.current_process()
        loader = (
            os.getppid(),
            worker.seed - worker.id,
            process._identity[-1] - worker.id,
            worker.num_workers,
        )
        return Seat((loader, self._passes), worker.id, worker.num_workers)


class _Epochs:
    def __init__(self, source: Source, seed: int | None):
        self._source = source
        self._seed = secrets.randbits(63) if seed is None else int(seed)
        self._epoch = 0

    def set_epoch(self, epoch: int) -> None:
        self._epoch = epoch

    def epoch(self) -> int:
        return self._epoch

    def length(self) -> int:
        return self._source.share.batches

    def read(self) -> Batches:
        mixed = int(np.random.SeedSequence([self._seed, self._epoch]).generate_state(1, np.uint64)[0])
        return self._source.read(mixed if self._epoch else self._seed)
