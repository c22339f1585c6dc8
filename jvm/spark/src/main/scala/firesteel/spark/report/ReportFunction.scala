package firesteel.spark.report

import firesteel.spark.common.FunctionDescription
import firesteel.spark.report.TableFunction.Text
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.catalyst.util.GenericArrayData
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.types.{ArrayType, StructType}

/** Tells what ran natively, in one query or in the application so far. */
private[spark] object ReportFunction extends TableFunction("firesteel_report") {
  override protected def help: FunctionDescription = FunctionDescription(
    "_FUNC_([query[, part]]) - Without arguments, returns the time that the application's tasks " +
      "have spent in native code and on each obstacle. With a query, runs it and discards its rows.",
    Seq(
      "query - The text of a query, as a constant string. It must not be a command.",
      "part - 'operators', the default, gives a row for each operator. 'costs' gives the query's " +
        "times. 'all' gives one row, with both as arrays."
    ),
    "SELECT operator, rows FROM _FUNC_('SELECT id FROM range(3)')" -> "Range\t3",
    "table_funcs"
  )

  override private[report] def call(arguments: Seq[Expression]): Call = arguments match {
    case Seq()                                                => OfApplication
    case Seq(Text(query))                                     => OfQuery(query, "operators")
    case Seq(Text(query), Text(part)) if Parts.contains(part) => OfQuery(query, part)
    case _ =>
      throw new IllegalArgumentException(
        s"$name takes one string, the text of a query, and then perhaps 'operators', 'costs' or " +
          "'all'. Without arguments it covers the application."
      )
  }

  private val Parts = Map(
    "operators" -> Finding.Columns,
    "costs" -> Cost.Columns,
    "all" -> new StructType()
      .add("operators", ArrayType(Finding.Columns))
      .add("costs", ArrayType(Cost.Columns))
  )

  private def ledger(caller: SparkPlan): Ledger = Ledger.upToDate(caller.session.sparkContext)

  private case object OfApplication extends Call {
    override def columns: StructType = Cost.Columns

    override def rows(caller: SparkPlan): Seq[InternalRow] = ledger(caller).total.table.map(_.toRow)
  }

  private final case class OfQuery(query: String, part: String) extends Call {
    override def columns: StructType = Parts(part)

    // The query must run even for its operators, because adaptive execution settles its plan only then.
    override def rows(caller: SparkPlan): Seq[InternalRow] = {
      val execution = TableFunction.analyzed(name, query, caller)
      val (_, id) = TableFunction.run(name, execution)
      def operators = Findings.rowsOf(execution.executedPlan)
      def costs = ledger(caller).of(id).table.map(_.toRow)
      part match {
        case "operators" => operators
        case "costs"     => costs
        case _ => Seq(InternalRow(new GenericArrayData(operators), new GenericArrayData(costs)))
      }
    }
  }
}
