package firesteel.spark.sinks

import java.io.OutputStream

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{BoundReference, UnsafeProjection}
import org.apache.spark.sql.types.DataType
import org.apache.spark.sql.vectorized.ColumnarBatch

/**
 * The files that a task's fragment encodes, each as one row of its keys. [[copyTo]] must follow each
 * call of `next`.
 *
 * @param pieces
 *   the output of `WriteParquet`
 */
private final class EncodedFiles(pieces: Iterator[ColumnarBatch], keyTypes: Seq[DataType])
    extends Iterator[InternalRow] {
  import EncodedFiles._

  private val keysOf = UnsafeProjection.create(keyTypes.zipWithIndex.map { case (kind, at) =>
    BoundReference(FirstKey + at, kind, nullable = true)
  })

  private var firstPiece: ColumnarBatch = _
  private var inputFailure: Option[Throwable] = None
  private var lastRows = 0L

  /** The rows of the file that was copied last. */
  def rowCount: Long = lastRows

  // Spark meets a failure of its input here, and reports it otherwise than one of its writer.
  override def hasNext: Boolean = {
    inputFailure.foreach(failure => throw failure)
    pieces.hasNext
  }

  override def next(): InternalRow = {
    firstPiece = pieces.next()
    keysOf(firstPiece.getRow(0))
  }

  def copyTo(out: OutputStream): Unit = {
    lastRows = 0
    var piece = Option(firstPiece)
    while (piece.isDefined) {
      val row = piece.get.getRow(0)
      out.write(row.getBinary(Bytes))
      if (row.isNullAt(Rows)) piece = nextPiece()
      else {
        lastRows = row.getLong(Rows)
        piece = None
      }
    }
  }

  private def nextPiece(): Option[ColumnarBatch] =
    try Some(pieces.next())
    catch {
      case failure: EncodingFailure => throw failure.getCause
      case failure: Exception =>
        inputFailure = Some(failure)
        None
    }
}

private object EncodedFiles {
  private val Bytes = 0
  private val Rows = 1
  private val FirstKey = 2
}
