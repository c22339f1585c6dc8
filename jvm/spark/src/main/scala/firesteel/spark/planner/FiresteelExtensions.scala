package firesteel.spark.planner

import firesteel.spark.Settings
import firesteel.spark.plugin.DriverSide
import org.apache.spark.sql.{SparkSession, SparkSessionExtensions}
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.{ColumnarRule, SparkPlan}

/** The session extension that the plugin adds to `spark.sql.extensions`. */
final class FiresteelExtensions extends (SparkSessionExtensions => Unit) {
  override def apply(extensions: SparkSessionExtensions): Unit = {
    extensions.injectPlannerStrategy(_ => RequestedOrder)
    // Adaptive execution applies columnar rules one stage at a time, and only as it runs.
    extensions.injectQueryStagePrepRule(new Accelerate(_, _.prepare(_)))
    extensions.injectColumnar { session =>
      new ColumnarRule {
        override def preColumnarTransitions: Rule[SparkPlan] = new Accelerate(session, _.replace(_))

        override def postColumnarTransitions: Rule[SparkPlan] = Transitions
      }
    }
  }
}

/** Replaces the scans, and then does one `step` with the operators. It can run twice. */
private final class Accelerate(
    session: SparkSession,
    step: (ReplaceOperators, SparkPlan) => SparkPlan
) extends Rule[SparkPlan] {
  private def settings = session.sessionState.conf

  override def apply(plan: SparkPlan): SparkPlan =
    if (!Settings.Enabled.in(settings)) plan
    else {
      val withScans = new ReplaceScans(session, loadObstacle)(NotAcceleratedExec.removeAll(plan))
      if (DriverSide.loadFailure.isDefined) withScans
      else step(new ReplaceOperators(settings), withScans)
    }

  private def loadObstacle: Option[String] = DriverSide.loadFailure.map { failure =>
    if (Settings.Required.in(settings)) throw new IllegalStateException(failure)
    "the native library did not start, as the driver's log explains"
  }
}
