package firesteel.spark.planner

import firesteel.spark.runtime.rules.{OperatorFacts, Repeatable}
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.adaptive.{AdaptiveSparkPlanExec, AQEShuffleReadExec}
import org.apache.spark.sql.execution.columnar.InMemoryTableScanExec

/** What is known of the nodes that have no rule. */
private final class SparkOnlyFacts(node: SparkPlan) extends OperatorFacts(node) {
  override def isWorthMarking: Boolean = node match {
    case _: joins.CartesianProductExec => true
    case _ => node.nodeName.contains("Window") || node.nodeName.endsWith("EvalPython")
  }

  override def repeats: Boolean = node match {
    case _: FileSourceScanExec | _: RangeExec | _: LocalTableScanExec => true
    case _: AQEShuffleReadExec                                        => true
    case _: Repeatable                                                => true
    case _                                                            => false
  }

  override def readsAtWill: Boolean =
    node.isInstanceOf[ObjectProducerExec] || node.isInstanceOf[BaseScriptTransformationExec]

  override def hasEffects: Boolean = node match {
    case _: CollectMetricsExec | _: ObjectConsumerExec | _: ObjectProducerExec => true
    case _: BaseScriptTransformationExec                                       => true
    // Adaptive execution drops an RDD that a join does not need, just as the native join does.
    case _: RDDScanExec => !node.conf.adaptiveExecutionEnabled
    case scan: InMemoryTableScanExec =>
      val filling = scan.relation.cachedPlan match {
        case adaptive: AdaptiveSparkPlanExec => adaptive.inputPlan
        case other                           => other
      }
      !scan.relation.cacheBuilder.isCachedColumnBuffersLoaded &&
      filling.exists(OperatorKinds.factsOf(_).hasEffects)
    case _ => super.hasEffects
  }

  /** A leaf may stand for operators that are planned elsewhere, as a stage or a cache does. */
  override def hasRequestedOrder: Boolean =
    node.children.isEmpty && node.logicalLink.exists(RequestedOrder.showsIn)
}
