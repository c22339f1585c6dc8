package org.apache.spark.sql.firesteel

import java.util.concurrent.TimeoutException

import scala.xml.Node

import org.apache.spark.SparkContext
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.execution.{QueryExecution, SparkPlan}
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionEnd
import org.apache.spark.ui.{SparkUITab, UIUtils, WebUIPage}

/** As [[SparkInternals]], for the reports. */
object ReportInternals {
  def executionOf(end: SparkListenerSQLExecutionEnd): Option[QueryExecution] = Option(end.qe)

  /** Waits for listeners to hear of what has happened. A busy application's never catch up. */
  def awaitListeners(spark: SparkContext): Unit =
    try spark.listenerBus.waitUntilEmpty()
    catch { case _: TimeoutException => }

  /** `query` in a copy of the session of `caller`, with these `settings` changed. */
  def withSettings(
      caller: SparkPlan,
      query: LogicalPlan,
      settings: Map[String, String]
  ): QueryExecution = {
    val session = caller.session.cloneSession()
    for ((key, value) <- settings) session.conf.set(key, value)
    session.sessionState.executePlan(query)
  }

  /** Adds a tab of one page to the web UI, if there is one. */
  def addTab(spark: SparkContext, title: String, path: String)(content: () => Seq[Node]): Unit =
    spark.ui.foreach { ui =>
      val tab = new SparkUITab(ui, path) { override val name: String = title }
      tab.attachPage(new WebUIPage("") {
        override def render(request: ServletOfLine.Request): Seq[Node] =
          UIUtils.headerSparkPage(request, title, content(), tab)
      })
      ui.attachTab(tab)
    }
}
