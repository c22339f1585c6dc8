package firesteel.spark.python

import org.apache.spark.sql.Dataset
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Alias, NamedExpression}
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, Project}
import org.apache.spark.sql.execution.SQLExecution
import org.apache.spark.sql.execution.datasources.{
  HadoopFsRelation,
  LogicalRelation,
  TextBasedFileFormat
}
import org.apache.spark.sql.execution.datasources.v2.{DataSourceV2Relation, FileTable}

/** Counts the rows that [[Sharding]] gives each rank, so that every rank knows the others' shares. */
object ShareSizes {
  def of(frame: Dataset[_], ranks: Int, byPartition: Boolean): Array[Long] = {
    val plan = frame.queryExecution.commandExecuted
    val isByValues = ranks > 1 && Sharding.isByValues(plan)
    val rank = if (isByValues) Seq(Alias(Sharding.rankOfRow(plan, ranks), "rank")()) else Nil
    val columns: Seq[NamedExpression] = rank ++ (if (plan.exists(parsesText)) plan.output else Nil)
    val query = frame.queryExecution.sparkSession.sessionState.executePlan(Project(columns, plan))
    SQLExecution.withNewExecutionId(query, Some("count for batches")) {
      val counts = query.toRdd.mapPartitionsWithIndex { (partition, rows) =>
        val rankOf: (InternalRow, Long) => Long =
          if (isByValues) (row, _) => row.getLong(0)
          else (_, position) => (partition + (if (byPartition) 0 else position)) % ranks
        val sizes = new Array[Long](ranks)
        var position = 0L
        rows.foreach { row =>
          sizes(rankOf(row, position).toInt) += 1
          position += 1
        }
        Iterator(sizes)
      }
      counts.fold(new Array[Long](ranks))((one, other) =>
        Array.tabulate(ranks)(it => one(it) + other(it))
      )
    }
  }

  /** Which records count as malformed depends on the columns that are read. */
  private def parsesText(node: LogicalPlan): Boolean = node match {
    case source: LogicalRelation =>
      source.relation match {
        case files: HadoopFsRelation => files.fileFormat.isInstanceOf[TextBasedFileFormat]
        case _                       => false
      }
    case source: DataSourceV2Relation => source.table.isInstanceOf[FileTable]
    case _                            => false
  }
}
