package firesteel.spark.report

import firesteel.spark.common.Settings
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.{ReusedSubqueryExec, SparkPlan}
import org.apache.spark.sql.execution.exchange.ReusedExchangeExec
import org.apache.spark.sql.types.{BooleanType, IntegerType, LongType, StringType, StructType}
import org.apache.spark.unsafe.types.UTF8String

/** One operator that ran. It was native unless there is a `reason`. */
private[report] final case class Finding(
    depth: Int,
    operator: String,
    rows: Option[Long],
    reason: Option[String]
) {
  def toRow(position: Int): InternalRow = InternalRow(
    position,
    depth,
    UTF8String.fromString(operator),
    reason.isEmpty,
    rows.map(Long.box).orNull,
    UTF8String.fromString(reason.orNull)
  )
}

private[report] object Finding {
  val Columns: StructType = new StructType()
    .add("position", IntegerType, nullable = false)
    .add("depth", IntegerType, nullable = false)
    .add("operator", StringType, nullable = false)
    .add("native", BooleanType, nullable = false)
    .add("rows", LongType)
    .add("reason", StringType)
}

/** Lists the operators of a plan that has run, from the top down, with those of its subqueries. */
private[report] object Findings {
  def rowsOf(plan: SparkPlan): Seq[InternalRow] =
    visit(plan, 0, None).zipWithIndex.map { case (finding, position) => finding.toRow(position) }

  private def visit(node: SparkPlan, depth: Int, mark: Option[String]): Seq[Finding] = node match {
    case Reasons.Marked(reason, child)                 => visit(child, depth, Some(reason))
    case _: ReusedExchangeExec | _: ReusedSubqueryExec => Nil
    case Wrapper(inner)                                => visit(inner, depth, mark)
    case _ =>
      val rows = Seq("numOutputRows", "shuffleRecordsWritten").flatMap(node.metrics.get).headOption
      val reason = Reasons.plumbing(node).orElse(Reasons.obstacle(node, mark)).map { own =>
        if (Settings.Enabled.in(node.conf)) own else Reasons.SwitchedOff
      }
      val own = Finding(depth, node.nodeName.trim, rows.map(_.value), reason)
      own +: (node.children ++ node.subqueries.distinct).flatMap(visit(_, depth + 1, None))
  }
}
