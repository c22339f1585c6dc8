package firesteel.spark.planner

import firesteel.spark.operators.{FiresteelCoalesceExec, FiresteelJoinExec}
import org.apache.spark.sql.catalyst.optimizer.{BuildLeft, BuildRight, BuildSide}
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.joins._

/** Spark's four joins, in the terms of the native one. */
private[spark] object Joins {

  /** `left` and `right` replace the children of `join`. */
  def native(join: BaseJoinExec, left: SparkPlan, right: SparkPlan): SparkPlan = {
    val buildSide = broadcastSide(join).getOrElse {
      if (SizeEstimate.bytes(left) < SizeEstimate.bytes(right)) BuildLeft else BuildRight
    }
    def input(child: SparkPlan, side: BuildSide) =
      if (side != buildSide && needsOneTask(join)) FiresteelCoalesceExec(1, child) else child
    FiresteelJoinExec(
      join.leftKeys,
      join.rightKeys,
      join.joinType,
      buildSide,
      join.condition,
      input(left, BuildLeft),
      input(right, BuildRight),
      isBroadcast = broadcastSide(join).isDefined,
      isNullAware = Some(join)
        .collect { case hash: BroadcastHashJoinExec => hash }
        .exists(_.isNullAwareAntiJoin),
      isSkewJoin = Some(join)
        .collect { case shuffled: ShuffledJoin => shuffled }
        .exists(_.isSkewJoin)
    )
  }

  /** The child that is broadcast, if `plan` is such a join. */
  def broadcastChild(plan: SparkPlan): Option[SparkPlan] =
    broadcastSide(plan).map(side => plan.children(if (side == BuildLeft) 0 else 1))

  def probeSide(join: BaseJoinExec): SparkPlan =
    if (broadcastSide(join).contains(BuildLeft)) join.right else join.left

  /** Whether one task must see all probe rows, to know which broadcast rows have a match. */
  def needsOneTask(join: BaseJoinExec): Boolean =
    broadcastSide(join).exists(FiresteelJoinExec.tracksBuildRows(join.joinType, _))

  def broadcastSide(plan: SparkPlan): Option[BuildSide] = Some(plan).collect {
    case join: BroadcastHashJoinExec       => join.buildSide
    case join: BroadcastNestedLoopJoinExec => join.buildSide
  }
}
