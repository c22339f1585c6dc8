package firesteel.spark.expr

import scala.annotation.tailrec

import org.apache.spark.sql.catalyst.expressions._

private[expr] object Logic extends Family("Logic") {
  entry[And]("AND") { case e => NativeOn("and", operands(e)) }
  entry[Or]("OR") { case e => NativeOn("or", operands(e)) }
  always[Not]("NOT, !=", "not")
  entry[IsNull]("IS NULL, isnull") { case e => NativeOn("is_null", e.children) }
  entry[IsNotNull]("IS NOT NULL, isnotnull") { case e => NativeOn("is_not_null", e.children) }

  /** A chain of one operator is one call, so that its length does not count as depth. */
  private def operands(chain: Expression): Seq[Expression] = {
    @tailrec def split(pending: List[Expression], found: List[Expression]): List[Expression] =
      pending match {
        case Nil => found.reverse
        case next :: rest if next.getClass == chain.getClass =>
          split(next.children.toList ::: rest, found)
        case next :: rest => split(rest, next :: found)
      }
    split(List(chain), Nil)
  }
}
