package firesteel.spark.expr

import java.util.regex.Pattern

import scala.collection.mutable
import scala.util.Try
import scala.util.control.NoStackTrace
import scala.util.matching.Regex

import firesteel.plan.{RegexPattern, Repertoire}

/**
 * Translates the part of Java's regular expressions that a finite automaton matches in the same way.
 * docs/text.md lists it.
 */
private[expr] object RegexTranslator {
  private val MaxDepth = 30
  private val MaxCount = 1000

  private val Quantifier = """(?:[?*+]|\{(\d{1,4})(?:,(\d{0,4}))?\})\??""".r
  private val GroupStart = """\((?:\?<[a-zA-Z]\w*>|(?!\?))""".r
  private val Flags = """\(\?([ims]*)(?:-([ims]*))?([:)])""".r
  private val Quotation = """(?s)\\Q(.+?)(?:\\E|\z)""".r
  private val ClassEscape =
    """\.|\\(?:[dDwWsShHvVtnrfae]|[pP][A-Z]|[pPx]\{[^}]+\}|x\w\w|u(?![dD][89a-fA-F])\w{4})""".r
  private val Plain = """(?s)\\[^a-zA-Z0-9]|[^\\*+?{(]""".r
  private val Anchor = """[$^]|\\[AzZbB]""".r
  private val FlagBits =
    Map('i' -> Pattern.CASE_INSENSITIVE, 'm' -> Pattern.MULTILINE, 's' -> Pattern.DOTALL)

  private object Unsupported extends Exception with NoStackTrace

  /** @param isFixed whether it has no alternative and no repetition */
  private final case class Piece(text: String, canBeEmpty: Boolean, isFixed: Boolean = true)

  /** The number of groups, if `pattern` is valid. */
  def groupCount(pattern: String): Option[Int] =
    Try(Pattern.compile(pattern).matcher("").groupCount).toOption

  /**
   * @param groups
   *   those to capture. They are numbered anew, in their order.
   * @param findsAll
   *   whether the function goes on after the first match
   */
  def translate(
      pattern: String,
      groups: Set[Int],
      findsAll: Boolean
  ): Option[RegexPattern.Builder] =
    groupCount(pattern).filter(count => groups.forall((1 to count).contains)).flatMap { _ =>
      try Some(new Parser(pattern, groups).result(findsAll))
      catch { case Unsupported => None }
    }

  /** Reads a valid pattern. */
  private final class Parser(pattern: String, wanted: Set[Int]) {
    private val message = RegexPattern.newBuilder
    private var at = 0
    private var flags = 0
    private var groupsSoFar = 0

    def result(findsAll: Boolean): RegexPattern.Builder = {
      val whole = alternatives(MaxDepth)
      // After an empty match, Java goes on in the middle of a surrogate pair.
      if (findsAll && whole.canBeEmpty) narrowTo(Repertoire.REPERTOIRE_BASIC_PLANE)
      message.setTranslation(whole.text).setGroups(wanted.size).setIsEmpty(pattern.isEmpty)
    }

    private def narrowTo(repertoire: Repertoire): Unit =
      message.setRepertoireValue(repertoire.getNumber.max(message.getRepertoireValue))

    private def take(syntax: Regex): Option[Regex.Match] = {
      val found = syntax.findPrefixMatchOf(java.nio.CharBuffer.wrap(pattern, at, pattern.length))
      found.foreach(at += _.end)
      found
    }

    private def isAt(characters: String) = at < pattern.length && characters.contains(pattern(at))

    private def alternatives(levels: Int): Piece = {
      val branches = mutable.ArrayBuffer(sequence(levels))
      while (isAt("|")) {
        at += 1
        branches += sequence(levels)
      }
      // The crate takes a common start out of all branches, which is wrong if its length can vary.
      val guard = Seq(CharacterClass.Nothing).filter(_ => !branches.forall(_.isFixed))
      if (branches.length == 1) branches.head
      else {
        val text = (branches.map(_.text) ++ guard).mkString("|")
        Piece(text, branches.exists(_.canBeEmpty), isFixed = false)
      }
    }

    private def sequence(levels: Int): Piece = {
      val pieces = mutable.ArrayBuffer.empty[Piece]
      while (at < pattern.length && !isAt("|)")) pieces += repetition(levels)
      Piece(pieces.map(_.text).mkString, pieces.forall(_.canBeEmpty), pieces.forall(_.isFixed))
    }

    private def repetition(levels: Int): Piece = take(Quotation) match {
      case Some(quoted) if quoted.group(1).startsWith("\\E") => throw Unsupported
      case Some(quoted) =>
        Piece(quoted.group(1).codePoints.toArray.map(literal).mkString, canBeEmpty = false)
      case None =>
        val groupsBefore = groupsSoFar
        val once = atom(levels)
        take(Quantifier).fold(once) { quantifier =>
          val (text, counts) = (quantifier.matched, quantifier.subgroups.filter(_ != null))
          // Java ends a loop at an empty round, and may keep what an abandoned round captured.
          val isUnusual = once.canBeEmpty || (groupsBefore + 1 to groupsSoFar).exists(wanted)
          val isTooLarge = counts.exists(count => count.nonEmpty && count.toInt > MaxCount)
          if (isTooLarge || (isUnusual && !text.startsWith("?"))) throw Unsupported
          val canBeEmpty = counts.headOption.fold(!text.startsWith("+"))(_.toInt == 0)
          Piece(s"(?:${once.text})$text", canBeEmpty, isFixed = false)
        }
    }

    /** A quantifier here follows another, and makes it possessive or has no effect. */
    private def atom(levels: Int): Piece =
      if (isAt("(")) group(levels)
      else if (isAt("[")) oneOf(takeBrackets())
      else {
        take(Anchor)
          .map(found => Piece(anchor(found.matched), canBeEmpty = true))
          .orElse(take(ClassEscape).map(found => oneOf(found.matched)))
          .orElse(take(Plain).map { found =>
            Piece(literal(found.matched.codePointBefore(found.end)), canBeEmpty = false)
          })
          .getOrElse(throw Unsupported)
      }

    /** Flags hold until the group around them ends. */
    private def group(levels: Int): Piece = {
      val outerFlags = flags
      def contents(opening: String) = {
        val inner = if (levels > 0) alternatives(levels - 1) else throw Unsupported
        at += 1
        flags = outerFlags
        inner.copy(text = s"$opening${inner.text})")
      }
      if (take(GroupStart).isDefined) {
        groupsSoFar += 1
        contents(if (wanted(groupsSoFar)) "(" else "(?:")
      } else {
        val found = take(Flags).getOrElse(throw Unsupported)
        def bits(group: Int) = Option(found.group(group)).fold(0)(_.distinct.map(FlagBits).sum)
        flags = (flags | bits(1)) & ~bits(2)
        if (found.group(3) == ":") contents("(?:")
        else if (isAt("?*+{")) throw Unsupported
        else Piece("", canBeEmpty = true)
      }
    }

    /** A class ends at the first bracket that makes it valid. */
    private def takeBrackets(): String = {
      val ends = Iterator.iterate(at)(pattern.indexOf(']', _) + 1).drop(1).takeWhile(_ > 0)
      val texts = ends.map(pattern.substring(at, _))
      val text = texts.find(groupCount(_).isDefined).getOrElse(throw Unsupported)
      at += text.length
      text
    }

    private def oneOf(atom: String): Piece = {
      val characters = CharacterClass.of(atom, flags)
      if (!characters.holdsBeyond16Bits) narrowTo(Repertoire.REPERTOIRE_BASIC_PLANE)
      Piece(characters.translation, canBeEmpty = false)
    }

    /** Without the flag `u`, only ASCII has case. */
    private def literal(codePoint: Int): String =
      if ((flags & Pattern.CASE_INSENSITIVE) != 0 && codePoint < 128 && codePoint.toChar.isLetter) {
        s"[${codePoint.toChar.toLower}${codePoint.toChar.toUpper}]"
      } else CharacterClass.literal(codePoint)

    private def anchor(text: String): String = text match {
      case "^" | "$" if (flags & Pattern.MULTILINE) != 0 =>
        message.setHasLineAnchors(true)
        s"(?m:$text)"
      case "$" | "\\Z" =>
        message.setHasEndAnchor(true)
        "\\z"
      // Java's versions differ in which other characters make a word.
      case "\\b" | "\\B" =>
        narrowTo(Repertoire.REPERTOIRE_ASCII)
        s"(?-u:$text)"
      case same => same
    }
  }
}
