package firesteel.spark.expr

import scala.annotation.tailrec

import org.apache.spark.sql.catalyst.expressions.{ScalarSubquery => _, _}
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression
import org.apache.spark.sql.execution.ScalarSubquery

/** Whether an expression can raise an error. Its entry says so, and one without an entry can. */
object Failures {
  private lazy val risksByClass: Map[String, Seq[Risk]] = {
    val scalars = Expressions.entries.map(entry => entry.className -> entry.risk)
    val aggregates = Aggregates.entries.map(entry => entry.className -> entry.risk)
    (scalars ++ aggregates).groupBy(_._1).map { case (name, risks) => name -> risks.map(_._2) }
  }

  /** Whether `expression` is deterministic, and cannot raise an error whatever the row. */
  def isHarmless(expression: Expression): Boolean = !expression.exists(isRisky)

  /** Whether `node` itself may fail or be non-deterministic, whatever its children are. */
  def isRisky(node: Expression): Boolean = node match {
    // These compute nothing.
    case _: Attribute | _: Literal | _: ScalarSubquery    => false
    case _: Alias | _: SortOrder | _: AggregateExpression => false
    case _: LambdaFunction | _: NamedLambdaVariable       => false
    case _: WindowExpression | _: WindowSpecDefinition    => false
    case _: WindowFrame | _: SpecialFrameBoundary         => false
    // These only count rows, or pick the value of one.
    case _: RowNumberLike | _: RankLike | _: Lag | _: Lead | _: NthValue => false
    case _ => risksOf(node.getClass).forall(_.exists(_.appliesTo(node)))
  }

  /** A subclass has its parent's risk: `IS UNKNOWN` is an anonymous `IsNull`. */
  @tailrec private def risksOf(kind: Class[_]): Option[Seq[Risk]] =
    if (kind == null) None
    else if (risksByClass.contains(kind.getName)) risksByClass.get(kind.getName)
    else risksOf(kind.getSuperclass)
}
