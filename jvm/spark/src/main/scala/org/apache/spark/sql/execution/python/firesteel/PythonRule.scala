package org.apache.spark.sql.execution.python.firesteel

import firesteel.spark.common.NativeTypes
import firesteel.spark.common.Obstacles.{firstOf, when}
import firesteel.spark.expr.Effects
import firesteel.spark.runtime.AsRowsExec
import firesteel.spark.runtime.rules.{Conversion, Demand, OperatorKind, OperatorRule}
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression, PythonUDF}
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.python.{ArrowEvalPythonExec, MapInBatchExec}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.CalendarIntervalType

/** An operator that exchanges Arrow batches with a Python worker. */
private[firesteel] abstract class PythonRule(node: SparkPlan) extends OperatorRule(node) {

  /** What goes to the worker. */
  protected def sent: Seq[Expression]

  override def obstacle(conf: SQLConf, demand: Demand): Option[String] =
    PythonRule.arrowObstacle(sent, conf).orElse(valueObstacle(sent, conf))

  override def keepsOrder: Boolean = true

  /** Spark's operator converts its rows to Arrow and back. */
  override def saving: Int = 3

  override def carriesLazyColumns: Boolean = false

  override def seesOrder(outputIsSeen: Boolean): Boolean = true
}

object PythonRule {
  val Kind: OperatorKind =
    OperatorKind("python", classOf[ArrowEvalPythonExec] +: PythonLine.Operators: _*) {
      case scalar: ArrowEvalPythonExec => new ScalarRule(scalar)
      case map: MapInBatchExec         => new MapRule(map)
      case groups                      => PythonLine.groupsRule(groups)
    }

  /** Why native code cannot lay `values` out as Spark's Arrow schema does. */
  def arrowObstacle(values: Seq[Expression], conf: SQLConf): Option[String] =
    when(conf.arrowUseLargeVarTypes, s"${SQLConf.ARROW_EXECUTION_USE_LARGE_VAR_TYPES.key} is on")
      .orElse(
        firstOf(values)(it => NativeTypes.obstacle(it.dataType)).map(fact => s"a value $fact")
      )
      .orElse {
        val intervals =
          values.flatMap(it => NativeTypes.find(it.dataType)(_ == CalendarIntervalType))
        when(intervals.nonEmpty, "a calendar interval would go to Python")
      }
}

private final class ScalarRule(scalar: ArrowEvalPythonExec) extends PythonRule(scalar) {
  override protected def sent: Seq[Expression] = new ScalarCalls(scalar.udfs).arguments

  override def obstacle(conf: SQLConf, demand: Demand): Option[String] =
    super.obstacle(conf, demand).orElse(effectObstacle(sent, demand)).orElse {
      // Spark gives these the task's index, which is not the partition's below a union or coalesce.
      when(sent.exists(Effects.dependsOnPlacement), "an argument depends on its row's partition")
    }

  override def convert(conversion: Conversion): SparkPlan = FiresteelEvalPythonExec(
    scalar.udfs,
    conversion.input.output,
    scalar.resultAttrs,
    scalar.evalType,
    conversion.input
  )

  /** From Spark 4.2 it can pass on batches, but of fewer types than it takes as rows. */
  override def inSpark(conversion: Conversion): SparkPlan = {
    val plain = super.inSpark(conversion)
    if (plain.supportsColumnar) scalar.withNewChildren(Seq(AsRowsExec(conversion.input))) else plain
  }
}

private final class MapRule(map: MapInBatchExec) extends PythonRule(map) {
  override protected def sent: Seq[Expression] = map.child.output

  override def convert(conversion: Conversion): SparkPlan =
    PythonLine.replace(map, conversion.input)

  override def readsAtWill: Boolean = true
}

/** `asStruct` tells whether the columns are sent as the fields of one. */
private final class GroupsRule(
    node: SparkPlan,
    keys: Seq[Attribute],
    func: Expression,
    asStruct: Boolean
) extends PythonRule(node) {
  override protected def sent: Seq[Expression] = node.children.head.output

  override def obstacle(conf: SQLConf, demand: Demand): Option[String] =
    super.obstacle(conf, demand).orElse(keyObstacle(keys, conf))

  override def convert(conversion: Conversion): SparkPlan =
    FiresteelMapGroupsExec(
      keys,
      func.asInstanceOf[PythonUDF],
      node.output,
      asStruct,
      conversion.input
    )

  override def needsSortedInput: Boolean = true

  override def reliesOnOrder(child: Int, isNative: Boolean): Boolean = keys.nonEmpty
}
