package firesteel.spark.planner

import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.aggregate._
import org.apache.spark.sql.execution.exchange.{BroadcastExchangeExec, ShuffleExchangeExec}
import org.apache.spark.sql.execution.joins._

/** Spark's operators that have a native counterpart, by the name in their setting. */
private[spark] object OperatorKinds {
  val FromRows = "fromRows"
  val KeyFilter = "keyFilter"
  val Python = "python"

  val Replaced: Seq[(String, Seq[Class[_]])] = Seq(
    "filter" -> Seq(classOf[FilterExec]),
    "project" -> Seq(classOf[ProjectExec]),
    "expand" -> Seq(classOf[ExpandExec]),
    "limit" -> Seq(classOf[LocalLimitExec], classOf[GlobalLimitExec], classOf[CollectLimitExec]),
    "union" -> Seq(classOf[UnionExec]),
    "coalesce" -> Seq(classOf[CoalesceExec]),
    "sort" -> Seq(classOf[SortExec]),
    "topK" -> Seq(classOf[TakeOrderedAndProjectExec]),
    "aggregate" ->
      Seq(classOf[HashAggregateExec], classOf[ObjectHashAggregateExec], classOf[SortAggregateExec]),
    "join" -> Seq(
      classOf[SortMergeJoinExec],
      classOf[ShuffledHashJoinExec],
      classOf[BroadcastHashJoinExec],
      classOf[BroadcastNestedLoopJoinExec]
    ),
    "shuffle" -> Seq(classOf[ShuffleExchangeExec]),
    "broadcast" -> Seq(classOf[BroadcastExchangeExec])
  )

  val Names: Seq[String] = Replaced.map(_._1) ++ Seq(FromRows, KeyFilter, Python)

  def of(plan: SparkPlan): Option[String] =
    Replaced.collectFirst { case (name, classes) if classes.contains(plan.getClass) => name }
}
