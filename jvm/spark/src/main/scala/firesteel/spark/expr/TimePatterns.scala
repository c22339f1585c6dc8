package firesteel.spark.expr

/** Which patterns, such as `yyyy-MM-dd HH:mm`, the kernels write and read as Spark does. */
private[expr] object TimePatterns {
  private val Quoted = "'[a-zA-Z ]+'"
  private val Text = s"$Quoted|[-/:., _]"
  private val Written = "yyyy|yy|M{1,4}|dd?|E{1,4}|a|hh?|HH?|mm?|ss?|S{1,9}|X{1,3}|x{1,3}|Z{1,3}"
  private val Read = Seq("yyyy", "MM?", "dd?", "HH?", "mm", "ss")
  private val Fraction = "S{1,9}"
  // Java takes the `+00` of a single `x` before it looks for minutes.
  private val Offset = "X{1,3}|x{2,3}|Z{1,3}"

  def isWritable(pattern: String): Boolean = {
    val fields = pieces(pattern).filterNot(_.matches(Text))
    fields.nonEmpty && fields.forall(_.matches(Written)) && Zones.hasModernFormatters
  }

  def isReadable(pattern: String): Boolean = {
    val all = pieces(pattern).dropRight(if (hasOffset(pattern)) 1 else 0)
    val (fractions, fields) = all.filterNot(_.matches(Text)).partition(_.matches(Fraction))
    // A fraction needs all fields of `Read`, an offset those up to the minute, and any pattern a date.
    val least = if (fractions.nonEmpty) 6 else if (hasOffset(pattern)) 5 else 3
    // These have any number of digits, and so must not touch another field.
    val touches = all.zip(all.drop(1)).exists { case (one, next) =>
      Seq(one, next).exists(_.matches(s"$Fraction|[MdH]")) && !Seq(one, next)
        .exists(_.matches(Text))
    }
    fields.length >= least && fields.length <= Read.length &&
    Read.take(fields.length).forall(field => fields.exists(_.matches(field))) &&
    fractions.length <= 1 && !touches && Zones.hasModernFormatters
  }

  /** Whether it ends in an offset that can be read. */
  def hasOffset(pattern: String): Boolean = pieces(pattern).lastOption.exists(_.matches(Offset))

  /** Quoted words, runs of one letter and single characters. Two quotes in a row stand for a quote. */
  private def pieces(pattern: String): Seq[String] =
    (Quoted + """(?!')|([a-zA-Z])\1*|(?s:.)""").r.findAllIn(pattern).toList
}
