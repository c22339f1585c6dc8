"""Deals a data set's batches to other processes, which cannot reach Spark themselves.

One query feeds all the workers of a DataLoader, which take its batches in turn. So the loader gives the
batches that one process would, in the same order.
"""

import os
import pickle
import secrets
import threading
from collections import deque
from collections.abc import Callable, Generator, Hashable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener
from typing import Any, Protocol

Batches = Generator[Any, None, None]


class Epochs(Protocol):
    """What a data set does in the process that made it."""

    def set_epoch(self, epoch: int) -> None: ...

    def epoch(self) -> int: ...

    def length(self) -> int: ...

    def read(self) -> Batches: ...


@dataclass(frozen=True)
class Seat:
    """One worker of a pass over the data. All its workers have the same `table`."""

    table: Hashable
    worker: int
    workers: int


class _Pass:
    """Batch i goes to worker i % workers. Those of a worker that is behind wait for it."""

    def __init__(self, batches: Batches, epoch: int, workers: int):
        self.epoch = epoch
        self.absent = set(range(workers))
        self.present = 0
        self._batches = batches
        self._waiting: list[deque[Any] | None] = [deque() for _ in range(workers)]
        self._dealt = 0
        self._is_over = False
        self._failure: Exception | None = None
        self._lock = threading.Lock()

    def next(self, worker: int) -> Any:
        """None at the end."""
        with self._lock:
            own = self._waiting[worker]
            while not own and not self._is_over:
                self._deal()
            if not own and self._failure:
                raise self._failure
            return own.popleft() if own else None

    def leave(self, worker: int) -> None:
        with self._lock:
            self._waiting[worker] = None

    def close(self) -> None:
        with self._lock:
            self._batches.close()
            self._waiting = [None] * len(self._waiting)
            self._is_over = True
            self._failure = RuntimeError(
                "The other workers left this pass over the data, and another has begun. If a DataLoader "
                "over a chain of data sets is left early, it needs persistent_workers=False."
            )

    def _deal(self) -> None:
        try:
            batch = next(self._batches, None)
        except Exception as failure:
            self._failure, batch = failure, None
        self._is_over = batch is None
        if batch is not None and (waiting := self._waiting[self._dealt % len(self._waiting)]) is not None:
            waiting.append(batch)
        self._dealt += 1


class Dealer:
    """Serves `epochs` on a private local socket, to processes that have its `remote`."""

    def __init__(self, epochs: Epochs):
        self._epochs = epochs
        self._owner = os.getpid()
        self._passes: dict[Hashable, _Pass] = {}
        self._lock = threading.Lock()
        self._is_closed = False
        key = secrets.token_bytes(32)
        self._listener = Listener(authkey=key, backlog=128)
        self.remote = Remote(self._listener.address, key)
        threading.Thread(target=self._accept, name="firesteel-dealer", daemon=True).start()

    def close(self) -> None:
        if os.getpid() == self._owner and not self._is_closed:
            self._is_closed = True
            # Only a caller wakes a thread that waits for one.
            with suppress(OSError):
                Client(self._listener.address).close()

    def _accept(self) -> None:
        with self._listener:
            while not self._is_closed:
                with suppress(AuthenticationError, EOFError, ConnectionError):
                    caller = self._listener.accept()
                    threading.Thread(target=self._serve, args=(caller,), daemon=True).start()
        with self._lock:
            self._close_deserted()

    def _serve(self, caller: Connection) -> None:
        # A worker that ends just closes its connection.
        with caller, suppress(EOFError, ConnectionError):
            request, argument = caller.recv()
            if request == "read":
                self._deal_to(caller, argument)
            elif request == "set_epoch":
                _answer(caller, lambda: self._epochs.set_epoch(argument))
            else:
                _answer(caller, self._epochs.length)

    def _deal_to(self, caller: Connection, seat: Seat) -> None:
        current = self._join(seat)
        try:
            while caller.recv():
                _answer(caller, lambda: current.next(seat.worker))
        finally:
            current.leave(seat.worker)
            with self._lock:
                current.present -= 1
                # A worker may yet come for its batches, which a second query might give in another order.
                if not current.present and not current.absent:
                    current.close()
                    if self._passes.get(seat.table) is current:
                        del self._passes[seat.table]

    def _join(self, seat: Seat) -> _Pass:
        with self._lock:
            current = self._passes.get(seat.table)
            if current is None or seat.worker not in current.absent:
                self._close_deserted()
                current = _Pass(self._epochs.read(), self._epochs.epoch(), seat.workers)
                self._passes[seat.table] = current
            elif not current.present and current.epoch != self._epochs.epoch():
                current.close()
            current.absent.remove(seat.worker)
            current.present += 1
            return current

    def _close_deserted(self) -> None:
        for earlier in self._passes.values():
            if not earlier.present:
                earlier.close()


def _answer(caller: Connection, work: Callable[[], object]) -> None:
    try:
        outcome: tuple[object, Exception | None] = (work(), None)
    except Exception as failure:
        # Spark's exceptions hold objects of the JVM.
        outcome = (None, failure if type(failure).__module__ == "builtins" else RuntimeError(str(failure)))
    caller.send_bytes(pickle.dumps(outcome, protocol=5))


@dataclass(frozen=True)
class Remote:
    """A dealer, as another process sees it."""

    address: Any
    key: bytes

    def set_epoch(self, epoch: int) -> None:
        with self._call("set_epoch", epoch) as dealer:
            _receive(dealer)

    def length(self) -> int:
        with self._call("length", None) as dealer:
            return int(_receive(dealer))

    def read(self, seat: Seat) -> Batches:
        with self._call("read", seat) as dealer:
            while True:
                dealer.send(True)
                if (batch := _receive(dealer)) is None:
                    return
                yield batch

    def _call(self, request: str, argument: object) -> Connection:
        try:
            dealer = Client(self.address, authkey=self.key)
        except OSError as error:
            raise RuntimeError(
                "A firesteel.Dataset works only on its own machine, while the process that made it "
                "still has it."
            ) from error
        dealer.send((request, argument))
        return dealer


def _receive(dealer: Connection) -> Any:
    value, failure = pickle.loads(dealer.recv_bytes())
    if failure is not None:
        raise failure
    return value
