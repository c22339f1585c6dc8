package firesteel.spark.expr

import scala.util.Try

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.objects.StaticInvoke
import org.apache.spark.sql.catalyst.util.{CharVarcharCodegenUtils, StringUtils}
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.types.UTF8String

private[expr] object Strings extends Family("Strings") {
  private def constantPatterns = "with constant, valid patterns"

  entry[Like]("LIKE, ILIKE", constantPatterns) {
    case e @ Like(_, Literal(pattern: UTF8String, _), _) if isPlain(pattern, e.escapeChar) =>
      Native("like", options = Seq(Literal(e.escapeChar.toString)))
  }
  entry[LikeAll]("LIKE ALL", constantPatterns) { case e => likes(e.child, e.patterns, And) }
  entry[LikeAny]("LIKE ANY", constantPatterns) { case e => likes(e.child, e.patterns, Or) }
  entry[NotLikeAll]("NOT LIKE ALL", constantPatterns) { case e =>
    SameAs(Not(likes(e.child, e.patterns, Or).expression))
  }
  entry[NotLikeAny]("NOT LIKE ANY", constantPatterns) { case e =>
    SameAs(Not(likes(e.child, e.patterns, And).expression))
  }
  always[StartsWith]("startswith", "starts_with")
  always[EndsWith]("endswith", "ends_with")
  always[Contains]("contains", "contains")
  always[StringInstr]("instr", "instr")
  entry[StringLocate]("locate, position", "with a constant start") {
    case StringLocate(_, _, Literal(_: Int, _)) => Native("locate")
  }

  entry[Length]("length, char_length, len") { case e =>
    Native(if (e.child.dataType == BinaryType) "octet_length" else "length")
  }
  always[OctetLength]("octet_length", "octet_length")
  always[BitLength]("bit_length", "bit_length")
  always[Ascii]("ascii", "ascii")

  entry[Substring]("substring, substr, left, right", "on strings") {
    case e if e.dataType == StringType => Native("substring")
  }
  always[SubstringIndex]("substring_index", "substring_index")
  always[StringTrim]("trim, btrim", "trim")
  always[StringTrimLeft]("ltrim", "trim_left")
  always[StringTrimRight]("rtrim", "trim_right")
  always[Upper]("upper, ucase", "upper")
  always[Lower]("lower, lcase", "lower")
  entry[Reverse]("reverse", "on strings") {
    case e if e.dataType == StringType => Native("reverse")
  }

  entry[Concat]("concat, ||", "on strings and binaries") {
    case e if e.children.nonEmpty && Seq(StringType, BinaryType).contains(e.dataType) =>
      Native("concat")
  }
  entry[ConcatWs]("concat_ws", "without arrays") {
    case e if e.children.forall(_.dataType == StringType) => Native("concat_ws")
    // Spark types a bare NULL as an array here.
    case e if e.children.exists(isNullArray) => SameAs(ConcatWs(e.children.filterNot(isNullArray)))
  }
  always[StringReplace]("replace", "replace")
  always[StringRepeat]("repeat", "repeat")
  always[StringSpace]("space", "space")
  always[StringLPad]("lpad", "pad_left")
  always[StringRPad]("rpad", "pad_right")
  entry[StaticInvoke]("", name = "ReadSidePadding") {
    case e
        if e.staticObject == classOf[
          CharVarcharCodegenUtils
        ] && e.functionName == "readSidePadding" =>
      Native("pad_char")
  }
  always[Hex]("hex", "hex")
  always[Chr]("chr, char", "chr")

  private def likes(
      text: Expression,
      patterns: Seq[UTF8String],
      connect: (Expression, Expression) => Expression
  ): SameAs =
    SameAs(
      patterns.map(one => new Like(text, Literal(one, StringType)): Expression).reduce(connect)
    )

  /**
   * Whether matching bytes gives what Spark's regular expression does. That sees invalid bytes as the
   * replacement character, and quotes the halves of a surrogate pair apart.
   */
  private def isPlain(pattern: UTF8String, escape: Char): Boolean = {
    val text = pattern.toString
    escape < 128 && !text.exists(char => char.isSurrogate || char == 0xfffd) &&
    Try(StringUtils.escapeLikeRegex(text, escape)).isSuccess
  }

  private def isNullArray(value: Expression): Boolean = value match {
    case Literal(null, _: ArrayType) => true
    case _                           => false
  }
}
