package firesteel.spark.report

import firesteel.spark.exchange.FiresteelShuffleReadExec
import firesteel.spark.planner.NotAcceleratedExec
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.adaptive._

/** A node that does no work of its own, and the plan inside it. */
private[report] object Wrapper {
  def unapply(node: SparkPlan): Option[SparkPlan] = Some(node).collect {
    case adaptive: AdaptiveSparkPlanExec => adaptive.executedPlan
    case stage: QueryStageExec           => stage.plan
    case subquery: BaseSubqueryExec      => subquery.child
    case _: WholeStageCodegenExec | _: InputAdapter | _: AQEShuffleReadExec |
        _: FiresteelShuffleReadExec | _: NotAcceleratedExec =>
      node.children.head
  }
}
