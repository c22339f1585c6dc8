package firesteel.spark.planner

import firesteel.spark.runtime.rules.Repeatable
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, SortOrder}
import org.apache.spark.sql.catalyst.expressions.codegen.{CodegenContext, ExprCode}
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.connector.write.WriterCommitMessage
import org.apache.spark.sql.execution.{CodegenSupport, SparkPlan, UnaryExecNode}
import org.apache.spark.sql.execution.datasources.WriteFilesSpec
import org.apache.spark.sql.vectorized.ColumnarBatch

/**
 * Says in EXPLAIN why its child stays with Spark, and passes everything through. Its text avoids
 * the word "Firesteel", so that a search for that word finds native nodes only.
 */
final case class NotAcceleratedExec(reason: String, child: SparkPlan)
    extends UnaryExecNode
    with CodegenSupport
    with Repeatable {

  override def simpleString(maxFields: Int): String = s"$nodeName [firesteel: $reason]"

  override def verboseStringWithOperatorId(): String = s"\n$formattedNodeName\nReason: $reason\n"

  override def output: Seq[Attribute] = child.output

  override def outputPartitioning: Partitioning = child.outputPartitioning

  override def outputOrdering: Seq[SortOrder] = child.outputOrdering

  override def supportsColumnar: Boolean = child.supportsColumnar

  override def supportsRowBased: Boolean = child.supportsRowBased

  override def vectorTypes: Option[Seq[String]] = child.vectorTypes

  override protected def doExecute(): RDD[InternalRow] = child.execute()

  override protected def doExecuteColumnar(): RDD[ColumnarBatch] = child.executeColumnar()

  override protected def doExecuteWrite(spec: WriteFilesSpec): RDD[WriterCommitMessage] =
    child.executeWrite(spec)

  override def executeCollect(): Array[InternalRow] = child.executeCollect()

  // It must not split generated code, which would change the order that Spark evaluates in.
  override def supportCodegen: Boolean = child match {
    case generated: CodegenSupport => generated.supportCodegen && !supportsColumnar
    case _                         => false
  }

  override def inputRDDs(): Seq[RDD[InternalRow]] = child.asInstanceOf[CodegenSupport].inputRDDs()

  override protected def doProduce(context: CodegenContext): String =
    child.asInstanceOf[CodegenSupport].produce(context, this)

  override def doConsume(context: CodegenContext, input: Seq[ExprCode], row: ExprCode): String =
    consume(context, input)

  override protected def doCanonicalize(): SparkPlan = child.canonicalized

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}

object NotAcceleratedExec {
  private val MaxHeight = 150

  /** The reason of a mark that [[removeIfTall]] took off this node, for reports. */
  val RemovedReason: TreeNodeTag[String] = TreeNodeTag("firesteel.reason")

  /** Adaptive execution finds a node's logical plan in its tags, so the mark has them too. */
  def around(plan: SparkPlan, reason: String): SparkPlan = {
    val mark = NotAcceleratedExec(reason, plan)
    mark.copyTagsFrom(plan)
    mark
  }

  /** Spark generates code by recursion, and in a tall plan marks could overflow its stack. */
  def removeIfTall(plan: SparkPlan): SparkPlan = {
    def height(node: SparkPlan): Int = 1 + node.children.map(height).foldLeft(0)(_ max _)
    if (height(plan) <= MaxHeight) plan
    else {
      plan.transformUp {
        case mark: NotAcceleratedExec if mark.supportCodegen =>
          mark.child.setTagValue(RemovedReason, mark.reason)
          mark.child
      }
    }
  }

  def removeAll(plan: SparkPlan): SparkPlan =
    plan.transformUp { case NotAcceleratedExec(_, child) => child }
}
