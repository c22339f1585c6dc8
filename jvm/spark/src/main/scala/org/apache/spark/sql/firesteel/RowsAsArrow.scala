package org.apache.spark.sql.firesteel

import java.io.ByteArrayOutputStream
import java.nio.channels.Channels

import org.apache.arrow.vector.{VectorSchemaRoot, VectorUnloader}
import org.apache.arrow.vector.ipc.WriteChannel
import org.apache.arrow.vector.ipc.message.MessageSerializer
import org.apache.spark.TaskContext
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{UnsafeProjection, UnsafeRow}
import org.apache.spark.sql.execution.arrow.ArrowWriter
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.util.ArrowUtils

/** The messages of an Arrow stream, by Spark's own writer. */
final class RowsAsArrow(schema: StructType, timeZone: String) extends Serializable {
  private val MessageBytes = 2 << 20

  def schemaMessage: Array[Byte] = serialized(MessageSerializer.serialize(_, arrowSchema))

  /** For rows that native code cannot take. */
  def batchMessages(rows: Iterator[InternalRow], task: TaskContext): Iterator[Array[Byte]] = {
    val allocator = ArrowUtils.rootAllocator.newChildAllocator("firesteel", 0, Long.MaxValue)
    val root = VectorSchemaRoot.create(arrowSchema, allocator)
    task.addTaskCompletionListener[Unit] { _ =>
      root.close()
      allocator.close()
    }
    val writer = ArrowWriter.create(root)
    lazy val toUnsafe = UnsafeProjection.create(schema)
    Iterator.continually(rows).takeWhile(_.hasNext).map { _ =>
      var bytes = 0L
      while (bytes < MessageBytes && rows.hasNext) {
        val row = rows.next() match {
          case unsafe: UnsafeRow => unsafe
          case other             => toUnsafe(other)
        }
        writer.write(row)
        bytes += math.max(row.getSizeInBytes, 1)
      }
      writer.finish()
      val batch = new VectorUnloader(root).getRecordBatch
      try serialized(MessageSerializer.serialize(_, batch))
      finally {
        batch.close()
        writer.reset()
      }
    }
  }

  private def arrowSchema = ArrowUtils.toArrowSchema(schema, timeZone, true, false)

  private def serialized(write: WriteChannel => Any): Array[Byte] = {
    val bytes = new ByteArrayOutputStream
    write(new WriteChannel(Channels.newChannel(bytes)))
    bytes.toByteArray
  }
}
