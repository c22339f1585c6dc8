package firesteel.spark.expr

import java.util.Locale

import scala.util.Try

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.objects.StaticInvoke
import org.apache.spark.sql.catalyst.util.{CharVarcharCodegenUtils, StringUtils}
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.types.UTF8String

private[expr] object Strings extends Family("Strings") {
  private def constantPatterns = "with constant, valid patterns"

  fallible[Like]("LIKE, ILIKE", constantPatterns)
    .failsOnlyIf(mayHaveEscape)
    .calls("like") {
      case Like(_, Literal(pattern: UTF8String, _), escape) if isPlain(pattern, escape) =>
        literals(Literal(escape.toString))
    }
  fallible[LikeAll]("LIKE ALL", constantPatterns).sameAs { case e =>
    likes(e.child, e.patterns, And)
  }
  fallible[LikeAny]("LIKE ANY", constantPatterns).sameAs { case e =>
    likes(e.child, e.patterns, Or)
  }
  fallible[NotLikeAll]("NOT LIKE ALL", constantPatterns).sameAs { case e =>
    Not(likes(e.child, e.patterns, Or))
  }
  fallible[NotLikeAny]("NOT LIKE ANY", constantPatterns).sameAs { case e =>
    Not(likes(e.child, e.patterns, And))
  }
  infallible[StartsWith]("startswith").always("starts_with")
  infallible[EndsWith]("endswith").always("ends_with")
  infallible[Contains]("contains").always("contains")
  assumedFallible[StringInstr]("instr").always("instr")
  assumedFallible[StringLocate]("locate, position", "with a constant start").calls("locate") {
    case StringLocate(_, _, Literal(_: Int, _)) => Options()
  }

  infallible[Length]("length, char_length, len")
    .callsIf("octet_length")(_.child.dataType == BinaryType)
    .always("length")
  assumedFallible[OctetLength]("octet_length").always("octet_length")
  fallible[BitLength]("bit_length").always("bit_length")
  fallible[Ascii]("ascii").always("ascii")

  infallible[Substring]("substring, substr, left, right", "on strings")
    .callsIf("substring")(_.dataType == StringType)
  fallible[SubstringIndex]("substring_index").always("substring_index")
  infallible[StringTrim]("trim, btrim").always("trim")
  assumedFallible[StringTrimLeft]("ltrim").always("trim_left")
  assumedFallible[StringTrimRight]("rtrim").always("trim_right")
  infallible[Upper]("upper, ucase").calls("upper") { case _ => hasUsualCase }
  infallible[Lower]("lower, lcase").calls("lower") { case _ => hasUsualCase }
  fallible[InitCap]("initcap").calls("initcap") { case _ => hasUsualCase }
  fallible[StringTranslate]("translate", "with constant characters")
    .callsIf("translate")(_.children.tail.forall(ConstantText.unapply(_).isDefined))
  fallible[Overlay]("overlay").always("overlay")
  // A NULL threshold does not make Spark's result NULL.
  fallible[Levenshtein]("levenshtein", "with a threshold that cannot be NULL")
    .callsIf("levenshtein")(!_.threshold.exists(_.nullable))
  fallible[StringSplitSQL]("split_part").always("split_at_text")
  fallible[FormatString]("format_string, printf", "with a constant pattern of `%s`, `%d` and `%f`")
    .callsWith("format_string") { e =>
      val types = e.children.tail.map(_.dataType)
      ConstantText.unapply(e.children.head).flatMap(StringFormats.parse(_, types)).map(message)
    }
  fallible[Reverse]("reverse", "on strings and arrays")
    .callsIf("reverse")(_.dataType == StringType)
    .callsIf("array_reverse")(_.dataType.isInstanceOf[ArrayType])

  fallible[Concat]("concat, ||")
    .failsOnlyIf(_.dataType != StringType)
    .callsIf("concat")(e => e.children.nonEmpty && Seq(StringType, BinaryType).contains(e.dataType))
    .callsIf("array_concat")(_.dataType.isInstanceOf[ArrayType])
  fallible[ConcatWs]("concat_ws")
    .callsIf("concat_ws")(_.children.forall(_.dataType == StringType))
    .always("concat_ws_arrays")
  fallible[StringReplace]("replace").always("replace")
  fallible[StringRepeat]("repeat").always("repeat")
  fallible[StringSpace]("space").always("space")
  fallible[StringLPad]("lpad").always("pad_left")
  fallible[StringRPad]("rpad").always("pad_right")
  fallible[StaticInvoke]("", name = "ReadSidePadding").callsIf("pad_char") { e =>
    e.staticObject == classOf[CharVarcharCodegenUtils] && e.functionName == "readSidePadding"
  }
  fallible[Hex]("hex").always("hex")
  assumedFallible[Chr]("chr, char").always("chr")

  /** These languages have capitals of their own, and the JVM and ICU follow the default one. */
  private def hasUsualCase: Options =
    literals(Literal(!Set("tr", "az", "lt", "el", "hy")(Locale.getDefault.getLanguage)))

  private def likes(
      text: Expression,
      patterns: Seq[UTF8String],
      connect: (Expression, Expression) => Expression
  ): Expression =
    patterns.map(one => new Like(text, Literal(one, StringType)): Expression).reduce(connect)

  /** Only an escape character can make a pattern invalid. */
  private def mayHaveEscape(like: Like): Boolean = like.right match {
    case Literal(pattern, StringType) => String.valueOf(pattern).contains(like.escapeChar)
    case _                            => true
  }

  /**
   * Whether matching bytes gives what Spark's regular expression does. That sees invalid bytes as the
   * replacement character, and quotes the halves of a surrogate pair apart.
   */
  private def isPlain(pattern: UTF8String, escape: Char): Boolean = {
    val text = pattern.toString
    escape < 128 && !text.exists(char => char.isSurrogate || char == 0xfffd) &&
    Try(StringUtils.escapeLikeRegex(text, escape)).isSuccess
  }
}
