package firesteel.spark.report

import java.util.concurrent.TimeUnit.MILLISECONDS

import firesteel.spark.runtime.FragmentTimes
import org.apache.spark.scheduler.{AccumulableInfo, StageInfo, TaskInfo}

/**
 * The time of a finished stage. Its tasks have `measured` native code, and Spark's expressions within it.
 * Spark's generated code has no time for each operator, so the stage's obstacles share the rest equally.
 */
private[report] final class StageTimes(stage: StageInfo, measured: Costs) {
  private val metrics = Option(stage.taskMetrics)
  private val runTime = metrics.fold(0L)(it => MILLISECONDS.toNanos(it.executorRunTime))
  private val hasWritten = metrics.exists(_.outputMetrics.recordsWritten > 0)
  private val isStartedBySql = stage.details.startsWith("org.apache.spark.sql.")
  private val metricIds = stage.accumulables.keys.toList

  /** As a stage of the query that has these `parts`. */
  def costsWithin(parts: Seq[PlanPart]): Costs = {
    val own = parts.filter(part => metricIds.exists(part.metricIds))
    val writer =
      Some(Obstacle.LibrarysWriter).filter(_ => hasWritten && !own.exists(_.commitsFiles))
    costsWith((own.flatMap(_.obstacles) ++ writer).distinct)
  }

  /** As a stage that belongs to no query. Spark SQL starts such jobs too, while it plans. */
  def costsAlone: Costs = costsWith(
    Seq(if (isStartedBySql) Obstacle.Discovery else Obstacle.OutsideSql)
  )

  /** With all of its time for one obstacle. */
  def costsAs(obstacle: Obstacle): Costs =
    Costs(measured.native, Map(obstacle -> math.max(runTime - measured.native, 0)))

  /** An obstacle that only follows from the others gets none of the time. */
  private def costsWith(obstacles: Seq[Obstacle]): Costs = {
    val rest = math.max(runTime - measured.total, 0)
    val blamed = Some(obstacles.filterNot(_.isConsequence)).filter(_.nonEmpty).getOrElse(obstacles)
    if (blamed.isEmpty) measured + Costs(other = rest)
    else measured + Costs(obstacles = blamed.map(_ -> rest / blamed.length).toMap)
  }
}

private[report] object StageTimes {

  /** A stage's own values would not do: they include all earlier stages that ran the same RDD. */
  def measuredBy(task: TaskInfo): Costs = task.accumulables.foldLeft(Costs()) { (costs, metric) =>
    metric.name match {
      case Some(FragmentTimes.Native) => costs + Costs(native = timeOf(metric))
      case Some(FragmentTimes.InSpark(cause)) =>
        costs + Costs(obstacles = Map(Obstacle.ofExpression(cause) -> timeOf(metric)))
      case _ => costs
    }
  }

  private def timeOf(metric: AccumulableInfo): Long =
    metric.update.collect { case nanoseconds: Long => nanoseconds }.getOrElse(0L)
}
