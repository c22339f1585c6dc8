package firesteel.spark.planner

import firesteel.spark.expr.Expressions
import firesteel.spark.operators.{FiresteelAggregateExec, FiresteelJoinExec}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.optimizer.BuildLeft
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.execution.{FilterExec, ProjectExec, SparkPlan}
import org.apache.spark.sql.execution.aggregate.HashAggregateExec
import org.apache.spark.sql.execution.joins._

/**
 * Moves columns that can fail above the filters and broadcast joins that drop rows.
 *
 * Spark's generated code computes a column only where it is first used, so `HAVING sum(b) <> 0`
 * guards `sum(a) / sum(b)`. A native operator computes its columns for all of its rows.
 */
private[planner] object DeferColumns extends Rule[SparkPlan] {
  private val IsMoved = TreeNodeTag[Unit]("firesteel.isMoved")

  override def apply(plan: SparkPlan): SparkPlan =
    if (!conf.wholeStageEnabled) plan
    else
      plan.transformUp {
        case filter: FilterExec => lift(filter, 0, AttributeSet.empty)
        case join: BaseJoinExec if streamsPastBroadcast(join) =>
          val side = if (Joins.broadcastSide(join).contains(BuildLeft)) 1 else 0
          lift(join, side, join.references)
        // Merged, so that the next join or filter can move the columns on.
        case upper @ ProjectExec(columns, lower: ProjectExec)
            if lower.getTagValue(IsMoved).isDefined =>
          val computed = lower.projectList.collect { case alias: Alias => alias }
          moved(upper, columns.map(column => inlined(column, computed)), lower.child)
      }

  private def streamsPastBroadcast(join: BaseJoinExec): Boolean =
    Joins.broadcastSide(join).exists(!FiresteelJoinExec.tracksBuildRows(join.joinType, _))

  /** Spark computes the `eager` columns for all rows. */
  private def lift(parent: SparkPlan, side: Int, eager: AttributeSet): SparkPlan = {
    val child = parent.children(side)
    val (kept, late) = columnsOf(child).partition {
      case alias: Alias if alias.deterministic && !FilterOrder.isHarmless(alias) =>
        // A condition gets a copy, and a user's function should not run twice.
        eager.contains(alias) ||
        (parent.references.contains(alias) && Expressions.obstacle(alias, conf).isDefined)
      case _ => true
    }
    if (late.isEmpty) parent
    else {
      val computed = late.collect { case alias: Alias => alias }
      val inputs = (AttributeSet(late.flatMap(_.references)) -- kept.map(_.toAttribute)).toSeq
      val below = parent
        .withNewChildren(parent.children.updated(side, withColumns(child, kept ++ inputs)))
        .mapExpressions(substituted(_, computed))
      below.copyTagsFrom(parent)
      moved(parent, parent.output.map(inlined(_, computed)), below)
    }
  }

  private def columnsOf(plan: SparkPlan): Seq[NamedExpression] = plan match {
    case project: ProjectExec => project.projectList
    case groups: HashAggregateExec
        if groups.groupingExpressions.nonEmpty && !FiresteelAggregateExec.outputsBuffers(groups) =>
      groups.resultExpressions
    case _ => Nil
  }

  private def withColumns(plan: SparkPlan, columns: Seq[NamedExpression]): SparkPlan = {
    val changed = plan match {
      case groups: HashAggregateExec => groups.copy(resultExpressions = columns)
      case _                         => ProjectExec(columns, plan.children.head)
    }
    changed.copyTagsFrom(plan)
    changed
  }

  private def substituted(expression: Expression, computed: Seq[Alias]): Expression =
    expression.transformUp { case column: Attribute =>
      computed.find(_.exprId == column.exprId).fold[Expression](column)(_.child)
    }

  private def inlined(column: NamedExpression, computed: Seq[Alias]): NamedExpression =
    computed.find(_.exprId == column.exprId).getOrElse {
      column.mapChildren(substituted(_, computed)).asInstanceOf[NamedExpression]
    }

  private def moved(
      original: SparkPlan,
      columns: Seq[NamedExpression],
      child: SparkPlan
  ): SparkPlan = {
    val project = ProjectExec(columns, child)
    project.copyTagsFrom(original)
    project.setTagValue(IsMoved, ())
    project
  }
}
