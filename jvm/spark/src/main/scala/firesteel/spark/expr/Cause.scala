package firesteel.spark.expr

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types.ObjectType

/** Why Spark evaluates something inside a native operator. `name` is as in SQL. */
final case class Cause(name: String, reason: String)

object Cause {
  val UsersFunction = "it is a user's function"
  val UnusualRows = "its kernel leaves unusual and failing rows to Spark"
  val NoKernel = "it has no kernel"

  /** For the rows that the kernel of `node` hands over. */
  private[expr] def ofRows(node: Expression): Seq[Cause] = Seq(Cause(SqlName.of(node), UnusualRows))

  /** Each call in `expressions` that would keep them with Spark, even without the others. */
  private[expr] def within(expressions: Seq[Expression]): Seq[Cause] = {
    val found = expressions.flatMap(_.collect { case node if isCall(node) => of(node) }.flatten)
    if (found.nonEmpty) found.distinct
    else expressions.take(1).map(it => Cause(SqlName.of(it), "Spark must evaluate it as a whole"))
  }

  private def of(node: Expression): Option[Cause] =
    if (Effects.isUsersCode(node)) Some(Cause(SqlName.of(node), UsersFunction))
    else
      Some(Expressions.part(node, Expressions.MaxDepth)).collect { case Part.InSpark(_, reason) =>
        Cause(SqlName.of(node), if (reason.endsWith(" is not supported")) NoKernel else reason)
      }

  private def isCall(node: Expression): Boolean = node match {
    case _: Alias | _: Literal | _: LambdaFunction | _: NamedLambdaVariable => false
    case _ => !node.dataType.isInstanceOf[ObjectType]
  }
}
