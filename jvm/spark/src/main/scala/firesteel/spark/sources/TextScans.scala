package firesteel.spark.sources

import firesteel.plan.{Column, Filter, Operator, Scan}
import firesteel.spark.common.NativeTypes
import firesteel.spark.common.Obstacles.{allOf, when}
import firesteel.spark.expr.{Cause, Effects, Failures}
import firesteel.spark.runtime.FragmentBuilder
import org.apache.spark.sql.catalyst.expressions.{AttributeSet, Expression, Literal}
import org.apache.spark.sql.execution.{FileSourceScanExec, ScalarSubquery}
import org.apache.spark.sql.firesteel.LineParser
import org.apache.spark.sql.types.{BinaryType, IntegerType}

/**
 * Scans of CSV, JSON Lines and text files.
 *
 * Spark's parsers drop the rows that fail a simple condition, so the rest of the filter above never
 * sees them. Where that could show, the native scan drops them too.
 */
private[spark] object TextScans {

  /** Spark's rows are an array of structs, and types are at most 64 levels deep. */
  private val MaxDepth = 32

  /** @param filter the condition that the scan's rows meet next */
  def obstacle(
      scan: FileSourceScanExec,
      format: TextFormat,
      filter: Option[Expression]
  ): Option[String] =
    allOf(scan.schema)(it => NativeTypes.obstacle(it.dataType).map(s"column ${it.name} " + _))
      .orElse(
        when(NativeTypes.isDeeperThan(scan.schema, MaxDepth), "a column is nested too deeply")
      )
      .orElse(format.obstacle)
      .orElse {
        // Spark's parser does not test a value that is missing or malformed.
        when(
          filter.exists(Effects.runsOnce) && conditions(scan, format, filter).nonEmpty,
          "a function in its filter depends on which rows Spark's reader drops"
        )
      }

  /** What the scan itself must test. */
  def conditions(
      scan: FileSourceScanExec,
      format: TextFormat,
      filter: Option[Expression]
  ): Seq[Expression] = {
    val parsed = AttributeSet(scan.output.take(scan.requiredSchema.length))
    def isPushed(condition: Expression) = LineParser.isSourceFilter(condition.transform {
      case subquery: ScalarSubquery => Literal.default(subquery.dataType)
    })
    if (!format.appliesFilters || filter.forall(Failures.isHarmless)) Nil
    else scan.dataFilters.filter(it => it.references.subsetOf(parsed) && isPushed(it))
  }

  def describe(
      fragment: FragmentBuilder,
      scan: FileSourceScanExec,
      format: TextFormat,
      conditions: Seq[Expression]
  ): Operator.Builder = {
    val (text, parser) = format.describe(FileInput.filtersOf(scan))
    parser.foreach { parser =>
      val (line, place) = (Literal(null, BinaryType), Literal(null, IntegerType))
      val rows = ParsedLine(line, place, parser, scan.requiredSchema)
      val cause = Cause("scan", "Spark parses malformed and unusual lines")
      text.setParserHostId(fragment.encoder.register(rows, cause))
    }
    val operator = fragment.operator(scan.output).setScan(columns(scan).setText(text))
    if (conditions.isEmpty) operator
    else {
      val filter = Filter.newBuilder
      conditions.foreach(it => filter.addConditions(fragment.encode(it, scan.output)))
      fragment.operator(scan.output, operator).setFilter(filter)
    }
  }

  private def columns(scan: FileSourceScanExec): Scan.Builder = {
    // The parsers match names exactly, as the files' schema spells them.
    val all = scan.requiredSchema ++ scan.schema.drop(scan.requiredSchema.length)
    val (read, constant) =
      all.map(NativeTypes.toField(_, withIds = false)).splitAt(scan.requiredSchema.length)
    val builder = Scan.newBuilder
    read.foreach(field => builder.addColumns(Column.newBuilder.setField(field)))
    constant.foldLeft(builder)(_.addSplitColumns(_))
  }
}
