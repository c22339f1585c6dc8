package firesteel.spark.expr

import scala.annotation.tailrec

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.optimizer.NormalizeNaNAndZero
import org.apache.spark.sql.catalyst.util.GenericArrayData
import org.apache.spark.sql.types._

private[expr] object Logic extends Family("Logic, comparisons and conditions") {
  private val NotEmpty = "with a list that is not empty"

  entry[And]("AND") { case e => NativeOn("and", operands(e)) }
  entry[Or]("OR") { case e => NativeOn("or", operands(e)) }
  always[Not]("NOT, !=", "not")
  entry[IsNull]("IS NULL, isnull") { case e => NativeOn("is_null", e.children) }
  entry[IsNotNull]("IS NOT NULL, isnotnull") { case e => NativeOn("is_not_null", e.children) }
  always[IsNaN]("isnan", "is_nan")
  entry[AtLeastNNonNulls]("DataFrame.dropna", "on columns") {
    case e if e.children.forall(_.children.isEmpty) =>
      NativeOn("at_least_n_non_nulls", Literal(e.n) +: e.children)
  }

  always[EqualTo]("=", "equal")
  always[EqualNullSafe]("<=>, equal_null", "equal_null_safe")
  always[LessThan]("<", "less")
  always[LessThanOrEqual]("<=, BETWEEN", "less_or_equal")
  always[GreaterThan](">", "greater")
  always[GreaterThanOrEqual](">=", "greater_or_equal")
  entry[In]("IN", NotEmpty) { case e if e.list.nonEmpty => among(e.value, e.list) }
  entry[InSet]("IN", NotEmpty) {
    case e if e.hset.nonEmpty => among(e.child, e.hset.toSeq.map(Literal(_, e.child.dataType)))
  }

  entry[CaseWhen]("CASE") { case e => NativeOn("case", e.children) }
  entry[If]("if, nullif, nvl2") { case e => NativeOn("case", e.children) }
  always[Coalesce]("coalesce, ifnull, nvl", "coalesce")
  always[NaNvl]("nanvl", "nanvl")
  always[Greatest]("greatest", "greatest")
  always[Least]("least", "least")

  always[NormalizeNaNAndZero]("", "normalize")
  entry[KnownFloatingPointNormalized]("") { case e => SameAs(e.child) }
  entry[KnownNotNull]("") { case e => SameAs(e.child) }
  entry[KnownNullable]("") { case e => SameAs(e.child) }
  entry[DynamicPruningExpression]("") { case e => SameAs(e.child) }

  private def among(value: Expression, list: Seq[Expression]): Translation = {
    val constants = list.collect { case constant: Literal => constant.value }
    val isSearchable = value.dataType match {
      case NullType | BooleanType | _: StructType | _: ArrayType => false
      case _                                                     => constants.length == list.length
    }
    if (isSearchable) {
      val set = Literal(new GenericArrayData(constants.toArray[Any]), ArrayType(value.dataType))
      NativeOn("in_set", Seq(value, set))
    } else NativeOn("or", list.map(EqualTo(value, _)))
  }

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
