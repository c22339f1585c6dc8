package firesteel.spark.report

import firesteel.spark.common.Settings
import firesteel.spark.expr.{Expressions, Family}
import firesteel.spark.planner.OperatorKinds

/** The tables in the docs that are made from the code, as Markdown. */
object Reference {

  /** A comma within brackets belongs to a spelling. */
  private val Spellings = ", (?![^(]*\\))"

  def settings: String = table("Setting", "Default", "A session can change it", "Meaning") {
    val all = Settings.Fixed :+ Settings.operator("<name>") :+ Settings.expression("<name>")
    all.map { it =>
      Seq(code(it.key), code(it.default), if (it.isPerSession) "yes" else "no", it.meaning)
    }
  }

  def operators: String = table("Spark's operators", "Name") {
    OperatorKinds.Replaced.map { kind =>
      Seq(
        kind.classes.map(it => code(it.getSimpleName.stripSuffix("Exec"))).mkString(", "),
        code(kind.name)
      )
    }
  }

  def expressions: String = Expressions.families.map(section).mkString("\n")

  private def section(family: Family): String =
    s"### ${family.title}\n\n" + table("SQL", "Name", "Only") {
      family.entries.map { entry =>
        val spellings = entry.sql.split(Spellings).filter(_.nonEmpty).map(code)
        val sql = if (spellings.isEmpty) "made by Spark's planner" else spellings.mkString(", ")
        Seq(sql, code(entry.name), entry.limits)
      }.distinct
    }

  private def table(headings: String*)(rows: Seq[Seq[String]]): String = {
    def line(cells: Seq[String]) = cells.mkString("| ", " | ", " |\n")
    line(headings) + "|---" * headings.length + "|\n" + rows.map(line).mkString
  }

  private def code(text: String): String = "`" + text.replace("|", "\\|") + "`"
}
