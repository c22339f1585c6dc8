package firesteel.spark.runtime

import java.nio.ByteBuffer

import firesteel.plan.Operator
import firesteel.spark.runtime.rules.Repeatable
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.{ColumnarToRowExec, SparkPlan}
import org.apache.spark.sql.vectorized.ColumnarBatch

/** A plan node whose children feed native code. The planner makes Spark's rows enter below it. */
trait NativeConsumer extends SparkPlan {
  override def supportsColumnar: Boolean = true
}

/** A native plan node that Spark's operators can read. */
trait NativeProducer extends NativeConsumer {
  override def vectorTypes: Option[Seq[String]] =
    Some(output.map(_ => classOf[NativeVector].getName))

  // Spark's planner adds this conversion itself, but other code may execute the bare node.
  override protected def doExecute(): RDD[InternalRow] = ColumnarToRowExec(this).execute()
}

/** A plan node that passes on or regroups whole partitions, and so ends its children's fragments. */
trait BlockSource extends NativeProducer {

  /** Its rows, for a fragment above. Each block is valid until the next call of `hasNext`. */
  def blocks: RDD[ByteBuffer]
}

/**
 * A plan node that runs in native code. The topmost of a run of such nodes executes them all, as
 * one fragment for each task.
 */
trait NativeExec extends NativeProducer {

  /** This node's operators, over `fragment.input` of each child. Its subqueries have run. */
  def describe(fragment: FragmentBuilder): Operator.Builder

  /** The most operators that it stacks, apart from those for effects. */
  def operatorCount: Int = 1

  /** Does what `execute` does before a node's own work, for a node that is not executed itself. */
  private[runtime] final def whenPrepared[T](work: => T): T = executeQuery(work)

  @transient private lazy val batches: RDD[ColumnarBatch] = {
    val fragment = new FragmentBuilder(sparkContext)
    fragment.build(fragment.input(this), output, Some(this))
  }

  override protected def doExecuteColumnar(): RDD[ColumnarBatch] = batches
}

/** A native node whose child, if it has one, is Spark's own. */
trait NativeEntry extends NativeExec with Repeatable

/** A native node that reads files, and has [[ScanMetrics]]. A fragment holds at most one. */
trait NativeScan extends NativeExec

/** A native node whose output may have lazy columns, in which a failure travels with its value. */
trait LazyExec extends NativeExec {

  /** As [[describe]], over `fragment.lazyInput` of each child whose lazy columns it can take. */
  def describeLazily(fragment: FragmentBuilder): Described

  /** If so, its reader must be in the same fragment. */
  def mayHaveLazyColumns: Boolean = children.exists {
    case child: LazyExec => child.mayHaveLazyColumns
    case _               => false
  }

  override final def describe(fragment: FragmentBuilder): Operator.Builder =
    fragment.compute(describeLazily(fragment), output, outputSet).operator
}
