package firesteel.spark.planner

import firesteel.spark.common.NativeTypes
import firesteel.spark.common.Obstacles.{allOf, firstOf, when}
import firesteel.spark.exchange.BroadcastRule
import firesteel.spark.expr.{Effects, Expressions}
import firesteel.spark.operators.GeneratedCode
import firesteel.spark.runtime.rules.{Demand, OperatorRule}
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeSet}
import org.apache.spark.sql.internal.SQLConf

/** Decides which of Spark's operators native code can do exactly, whatever feeds them. */
private final class OperatorSupport(conf: SQLConf) {

  /** Why `node` must stay with Spark, if it must. */
  def obstacle(node: PlanNode, rule: OperatorRule, demand: Demand): Option[String] =
    when(
      demand.readsCurrentFile && !rule.passesBatches,
      "an operator above asks which file each row comes from"
    )
      .orElse(when(!rule.runsInStreams && node.isInStream, "it is part of a stream"))
      .orElse(OperatorKinds.of(node.plan).flatMap(kind => switchedOff(kind.name)))
      .orElse(allOf(node.plan +: node.plan.children)(it => allOf(it.output)(column)))
      .orElse(rule.obstacle(conf, demand))
      .orElse(rule.broadcastChild.flatMap(_ => switchedOff(BroadcastRule.Kind.name)))
      .orElse(order(node, rule, demand))
      .orElse(lazyColumn(node, rule, demand))
      .orElse(lazyCall(node, demand))
      .orElse(lazyArgument(node, demand))
      .orElse(unreadRows(node))
      .orElse(effects(node, rule))

  private def switchedOff(kind: String) = OperatorKinds.switchedOff(kind, conf)

  private def column(attribute: Attribute): Option[String] =
    NativeTypes.obstacle(attribute.dataType).map(fact => s"column ${attribute.name} $fact")

  private def order(node: PlanNode, rule: OperatorRule, demand: Demand): Option[String] =
    if (demand.needsExactPlacement && !rule.keepsPlacement(conf)) {
      Some("a sample, a seeded random value or a row id above depends on where Spark puts each row")
    } else if (rule.needsExactPlacement && !rule.keepsPlacement(conf)) {
      Some("its seeded random value or row id depends on where Spark puts each row")
    } else if (rule.keepsOrder) None
    else if (RequestedOrder.isGivenBy(node.plan)) Some("it gives an order that was asked for")
    else if (demand.seesOrder && node.passesRequestedOrder) {
      Some("it would lose the order that was asked of its input")
    } else {
      when(
        demand.forbidsSort && node.plan.outputOrdering.nonEmpty,
        "sorting its rows again could raise an error that Spark does not reach"
      )
    }

  private def lazyColumn(node: PlanNode, rule: OperatorRule, demand: Demand): Option[String] = {
    val columns = demand.lazyColumns
    val unreachable = if (rule.carriesLazyColumns) columns.beyondFragment else columns.all
    unreachable.find(node.lazyFailures.contains).map { column =>
      s"column ${column.name} can fail, and an operator of Spark's above may never compute it"
    }
  }

  /** A pending row is computed again by each expression that uses it. */
  private def lazyCall(node: PlanNode, demand: Demand): Option[String] =
    node.facts.lazyOutputs
      .find(it =>
        demand.lazyColumns.all.contains(it) && node.lazyFailures.contains(it) && Effects
          .runsUsersCode(it)
      )
      .map(column =>
        s"column ${column.name} calls a user's function, and Spark may never compute it"
      )

  /** Spark's expression is given all its arguments, though it may skip some. */
  private def lazyArgument(node: PlanNode, demand: Demand): Option[String] = {
    val columns = node.children.indices
      .map(child =>
        node.lazyInputs(child, demand.lazyColumns).intersect(node.children(child).lazyColumns)
      )
      .foldLeft(AttributeSet.empty)(_ ++ _)
    val readers = if (columns.isEmpty) Nil else node.plan.expressions
    firstOf(readers.flatMap(Expressions.partsInSpark)) { part =>
      val safe = if (Effects.runsOnce(part)) Nil else GeneratedCode.alwaysUsed(part)
      (part.references -- AttributeSet(safe)).find(columns.contains)
    }.map(column => s"column ${column.name} can fail, and one of Spark's expressions may skip it")
  }

  private def unreadRows(node: PlanNode): Option[String] = when(
    node.children.indices.exists(node.skipsFailingRows),
    "a condition below it can fail, on rows that Spark never reads"
  )

  private def effects(node: PlanNode, rule: OperatorRule): Option[String] = when(
    !rule.readsAsSparkDoes && node.children.exists(_.hasEffects),
    "a user's function or observation below it must see just the rows that Spark reads"
  )
}
