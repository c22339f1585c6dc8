package firesteel.spark.expr

import java.util.regex.Pattern

import scala.collection.concurrent.TrieMap

/**
 * The characters that one atom of a regular expression matches, such as `[^\w&&[^_]]` or `\p{L}`.
 *
 * @param translation
 *   lists them, in the syntax of Rust's `regex` crate
 * @param holdsBeyond16Bits
 *   whether the list is also right outside Unicode's basic plane
 */
private final case class CharacterClass(translation: String, holdsBeyond16Bits: Boolean)

/** Asks Java about each character, so that its syntax, flags and Unicode version all apply. */
private object CharacterClass {
  private val MaxCached = 2000

  private val cache = TrieMap.empty[(String, Int), CharacterClass]

  private lazy val basicPlane: String =
    (Char.MinValue to Char.MaxValue).filterNot(_.isSurrogate).mkString

  private val AsciiProperty =
    """\\[pP]\{(Lower|Upper|ASCII|Alpha|Digit|Alnum|Punct|Graph|Print|Blank|Cntrl|XDigit|Space)\}"""

  /** What can tell one character beyond 16 bits, or half of one, from another. */
  private val Distinction = Pattern.compile("""\\([pPN]|x\{|u[d-fD-F])|[^\x00-\x{D7FF}]""")

  def of(atom: String, flags: Int): CharacterClass = {
    if (cache.size > MaxCached) cache.clear()
    cache.getOrElseUpdate((atom, flags), list(atom, flags))
  }

  def literal(codePoint: Int): String = s"\\x{${Integer.toHexString(codePoint)}}"

  private def list(atom: String, flags: Int): CharacterClass = {
    val pattern = Pattern.compile(atom + "+", flags)
    val (runs, ranges) = (pattern.matcher(basicPlane), new StringBuilder)
    def add(first: Int, last: Int) = ranges ++= s"${literal(first)}-${literal(last)}"
    while (runs.find()) add(basicPlane(runs.start).toInt, basicPlane(runs.end - 1).toInt)
    val firstBeyond = Character.MIN_SUPPLEMENTARY_CODE_POINT
    if (pattern.matcher(new String(Character.toChars(firstBeyond))).matches) {
      add(firstBeyond, Character.MAX_CODE_POINT)
    }
    CharacterClass(
      if (ranges.isEmpty) Nothing else s"[$ranges]",
      !Distinction.matcher(atom.replaceAll(AsciiProperty, "")).find
    )
  }

  /** Matches no character. */
  val Nothing = "[a&&b]"
}
