package firesteel.spark.planner

import firesteel.spark.cache.CacheSerializer
import firesteel.spark.common.Obstacles.when
import firesteel.spark.common.Settings
import firesteel.spark.exchange.{BroadcastRule, ShuffleRule}
import firesteel.spark.operators.{
  AggregateRule,
  CoalesceRule,
  ExpandRule,
  FilterRule,
  GenerateRule,
  GroupLimitRule,
  JoinRule,
  LimitRule,
  ProjectRule,
  SampleRule,
  SortRule,
  TopKRule,
  UnionRule,
  WindowRule
}
import firesteel.spark.runtime.rules.{OperatorFacts, OperatorKind}
import firesteel.spark.sinks.WriteRule
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.python.firesteel.PythonRule
import org.apache.spark.sql.internal.SQLConf

/** The list of the operators' rules. */
private[spark] object OperatorKinds {
  val FromRows = "fromRows"
  val KeyFilter = "keyFilter"
  val FromColumns = "fromColumns"
  val TextScan = "textScan"
  val DeltaScan = "deltaScan"
  val IcebergScan = "icebergScan"
  val Range = "range"
  val LocalTable = "localTable"

  val Replaced: Seq[OperatorKind] = Seq(
    FilterRule.Kind,
    ProjectRule.Kind,
    SampleRule.Kind,
    ExpandRule.Kind,
    GenerateRule.Kind,
    LimitRule.Kind,
    UnionRule.Kind,
    CoalesceRule.Kind,
    SortRule.Kind,
    TopKRule.Kind,
    AggregateRule.Kind,
    WindowRule.Kind,
    GroupLimitRule.Kind,
    JoinRule.Kind,
    ShuffleRule.Kind,
    BroadcastRule.Kind,
    PythonRule.Kind,
    WriteRule.Kind
  )

  val Names: Seq[String] = Replaced
    .map(_.name) ++ Seq(
    TextScan,
    DeltaScan,
    IcebergScan,
    FromRows,
    FromColumns,
    Range,
    LocalTable,
    CacheSerializer.Switch,
    KeyFilter
  )

  private val byClass: Map[Class[_], OperatorKind] =
    Replaced.flatMap(kind => kind.classes.map(_ -> kind)).toMap

  def of(node: SparkPlan): Option[OperatorKind] = byClass.get(node.getClass)

  /** The rule of `node`, if it has one. */
  def factsOf(node: SparkPlan): OperatorFacts = RequestedOrder
    .factsOf(node)
    .orElse(of(node).map(_.rule(node)))
    .getOrElse(new SparkOnlyFacts(node))

  def switchedOff(kind: String, conf: SQLConf): Option[String] = {
    val setting = Settings.operator(kind)
    when(!setting.in(conf), s"${setting.key} is false")
  }
}
