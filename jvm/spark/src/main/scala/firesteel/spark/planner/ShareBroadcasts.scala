package firesteel.spark.planner

import firesteel.spark.exchange.FiresteelBroadcastExchangeExec
import firesteel.spark.runtime.{Exchanges, NativeProducer}
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.catalyst.trees.TreePattern.IN_SUBQUERY_EXEC
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.exchange.BroadcastExchangeExec

/** Lets Spark's joins and partition pruning read native broadcasts. Runs after the transitions. */
object ShareBroadcasts extends Rule[SparkPlan] {
  override def apply(plan: SparkPlan): SparkPlan = shareWithPruning(plan.transformUp {
    case ColumnarToRowExec(child) if Exchanges.isBroadcast(child) => child
  })

  /**
   * Without adaptive execution, a pruning subquery has its own copy of the join's exchange. Spark
   * later merges the two if they are equal, so the copy must be native when the join's is.
   */
  private def shareWithPruning(plan: SparkPlan): SparkPlan = {
    lazy val natives = plan.collect { case native: FiresteelBroadcastExchangeExec => native }
    def hasNativeEqual(exchange: BroadcastExchangeExec) = natives.exists { native =>
      native.mode.canonicalized == exchange.mode.canonicalized &&
      native.output.map(_.exprId) == exchange.output.map(_.exprId)
    }
    plan.transformAllExpressionsWithPruning(_.containsPattern(IN_SUBQUERY_EXEC)) {
      case test: InSubqueryExec =>
        test.plan match {
          case subquery @ SubqueryBroadcastExec(_, _, _, copy: BroadcastExchangeExec)
              if hasNativeEqual(copy) =>
            val native = FiresteelBroadcastExchangeExec(copy.mode, columnar(copy.child))
            test.withNewPlan(subquery.copy(child = native))
          case _ => test
        }
    }
  }

  /** Undoes the conversion to rows at the top of a finished plan. */
  private def columnar(plan: SparkPlan): SparkPlan = plan match {
    case WholeStageCodegenExec(ColumnarToRowExec(InputAdapter(child))) if givesNativeRows(child) =>
      child
    case ColumnarToRowExec(child) if givesNativeRows(child)            => child
    case _ if givesNativeRows(plan)                                    => plan
    case WholeStageCodegenExec(range: RangeExec)                       => Entry.node(range, conf)
    case WholeStageCodegenExec(ColumnarToRowExec(InputAdapter(child))) => Entry.node(child, conf)
    case _                                                             => Entry.node(plan, conf)
  }

  private def givesNativeRows(plan: SparkPlan): Boolean =
    plan.isInstanceOf[NativeProducer] || Exchanges.isShuffle(plan)
}
