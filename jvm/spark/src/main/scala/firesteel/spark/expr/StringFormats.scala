package firesteel.spark.expr

import firesteel.plan.StringFormat
import org.apache.spark.sql.types._

/** The patterns of `format_string` that the kernel writes as `java.util.Formatter` does. */
private[expr] object StringFormats {
  private val Specifier = """%(?:([-0])?([1-9]\d?))?(?:\.(\d|1[0-5]))?([sdf])""".r
  private val Piece = s"(?s)%%|$Specifier|[^%]+".r
  private val Integers = Seq(ByteType, ShortType, IntegerType, LongType)
  private val DefaultPrecision = 6

  /** If `pattern` has one specifier for each of the `values`, which suits its type. */
  def parse(pattern: String, values: Seq[DataType]): Option[StringFormat] = {
    val pieces = Piece.findAllIn(pattern).toList
    val format = StringFormat.newBuilder
    val isPlain = pieces.mkString == pattern && pieces.forall {
      case Specifier(flag, width, precision, letter) =>
        val kind = values.lift(format.getSpecifiersCount)
        val specifier = StringFormat.Specifier.newBuilder
          .setTextBefore(format.getTail)
          .setWidth(Option(width).fold(0)(_.toInt))
          .setIsLeftAligned(flag == "-")
          .setHasZeros(flag == "0")
          .setIsReal(letter == "f")
          .setPrecision(Option(precision).fold(DefaultPrecision)(_.toInt))
        format.addSpecifiers(specifier).clearTail()
        kind.exists(letter match {
          case "f"                    => Seq(FloatType, DoubleType).contains(_)
          case _ if precision != null => _ => false
          case "d"                    => Integers.contains(_)
          case _ => kind => flag != "0" && (kind == StringType || Integers.contains(kind))
        })
      case text =>
        format.setTail(format.getTail + (if (text == "%%") "%" else text))
        true
    }
    Some(format.build).filter(isPlain && _.getSpecifiersCount == values.length)
  }
}
