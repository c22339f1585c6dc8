package firesteel.spark.sources

import java.nio.charset.{Charset, StandardCharsets}

import scala.util.Try

import firesteel.plan.{Csv, TextScan}
import firesteel.spark.common.Obstacles.when
import firesteel.spark.common.Settings
import firesteel.spark.expr.TextSpelling
import org.apache.spark.sql.catalyst.csv.CSVOptions
import org.apache.spark.sql.catalyst.util.CaseInsensitiveMap
import org.apache.spark.sql.execution.FileSourceScanExec
import org.apache.spark.sql.execution.datasources.csv.CSVFileFormat
import org.apache.spark.sql.execution.datasources.json.JsonFileFormat
import org.apache.spark.sql.execution.datasources.text.TextFileFormat
import org.apache.spark.sql.firesteel.LineParser
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.sources.Filter
import org.apache.spark.sql.types.{StringType, StructType}

/** What a scan's options mean for files with one record on each line. docs/text.md has the list. */
private[spark] sealed abstract class TextFormat(scan: FileSourceScanExec, val name: String) {
  protected val conf: SQLConf = ScanMessage.sessionConf(scan)
  protected val options: CaseInsensitiveMap[String] = CaseInsensitiveMap(scan.relation.options)

  protected def knownOptions: Set[String]

  protected def supportedOptions: Set[String]

  protected def ownObstacle: Option[String]

  /** Whether Spark's reader drops the rows that fail the filters that it is given. */
  def appliesFilters: Boolean

  /** The format's part of the message, and Spark's parser if some lines may need it. */
  def describe(filters: Seq[Filter]): (TextScan.Builder, Option[LineParser])

  /** Why the scan must stay with Spark, if it must. */
  final def obstacle: Option[String] = Try {
    def isOn(option: String) = options.get(option).exists(_.toBoolean)
    val encodings = Seq("encoding", "charset").flatMap(options.get)
    val supported = supportedOptions ++ TextSpelling.names("lineSep encoding charset compression")
    TextFormat.WholeFileOptions
      .find(isOn)
      .orElse(
        TextSpelling
          .unsupportedOption(options -- TextFormat.WholeFileOptions, knownOptions, supported)
      )
      .map(option => s"the option $option is not supported")
      .orElse(encodings.find(Charset.forName(_) != StandardCharsets.UTF_8).map { encoding =>
        s"the encoding $encoding is not supported"
      })
      .orElse(when(scan.requiredSchema.exists(!_.nullable), "a column cannot be NULL"))
      .orElse(when(readsArchives, "it may read archives"))
      .orElse(ownObstacle)
  }.getOrElse(Some("an option is not valid"))

  final def lineSeparator: Option[Array[Byte]] =
    options.get("lineSep").map(_.getBytes(StandardCharsets.UTF_8))

  protected final def spelling: TextSpelling =
    new TextSpelling(scan.requiredSchema, options, conf.sessionLocalTimeZone, isWriting = false)

  protected final def corruptColumn: String =
    options.getOrElse("columnNameOfCorruptRecord", conf.columnNameOfCorruptRecord)

  private def readsArchives: Boolean =
    Settings.isOnInSpark("spark.sql.files.archive.reader.enabled", conf)
}

private[spark] object TextFormat {
  private val WholeFileOptions = Seq("multiLine", "wholetext")

  /** A subclass may read in any way. */
  def of(scan: FileSourceScanExec): Option[TextFormat] =
    Some(scan.relation.fileFormat.getClass).collect {
      case kind if kind == classOf[CSVFileFormat]  => new CsvFormat(scan)
      case kind if kind == classOf[JsonFileFormat] => new JsonFormat(scan)
      case kind if kind == classOf[TextFileFormat] => new PlainFormat(scan)
    }
}

private final class PlainFormat(scan: FileSourceScanExec) extends TextFormat(scan, "text") {
  override protected def knownOptions: Set[String] = LineParser.textOptionNames

  override protected def supportedOptions: Set[String] = Set.empty

  override protected def ownObstacle: Option[String] = when(
    scan.requiredSchema.length > 1 || scan.requiredSchema.exists(_.dataType != StringType),
    "its column is not one plain string"
  )

  override def appliesFilters: Boolean = false

  override def describe(filters: Seq[Filter]): (TextScan.Builder, Option[LineParser]) =
    (TextScan.newBuilder, None)
}

private final class JsonFormat(scan: FileSourceScanExec) extends TextFormat(scan, "json") {
  override protected def knownOptions: Set[String] = LineParser.jsonOptionNames

  override protected def supportedOptions: Set[String] = TextSpelling.JsonOptions

  override protected def ownObstacle: Option[String] = spelling.obstacle

  override def appliesFilters: Boolean = conf.jsonFilterPushDown

  override def describe(filters: Seq[Filter]): (TextScan.Builder, Option[LineParser]) = {
    // With an encoding, Spark's parser has no bytes to take the text from.
    val keepsText = Settings.isOnInSpark("spark.sql.json.enableExactStringParsing", conf) &&
      !Seq("encoding", "charset").exists(options.contains)
    val values = spelling.message.setCorruptRecordColumn(corruptColumn).setKeepsJsonText(keepsText)
    val parser = LineParser.json(scan.requiredSchema, options, conf, filters)
    (TextScan.newBuilder.setJson(values), Some(parser))
  }
}

private final class CsvFormat(scan: FileSourceScanExec) extends TextFormat(scan, "csv") {
  private lazy val csv = new CSVOptions(
    options: Map[String, String],
    conf.csvColumnPruning,
    conf.sessionLocalTimeZone,
    conf.columnNameOfCorruptRecord
  )

  override protected def knownOptions: Set[String] = CSVOptions.getAllOptions.toSet

  override protected def supportedOptions: Set[String] = TextSpelling.names(
    "sep delimiter quote escape comment header enforceSchema mode columnNameOfCorruptRecord " +
      "ignoreLeadingWhiteSpace ignoreTrailingWhiteSpace nullValue emptyValue nanValue positiveInf " +
      "negativeInf dateFormat timestampFormat timestampNTZFormat timeFormat timeZone locale " +
      "enableDateTimeParsingFallback maxColumns maxCharsPerColumn unescapedQuoteHandling " +
      "columnPruning inferSchema preferDate samplingRatio codec escapeQuotes quoteAll extension"
  )

  override protected def ownObstacle: Option[String] = {
    val marks = Seq(csv.quote, csv.escape, csv.comment)
    val words =
      Seq(csv.nullValue, csv.emptyValueInRead, csv.nanValue, csv.positiveInf, csv.negativeInf)
    def isUsual(mark: Char) = mark < 128 && !s"\r\n${csv.lineSeparator.mkString}".contains(mark)
    val isPlain = csv.delimiter.length == 1 && (csv.delimiter.head +: marks).forall(isUsual) &&
      !(marks :+ '\u0000').contains(csv.delimiter.head) && !marks.exists(it => it > 0 && it <= ' ')
    when(!isPlain, "its delimiter, quote and escape are not single, distinct ASCII characters")
      .orElse(when(words.contains(null), "an option has no value"))
      .orElse(when(csv.maxColumns < 1 || csv.maxCharsPerColumn < -1, "a limit is not valid"))
      .orElse {
        // Spark's tokenizer then carries text from one line into the next.
        val handling = csv.unescapedQuoteHandling.name
        when(handling == "BACK_TO_DELIMITER", s"its unescapedQuoteHandling is $handling")
      }
      .orElse(when(stored.map(_.name).distinct.length < stored.length, "two columns have one name"))
      .orElse(spelling.obstacle)
  }

  override def appliesFilters: Boolean = conf.csvFilterPushDown

  override def describe(filters: Seq[Filter]): (TextScan.Builder, Option[LineParser]) = {
    val isPruning = options.get("columnPruning").fold(conf.csvColumnPruning)(_.toBoolean)
    val targets = stored.map(field => scan.requiredSchema.fieldNames.indexOf(field.name))
    // If it reads only some columns, Spark does not count a line's fields.
    val isPruned = isPruning && targets.contains(-1)
    val message = Csv.newBuilder
      .setValues(spelling.message)
      .setDelimiter(csv.delimiter.head.toInt)
      .setQuote(csv.quote.toInt)
      .setEscape(csv.escape.toInt)
      .setHasHeader(csv.headerFlag)
      .setTrimsStart(csv.ignoreLeadingWhiteSpaceInRead)
      .setTrimsEnd(csv.ignoreTrailingWhiteSpaceInRead)
      .setNullValue(csv.nullValue)
      .setEmptyValue(csv.emptyValueInRead)
      .setNanValue(csv.nanValue)
      .setPositiveInfinity(csv.positiveInf)
      .setNegativeInfinity(csv.negativeInf)
      .setMaxFields(if (isPruned) csv.maxColumns - 1 else targets.length.min(csv.maxColumns - 1))
      .setMaxFieldBytes(if (csv.maxCharsPerColumn < 0) Int.MaxValue else csv.maxCharsPerColumn)
      .setOnlyCountsLines(isPruning && targets.forall(_ < 0))
      .setHasOwnLineEnd(csv.lineSeparator.isDefined)
    if (csv.isCommentSet) message.setComment(csv.comment.toInt)
    (if (isPruned) targets.take(targets.lastIndexWhere(_ >= 0) + 1) else targets)
      .foreach(message.addTargets)
    val parser = LineParser.csv(stored, scan.requiredSchema, csv, isPruning, filters)
    (TextScan.newBuilder.setCsv(message), Some(parser))
  }

  /** The columns that the files have. */
  private def stored = StructType(scan.relation.dataSchema.filterNot(_.name == corruptColumn))
}
