package firesteel.spark.report

import firesteel.spark.expr.Cause
import firesteel.spark.planner.ReplaceOperators

/**
 * Something that Spark did, and not native code.
 *
 * @param kind
 *   `operator`, or `expression` for one of Spark's inside a native operator
 * @param name
 *   of the SQL function if one is to blame, else of the operator
 */
private[report] final case class Obstacle(kind: String, name: String, reason: String) {

  /** Whether it would go away with another obstacle. */
  def isConsequence: Boolean =
    reason == ReplaceOperators.DoesNotPay || reason.endsWith("stays with Spark")

  def advice: String = Advice.on(this)
}

private[report] object Obstacle {
  private val NamedFunction =
    "(?:the aggregate function|the expression|the generator|this use of|the argument of) (\\w+).*".r

  val SwitchedOff: Obstacle = ofOperator("every operator", Reasons.SwitchedOff)
  val OutsideSql: Obstacle =
    ofOperator("RDD", "it is a job outside SQL, or reads a DataFrame as an RDD")
  val LibrarysWriter: Obstacle =
    ofOperator("write", "a table format or data source writes the files itself")
  val Discovery: Obstacle = ofOperator("read", "Spark lists the files or infers their schema")
  val DeltaLog: Obstacle = ofOperator("Delta Lake", "it reads the table's log")

  /** Stands for those that a long application has no room for. */
  val Others: Obstacle = ofOperator("others", "there are too many different obstacles to list")

  def ofOperator(operator: String, reason: String): Obstacle = reason match {
    case NamedFunction(function) => Obstacle("operator", function, reason)
    case _                       => Obstacle("operator", operator, reason)
  }

  def ofExpression(cause: Cause): Obstacle = Obstacle("expression", cause.name, cause.reason)

  def ofPython(function: String, isInNativeOperator: Boolean, isByRow: Boolean): Obstacle =
    Obstacle(
      if (isInNativeOperator) "expression" else "operator",
      function,
      if (isByRow) "a Python worker runs it a row at a time" else "a Python worker runs it"
    )
}
