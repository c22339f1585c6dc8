package firesteel.spark.planner

import firesteel.spark.cache.CacheSerializer
import firesteel.spark.exchange.FiresteelShuffleReadExec
import firesteel.spark.runtime.{AsRowsExec, Exchanges, NativeConsumer, NativeEntry}
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.{ColumnarToRowExec, RowToColumnarExec, SparkPlan}
import org.apache.spark.sql.execution.exchange.Exchange

/** Corrects the conversions that Spark has put around native nodes. */
private[spark] object Transitions extends Rule[SparkPlan] {

  /** Whether native code can read the output of `plan` as it is. */
  def isNative(plan: SparkPlan): Boolean =
    plan.isInstanceOf[NativeConsumer] || Exchanges.isShuffle(plan) || Exchanges.isBroadcast(plan)

  override def apply(plan: SparkPlan): SparkPlan = {
    val fed = plan.transformUp {
      case AsRowsExec(rows)     => rows
      case entry: NativeEntry   => entry
      case node: NativeConsumer => node.mapChildren(feed)
      case ColumnarToRowExec(stage)
          if Exchanges.isShuffle(stage) && !stage.isInstanceOf[Exchange] =>
        ColumnarToRowExec(FiresteelShuffleReadExec(stage))
    }
    ShareBroadcasts(fed) match {
      // An adaptive stage must end in its exchange.
      case ColumnarToRowExec(exchange: Exchange) if isNative(exchange) => exchange
      // Only a cache asks for a whole plan's columns.
      case rows: RowToColumnarExec if CacheSerializer.isConfigured(conf) => feed(rows)
      case other                                                         => other
    }
  }

  private def feed(child: SparkPlan): SparkPlan = child match {
    case _ if isNative(child)    => child
    case RowToColumnarExec(rows) => Entry.node(rows, conf)
    case otherVectors            => Entry.node(otherVectors, conf)
  }
}
