package org.apache.spark.sql.firesteel

import java.nio.charset.StandardCharsets

import com.fasterxml.jackson.core.JsonFactory
import org.apache.hadoop.io.Text
import org.apache.spark.rdd.InputFileBlockHolder
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.csv.{CSVHeaderChecker, CSVOptions, UnivocityParser}
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.catalyst.json._
import org.apache.spark.sql.catalyst.util.{DropMalformedMode, FailureSafeParser}
import org.apache.spark.sql.execution.datasources.DataSourceStrategy
import org.apache.spark.sql.execution.datasources.text.TextOptions
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.sources.Filter
import org.apache.spark.sql.types.StructType
import org.apache.spark.unsafe.types.UTF8String

/** Spark's own parser of one line of a file, set up as its reader does. Each task has a copy. */
trait LineParser extends Serializable {

  /** Each row is valid until the next is asked for. */
  def parse(line: Array[Byte], place: Int): Iterator[InternalRow]
}

object LineParser {

  /** The places of a line in its split, as `Place` in `odd_lines.rs`. 2 follows a header. */
  val Header = 0
  private val First = 1
  val Later = 3

  /** Spark reads three more options than it lists. */
  def jsonOptionNames: Set[String] =
    JSONOptions.getAllOptions.toSet ++ Set("maxNestingDepth", "maxNumLen", "maxStringLen")

  def textOptionNames: Set[String] = TextOptions.getAllOptions.toSet

  /** Whether a function can have these options. It throws if they are not valid. */
  def parsesOneRecord(options: Map[String, String]): Boolean =
    new JSONOptions(options, "UTC").parseMode != DropMalformedMode

  /** Whether Spark hands `condition` to a parser. */
  def isSourceFilter(condition: Expression): Boolean =
    DataSourceStrategy.translateFilter(condition, supportNestedPredicatePushdown = false).isDefined

  def json(
      required: StructType,
      options: Map[String, String],
      conf: SQLConf,
      filters: Seq[Filter]
  ): LineParser = {
    val zone = conf.sessionLocalTimeZone
    new Json(
      required,
      new JSONOptionsInRead(options, zone, conf.columnNameOfCorruptRecord),
      filters
    )
  }

  /** @param stored the files' columns, without the one for corrupt records */
  def csv(
      stored: StructType,
      required: StructType,
      options: CSVOptions,
      isPruning: Boolean,
      filters: Seq[Filter]
  ): LineParser = new Csv(stored, required, options, isPruning, filters)

  private def without(name: String, schema: StructType) =
    StructType(schema.filterNot(_.name == name))

  private final class Json(required: StructType, options: JSONOptions, filters: Seq[Filter])
      extends LineParser {

    @transient private lazy val parser = {
      val corrupt = options.columnNameOfCorruptRecord
      val strict =
        new JacksonParser(without(corrupt, required), options, allowArrayAsStructs = true, filters)
      def open(factory: JsonFactory, line: Text) = options.encoding match {
        case Some(encoding) => CreateJacksonParser.text(encoding, factory, line)
        case None           => CreateJacksonParser.text(factory, line)
      }
      def asRecord(line: Text) = UTF8String.fromBytes(line.getBytes, 0, line.getLength)
      new FailureSafeParser[Text](
        strict.parse(_, open, asRecord),
        options.parseMode,
        required,
        corrupt
      )
    }

    override def parse(line: Array[Byte], place: Int): Iterator[InternalRow] =
      parser.parse(new Text(line))
  }

  private final class Csv(
      stored: StructType,
      required: StructType,
      options: CSVOptions,
      isPruning: Boolean,
      filters: Seq[Filter]
  ) extends LineParser {
    private val corrupt = options.columnNameOfCorruptRecord
    private val parsed = without(corrupt, required)

    /** The tokenizer learns from its first line which columns to skip. */
    @transient private lazy val ofLaterLines = {
      val parser = newParser()
      parser.tokenizer.parseLine("x")
      failureSafe(parser)
    }

    override def parse(bytes: Array[Byte], place: Int): Iterator[InternalRow] = {
      val line = new String(bytes, StandardCharsets.UTF_8)
      place match {
        case Header =>
          val source = s"CSV file: ${InputFileBlockHolder.getInputFilePath}"
          val expected = if (isPruning) parsed else stored
          val checker = new CSVHeaderChecker(expected, options, source, isStartOfFile = true)
          UnivocityParser.parseIterator(Iterator(line), newParser(), checker, required)
        case First => failureSafe(newParser()).parse(line)
        case _     => ofLaterLines.parse(line)
      }
    }

    private def newParser() =
      new UnivocityParser(
        stored,
        parsed,
        options,
        filters.filterNot(_.references.contains(corrupt))
      )

    private def failureSafe(parser: UnivocityParser) =
      new FailureSafeParser[String](parser.parse(_).toList, options.parseMode, required, corrupt)
  }
}
