package firesteel.spark.common

/** Helpers for checks whose result is the reason why something must stay with Spark, if any. */
object Obstacles {
  private val Separator = "; "

  /** A table may have thousands of columns, and EXPLAIN shows the whole reason. */
  private val MaxReasons = 20

  def when(applies: Boolean, reason: => String): Option[String] =
    if (applies) Some(reason) else None

  def firstOf[A, B](items: Seq[A])(check: A => Option[B]): Option[B] =
    items.iterator.map(check).collectFirst { case Some(found) => found }

  /** One reason that gives them all, so that removing one obstacle does not just uncover the next. */
  def all(reasons: Option[String]*): Option[String] =
    Some(reasons.flatten.flatMap(split).distinct.take(MaxReasons))
      .filter(_.nonEmpty)
      .map(_.mkString(Separator))

  def allOf[A](items: Seq[A])(check: A => Option[String]): Option[String] = all(
    items.map(check): _*
  )

  /** The single reasons in one that [[all]] has made. */
  def split(reason: String): Seq[String] = reason.split(Separator).toSeq
}
