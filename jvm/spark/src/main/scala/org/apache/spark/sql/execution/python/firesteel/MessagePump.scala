package org.apache.spark.sql.execution.python.firesteel

import java.io.OutputStream

import org.apache.spark.unsafe.Platform
import org.apache.spark.unsafe.types.UTF8String

/** Copies the pieces of Arrow messages from native memory to a Python worker. */
private[firesteel] final class MessagePump(pieces: Iterator[UTF8String], call: PythonCall) {
  private val sent = call.metrics("pythonDataSent")
  private var onHeap = Array.emptyByteArray

  /** Returns false if no piece is left. */
  def sendNext(worker: OutputStream): Boolean = pieces.hasNext && {
    val piece = pieces.next()
    if (onHeap.length < piece.numBytes) onHeap = new Array[Byte](piece.numBytes)
    piece.writeToMemory(onHeap, Platform.BYTE_ARRAY_OFFSET.toLong)
    worker.write(onHeap, 0, piece.numBytes)
    sent.add(piece.numBytes.toLong)
    true
  }
}
