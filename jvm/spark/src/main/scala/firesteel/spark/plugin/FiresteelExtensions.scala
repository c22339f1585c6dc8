package firesteel.spark.plugin

import firesteel.spark.common.Settings
import firesteel.spark.expr.functions.VectorFunction
import firesteel.spark.planner.{
  CopyNestedValues,
  CountEveryUse,
  NotAcceleratedExec,
  ReplaceOperators,
  ReplaceScans,
  RequestedOrder,
  RowPlacement,
  Transitions
}
import firesteel.spark.planner.runtimefilter.{
  FiresteelAwaitKeysExec,
  PartitionPruning,
  RuntimeFilters
}
import firesteel.spark.python.{AsArrowStream, FinishPythonPlans}
import firesteel.spark.report.{CompareFunction, ReportFunction, TableFunction}
import firesteel.spark.runtime.LoadFailure
import org.apache.spark.sql.{SparkSession, SparkSessionExtensions}
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.{ColumnarRule, CommandResultExec, SparkPlan}
import org.apache.spark.sql.execution.command.ExecutedCommandExec
import org.apache.spark.sql.internal.SQLConf

/** The session extension that the plugin adds to `spark.sql.extensions`. */
final class FiresteelExtensions extends (SparkSessionExtensions => Unit) {
  override def apply(extensions: SparkSessionExtensions): Unit = {
    VectorFunction.registerMissing(extensions)
    Seq(ReportFunction, CompareFunction).foreach(_.register(extensions))
    extensions.injectPlannerStrategy(_ => TableFunction)
    extensions.injectPlanNormalizationRule(_ => CountEveryUse)
    extensions.injectPreCBORule(_ => RequestedOrder.BeforeSortsAreRemoved)
    extensions.injectPlannerStrategy(_ => RequestedOrder)
    extensions.injectPlannerStrategy(_ => RowPlacement)
    extensions.injectPlannerStrategy(_ => PartitionPruning)
    extensions.injectPlannerStrategy(_ => AsArrowStream.Planning)
    // Of the rules that follow the transitions, the first to be injected runs last.
    extensions.injectColumnar(_ => CopyNestedValues)
    extensions.injectColumnar(_ => FinishPythonPlans)
    // Adaptive execution applies columnar rules one stage at a time, and only as it runs.
    extensions.injectQueryStagePrepRule(new Accelerate(_, prepare))
    extensions.injectColumnar { session =>
      new ColumnarRule {
        override def preColumnarTransitions: Rule[SparkPlan] = new Accelerate(session, replace)

        override def postColumnarTransitions: Rule[SparkPlan] = Transitions
      }
    }
  }

  private def prepare(plan: SparkPlan, conf: SQLConf): SparkPlan = {
    val filtered = new RuntimeFilters(RuntimeFilters.removeAll(plan), conf).placed
    new ReplaceOperators(conf).prepare(filtered)
  }

  private def replace(plan: SparkPlan, conf: SQLConf): SparkPlan =
    new ReplaceOperators(conf).replace(plan)
}

/** Replaces the scans, and then does one `step` with the operators. It can run twice. */
private final class Accelerate(
    session: SparkSession,
    step: (SparkPlan, SQLConf) => SparkPlan
) extends Rule[SparkPlan] {
  private def settings = session.sessionState.conf

  override def apply(marked: SparkPlan): SparkPlan = {
    val plan = FiresteelAwaitKeysExec.removeAll(marked)
    UnknownSettings.warnAbout(settings.getAllConfs.keys)
    // A malformed setting must not fail the SET that corrects it.
    val isCommand = plan.isInstanceOf[ExecutedCommandExec] || plan.isInstanceOf[CommandResultExec]
    if (isCommand || !Settings.Enabled.in(settings)) plan
    else {
      val withScans = new ReplaceScans(session, loadObstacle)(NotAcceleratedExec.removeAll(plan))
      if (LoadFailure.first.isDefined) withScans
      else NotAcceleratedExec.removeIfTall(step(withScans, settings))
    }
  }

  private def loadObstacle: Option[String] = {
    for (failure <- LoadFailure.first if Settings.Required.in(settings))
      throw new IllegalStateException(failure)
    LoadFailure.obstacle
  }
}
