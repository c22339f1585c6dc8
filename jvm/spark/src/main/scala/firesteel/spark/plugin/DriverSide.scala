package firesteel.spark.plugin

import java.util.{Collections, Map => JavaMap}

import firesteel.spark.cache.CacheSerializer
import firesteel.spark.common.Settings
import firesteel.spark.report.Ledger
import firesteel.spark.runtime.LoadFailure
import firesteel.spark.runtime.memory.BudgetSize
import org.apache.spark.{SparkConf, SparkContext}
import org.apache.spark.api.plugin.{DriverPlugin, PluginContext}
import org.apache.spark.sql.firesteel.SparkInternals
import org.slf4j.LoggerFactory

/** Installs the planner rules and the report, and answers executors as they start. */
final class DriverSide extends DriverPlugin {
  private val log = LoggerFactory.getLogger(getClass)
  @volatile private var required = false
  @volatile private var application: Option[(SparkContext, SparkConf)] = None

  override def init(spark: SparkContext, context: PluginContext): JavaMap[String, String] = {
    // This is the application's own SparkConf, which sessions and executors read later.
    val conf = context.conf()
    required = Settings.Required.in(conf)
    application = Some(spark -> conf)
    LoadFailure.clear()
    addExtension(conf)
    conf.setIfMissing(CacheSerializer.Key, classOf[CacheSerializer].getName)
    UnknownSettings.warnAbout(conf.getAll.map(_._1))
    try BudgetSize.addToOverhead(conf).foreach(change => log.info(change))
    catch { case invalid: IllegalArgumentException if !required => loadFailed(invalid.getMessage) }
    Collections.emptyMap()
  }

  // Spark calls this once its web UI is up.
  override def registerMetrics(applicationId: String, context: PluginContext): Unit =
    application.foreach { case (spark, _) => Ledger.start(spark) }

  override def receive(message: Any): AnyRef = message match {
    case Array(Messages.ProfileOverhead, executor: String) =>
      val overhead = application.flatMap { case (spark, conf) =>
        SparkInternals.resourceProfile(spark, executor).flatMap(BudgetSize.overheadOf(_, conf))
      }
      Long.box(overhead.getOrElse(-1L))
    case Array(Messages.LoadFailed, cause: String) =>
      loadFailed(cause)
      java.lang.Boolean.TRUE
    case _ => throw new IllegalArgumentException(s"Firesteel does not know the message $message")
  }

  private def loadFailed(cause: String): Unit = if (LoadFailure.record(cause)) {
    if (required) log.error(cause) else log.warn(s"$cause Queries run on stock Spark.")
  }

  private def addExtension(conf: SparkConf): Unit = {
    val key = "spark.sql.extensions"
    val users = conf.get(key, "").split(',').map(_.trim).filter(_.nonEmpty)
    conf.set(key, (users :+ classOf[FiresteelExtensions].getName).distinct.mkString(","))
  }
}
