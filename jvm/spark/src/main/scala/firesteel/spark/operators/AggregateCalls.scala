package firesteel.spark.operators

import firesteel.plan.{AggregateCall, EvalMode => Mode, Expr}
import firesteel.spark.common.NativeTypes
import firesteel.spark.expr.{Aggregates, Cause, FinalValue, FrequencyCheck}
import firesteel.spark.runtime.FragmentBuilder
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.types._

/** Describes the calls of aggregate functions to native code. */
object AggregateCalls {

  /** The arguments of `call`, evaluated only for the rows that `filter` accepts. */
  private def guarded(call: Aggregates.Call, filter: Option[Expression]): Seq[Expression] =
    call.input.arguments.map {
      case leaf: LeafExpression => leaf
      case value                => filter.fold(value)(If(_, value, Literal(null, value.dataType)))
    }

  def merges(call: AggregateExpression): Boolean = call.mode == PartialMerge || call.mode == Final

  /** Over the buffer of `function`, which must have a translation. */
  def finalValue(function: AggregateFunction): Expression = function match {
    case declared: DeclarativeAggregate => declared.evaluateExpression
    case pivot: PivotFirst              => CreateArray(pivot.aggBufferAttributes)
    case other => FinalValue(other.asInstanceOf[ImperativeAggregate], other.aggBufferAttributes)
  }

  /** What Spark evaluates for each row. `function` must have a translation. */
  def updates(function: AggregateFunction): Seq[Expression] = function match {
    case declared: DeclarativeAggregate => declared.updateExpressions
    case other                          => other.children
  }

  /** What native code evaluates for each row. */
  def inputs(call: AggregateExpression): Seq[Expression] =
    if (merges(call)) Nil
    else guarded(Aggregates.translate(call.aggregateFunction).get, call.filter) ++ call.filter

  /**
   * @param merged
   *   the columns that hold the incoming buffer, if `original` merges
   * @param encode
   *   is given those, or the [[inputs]]
   */
  private[operators] def describe(
      original: AggregateExpression,
      merged: Seq[Expression],
      encode: Expression => Expr,
      fragment: FragmentBuilder
  ): AggregateCall.Builder = {
    val function = original.aggregateFunction
    val call = Aggregates.translate(function).get
    val builder = AggregateCall.newBuilder
      .setKind(call.kind)
      .setIsMerge(merges(original))
      .setMode(Modes(call.input.mode))
      .setIgnoresNulls(call.input.ignoresNulls)
    val arguments = if (merges(original)) merged else guarded(call, original.filter)
    arguments.foreach(argument => builder.addArguments(encode(argument)))
    original.filter.filterNot(_ => merges(original)).foreach { filter =>
      builder.setFilter(encode(filter))
    }
    function.aggBufferSchema.foreach { field =>
      builder.addBuffer(NativeTypes.toField(field, withIds = false))
    }
    call.input.element.foreach { element =>
      builder.setElement(NativeTypes.toField(StructField("", element), withIds = false))
    }
    error(function).foreach { raise =>
      val cause = Cause(function.prettyName, Cause.UnusualRows)
      builder.setErrorHostId(fragment.encoder.register(raise, cause))
    }
    call.input.describe(builder)
  }

  private val Modes = Map(
    EvalMode.LEGACY -> Mode.EVAL_MODE_LEGACY,
    EvalMode.ANSI -> Mode.EVAL_MODE_ANSI,
    EvalMode.TRY -> Mode.EVAL_MODE_TRY
  )

  /** What Spark evaluates to raise the error of a value that `function` cannot take in. */
  private def error(function: AggregateFunction): Option[Expression] = function match {
    case sum: Sum if sum.dataType == LongType =>
      sum.mergeExpressions.head.collectFirst { case addition: Add => addition }
    case _: Percentile => Some(FrequencyCheck(Literal(null, LongType)))
    case _             => None
  }
}
