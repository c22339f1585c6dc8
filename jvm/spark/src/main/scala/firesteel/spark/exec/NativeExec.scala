package firesteel.spark.exec

import firesteel.plan.{Fragment, Operator}
import firesteel.spark.scan.FileInput
import firesteel.spark.vector.NativeVector
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.{ColumnarToRowExec, SparkPlan}
import org.apache.spark.sql.vectorized.ColumnarBatch

/**
 * A plan node that runs in native code. The topmost of a run of such nodes executes them all, as
 * one fragment for each task.
 */
trait NativeExec extends SparkPlan {

  /** This node and the native nodes below it. Called once this node's subqueries have run. */
  def operator: Operator

  /** The files that the scan at the bottom of the fragment reads. */
  def input: FileInput

  /** Where the fragment's work is counted. */
  def fragmentMetrics: FragmentMetrics

  override def supportsColumnar: Boolean = true

  override def vectorTypes: Option[Seq[String]] =
    Some(output.map(_ => classOf[NativeVector].getName))

  @transient private lazy val batches: RDD[ColumnarBatch] = new FragmentRDD(
    sparkContext,
    Fragment.newBuilder.setRoot(operator).build.toByteArray,
    output.map(_.dataType).toArray,
    input,
    fragmentMetrics
  )

  override protected def doExecuteColumnar(): RDD[ColumnarBatch] = batches

  // Spark's planner adds this conversion itself, but other code may execute the bare node.
  override protected def doExecute(): RDD[InternalRow] = ColumnarToRowExec(this).execute()
}
