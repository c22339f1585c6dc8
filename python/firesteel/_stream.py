"""Reads a DataFrame as one Arrow stream from the driver's JVM."""

from __future__ import annotations

import socket
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from firesteel._forks import check_not_forked
from firesteel._session import is_loadable

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def check_streamable(df: DataFrame) -> None:
    from pyspark.sql import DataFrame

    if type(df).__module__.startswith("pyspark.sql.connect"):
        raise TypeError(
            "firesteel.batches needs a driver in this process, which Spark Connect does not have."
        )
    if not isinstance(df, DataFrame):
        raise TypeError(f"firesteel.batches needs a Spark DataFrame, not {type(df).__name__}.")
    check_not_forked(df.sparkSession)
    if df.isStreaming:
        raise ValueError("firesteel.batches cannot read a streaming DataFrame. Call it in foreachBatch.")
    if not is_loadable(df.sparkSession._jvm):
        raise RuntimeError("This session lacks Firesteel's jar. Make it with firesteel.enable(builder).")
    jvm: Any = df.sparkSession._jvm
    jvm.firesteel.spark.common.VersionCheck.require()


class Stream:
    """The query runs from the first read until `close`, which any thread may call."""

    def __init__(self, df: DataFrame, rank: int, world_size: int, by_partition: bool, seed: int | None):
        check_not_forked(df.sparkSession)
        jvm: Any = df.sparkSession._jvm
        order = None if seed is None else str(seed % 2**63)
        self._server = jvm.firesteel.spark.python.BatchStream(df._jdf, rank, world_size, by_partition, order)
        try:
            # The server waits only briefly between the connection and its secret.
            secret = self._server.secret().encode()
            self._socket = socket.create_connection((self._server.host(), self._server.port()), timeout=None)
            self._socket.sendall(secret)
        except BaseException:
            self._server.close()
            raise

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        try:
            yield from pa.ipc.open_stream(_SocketFile(self._socket))
        except (OSError, pa.ArrowInvalid):
            # A failed query breaks off in the middle of a message, and its own error says more.
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
            self._server.finish()
            raise
        self._server.finish()

    def plan(self) -> str:
        return str(self._server.plan())

    def close(self) -> None:
        from py4j.protocol import Py4JNetworkError

        # The JVM may be gone, when the interpreter exits.
        with self._socket, suppress(Py4JNetworkError, ConnectionError):
            self._server.close()


class _SocketFile:
    """Fills each buffer in one call, during which the training loop has the interpreter to itself."""

    closed = False

    def __init__(self, source: socket.socket):
        self._source = source

    def read(self, size: int) -> pa.Buffer:
        buffer = pa.allocate_buffer(size)
        view, filled = memoryview(buffer), 0
        while filled < size and (count := self._source.recv_into(view[filled:], 0, socket.MSG_WAITALL)):
            filled += count
        return buffer.slice(0, filled)
