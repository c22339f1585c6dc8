package firesteel.spark.planner

import org.apache.spark.sql.SparkSessionExtensions
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.{ColumnarRule, SparkPlan}

/** The session extension that the plugin adds to `spark.sql.extensions`. */
final class FiresteelExtensions extends (SparkSessionExtensions => Unit) {
  override def apply(extensions: SparkSessionExtensions): Unit = {
    extensions.injectColumnar { session =>
      new ColumnarRule {
        override def preColumnarTransitions: Rule[SparkPlan] = new ReplaceScans(session)
      }
    }
    // Adaptive execution applies columnar rules only as it runs, which is too late for EXPLAIN.
    extensions.injectQueryStagePrepRule(new ReplaceScans(_))
  }
}
