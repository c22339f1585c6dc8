package firesteel.spark.expr

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types.{ArrayType, IntegerType}

/** How `array_sort` orders an array's elements. */
private[expr] final case class ElementOrder(isAscending: Boolean, nullsFirst: Boolean)

/**
 * Recognizes a comparator that only asks how its two elements compare, as the default one does. The
 * optimizer rewrites comparators, so this works out the answer for each way that two elements can
 * be related.
 */
private[expr] object ElementOrder {

  /** The array and its order. */
  def unapply(sort: ArraySort): Option[(Expression, ElementOrder)] = sort.function match {
    case LambdaFunction(body, Seq(left: NamedLambdaVariable, right: NamedLambdaVariable), _) =>
      def sign(first: Option[Int], second: Option[Int]): Option[Int] =
        on(body, Map(left.exprId -> first, right.exprId -> second)).map(_.eval()).collect {
          case answer: Int => Integer.signum(answer)
        }

      /** Whether `first` goes before `second`, if the answers are those of an order. */
      def precedes(first: Option[Int], second: Option[Int]): Option[Boolean] =
        Some(Seq(sign(first, second), sign(first, first), sign(second, first))).collect {
          case Seq(Some(-1), Some(0), Some(1)) => true
          case Seq(Some(1), Some(0), Some(-1)) => false
        }
      val hasNulls = sort.argument.dataType.asInstanceOf[ArrayType].containsNull
      for {
        isAscending <- precedes(Some(1), Some(2))
        nullsFirst <- if (hasNulls) precedes(None, Some(1)) else Some(false)
      } yield (sort.argument, ElementOrder(isAscending, nullsFirst))
    case _ => None
  }

  /** `node` with integers for the two elements, if it does no more with those than compare them. */
  private def on(node: Expression, elements: Map[ExprId, Option[Int]]): Option[Expression] = {
    def element(child: Expression): Option[Expression] = child match {
      case variable: NamedLambdaVariable =>
        elements.get(variable.exprId).map(value => Literal(value.getOrElse[Any](null), IntegerType))
      case _ => None
    }
    def withChildren(replace: Expression => Option[Expression]): Option[Expression] = {
      val children = node.children.flatMap(replace(_))
      if (children.length == node.children.length) Some(node.withNewChildren(children)) else None
    }
    node match {
      case _: Literal                                     => Some(node)
      case _: BinaryComparison | _: IsNull | _: IsNotNull => withChildren(element)
      case _: If | _: CaseWhen | _: And | _: Or | _: Not  => withChildren(on(_, elements))
      case _                                              => None
    }
  }
}
