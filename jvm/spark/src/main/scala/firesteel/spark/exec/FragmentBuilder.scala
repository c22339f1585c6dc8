package firesteel.spark.exec

import java.nio.ByteBuffer
import java.util.concurrent.atomic.AtomicLong

import scala.collection.mutable.ArrayBuffer

import firesteel.plan.{Expr, Fragment, Input, Operator, Project, SharedTable}
import firesteel.spark.NativeTypes
import firesteel.spark.exchange.Exchanges
import firesteel.spark.expr.ExprEncoder
import firesteel.spark.scan.{FileInput, FiresteelScanExec}
import org.apache.spark.SparkContext
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression}
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.types.StructField
import org.apache.spark.sql.vectorized.ColumnarBatch

/** Gathers one fragment, on the driver: its operators, and what its tasks read. */
final class FragmentBuilder private[exec] (spark: SparkContext) {
  import FragmentBuilder._

  val encoder = new ExprEncoder

  private val inputs = ArrayBuffer.empty[FragmentInput]
  private val nodes = ArrayBuffer.empty[NativeExec]
  private val owners = ArrayBuffer.empty[Option[NativeExec]]
  private val outputs = ArrayBuffer.empty[Int]
  private var files: Option[FileInput] = None

  /** The nodes that are being described, innermost first. */
  private var path: List[NativeExec] = Nil

  /** The operator that gives the rows of `plan`, within this fragment if it can. */
  def input(plan: SparkPlan): Operator.Builder = plan match {
    case node: NativeExec if fits(node) =>
      nodes += node
      path ::= node
      val described = node.whenPrepared(node.describe(this))
      path = path.tail
      outputs += described.getId
      described
    case other => blockInput(Fragments.asBlocks(other), other.output)
  }

  /** A new operator, whose time counts for the node that is being described. */
  def operator(output: Seq[Attribute], children: Operator.Builder*): Operator.Builder = {
    val builder = Operator.newBuilder.setId(owners.length)
    owners += path.headOption
    output.foreach { column =>
      builder.addOutput(NativeTypes.toField(StructField("", column.dataType), withIds = false))
    }
    children.foldLeft(builder)(_.addInputs(_))
  }

  def encode(expression: Expression, input: Seq[Attribute]): Expr =
    encoder.encode(expression, input)

  def projection(columns: Seq[Expression], input: Seq[Attribute]): Project.Builder =
    columns.foldLeft(Project.newBuilder)((list, column) => list.addColumns(encode(column, input)))

  def readFiles(scanned: FileInput): Unit = files = Some(scanned)

  def blockInput(blocks: RDD[ByteBuffer], output: Seq[Attribute]): Operator.Builder =
    slot(BlockInput(blocks), output)

  def rowInput(rows: RDD[InternalRow], output: Seq[Attribute]): Operator.Builder =
    slot(RowInput(rows, output.map(_.dataType).toArray), output)

  /** The rows of a native broadcast. An executor's tasks share the `table` made of them. */
  def broadcastInput(plan: SparkPlan, table: Option[SharedTable]): Operator.Builder =
    slot(BroadcastInput(Exchanges.broadcastBlocks(plan), table.map(_.getId)), plan.output)

  private[exec] def build(root: Operator.Builder, output: Seq[Attribute]): RDD[ColumnarBatch] =
    new FragmentRDD(
      spark,
      Fragment.newBuilder.setRoot(root).build.toByteArray,
      output.map(_.dataType).toArray,
      files,
      inputs.toVector,
      encoder.hostExpressions,
      FragmentMetrics.of(nodes.toList, owners.toList, outputs.toSet)
    )

  private def slot(source: FragmentInput, output: Seq[Attribute]): Operator.Builder = {
    val input = Input.newBuilder.setSlot(inputs.length).setIsRows(source.isInstanceOf[RowInput])
    inputs += source
    operator(output).setInput(input)
  }

  private def fits(node: NativeExec): Boolean =
    path.map(height).sum + height(node) <= MaxHeight && !(files.isDefined && scans(node))
}

object FragmentBuilder {

  /** Leaves room for an `Input` below and a `Partition` above, in a fragment's 64 levels. */
  private val MaxHeight = 60

  private val tableIds = new AtomicLong

  def newSharedTable(): SharedTable = SharedTable.newBuilder.setId(tableIds.incrementAndGet).build

  /** The most operators that `node` stacks. */
  private def height(node: NativeExec): Int = node match {
    case _: BaseAggregateExec => 3
    case _                    => 1
  }

  private def scans(plan: SparkPlan): Boolean = plan match {
    case _: FiresteelScanExec => true
    case node: NativeExec     => node.children.exists(scans)
    case _                    => false
  }
}
