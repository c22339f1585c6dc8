package firesteel.spark.expr

import scala.collection.mutable

import firesteel.plan.{Call, EvalMode => Mode, Expr, LazyColumn, SortKey}
import firesteel.spark.common.{NativeLiterals, NativeTypes}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types.{NullType, StructField}

/** Encodes the expressions of one fragment, and keeps Spark's own for what Spark evaluates. */
final class ExprEncoder {
  private val hosted = mutable.ArrayBuffer.empty[HostExpressions]
  private val causes = mutable.ArrayBuffer.empty[Seq[Cause]]

  /** Equal expressions get one id, so that native code can tell that they are equal. */
  private val hostIds = mutable.HashMap.empty[HostExpressions, Int]

  /** `expression` must have no obstacle and no effects, and its subqueries must have run. */
  def encode(expression: Expression, input: Columns): Expr =
    encode(expression, input, Expressions.MaxDepth)

  def encode(expression: Expression, input: Seq[Attribute]): Expr =
    encode(expression, Columns(input))

  def sortKey(key: SortOrder, input: Seq[Attribute]): SortKey.Builder = SortKey.newBuilder
    .setValue(encode(key.child, input))
    .setIsDescending(key.direction == Descending)
    .setNullsFirst(key.nullOrdering == NullsFirst)

  /** One call of the host for all of `expression`. */
  def encodeInSpark(expression: Expression, input: Columns, sharesSubexpressions: Boolean): Expr = {
    val (id, arguments) = register(Seq(expression), input, sharesSubexpressions)
    call(expression, ExprEncoder.InSpark.name, arguments.map(encode(_, input)), hostId = id)
  }

  /** The id under which the host evaluates `expression` on values given for all its children. */
  def register(expression: Expression, cause: Cause): Int =
    idOf(onChildren(expression, keep = _ => false), Seq(cause))

  /** An id of their own for `results`, and the columns that the host must be given for them. */
  def register(
      results: Seq[Expression],
      input: Columns,
      sharesSubexpressions: Boolean
  ): (Int, Seq[Expression]) = {
    val (bound, arguments) = onColumns(results, input, sharesSubexpressions, _ => None)
    (add(bound, Cause.within(results)), arguments)
  }

  /** By id. */
  def hostExpressions: Vector[HostExpressions] = hosted.toVector

  /** Why Spark evaluates each of those. */
  def hostCauses: Vector[Seq[Cause]] = causes.toVector

  private def encode(expression: Expression, input: Columns, levels: Int): Expr = {
    def all(arguments: Seq[Expression]) = arguments.map(encode(_, input, levels - 1))
    Expressions.part(input.sharedForm(expression).getOrElse(expression), levels) match {
      case Part.Leaf(node)                  => leaf(node, input)
      case Part.Kernel(_, _, SameAs(other)) => encode(other, input, levels)
      case Part.Kernel(node, _, NativeOn(function, arguments)) =>
        call(node, function, all(arguments))
      case Part.Kernel(node, _, Native(function, options)) =>
        // Some expressions insist on a constant argument.
        val id = idOf(onChildren(node, keep = _.isInstanceOf[Literal]), Cause.ofRows(node))
        call(node, function, all(Helper.arguments(node) ++ options.literals), options.mode, id)
      case Part.Kernel(node, _, WithLambdas(function, lambdas)) =>
        withLambdas(node, function, lambdas, input, levels)
      case Part.InSpark(node, _) =>
        def computedAhead(part: Expression) =
          if ((part eq node) || levels <= Expressions.FallbackLevels) None
          else input.sharedForm(part)
        val (bound, arguments) =
          onColumns(Seq(node), input, sharesSubexpressions = false, computedAhead)
        call(
          node,
          ExprEncoder.InSpark.name,
          all(arguments),
          hostId = idOf(bound, Cause.within(bound.results))
        )
    }
  }

  /** A lazy column is captured as it is stored, so that only elements that reach it compute it. */
  private def withLambdas(
      node: Expression,
      function: String,
      higherOrder: LambdaCall,
      input: Columns,
      levels: Int
  ): Expr = {
    val captures = higherOrder.captures.map {
      case column: Attribute => input.attributes(input.positionOf(column))
      case other             => other
    }
    val marks = captures.collect {
      case column: Attribute if input.isLazy(column) => input.marks(column.exprId).column
    }
    val arguments = higherOrder.arguments.map(encode(_, input, levels - 1)) ++
      (captures ++ marks).map(leaf(_, Columns(input.attributes)))
    val columns = (higherOrder.arguments.map(LambdaCall.placeholder) ++ captures ++ marks).map {
      case column: Attribute => column
      case other             => LambdaCall.placeholder(other)
    }
    val bodies = higherOrder.lambdas.map { lambda =>
      val scope = Columns(columns ++ lambda.parameters, input.marks)
      encode(higherOrder.bind(lambda.body)(columns), scope, levels - 1)
    }
    // Spark would have to be given a lazy column's value, even if no element needs it.
    val id =
      if (marks.isEmpty) idOf(higherOrder.inSpark(columns), Cause.ofRows(node))
      else ExprEncoder.NoHostId
    call(node, function, arguments, hostId = id, lambdas = bodies)
  }

  private def typed(node: Expression): Expr.Builder =
    Expr.newBuilder.setType(NativeTypes.toField(StructField("", node.dataType), withIds = false))

  private def leaf(node: Expression, input: Columns): Expr = node match {
    case column: BoundReference => typed(node).setColumn(column.ordinal).build
    case column: Attribute if input.isLazy(column) =>
      val marks = input.marks(column.exprId)
      val read = LazyColumn.newBuilder
        .setValues(input.positionOf(column))
        .setMarks(input.positionOf(marks.column))
        .setDefinition(marks.definition)
      typed(node).setLazy(read).build
    case column: Attribute => typed(node).setColumn(input.positionOf(column)).build
    case _ => typed(node).setLiteral(NativeLiterals.toLiteral(node.eval(), node.dataType)).build
  }

  private def call(
      node: Expression,
      function: String,
      arguments: Seq[Expr],
      mode: Mode = Mode.EVAL_MODE_LEGACY,
      hostId: Int = ExprEncoder.NoHostId,
      lambdas: Seq[Expr] = Nil
  ): Expr = {
    val builder = Call.newBuilder.setFunction(function).setMode(mode).setHostId(hostId)
    lambdas.foreach(builder.addLambdas(_))
    typed(node).setCall(arguments.foldLeft(builder)(_.addArguments(_))).build
  }

  private def idOf(bound: HostExpressions, why: => Seq[Cause]): Int =
    hostIds.getOrElseUpdate(bound, add(bound, why))

  private def add(bound: HostExpressions, why: Seq[Cause]): Int = {
    hosted += bound
    causes += why
    hosted.length - 1
  }

  private def onChildren(node: Expression, keep: Expression => Boolean): HostExpressions = {
    // A helper comes first.
    val (helpers, values) = node.children.partition(Helper.isOne)
    val children = helpers ++ values.zipWithIndex.map { case (child, position) =>
      if (keep(child)) child else BoundReference(position, child.dataType, child.nullable)
    }
    // A constant that stays in the expression is sent all the same, but not read.
    val types = values.map(child => if (keep(child)) NullType else child.dataType).toList
    HostExpressions(Seq(node.withNewChildren(children)), types, sharesSubexpressions = false)
  }

  /** `results` on their columns, and on the parts that are `computedAhead`. Also those arguments. */
  private def onColumns(
      results: Seq[Expression],
      input: Columns,
      sharesSubexpressions: Boolean,
      computedAhead: Expression => Option[Expression]
  ): (HostExpressions, Seq[Expression]) = {
    val positions = mutable.LinkedHashMap.empty[Expression, Int]
    def argument(value: Expression) =
      BoundReference(
        positions.getOrElseUpdate(value, positions.size),
        value.dataType,
        value.nullable
      )
    def bind(node: Expression): Expression = node match {
      // As in Spark, the input says whether a column can be NULL.
      case column: Attribute      => argument(input.attributes(input.positionOf(column)))
      case column: BoundReference => argument(column)
      case _                      => computedAhead(node).fold(node.mapChildren(bind))(argument)
    }
    val bound = results.map(bind).toList
    val arguments = positions.keys.toList
    (HostExpressions(bound, arguments.map(_.dataType), sharesSubexpressions), arguments)
  }
}

private object ExprEncoder {
  private val NoHostId = -1

  /** Leaves every row to Spark. */
  val InSpark: NativeFunction = NativeFunction("in_spark", allowsFallback = true)
}
