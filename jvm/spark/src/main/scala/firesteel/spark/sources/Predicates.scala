package firesteel.spark.sources

import firesteel.plan.{ColumnTest, Predicate, Predicates => PredicateList, TestKind}
import firesteel.plan.TestKind._
import firesteel.spark.common.NativeLiterals
import org.apache.spark.sql.catalyst.expressions.{Predicate => _, ScalarSubquery => _, _}
import org.apache.spark.sql.execution.{FileSourceScanExec, ScalarSubquery}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types._

/**
 * Translates a filter's conditions for the native scan.
 *
 * A translation may be weaker than its condition: it keeps every row that the condition keeps.
 * Below a NOT that turns around, and it must be false wherever the original is false.
 */
private[spark] final class Predicates private (
    columnIndexes: Map[ExprId, Int],
    conf: SQLConf,
    resultOf: ScalarSubquery => Any
) extends PredicateHelper {
  import Predicates._

  private val pushesFields = conf
    .getConf(SQLConf.NESTED_PREDICATE_PUSHDOWN_FILE_SOURCE_LIST)
    .split(",")
    .exists(_.trim.equalsIgnoreCase("parquet"))

  def translate(condition: Expression): Option[Predicate] =
    translate(condition, negated = false, MaxDepth)

  private def translate(condition: Expression, negated: Boolean, depth: Int): Option[Predicate] = {
    def combine(parts: Seq[Expression], mayDropParts: Boolean) =
      Some(parts.flatMap(translate(_, negated, depth - 1)))
        .filter(kept => kept.nonEmpty && (mayDropParts || kept.length == parts.length))

    condition match {
      case _ if depth == 0 => None
      case _: And          => combine(splitConjunctivePredicates(condition), !negated).map(all)
      case _: Or           => combine(splitDisjunctivePredicates(condition), negated).map(any)
      case Not(child)      => translate(child, !negated, depth - 1).map(not)
      case _               => Some(condition).filter(isSwitchedOn).flatMap(test)
    }
  }

  // The switches for types are left to native code, which sees how a column is stored.
  private def isSwitchedOn(condition: Expression): Boolean = condition match {
    case _: StringPredicate => conf.parquetFilterPushDownStringPredicate
    case _: In | _: InSet   => pushesLists(conf)
    case _                  => true
  }

  private def test(condition: Expression): Option[Predicate] = condition match {
    case IsNull(Column(column))     => Some(isNull(column))
    case IsNotNull(Column(column))  => Some(not(isNull(column)))
    case EqualNullSafe(left, right) => nullSafeEqual(left, right).orElse(nullSafeEqual(right, left))
    case EqualTo(left, right)       => compare(left, right, TEST_KIND_IN, TEST_KIND_IN)
    case LessThan(left, right)      => compare(left, right, TEST_KIND_LESS, TEST_KIND_GREATER)
    case GreaterThan(left, right)   => compare(left, right, TEST_KIND_GREATER, TEST_KIND_LESS)
    case LessThanOrEqual(left, right) =>
      compare(left, right, TEST_KIND_LESS_OR_EQUAL, TEST_KIND_GREATER_OR_EQUAL)
    case GreaterThanOrEqual(left, right) =>
      compare(left, right, TEST_KIND_GREATER_OR_EQUAL, TEST_KIND_LESS_OR_EQUAL)
    case StartsWith(left, right) => against(left, Seq(right), TEST_KIND_STARTS_WITH)
    case EndsWith(left, right)   => against(left, Seq(right), TEST_KIND_ENDS_WITH)
    case Contains(left, right)   => against(left, Seq(right), TEST_KIND_CONTAINS)
    case In(left, list)          => against(left, list, TEST_KIND_IN)
    // Whether a set tells 0.0 from -0.0 is up to Scala's collections, not to Spark's comparison.
    case InSet(Column(column), set) if !set.exists(isFloatingZero) =>
      withValues(column, TEST_KIND_IN, set.toList)
    case Column(column) => withValues(column, TEST_KIND_IN, Seq(true))
    case _              => None
  }

  private def compare(left: Expression, right: Expression, kind: TestKind, flipped: TestKind) =
    against(left, Seq(right), kind).orElse(against(right, Seq(left), flipped))

  private def nullSafeEqual(left: Expression, right: Expression) = (left, right) match {
    case (Column(column), Constant(null)) => Some(isNull(column))
    case (Column(column), _) =>
      against(left, Seq(right), TEST_KIND_IN).map(equal => all(Seq(not(isNull(column)), equal)))
    case _ => None
  }

  private def against(left: Expression, operands: Seq[Expression], kind: TestKind) = {
    val values = operands.filter(_.dataType == left.dataType).flatMap(Constant.unapply)
    Column
      .unapply(left)
      .filter(_ => values.length == operands.length)
      .flatMap(withValues(_, kind, values))
  }

  // A NULL in a list only turns false into NULL, so leaving it out weakens the test both ways.
  private def withValues(column: ColumnPath, kind: TestKind, values: Seq[Any]) =
    Some(values.filter(_ != null)).filter(_.nonEmpty).map(columnTest(column, kind, _))

  /** A column or struct field whose values native code compares as Spark does. */
  private object Column {
    def unapply(expression: Expression): Option[ColumnPath] =
      path(expression)
        .filter(_ => isComparable(expression.dataType))
        .map(ColumnPath(_, expression.dataType))

    private def path(expression: Expression): Option[Seq[Int]] = expression match {
      case attribute: Attribute => columnIndexes.get(attribute.exprId).map(Seq(_))
      case field: GetStructField if pushesFields =>
        path(field.child).map(_ :+ field.ordinal)
      case _ => None
    }
  }

  private object Constant {
    def unapply(expression: Expression): Option[Any] = expression match {
      case literal: Literal => Some(literal.value)
      // Without reuse, the scan's copy of a subquery could run again and give another value.
      case subquery: ScalarSubquery if conf.subqueryReuseEnabled => Some(resultOf(subquery))
      case _                                                     => None
    }
  }
}

private[spark] object Predicates {

  /** With the three levels that a test can take, this stays within the plan's limit of 32. */
  private val MaxDepth = 28

  /** Tells what can be translated, before subqueries have results. */
  def forPlanning(columns: Map[ExprId, Int], conf: SQLConf): Predicates =
    new Predicates(columns, conf, subquery => Literal.default(subquery.dataType).value)

  /** `columns` has the position in the scan of each column that can be tested. */
  def forExecution(columns: Map[ExprId, Int], conf: SQLConf): Predicates =
    new Predicates(columns, conf, _.eval(EmptyRow))

  def forPlanning(scan: FileSourceScanExec): Predicates =
    forPlanning(storedColumns(scan), ScanMessage.sessionConf(scan))

  def forExecution(scan: FileSourceScanExec): Predicates =
    forExecution(storedColumns(scan), ScanMessage.sessionConf(scan))

  private def storedColumns(scan: FileSourceScanExec): Map[ExprId, Int] =
    scan.requiredSchema.zipWithIndex.collect {
      case (field, index) if !ScanMessage.isRowIndex(field) && !DeltaFormat.isDeletedMark(field) =>
        scan.output(index).exprId -> index
    }.toMap

  /** Any other threshold only chooses the form in which Spark pushes an IN list. */
  def pushesLists(conf: SQLConf): Boolean = conf.parquetFilterPushDownInFilterThreshold > 0

  private final case class ColumnPath(indexes: Seq[Int], dataType: DataType)

  // Strings with a collation do not equal StringType.
  private def isComparable(dataType: DataType): Boolean = dataType match {
    case BooleanType | StringType | BinaryType | DateType | TimestampType | TimestampNTZType => true
    case _: NumericType | _: YearMonthIntervalType | _: DayTimeIntervalType                  => true
    case _ => false
  }

  private def isFloatingZero(value: Any): Boolean = value match {
    case float: Float   => float == 0
    case double: Double => double == 0
    case _              => false
  }

  private def columnTest(column: ColumnPath, kind: TestKind, values: Seq[Any]): Predicate = {
    val test = ColumnTest.newBuilder.setKind(kind)
    column.indexes.foreach(test.addPath)
    values.foreach(value => test.addOperands(NativeLiterals.toLiteral(value, column.dataType)))
    Predicate.newBuilder.setTest(test).build
  }

  private def isNull(column: ColumnPath) = columnTest(column, TEST_KIND_IS_NULL, Nil)

  private def not(child: Predicate) = Predicate.newBuilder.setNegation(child).build

  private def all(parts: Seq[Predicate]) = Predicate.newBuilder.setAll(list(parts)).build

  private def any(parts: Seq[Predicate]) = Predicate.newBuilder.setAny(list(parts)).build

  private def list(parts: Seq[Predicate]): PredicateList =
    parts.foldLeft(PredicateList.newBuilder)(_.addItems(_)).build
}
