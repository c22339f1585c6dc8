package firesteel.spark.report

import scala.util.matching.Regex

import firesteel.spark.expr.Cause

/** What a user can do about an obstacle. The first pattern that is found in its reason applies. */
private[report] object Advice {
  private val UseKernels =
    "Use a function that has a kernel, if one does the same. The manual lists them."

  private val ByReason: Seq[(Regex, String)] = Seq(
    "^spark\\.firesteel\\.\\S+ is false" -> "Set it to true.",
    "native library" -> "Follow the warning at the start of the driver's log.",
    "\\S\\.\\S+ is (on|off|set)$" -> "Change that setting, if the job can do without it.",
    "would not pay|stays with Spark$" -> "It follows from another obstacle. Remove that one.",
    "a row at a time" -> "Make it a pandas or Arrow function, or use built-in functions.",
    s"Python worker|${Cause.UsersFunction}" -> "Use built-in functions in its place, if some do the same.",
    "user's function" -> "Use built-in functions, or compute this one in a step of its own and store the result.",
    Cause.UnusualRows -> "If this costs much, filter out or clean the malformed values first.",
    "unusual lines" -> "Check the schema and the options against the files, or store them as Parquet.",
    "ancient dates" -> "Write with the rebase mode CORRECTED, if all readers know that calendar.",
    "(can|may) fail|could raise" ->
      "If NULL will do for a bad value, use try_divide, try_cast and their like, or turn ANSI mode off.",
    "seeded|row id" -> "Take the sample or the ids right after the scan, or leave out the seed.",
    "order that was asked|limit above" -> "Sort last, after this operator.",
    "which file|several files" -> "Select _metadata.file_path in place of input_file_name().",
    "supported only" -> "Call it in that way, if the query allows.",
    s"${Cause.NoKernel}|^the (aggregate function|expression|generator)|^this use of" -> UseKernels,
    "an expression is nested" -> "Compute a part of it as a column of its own.",
    "the type |VARIANT|nested" -> "Leave that column out, or cast it to a plain type first.",
    "infers their schema" -> "Give the reader a schema, or read a table from a catalog.",
    "the table's log" -> "It is a cost for each query and commit. Fewer and larger ones gain more.",
    "equality deletes" -> "Compact the table, which applies its deletes.",
    "writes the files itself|^it writes |^WriteFiles has no" ->
      "Only writes of plain Parquet are native. What comes before this write still is.",
    "outside SQL|Object|Map(Partitions|Elements|Groups)|RDD" ->
      "Use DataFrame operations in place of functions on rows or objects.",
    "Scan.* has no|option|encoding|locale|the table has" ->
      "If the data is read often, store it as plain Parquet."
  ).map { case (pattern, advice) => pattern.r -> advice }

  def on(obstacle: Obstacle): String =
    ByReason
      .collectFirst {
        case (pattern, advice) if pattern.findFirstIn(obstacle.reason).isDefined => advice
      }
      .getOrElse(
        "No way around it is known. Give it fewer rows, by filtering or aggregating first."
      )
}
