package firesteel.spark.report

import scala.collection.mutable

import firesteel.spark.common.Settings
import org.apache.spark.SparkContext
import org.apache.spark.scheduler._
import org.apache.spark.sql.execution.SQLExecution.EXECUTION_ID_KEY
import org.apache.spark.sql.execution.ui.{
  SparkListenerSQLExecutionEnd,
  SparkListenerSQLExecutionStart
}
import org.apache.spark.sql.firesteel.ReportInternals
import org.slf4j.LoggerFactory

/** A finished query. Its id is that of Spark's SQL tab. */
private[report] final case class QueryCosts(id: Long, description: String, costs: Costs)

/** Adds up what the application's tasks spend their time on. It keeps no plan. */
private[report] final class Ledger(spark: SparkContext) extends SparkListener {
  import Ledger._

  private val log = LoggerFactory.getLogger(getClass)
  private val running = mutable.LinkedHashMap.empty[Long, RunningQuery]
  private val stages = mutable.LinkedHashMap.empty[Int, RunningStage]
  private val recent = mutable.LinkedHashMap.empty[Long, Costs]
  private var costliest = List.empty[QueryCosts]
  private var finished = Costs()

  /** Of the queries and jobs that have ended. */
  def total: Costs = synchronized(finished)

  def costliestQueries: Seq[QueryCosts] = synchronized(costliest)

  /** Of a query that has just ended. */
  def of(query: Long): Costs = synchronized(recent.getOrElse(query, Costs()))

  override def onStageSubmitted(event: SparkListenerStageSubmitted): Unit = synchronized {
    val query = Option(event.properties).flatMap(it => Option(it.getProperty(EXECUTION_ID_KEY)))
    put(stages, event.stageInfo.stageId, new RunningStage(query.map(_.toLong)), MaxRunning)
  }

  override def onTaskEnd(event: SparkListenerTaskEnd): Unit = synchronized {
    stages.get(event.stageId).foreach(_.measured += StageTimes.measuredBy(event.taskInfo))
  }

  override def onStageCompleted(event: SparkListenerStageCompleted): Unit = synchronized {
    val stage = stages.remove(event.stageInfo.stageId)
    val times = new StageTimes(event.stageInfo, stage.fold(Costs())(_.measured))
    stage.flatMap(_.query).flatMap(running.get) match {
      case Some(query) => query.stages += times
      case None        => finished += times.costsAlone
    }
  }

  override def onOtherEvent(event: SparkListenerEvent): Unit = synchronized {
    event match {
      case start: SparkListenerSQLExecutionStart =>
        val isComparison = start.modifiedConfigs.contains(ComparisonMark)
        val query = new RunningQuery(describe(start), isEnabled(start), isComparison)
        put(running, start.executionId, query, MaxRunning)
      case end: SparkListenerSQLExecutionEnd =>
        running.remove(end.executionId).filter(_.stages.nonEmpty).foreach(finish(_, end))
      case _ =>
    }
  }

  override def onApplicationEnd(end: SparkListenerApplicationEnd): Unit = {
    val costs = total
    val obstacles = costs.ranked.take(LoggedObstacles).map { it =>
      f"\n  ${100 * it.share}%3.0f%% ${it.name}: ${it.reason.mkString}. ${it.advice.mkString}"
    }
    if (costs.total > 0) log.info(s"Firesteel: ${costs.headline}.${obstacles.mkString}")
    Ledger.forget(this)
  }

  private def finish(query: RunningQuery, end: SparkListenerSQLExecutionEnd): Unit = {
    // A query that failed in planning has no stages, so asking for the plan makes none.
    lazy val parts =
      ReportInternals.executionOf(end).toList.flatMap(it => PlanParts.of(it.executedPlan))
    def costsOf(stage: StageTimes) =
      if (!query.isEnabled) stage.costsAs(Obstacle.SwitchedOff)
      else if (parts.exists(_.readsDeltaLog)) stage.costsAs(Obstacle.DeltaLog)
      else stage.costsWithin(parts)
    val costs = query.stages.map(costsOf).foldLeft(Costs())(_ + _)
    put(recent, end.executionId, costs, KeptQueries)
    if (!query.isComparison) {
      finished += costs
      costliest = (QueryCosts(end.executionId, query.description, costs) :: costliest)
        .sortBy(-_.costs.total)
        .take(KeptQueries)
    }
  }

  private def describe(start: SparkListenerSQLExecutionStart): String =
    Option(start.description).mkString.take(MaxDescription)

  /** As it was when the query started, which the session may have changed since. */
  private def isEnabled(start: SparkListenerSQLExecutionStart): Boolean = {
    val key = Settings.Enabled.key
    !start.modifiedConfigs.get(key).orElse(initialSwitch).exists(_.trim.equalsIgnoreCase("false"))
  }

  private lazy val initialSwitch = spark.getConf.getOption(Settings.Enabled.key)
}

private[spark] object Ledger {

  /** A busy driver may drop the event that ends a query or a stage. */
  private val MaxRunning = 10000
  private val KeptQueries = 100
  private val MaxDescription = 1000
  private val LoggedObstacles = 3

  /** A setting of the sessions that compare with stock Spark. Their queries are not the application's. */
  private[report] val ComparisonMark = "firesteel.comparison"

  @volatile private var current: Option[Ledger] = None

  private final class RunningQuery(
      val description: String,
      val isEnabled: Boolean,
      val isComparison: Boolean
  ) {
    val stages: mutable.Buffer[StageTimes] = mutable.ArrayBuffer.empty
  }

  private final class RunningStage(val query: Option[Long]) {
    var measured: Costs = Costs()
  }

  /** Starts the application's ledger, and shows it in the web UI. */
  def start(spark: SparkContext): Unit = {
    val ledger = new Ledger(spark)
    current = Some(ledger)
    spark.addSparkListener(ledger)
    ReportInternals.addTab(spark, "Firesteel", "firesteel")(() => ReportPage.of(ledger))
  }

  /** With all that has ended by now. */
  private[report] def upToDate(spark: SparkContext): Ledger = {
    ReportInternals.awaitListeners(spark)
    current.getOrElse(throw new IllegalStateException("Firesteel is not among spark.plugins."))
  }

  private def forget(ledger: Ledger): Unit = current = current.filter(_ ne ledger)

  private def put[K, V](map: mutable.LinkedHashMap[K, V], key: K, value: V, most: Int): Unit = {
    map(key) = value
    if (map.size > most) map -= map.head._1
  }
}
