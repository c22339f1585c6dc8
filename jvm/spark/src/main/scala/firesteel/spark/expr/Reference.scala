package firesteel.spark.expr

/** The tables of supported expressions in docs/operators.md. */
object Reference {
  def markdown: String = Expressions.families.map(section).mkString("\n")

  private def section(family: Family): String = {
    val rows = family.entries.map { entry =>
      val spellings = entry.sql.split(", ").filter(_.nonEmpty).map(code)
      val sql = if (spellings.isEmpty) "made by Spark's planner" else spellings.mkString(", ")
      s"| $sql | ${code(entry.name)} | ${entry.limits} |\n"
    }
    s"### ${family.title}\n\n| SQL | Name | Only |\n|---|---|---|\n${rows.distinct.mkString}"
  }

  private def code(text: String): String = "`" + text.replace("|", "\\|") + "`"
}
