package firesteel.spark.expr

import scala.reflect.{classTag, ClassTag}

import firesteel.plan.{AggregateCall, AggregateKind}
import firesteel.plan.AggregateKind._
import firesteel.spark.common.{NativeLiterals, NativeTypes, SparkLine}
import firesteel.spark.common.Obstacles.firstOf
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.catalyst.util.GenericArrayData
import org.apache.spark.sql.types._

/** The aggregate functions that run natively. */
private[spark] object Aggregates {

  /** The words of a sketch for a relative deviation of 0.01. Each is a column. */
  private val MaxSketchWords = 1639

  /** The longest header of a Bloom filter. */
  private val BloomHeaderBytes = 16

  /**
   * What a function takes in as it is updated, and how.
   *
   * @param element
   *   the type of the values in a serialized buffer, or of a pivot's keys
   * @param describe
   *   sets what else its kind needs
   */
  final case class Input(
      arguments: Seq[Expression],
      mode: EvalMode.Value = EvalMode.LEGACY,
      ignoresNulls: Boolean = false,
      element: Option[DataType] = None,
      describe: AggregateCall.Builder => AggregateCall.Builder = identity
  )

  /** A function as native code knows it. */
  final case class Call(kind: AggregateKind, input: Input)

  final case class AggregateEntry(
      className: String,
      kind: AggregateKind,
      risk: Risk,
      input: AggregateFunction => Option[Input]
  )

  val entries: Seq[AggregateEntry] = Seq(
    entry[Count](AGGREGATE_KIND_COUNT, Risk.Never) { case e => Input(counted(e.children)) },
    entry[Sum](AGGREGATE_KIND_SUM, Risk.Possible) {
      case e if isNumber(e.child) =>
        Input(Seq(widened(e.child, e.dataType)), SparkLine.evalModeOfSum(e))
    },
    entry[Average](AGGREGATE_KIND_AVERAGE, Risk.Possible) {
      case e if isNumber(e.child) => Input(Seq(widened(e.child, DoubleType)), e.evalMode)
    },
    entry[Min](AGGREGATE_KIND_MIN, Risk.Never) {
      case e if isOrdered(e.child) => Input(e.children)
    },
    entry[Max](AGGREGATE_KIND_MAX, Risk.Never) {
      case e if isOrdered(e.child) => Input(e.children)
    },
    entry[MinBy](AGGREGATE_KIND_MIN_BY, Risk.Never) {
      case e if isOrdered(e.orderingExpr) => Input(e.children)
    },
    entry[MaxBy](AGGREGATE_KIND_MAX_BY, Risk.Never) {
      case e if isOrdered(e.orderingExpr) => Input(e.children)
    },
    entry[First](AGGREGATE_KIND_FIRST, Risk.Never) { case e =>
      Input(Seq(e.child), ignoresNulls = e.ignoreNulls)
    },
    entry[Last](AGGREGATE_KIND_LAST, Risk.Never) { case e =>
      Input(Seq(e.child), ignoresNulls = e.ignoreNulls)
    },
    entry[CentralMomentAgg](AGGREGATE_KIND_MOMENTS, Risk.Assumed) { case e => moments(e.children) },
    entry[Covariance](AGGREGATE_KIND_COMOMENTS, Risk.Possible) { case e => comoments(e.children) },
    entry[PearsonCorrelation](AGGREGATE_KIND_COMOMENTS, Risk.Possible) { case e =>
      comoments(e.children)
    },
    entry[RegrSlope](AGGREGATE_KIND_COMOMENTS, Risk.Possible)(regression),
    entry[RegrIntercept](AGGREGATE_KIND_COMOMENTS, Risk.Possible)(regression),
    entry[BitAndAgg](AGGREGATE_KIND_BIT_AND, Risk.Never) { case e => Input(e.children) },
    entry[BitOrAgg](AGGREGATE_KIND_BIT_OR, Risk.Never) { case e => Input(e.children) },
    entry[BitXorAgg](AGGREGATE_KIND_BIT_XOR, Risk.Never) { case e => Input(e.children) },
    entry[PivotFirst](AGGREGATE_KIND_PIVOT, Risk.Never) { case e if hasPlainKeys(e) => pivot(e) },
    entry[HyperLogLogPlusPlus](AGGREGATE_KIND_HYPER_LOG_LOG, Risk.Never) {
      case e if isOrdered(e.child) && e.aggBufferAttributes.length <= MaxSketchWords =>
        Input(Seq(e.child))
    },
    entry[CollectList](AGGREGATE_KIND_COLLECT_LIST, Risk.Never) {
      case e if isSerializable(e.child) && !respectsNulls(e) => collected(e.child)
    },
    AggregateEntry(
      ListAggregate.ClassName,
      AGGREGATE_KIND_COLLECT_LIST,
      Risk.Never,
      ListAggregate.of(_).map(_.element).filter(isSerializable).map(collected)
    ),
    entry[CollectSet](AGGREGATE_KIND_COLLECT_SET, Risk.Never) {
      case e if isOrdered(e.child) && isSerializable(e.child) && !respectsNulls(e) =>
        Input(
          Seq(e.child),
          element = Some(e.bufferElementType),
          describe = _.setNormalizesFloats(AggregateHabits.setNormalizesFloats)
            .setHasChainedSets(AggregateHabits.hasChainedSets)
        )
    },
    // Some versions tell BINARY values apart by their addresses.
    entry[Mode](AGGREGATE_KIND_MODE, Risk.Never) {
      case e if isOrdered(e.child) && isSerializable(e.child) && e.dataType != BinaryType =>
        collected(e.child)
          .copy(describe = _.setNormalizesFloats(AggregateHabits.modeNormalizesFloats))
    },
    entry[PercentileBase](AGGREGATE_KIND_PERCENTILE, Risk.Possible) { case e =>
      val frequency = Seq(e.frequencyExpression).filter {
        case Literal(one: Number, _) => one.longValue != 1
        case _                       => true
      }
      collected(e.child).copy(arguments = e.child +: frequency.map(widened(_, LongType)))
    },
    entry[ApproximatePercentile](AGGREGATE_KIND_APPROX_PERCENTILE, Risk.Never) { case e =>
      val value = e.child.dataType match {
        case FloatType | _: DecimalType => Cast(e.child, DoubleType)
        case _                          => e.child
      }
      Input(Seq(value), describe = constant(e.accuracyExpression.eval(), LongType))
    },
    entry[BloomFilterAggregate](AGGREGATE_KIND_BLOOM_FILTER, Risk.Never) {
      case e if isNumber(e.child) =>
        def start = e.serialize(e.createAggregationBuffer()).take(BloomHeaderBytes)
        Input(Seq(e.child), describe = constant(start, BinaryType))
    }
  )

  def translate(function: AggregateFunction): Option[Call] =
    firstOf(entries)(entry => entry.input(function).map(Call(entry.kind, _)))

  private def entry[E <: AggregateFunction: ClassTag](kind: AggregateKind, risk: Risk)(
      input: PartialFunction[E, Input]
  ): AggregateEntry = {
    val inputOf = (function: AggregateFunction) => classTag[E].unapply(function).collect(input)
    AggregateEntry(classTag[E].runtimeClass.getName, kind, risk, inputOf)
  }

  /** Spark stops at the first argument that is NULL. */
  private def counted(arguments: Seq[Expression]): Seq[Expression] =
    if (arguments.length > 1 && !arguments.forall(Failures.isHarmless)) {
      val hasNull = arguments.map(IsNull(_): Expression).reduce(Or(_, _))
      Seq(If(hasNull, Literal(null, BooleanType), Literal.TrueLiteral))
    } else arguments

  /** `value`, which is not evaluated where `guard` is NULL. */
  private[expr] def unlessNull(guard: Expression, value: Expression): Expression =
    If(IsNull(guard), Literal(null, value.dataType), value)

  /** Spark may skip the second argument if the first is NULL. */
  private def comoments(arguments: Seq[Expression]): Input = {
    val (x, y) = (arguments.head, arguments.last)
    moments(Seq(x, if (Failures.isHarmless(y)) y else unlessNull(x, y)))
  }

  private def moments(arguments: Seq[Expression]): Input =
    Input(arguments, describe = _.setSkipsEmptyBuffers(AggregateHabits.momentsSkipEmptyBuffers))

  /** Its arguments are y and x, and its buffer starts with x. */
  private def regression: PartialFunction[AggregateFunction, Input] = {
    case e if AggregateHabits.regressionTakesOnlyPairs => comoments(e.children.reverse)
  }

  private def collected(value: Expression): Input =
    Input(Seq(value), element = Some(value.dataType))

  private def respectsNulls(collect: AggregateFunction): Boolean =
    collect.dataType.asInstanceOf[ArrayType].containsNull

  private def pivot(function: PivotFirst): Input = {
    val keyType = function.pivotColumn.dataType
    val keys = constant(new GenericArrayData(function.pivotColumnValues), ArrayType(keyType))
    Input(function.children, element = Some(keyType), describe = keys)
  }

  /** Whether its keys are distinct, and Spark finds a row's key among them if it has equal bytes. */
  private def hasPlainKeys(pivot: PivotFirst): Boolean = {
    val (key, listed) = (pivot.pivotColumn, pivot.pivotColumnValues)
    val isNested = key.dataType.isInstanceOf[ArrayType] || key.dataType.isInstanceOf[StructType]
    val odd = Set[DataType](FloatType, DoubleType, BinaryType, NullType)
    listed.nonEmpty && listed.length == pivot.aggBufferAttributes.length &&
    !(isNested && listed.contains(null)) && isOrdered(key) &&
    NativeTypes.withoutUdts(key.dataType) == key.dataType &&
    NativeTypes.find(key.dataType)(odd).isEmpty &&
    !NativeTypes.isDeeperThan(key.dataType, NativeLiterals.MaxDepth - 1)
  }

  private def constant(value: => Any, dataType: DataType) =
    (call: AggregateCall.Builder) => call.setConstant(NativeLiterals.toLiteral(value, dataType))

  private def widened(value: Expression, to: DataType): Expression = value.dataType match {
    case `to` | _: DecimalType => value
    case _                     => Cast(value, to)
  }

  private def isNumber(value: Expression): Boolean = value.dataType.isInstanceOf[NumericType]

  private[expr] def isOrdered(value: Expression): Boolean =
    NativeTypes.findIncomparable(value.dataType).isEmpty

  /** Whether native code writes it as Spark's rows have it. */
  private def isSerializable(value: Expression): Boolean =
    value.dataType != NullType && NativeTypes
      .find(value.dataType)(NativeTypes.isHeldAsStruct)
      .isEmpty
}
