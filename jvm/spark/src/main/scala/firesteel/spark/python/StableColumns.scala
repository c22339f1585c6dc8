package firesteel.spark.python

import scala.collection.mutable

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.{AggregateExpression, Count, Max, Min}
import org.apache.spark.sql.catalyst.plans.logical.{Deduplicate, LogicalPlan, Union}
import org.apache.spark.sql.catalyst.trees.TreePattern.CURRENT_LIKE

/** Finds the columns of an analyzed plan whose values are the same in every run. */
private[python] object StableColumns {
  def of(plan: LogicalPlan): Seq[Attribute] = {
    val varying = mutable.Set.empty[ExprId]
    def varies(expression: Expression) = !expression.deterministic ||
      expression.containsPattern(CURRENT_LIKE) || expression.exists {
        case column: Attribute => varying(column.exprId)
        case other             => dependsOnOrder(other)
      }
    plan.foreachUp { node =>
      val added: Iterable[NamedExpression] = node match {
        case distinct: Deduplicate => (distinct.outputSet -- distinct.keys).toSeq
        case union: Union =>
          union.children.flatMap(_.output.zip(union.output)).filter(it => varies(it._1)).map(_._2)
        case _ =>
          val computed = node.expressions.collect { case alias: Alias if varies(alias) => alias }
          if (node.expressions.exists(varies)) computed ++ node.producedAttributes.toSeq else Nil
      }
      varying ++= added.map(_.exprId)
    }
    plan.output.filterNot(column => varying(column.exprId))
  }

  private def dependsOnOrder(expression: Expression): Boolean = expression match {
    case call: AggregateExpression =>
      call.aggregateFunction match {
        case _: Count | _: Min | _: Max => false
        case _                          => true
      }
    case _: WindowExpression | _: SubqueryExpression => true
    case _                                           => false
  }
}
