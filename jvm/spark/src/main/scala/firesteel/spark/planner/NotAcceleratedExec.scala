package firesteel.spark.planner

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, SortOrder}
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution.{SparkPlan, UnaryExecNode}
import org.apache.spark.sql.vectorized.ColumnarBatch

/**
 * Says in EXPLAIN why its child stays with Spark, and passes everything through. Its text avoids
 * the word "Firesteel", so that a search for that word finds native nodes only.
 */
final case class NotAcceleratedExec(reason: String, child: SparkPlan) extends UnaryExecNode {
  override def simpleString(maxFields: Int): String = s"$nodeName [firesteel: $reason]"

  override def verboseStringWithOperatorId(): String = s"\n$formattedNodeName\nReason: $reason\n"

  override def output: Seq[Attribute] = child.output

  override def outputPartitioning: Partitioning = child.outputPartitioning

  override def outputOrdering: Seq[SortOrder] = child.outputOrdering

  override def supportsColumnar: Boolean = child.supportsColumnar

  override def vectorTypes: Option[Seq[String]] = child.vectorTypes

  override protected def doExecute(): RDD[InternalRow] = child.execute()

  override protected def doExecuteColumnar(): RDD[ColumnarBatch] = child.executeColumnar()

  override protected def doCanonicalize(): SparkPlan = child.canonicalized

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}
