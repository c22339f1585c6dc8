package firesteel.spark.runtime

import java.nio.ByteBuffer
import java.util.concurrent.atomic.AtomicLong

import scala.collection.mutable.ArrayBuffer

import firesteel.plan.{Expr, Fragment, Input, Operator, Project, RecordFormat, SharedTable, Zip}
import firesteel.plan.RecordFormat._
import firesteel.spark.common.NativeTypes
import firesteel.spark.expr.{Columns, Effects, ExprEncoder}
import org.apache.spark.SparkContext
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeSet, Expression}
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.types.StructField
import org.apache.spark.sql.vectorized.ColumnarBatch

/** Gathers one fragment, on the driver: its operators, and what its tasks read. */
final class FragmentBuilder private[runtime] (spark: SparkContext) {
  import FragmentBuilder._

  val encoder = new ExprEncoder

  private val inputs = ArrayBuffer.empty[FragmentInput]
  private val nodes = ArrayBuffer.empty[NativeExec]
  private val owners = ArrayBuffer.empty[Option[NativeExec]]
  private val outputs = ArrayBuffer.empty[Int]
  private var slots = 0
  private var files: Option[SplitSource] = None
  private var partitionCount: Option[Int] = None

  /** The nodes that are being described, innermost first. */
  private var path: List[NativeExec] = Nil

  /** The operator that gives the rows of `plan`, within this fragment if it can. */
  def input(plan: SparkPlan): Operator.Builder = plan match {
    case node: NativeExec if hasRoomFor(node) && canScanFor(node) =>
      within(node)(Described(node.describe(this), Columns(node.output))).operator
    case other =>
      val isShuffle = Exchanges.isShuffle(other)
      slot(RecordInput(Fragments.asBlocks(other), isOnDemand = !isShuffle), other.output)
  }

  /** The same, but columns other than the `computed` ones may be lazy. */
  def lazyInput(plan: SparkPlan, computed: => AttributeSet = AttributeSet.empty): Described =
    plan match {
      // The planner bounds how far this goes beyond the usual height.
      case node: LazyExec if node.mayHaveLazyColumns && canScanFor(node) =>
        within(node)(compute(node.describeLazily(this), node.output, computed))
      case other => Described(input(other), Columns(other.output))
    }

  /** `rows`, whose columns are those of `output` and their marks, with none of `columns` lazy. */
  private[runtime] def compute(
      rows: Described,
      output: Seq[Attribute],
      columns: AttributeSet
  ): Described =
    if (!columns.exists(rows.columns.isLazy)) rows
    else Projections(this, rows, output, mayBeLazy = AttributeSet(output) -- columns)

  private def within(node: NativeExec)(describe: => Described): Described = {
    nodes += node
    path ::= node
    val described = node.whenPrepared(describe)
    path = path.tail
    outputs += described.operator.getId
    described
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

  def projection(columns: Seq[Expression], input: Seq[Attribute]): Project.Builder = {
    val from = Columns(input)
    columns.foldLeft(Project.newBuilder)((list, it) => list.addColumns(encoder.encode(it, from)))
  }

  def readFiles(scanned: SplitSource): Unit = files = Some(scanned)

  /** For an operator that makes its own rows. */
  def runInPartitions(count: Int): Unit = partitionCount = Some(count)

  def blockInput(blocks: RDD[ByteBuffer], output: Seq[Attribute]): Operator.Builder =
    slot(RecordInput(blocks, isOnDemand = false), output)

  def cacheInput(records: RDD[ByteBuffer], output: Seq[Attribute]): Operator.Builder =
    slot(RecordInput(records, isOnDemand = false), output, RECORD_FORMAT_COLUMN_BLOCKS)

  /** Batches of any of Spark's column vectors. */
  def columnInput(batches: RDD[ColumnarBatch], output: Seq[Attribute]): Operator.Builder = {
    val types = output.map(_.dataType).toList
    val records = batches.mapPartitions(PlainColumns.records(_, types))
    slot(RecordInput(records, isOnDemand = true), output, RECORD_FORMAT_PLAIN_COLUMNS)
  }

  /**
   * Each partition of `pairs` holds one pair: blocks with the `left` columns, and batches with the
   * `right` columns of the same rows. A block need only be there once its rows' batch has come.
   */
  def zippedInput(
      pairs: RDD[(Iterator[ByteBuffer], Iterator[ColumnarBatch])],
      left: Seq[Attribute],
      right: Seq[Attribute]
  ): Operator.Builder = {
    val types = right.map(_.dataType).toList
    inputs += PairInput(pairs.map { case (blocks, batches) =>
      blocks -> PlainColumns.records(batches, types)
    })
    val sides =
      Seq(nextSlot(left, RECORD_FORMAT_BLOCK), nextSlot(right, RECORD_FORMAT_PLAIN_COLUMNS))
    operator(left ++ right, sides: _*).setZip(Zip.getDefaultInstance)
  }

  def rowInput(rows: RDD[InternalRow], output: Seq[Attribute]): Operator.Builder =
    slot(RowInput(rows, output.map(_.dataType).toArray), output, RECORD_FORMAT_UNSAFE_ROW)

  /** The rows of a native broadcast. An executor's tasks share the `table` made of them. */
  def broadcastInput(plan: SparkPlan, table: Option[SharedTable]): Operator.Builder =
    slot(BroadcastInput(Exchanges.broadcastBlocks(plan), table.map(_.getId)), plan.output)

  private[runtime] def build(
      root: Operator.Builder,
      output: Seq[Attribute],
      origin: Option[NativeExec] = None
  ): RDD[ColumnarBatch] =
    new FragmentRDD(
      spark,
      Fragment.newBuilder.setRoot(root).build.toByteArray,
      output.map(_.dataType).toArray,
      files,
      inputs.toVector,
      partitionCount,
      encoder.hostExpressions,
      FragmentMetrics.of(nodes.toList, owners.toList, outputs.toSet),
      FragmentTimes.of(spark, encoder.hostCauses),
      origin
    )

  private def slot(
      source: FragmentInput,
      output: Seq[Attribute],
      format: RecordFormat = RECORD_FORMAT_BLOCK
  ): Operator.Builder = {
    inputs += source
    nextSlot(output, format)
  }

  private def nextSlot(output: Seq[Attribute], format: RecordFormat): Operator.Builder = {
    slots += 1
    operator(output).setInput(Input.newBuilder.setSlot(slots - 1).setFormat(format))
  }

  private def hasRoomFor(node: NativeExec): Boolean = (node :: path).map(height).sum <= MaxHeight

  private def canScanFor(node: NativeExec): Boolean = files.isEmpty || !scans(node)
}

object FragmentBuilder {

  /** Native code recurses through a fragment's operators, on a stack of the JVM's. */
  private val MaxHeight = 60

  /** The most operators that [[OnceColumns]] adds. */
  private val EffectOperators = 3

  private val tableIds = new AtomicLong

  def newSharedTable(): SharedTable = SharedTable.newBuilder.setId(tableIds.incrementAndGet).build

  /** The most operators that `node` stacks. */
  private def height(node: NativeExec): Int =
    node.operatorCount + (if (node.expressions.exists(Effects.runsOnce)) EffectOperators else 0)

  private def scans(plan: SparkPlan): Boolean = plan match {
    case _: NativeScan    => true
    case node: NativeExec => node.children.exists(scans)
    case _                => false
  }
}
