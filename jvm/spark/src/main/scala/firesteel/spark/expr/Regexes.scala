package firesteel.spark.expr

import scala.annotation.tailrec

import firesteel.plan.RegexPattern
import org.apache.spark.sql.catalyst.expressions._

private[expr] object Regexes extends Family("Regular expressions") {
  private def usual = "with a constant, [translatable](text.md#regular-expressions) pattern"

  fallible[RLike]("RLIKE, regexp, regexp_like", usual).callsWith("regex_test") { e =>
    capturing(e.right, Literal(0), findsAll = false)
  }
  fallible[RegExpInStr]("regexp_instr", usual).callsWith("regex_position") { e =>
    capturing(e.regexp, Literal(0), findsAll = false)
  }
  fallible[RegExpExtract]("regexp_extract, regexp_substr", usual).callsWith("regex_extract") { e =>
    capturing(e.regexp, e.idx, findsAll = false)
  }
  fallible[RegExpExtractAll]("regexp_extract_all, regexp_count", usual)
    .callsWith("regex_extract_all")(e => capturing(e.regexp, e.idx, findsAll = true))
  fallible[StringSplit]("split", usual).callsWith("regex_split") { e =>
    capturing(e.regex, Literal(0), findsAll = true)
  }
  fallible[RegExpReplace]("regexp_replace", s"$usual, from the first position")
    .callsWith("regex_replace") {
      case RegExpReplace(_, ConstantText(pattern), ConstantText(template), IntegerLiteral(1)) =>
        replacing(pattern, template)
      case RegExpReplace(_, pattern, _, IntegerLiteral(1)) =>
        capturing(pattern, Literal(0), findsAll = true)
      case _ => None
    }

  private def capturing(pattern: Expression, group: Expression, findsAll: Boolean) =
    (pattern, group) match {
      case (ConstantText(text), IntegerLiteral(number)) =>
        RegexTranslator.translate(text, Set(number) - 0, findsAll).map(it => message(it.build))
      case _ => None
    }

  private def replacing(pattern: String, template: String): Option[Options] = for {
    count <- RegexTranslator.groupCount(pattern)
    pieces <- piecesOf(template, count)
    groups = (0 +: pieces.flatMap(_._2)).distinct.sorted
    translated <- RegexTranslator.translate(pattern, groups.tail.toSet, findsAll = true)
  } yield {
    pieces.foreach { case (text, group) =>
      val piece = RegexPattern.Piece.newBuilder.setText(text)
      group.foreach(number => piece.setGroup(groups.indexOf(number)))
      translated.addReplacement(piece)
    }
    message(translated.build)
  }

  /** Texts, and the group after each. A group's number takes as many digits as name a group. */
  @tailrec private def piecesOf(
      rest: String,
      groupCount: Int,
      done: Vector[(String, Option[Int])] = Vector.empty
  ): Option[Seq[(String, Option[Int])]] = {
    val (text, special) = rest.span(char => char != '$' && char != '\\')
    val digits = special.drop(1).takeWhile(('0' to '9').contains)
    val number = digits.inits.find(it => it.nonEmpty && BigInt(it) <= groupCount)
    special.headOption match {
      case None => Some(done :+ (text -> None))
      case Some('\\') if special.length > 1 && !special(1).isSurrogate =>
        piecesOf(special.drop(2), groupCount, done :+ ((text + special(1)) -> None))
      case Some('$') if number.isDefined =>
        val piece = text -> number.map(_.toInt)
        piecesOf(special.drop(1 + number.get.length), groupCount, done :+ piece)
      case _ => None
    }
  }
}
