package firesteel.spark.expr

import java.util.Locale

import scala.util.Try

import com.google.protobuf.ByteString
import firesteel.plan.TextValues
import firesteel.spark.common.NativeTypes
import firesteel.spark.common.Obstacles.{firstOf, when}
import org.apache.spark.sql.catalyst.util.{CaseInsensitiveMap, DateTimeUtils}
import org.apache.spark.sql.catalyst.util.ResolveDefaultColumns.EXISTS_DEFAULT_COLUMN_METADATA_KEY
import org.apache.spark.sql.firesteel.LineParser
import org.apache.spark.sql.types._

/** How the options of a JSON or CSV reader or writer have it spell the values of `dataType`. */
private[spark] final class TextSpelling(
    dataType: DataType,
    rawOptions: Map[String, String],
    sessionZone: String,
    isWriting: Boolean
) {
  import TextSpelling._

  private val options = CaseInsensitiveMap(rawOptions)

  private val zone = Try(DateTimeUtils.getZoneId(options.getOrElse("timeZone", sessionZone)))

  /** Why kernels cannot do it, if they cannot. */
  def obstacle: Option[String] =
    NativeTypes
      .find(dataType)(!isSupported(_))
      .map(kind => s"it has values of the type ${kind.catalogString}")
      .orElse(when(zone.isFailure, "its time zone is unknown"))
      .orElse(when(!options.get("locale").forall(_ == "en-US"), "its locale is not en-US"))
      .orElse(firstOf(FormatOptions.toList) { case (kind, name) =>
        // Spark's writer checks a pattern whether or not a value needs it.
        val isChecked = isWriting && options.contains(name)
        when(
          (isChecked || NativeTypes.find(dataType)(_ == kind).isDefined) && pattern(kind)
            .contains(Unusable),
          s"its $name, or the legacy time parser, is not supported"
        )
      })

  def message: TextValues.Builder = {
    val rules = Zones.rules(zone.get).value.asInstanceOf[Array[Byte]]
    val builder = TextValues.newBuilder.setZone(ByteString.copyFrom(rules))
    pattern(DateType).foreach(builder.setDateFormat)
    pattern(TimestampType).foreach(builder.setTimestampFormat)
    pattern(TimestampNTZType).foreach(builder.setTimestampNtzFormat)
    builder
  }

  private def pattern(kind: DataType): Option[String] = {
    val default = WrittenPatterns.get(kind).filter(_ => isWriting || kind == DateType)
    def isUsable(text: String) = text != null && {
      val letters = text.replaceAll("'[^']*'", "").filter(_.isLetter)
      if (!isWriting) TimePatterns.isReadable(text)
      else TimePatterns.isWritable(text) && !letters.exists(Meaningless(kind).contains(_))
    }
    if (!Zones.hasModernFormatters) Some(Unusable)
    else
      options.get(FormatOptions(kind)).orElse(default).map(it => if (isUsable(it)) it else Unusable)
  }

  private def isSupported(kind: DataType): Boolean = kind match {
    case struct: StructType =>
      (isWriting || struct.fieldNames.distinct.length == struct.length) &&
      !struct.exists(_.metadata.contains(EXISTS_DEFAULT_COLUMN_METADATA_KEY))
    case map: MapType =>
      map.keyType == StringType || (isWriting && Seq(IntegerType, LongType).contains(map.keyType))
    case BinaryType | NullType                       => isWriting
    case _: ArrayType | _: NumericType | BooleanType => true
    case other => other == StringType || FormatOptions.contains(other)
  }
}

private[spark] object TextSpelling {

  /** A pattern that no text has, so that Spark gets each value. */
  private val Unusable = ""

  private val FormatOptions = Map[DataType, String](
    DateType -> "dateFormat",
    TimestampType -> "timestampFormat",
    TimestampNTZType -> "timestampNTZFormat"
  )

  private val WrittenPatterns = Map[DataType, String](
    DateType -> "yyyy-MM-dd",
    TimestampType -> "yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
    TimestampNTZType -> "yyyy-MM-dd'T'HH:mm:ss.SSS"
  )

  /** The letters of fields that a type does not have. */
  private val Meaningless =
    Map[DataType, String](DateType -> "ahHmsSXxZ", TimestampType -> "", TimestampNTZType -> "XxZ")

  /** Options that kernels honour, or that change nothing in strict JSON of a given schema. */
  val JsonOptions: Set[String] = names(
    "mode columnNameOfCorruptRecord timeZone locale dateFormat timestampFormat timestampNTZFormat " +
      "timeFormat enableDateTimeParsingFallback samplingRatio primitivesAsString prefersDecimal " +
      "inferTimestamp dropFieldIfAllNull compression ignoreNullFields useUnsafeRow allowComments " +
      "allowUnquotedFieldNames allowSingleQuotes allowNumericLeadingZeros allowNonNumericNumbers " +
      "allowBackslashEscapingAnyCharacter allowUnquotedControlChars"
  )

  def names(list: String): Set[String] = list.toLowerCase(Locale.ROOT).split(' ').toSet

  /** One of `options` that Spark knows, and that is not `supported`. It ignores those it does not know. */
  def unsupportedOption(
      options: Map[String, String],
      known: Set[String],
      supported: Set[String]
  ): Option[String] = {
    val unsupported = known.map(_.toLowerCase(Locale.ROOT)) -- supported
    options.keys.find(name => unsupported(name.toLowerCase(Locale.ROOT)))
  }

  def hasUsualJsonOptions(options: Map[String, String]): Boolean =
    unsupportedOption(options, LineParser.jsonOptionNames, JsonOptions).isEmpty &&
      Try(LineParser.parsesOneRecord(options)).getOrElse(false)
}
