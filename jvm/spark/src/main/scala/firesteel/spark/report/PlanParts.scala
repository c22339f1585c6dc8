package firesteel.spark.report

import scala.collection.mutable

import firesteel.spark.common.Obstacles
import org.apache.spark.sql.catalyst.expressions.PythonFuncExpression
import org.apache.spark.sql.execution.{ReusedSubqueryExec, SparkPlan}
import org.apache.spark.sql.execution.columnar.InMemoryTableScanExec
import org.apache.spark.sql.execution.command.DataWritingCommandExec
import org.apache.spark.sql.execution.datasources.v2.V2TableWriteExec
import org.apache.spark.sql.execution.exchange.{Exchange, ReusedExchangeExec}
import org.apache.spark.sql.execution.python.BatchEvalPythonExec

/** The operators between some exchanges, which run in one stage. */
private[report] final class PlanPart {

  /** A stage that has updated one of these has run this part. */
  val metricIds: mutable.Set[Long] = mutable.Set.empty
  val obstacles: mutable.Set[Obstacle] = mutable.Set.empty
  var commitsFiles = false
  var readsDeltaLog = false
}

private[report] object PlanParts {

  /** Those of a plan that has run, of its subqueries, and of the cached plans that it reads. */
  def of(plan: SparkPlan): Seq[PlanPart] = {
    val parts = mutable.ArrayBuffer.empty[PlanPart]
    def newPart() = (parts += new PlanPart).last

    def visit(node: SparkPlan, above: PlanPart, mark: Option[String]): Unit = node match {
      case Reasons.Marked(reason, child)                 => visit(child, above, Some(reason))
      case _: ReusedExchangeExec | _: ReusedSubqueryExec =>
      case Wrapper(inner) =>
        above.metricIds ++= node.metrics.values.map(_.id)
        visit(inner, above, mark)
      case _ =>
        // An exchange's other metrics are those of its readers.
        val isExchange = node.isInstanceOf[Exchange]
        val part = if (isExchange) newPart() else above
        val metrics = node.metrics.filter(it => !isExchange || it._1 == "shuffleRecordsWritten")
        part.metricIds ++= metrics.values.map(_.id)
        if (node.isInstanceOf[V2TableWriteExec]) part.obstacles += Obstacle.LibrarysWriter
        else part.obstacles ++= obstaclesOf(node, mark)
        part.commitsFiles ||= node.isInstanceOf[DataWritingCommandExec]
        part.readsDeltaLog ||= node.nodeName.contains("Delta Table State")
        node.children.foreach(visit(_, part, None))
        val cached = Some(node).collect { case scan: InMemoryTableScanExec =>
          scan.relation.cachedPlan
        }
        (node.subqueries ++ cached).foreach(visit(_, newPart(), None))
    }
    visit(plan, newPart(), None)
    parts.toList
  }

  private def obstaclesOf(node: SparkPlan, mark: Option[String]): Seq[Obstacle] = {
    val inPython = node.expressions.flatMap(_.collect { case call: PythonFuncExpression =>
      call.name
    })
    val isByRow = node.isInstanceOf[BatchEvalPythonExec]
    val reasons = if (isByRow) Nil else Reasons.obstacle(node, mark).toList.flatMap(Obstacles.split)
    inPython.map(Obstacle.ofPython(_, Reasons.isNative(node), isByRow)) ++
      reasons.map(Obstacle.ofOperator(node.nodeName.trim, _))
  }
}
