package firesteel.spark.report.compare

import firesteel.spark.common.JavaBytes
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.logical.{RepartitionByExpression, Sort}
import org.apache.spark.sql.execution.{LogicalRDD, QueryExecution, SQLExecution}
import org.apache.spark.sql.types._

/**
 * Finds the rows that two runs of a query do not share, on the executors. Stock Spark does the sorting,
 * and so has the last word.
 *
 * The rows are sorted twice: first so that equal ones cancel, and then so that those which are left
 * meet the ones that differ from them only in rounding.
 */
private[report] final class RowComparison(
    stock: QueryExecution,
    native: QueryExecution,
    tolerance: Double
) {
  import RowComparison._

  private val session = stock.sparkSession

  def run(): Outcome = {
    // Copies, so that the tasks do not take this object along.
    val (schema, allowed) = (stock.analyzed.schema, tolerance)
    val timeZone = session.sessionState.conf.sessionLocalTimeZone
    val both = entries(stock, surplus = 1).union(entries(native, surplus = -1))
    val left = inOrder(both)(_.mapPartitions(rows => regrouped(cancelled(rows), schema)))
    val outcomes = inOrder(left) { sorted =>
      sorted
        .mapPartitions { rows =>
          val pairing = new Pairing(schema, allowed, timeZone)
          rows.foreach(it => pairing.add(rowOf(it, schema), it.getLong(Surplus)))
          Iterator(JavaBytes.of(pairing.finish()))
        }
        .collect()
    }
    outcomes.map(JavaBytes.read[Outcome]).foldLeft(Outcome())(_ + _)
  }

  private def entries(execution: QueryExecution, surplus: Long): RDD[InternalRow] = {
    val schema = execution.analyzed.schema
    SQLExecution.withNewExecutionId(execution)(execution.toRdd).mapPartitions { rows =>
      val (fingerprint, toUnsafe) =
        (new Fingerprint(schema, keepsFloats = false), UnsafeProjection.create(schema))
      rows.map(row => InternalRow(fingerprint.of(row)._1, 0.0, surplus, toUnsafe(row).getBytes))
    }
  }

  /** Uses the `entries` in partitions by their hashes, and sorted by those and their positions. */
  private def inOrder[T](entries: RDD[InternalRow])(use: RDD[InternalRow] => T): T = {
    val columns = Entry.map(it => AttributeReference(it.name, it.dataType, nullable = false)())
    val shuffled =
      RepartitionByExpression(Seq(columns(Hash)), LogicalRDD(columns, entries)(session), None)
    val order = Seq(Hash, Position).map(at => SortOrder(columns(at), Ascending))
    val execution = session.sessionState.executePlan(Sort(order, global = false, shuffled))
    SQLExecution.withNewExecutionId(execution)(use(execution.toRdd))
  }
}

private object RowComparison {
  private val Entry = new StructType()
    .add("hash", LongType)
    .add("position", DoubleType)
    .add("surplus", LongType)
    .add("row", BinaryType)
  private val Hash = 0
  private val Position = 1
  private val Surplus = 2
  private val Bytes = 3

  /** One entry for each hash whose surpluses do not add up to 0. */
  private def cancelled(sorted: Iterator[InternalRow]): Iterator[InternalRow] = {
    val entries = sorted.buffered
    val sums = Iterator.continually(entries).takeWhile(_.hasNext).map { _ =>
      val (hash, bytes) = (entries.head.getLong(Hash), entries.head.getBinary(Bytes))
      var surplus = 0L
      while (entries.hasNext && entries.head.getLong(Hash) == hash)
        surplus += entries.next().getLong(Surplus)
      InternalRow(hash, 0.0, surplus, bytes)
    }
    sums.filter(_.getLong(Surplus) != 0)
  }

  /** The same entries, with hashes that leave out floating-point values. */
  private def regrouped(
      entries: Iterator[InternalRow],
      schema: StructType
  ): Iterator[InternalRow] = {
    val fingerprint = new Fingerprint(schema, keepsFloats = true)
    entries.map { entry =>
      val (hash, floats) = fingerprint.of(rowOf(entry, schema))
      InternalRow(
        hash,
        Pairing.position(floats),
        entry.getLong(Surplus),
        entry.getBinary(Bytes)
      )
    }
  }

  private def rowOf(entry: InternalRow, schema: StructType): InternalRow = {
    val (row, bytes) = (new UnsafeRow(schema.length), entry.getBinary(Bytes))
    row.pointTo(bytes, bytes.length)
    row
  }
}
