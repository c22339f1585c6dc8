package firesteel.spark.operators

import firesteel.plan.{Pick, Ranking, RankingKind, WindowAggregate, WindowFunction}
import firesteel.plan.RankingKind._
import firesteel.spark.common.Obstacles.{firstOf, when}
import firesteel.spark.expr.{Aggregates, Expressions}
import firesteel.spark.runtime.FragmentBuilder
import org.apache.spark.sql.catalyst.expressions.{WindowFunction => _, _}
import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.internal.SQLConf

/** One function of a native window. */
private[operators] sealed trait WindowCall {

  /** What it takes from each row. */
  def inputs: Seq[Expression]

  def frame: Option[SpecifiedWindowFrame]

  def obstacle(conf: SQLConf): Option[String] = None

  /** `input` has a column for each of the [[inputs]]. */
  def describe(input: WindowInput, fragment: FragmentBuilder): WindowFunction.Builder
}

private[operators] object WindowCall {

  def of(call: WindowExpression): Option[WindowCall] =
    Some((call.windowFunction, call.windowSpec.frameSpecification)).collect {
      case (NTile(IntegerLiteral(buckets)), _) => Ranked(RANKING_KIND_NTILE, buckets)
      case (RankingFunction(kind), _)          => Ranked(kind)
      case (function @ Offset(offset), _: SpecifiedWindowFrame) =>
        Picked(function.children.head, offset, ignoresNulls(function), None)
      case (NthValue(value, IntegerLiteral(n), skips), frame: SpecifiedWindowFrame) =>
        Picked(value, n, skips, Some(frame))
      case (aggregate: AggregateExpression, frame: SpecifiedWindowFrame)
          if !aggregate.isDistinct && aggregate.filter.isEmpty &&
            Aggregates.translate(aggregate.aggregateFunction).isDefined =>
        Aggregated(aggregate, frame)
    }

  /** `column`, with the defaults of `lead` and `lag` outside those calls. */
  def withoutDefaults(column: Expression): Expression = column.transformUp {
    case call @ WindowExpression(function: FrameLessOffsetWindowFunction, _)
        if !isNull(function.default) =>
      def of(value: Expression) = call.copy(windowFunction =
        function.withNewChildren(Seq(value, function.children(1), Literal(null, value.dataType)))
      )
      if (function.ignoreNulls && function.offset != Literal(0)) {
        Coalesce(Seq(of(function.input), function.default))
      } else If(IsNull(of(Literal.TrueLiteral)), function.default, of(function.input))
  }

  object RankingFunction {
    def unapply(function: Expression): Option[RankingKind] = Some(function).collect {
      case _: RowNumber   => RANKING_KIND_ROW_NUMBER
      case _: Rank        => RANKING_KIND_RANK
      case _: DenseRank   => RANKING_KIND_DENSE_RANK
      case _: PercentRank => RANKING_KIND_PERCENT_RANK
      case _: CumeDist    => RANKING_KIND_CUME_DIST
    }
  }

  /** `lead` or `lag`. */
  private object Offset {
    def unapply(function: Expression): Option[Int] = function match {
      case call: FrameLessOffsetWindowFunction => IntegerLiteral.unapply(call.offset)
      case _                                   => None
    }
  }

  private def ignoresNulls(function: Expression): Boolean =
    function.asInstanceOf[OffsetWindowFunction].ignoreNulls

  private def isNull(value: Expression): Boolean = value match {
    case Literal(null, _) => true
    case _                => false
  }

  final case class Ranked(kind: RankingKind, buckets: Int = 0) extends WindowCall {
    override def inputs: Seq[Expression] = Nil

    override def frame: Option[SpecifiedWindowFrame] = None

    override def describe(input: WindowInput, fragment: FragmentBuilder): WindowFunction.Builder =
      WindowFunction.newBuilder.setRanking(Ranking.newBuilder.setKind(kind).setBuckets(buckets))
  }

  private final case class Picked(
      value: Expression,
      offset: Int,
      ignoresNulls: Boolean,
      frame: Option[SpecifiedWindowFrame]
  ) extends WindowCall {
    override def inputs: Seq[Expression] = Seq(value)

    override def describe(input: WindowInput, fragment: FragmentBuilder): WindowFunction.Builder = {
      val pick = Pick.newBuilder
        .setColumn(input.positionOf(value))
        .setOffset(offset)
        .setIgnoresNulls(ignoresNulls)
      frame.foreach(rows => pick.setFrame(input.describe(rows)))
      WindowFunction.newBuilder.setPick(pick)
    }
  }

  private final case class Aggregated(call: AggregateExpression, rows: SpecifiedWindowFrame)
      extends WindowCall {
    private def function = call.aggregateFunction

    override def inputs: Seq[Expression] = AggregateCalls.inputs(call)

    override def frame: Option[SpecifiedWindowFrame] = Some(rows)

    override def obstacle(conf: SQLConf): Option[String] = when(
      function.isInstanceOf[ApproximatePercentile] &&
        rows.lower == UnboundedPreceding && rows.upper != UnboundedFollowing,
      s"each result of a running ${function.prettyName} changes Spark's sketch"
    ).orElse {
      val values = function.aggBufferAttributes :+ AggregateCalls.finalValue(function)
      firstOf(values)(Expressions.obstacle(_, conf))
    }

    override def describe(input: WindowInput, fragment: FragmentBuilder): WindowFunction.Builder = {
      val aggregate = WindowAggregate.newBuilder
        .setCall(AggregateCalls.describe(call, Nil, input.encode, fragment))
        .setFrame(input.describe(rows))
        .setResult(
          fragment.encode(AggregateCalls.finalValue(function), function.aggBufferAttributes)
        )
      WindowFunction.newBuilder.setAggregate(aggregate)
    }
  }
}
