package firesteel.spark.plugin

import java.util.{Collections, Map => JavaMap}
import java.util.concurrent.atomic.AtomicReference

import firesteel.spark.Settings
import firesteel.spark.memory.BudgetSize
import firesteel.spark.planner.FiresteelExtensions
import org.apache.spark.{SparkConf, SparkContext}
import org.apache.spark.api.plugin.{DriverPlugin, PluginContext}
import org.slf4j.LoggerFactory

/** Installs the planner rules, and hears from executors that could not load the library. */
final class DriverSide extends DriverPlugin {
  private val log = LoggerFactory.getLogger(getClass)
  @volatile private var required = false

  override def init(spark: SparkContext, context: PluginContext): JavaMap[String, String] = {
    // This is the application's own SparkConf, which sessions and executors read later.
    val conf = context.conf()
    required = Settings.Required.in(conf)
    DriverSide.firstFailure.set(null)
    addExtension(conf)
    UnknownSettings.warnAbout(conf.getAll.map(_._1))
    try BudgetSize.addToOverhead(conf).foreach(change => log.info(change))
    catch { case invalid: IllegalArgumentException if !required => receive(invalid.getMessage) }
    Collections.emptyMap()
  }

  override def receive(failure: Any): AnyRef = {
    if (DriverSide.firstFailure.compareAndSet(null, failure.toString)) {
      if (required) log.error(failure.toString)
      else log.warn(s"$failure Queries run on stock Spark.")
    }
    java.lang.Boolean.TRUE
  }

  private def addExtension(conf: SparkConf): Unit = {
    val key = "spark.sql.extensions"
    val users = conf.get(key, "").split(',').map(_.trim).filter(_.nonEmpty)
    conf.set(key, (users :+ classOf[FiresteelExtensions].getName).distinct.mkString(","))
  }
}

object DriverSide {
  private val firstFailure = new AtomicReference[String]

  /** Why some executor of this application cannot run native code, if one has said so. */
  def loadFailure: Option[String] = Option(firstFailure.get)
}
