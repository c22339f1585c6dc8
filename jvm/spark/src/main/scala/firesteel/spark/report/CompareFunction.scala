package firesteel.spark.report

import firesteel.spark.common.{FunctionDescription, Settings}
import firesteel.spark.report.TableFunction.Text
import firesteel.spark.report.compare.{Difference, RowComparison}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Cast, Expression}
import org.apache.spark.sql.catalyst.optimizer.ComputeCurrentTime
import org.apache.spark.sql.catalyst.util.GenericArrayData
import org.apache.spark.sql.execution.{QueryExecution, SparkPlan}
import org.apache.spark.sql.firesteel.{ReportInternals, SparkInternals}
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.types.UTF8String

/** Runs a query with and without Firesteel, and compares the rows and the times. */
private[spark] object CompareFunction extends TableFunction("firesteel_compare") {
  private val DefaultTolerance = 1e-9

  override protected def help: FunctionDescription = FunctionDescription(
    "_FUNC_(query[, tolerance]) - Runs a query twice with Firesteel and twice without. Returns " +
      "one row, with both times and the rows that differ.",
    Seq(
      "query - The text of a query, as a constant string. It must not be a command.",
      s"tolerance - The relative difference that floating-point values may have, by default $DefaultTolerance."
    ),
    "SELECT spark_rows, only_in_spark FROM _FUNC_('SELECT id FROM range(3)')" -> "3\t0",
    "table_funcs"
  )

  override private[report] def call(arguments: Seq[Expression]): Call = arguments match {
    case Seq(Text(query))                       => Comparison(query, DefaultTolerance)
    case Seq(Text(query), Tolerance(tolerance)) => Comparison(query, tolerance)
    case _ =>
      throw new IllegalArgumentException(
        s"$name takes one string, the text of a query, and then perhaps a tolerance from 0 to below 1."
      )
  }

  private object Tolerance {
    def unapply(argument: Expression): Option[Double] = Some(argument)
      .filter(it => it.foldable && it.dataType.isInstanceOf[NumericType])
      .map(Cast(_, DoubleType).eval())
      .collect { case value: Double if value >= 0 && value < 1 => value }
  }

  private val Example = new StructType()
    .add("only_in", StringType)
    .add("count", LongType)
    .add("values", ArrayType(StringType))

  private val Columns = new StructType()
    .add("same", BooleanType)
    .add("spark_seconds", DoubleType)
    .add("firesteel_seconds", DoubleType)
    .add("native_share", DoubleType)
    .add("spark_rows", LongType)
    .add("firesteel_rows", LongType)
    .add("only_in_spark", LongType)
    .add("only_in_firesteel", LongType)
    .add("within_tolerance", LongType)
    .add("examples", ArrayType(Example))

  private final case class Timed(rows: Long, seconds: Double, id: Long)

  private final case class Comparison(query: String, tolerance: Double) extends Call {
    override def columns: StructType = Columns

    override def rows(caller: SparkPlan): Seq[InternalRow] = {
      // All runs get one analysis, which draws the random seeds, and one current time.
      val analyzed = TableFunction.analyzed(name, query, caller).analyzed
      val plan = SparkInternals.withActive(caller.session)(ComputeCurrentTime(analyzed))
      def execution(isNative: Boolean) = {
        val settings =
          Map(Settings.Enabled.key -> isNative.toString, Ledger.ComparisonMark -> "true")
        ReportInternals.withSettings(caller, plan, settings)
      }

      // This goes first, so that neither of the timed runs meets cold files or a cold JVM.
      val outcome = new RowComparison(execution(false), execution(true), tolerance).run()
      val (stock, native) = (timed(execution(false)), timed(execution(true)))
      val row = InternalRow(
        outcome.onlyInSpark == 0 && outcome.onlyInFiresteel == 0 && stock.rows == native.rows,
        stock.seconds,
        native.seconds,
        Ledger.upToDate(caller.session.sparkContext).of(native.id).nativeShare,
        stock.rows,
        native.rows,
        outcome.onlyInSpark,
        outcome.onlyInFiresteel,
        outcome.withinTolerance,
        new GenericArrayData(outcome.examples.map(toRow))
      )
      Seq(row)
    }
  }

  private def timed(execution: QueryExecution): Timed = {
    val start = System.nanoTime()
    val (rows, id) = TableFunction.run(name, execution)
    Timed(rows, (System.nanoTime() - start) / 1e9, id)
  }

  private def toRow(example: Difference): InternalRow = InternalRow(
    UTF8String.fromString(if (example.surplus > 0) "spark" else "firesteel"),
    example.surplus.abs,
    new GenericArrayData(example.values.map(UTF8String.fromString))
  )
}
