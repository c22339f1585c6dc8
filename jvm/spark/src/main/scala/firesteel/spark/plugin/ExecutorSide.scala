package firesteel.spark.plugin

import java.util.{Map => JavaMap}

import scala.util.control.NonFatal

import firesteel.shim.LoadException
import firesteel.spark.common.Settings
import firesteel.spark.runtime.NativeRuntime
import firesteel.spark.runtime.memory.BudgetSize
import org.apache.spark.api.plugin.{ExecutorPlugin, PluginContext}
import org.slf4j.LoggerFactory

/** Loads the library as an executor starts, and tells the driver if it cannot. */
final class ExecutorSide extends ExecutorPlugin {
  override def init(context: PluginContext, fromDriver: JavaMap[String, String]): Unit =
    try {
      if (context.executorID() != "driver") learnProfile(context)
      NativeRuntime.of(context.conf())
    } catch {
      case failure @ (_: LoadException | _: IllegalArgumentException) =>
        // In a cluster, throwing would only make Spark start one doomed executor after another.
        if (context.executorID() == "driver" && Settings.Required.in(context.conf())) throw failure
        report(context, failure.getMessage)
    }

  override def shutdown(): Unit = NativeRuntime.stop()

  // An executor's settings are the application's, whatever its container is like.
  private def learnProfile(context: PluginContext): Unit =
    try {
      context.ask(Array(Messages.ProfileOverhead, context.executorID())) match {
        case overhead: java.lang.Long if overhead >= 0 =>
          BudgetSize.setProfileOverhead(context.conf(), overhead)
        case _ =>
      }
    } catch {
      case NonFatal(cause) =>
        LoggerFactory
          .getLogger(getClass)
          .warn("Could not learn this executor's resource profile.", cause)
    }

  // Waits for the answer, so that the driver knows before this executor gets a task.
  private def report(context: PluginContext, message: String): Unit =
    try context.ask(Array(Messages.LoadFailed, message))
    catch { case NonFatal(unsent) => LoggerFactory.getLogger(getClass).warn(message, unsent) }
}
