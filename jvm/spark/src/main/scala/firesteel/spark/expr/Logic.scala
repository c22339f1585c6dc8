package firesteel.spark.expr

import scala.annotation.tailrec

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.optimizer.NormalizeNaNAndZero
import org.apache.spark.sql.catalyst.util.GenericArrayData
import org.apache.spark.sql.types._

private[expr] object Logic extends Family("Logic, comparisons and conditions") {
  private val NotEmpty = "with a list that is not empty"

  infallible[And]("AND").callsOn("and") { case e => operands(e) }
  infallible[Or]("OR").callsOn("or") { case e => operands(e) }
  infallible[Not]("NOT, !=").always("not")
  infallible[IsNull]("IS NULL, isnull").callsOn("is_null") { case e => e.children }
  infallible[IsNotNull]("IS NOT NULL, isnotnull").callsOn("is_not_null") { case e => e.children }
  infallible[IsNaN]("isnan").always("is_nan")
  assumedFallible[AtLeastNNonNulls]("DataFrame.dropna", "on columns")
    .callsOn("at_least_n_non_nulls") {
      case e if e.children.forall(_.children.isEmpty) => Literal(e.n) +: e.children
    }

  infallible[EqualTo]("=").always("equal")
  infallible[EqualNullSafe]("<=>, equal_null").always("equal_null_safe")
  infallible[LessThan]("<").always("less")
  infallible[LessThanOrEqual]("<=, BETWEEN").always("less_or_equal")
  infallible[GreaterThan](">").always("greater")
  infallible[GreaterThanOrEqual](">=").always("greater_or_equal")
  infallible[In]("IN", NotEmpty)
    .callsOn("in_set") {
      case In(value, list) if list.nonEmpty && isSearchable(value) && list.forall(isLiteral) =>
        Seq(value, asArray(list.map(_.eval()), value.dataType))
    }
    .callsOn("or") { case In(value, list) if list.nonEmpty => list.map(EqualTo(value, _)) }
  infallible[InSet]("IN", NotEmpty)
    .callsOn("in_set") {
      case InSet(value, set) if set.nonEmpty && isSearchable(value) =>
        Seq(value, asArray(set.toSeq, value.dataType))
    }
    .callsOn("or") {
      case InSet(value, set) if set.nonEmpty =>
        set.toSeq.map(constant => EqualTo(value, Literal(constant, value.dataType)))
    }

  infallible[CaseWhen]("CASE").callsOn("case") { case e => e.children }
  infallible[If]("if, nullif, nvl2").callsOn("case") { case e => e.children }
  infallible[Coalesce]("coalesce, ifnull, nvl").always("coalesce")
  assumedFallible[NaNvl]("nanvl").always("nanvl")
  infallible[Greatest]("greatest").always("greatest")
  infallible[Least]("least").always("least")

  infallible[NormalizeNaNAndZero]("").always("normalize")
  infallible[KnownFloatingPointNormalized]("").sameAs { case e => e.child }
  infallible[KnownNotNull]("").sameAs { case e => e.child }
  assumedFallible[KnownNullable]("").sameAs { case e => e.child }
  assumedFallible[DynamicPruningExpression]("").sameAs { case e => e.child }

  private def isSearchable(value: Expression): Boolean = value.dataType match {
    case NullType | BooleanType => false
    case _                      => true
  }

  private def isLiteral(value: Expression): Boolean = value.isInstanceOf[Literal]

  private def asArray(constants: Seq[Any], dataType: DataType): Literal =
    Literal(new GenericArrayData(constants.toArray[Any]), ArrayType(dataType))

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
