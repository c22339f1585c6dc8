package firesteel.spark.sources.iceberg

import firesteel.plan.{ColumnValue, Inheritance, TableSplit}
import firesteel.spark.common.NativeLiterals
import firesteel.spark.runtime.{SplitReader, SplitSource}
import firesteel.spark.runtime.io.ReadAheadPool
import firesteel.spark.sources.iceberg.MetadataColumns.{LastUpdated, Lineage, RowId}
import org.apache.spark.TaskContext
import org.apache.spark.sql.connector.read.InputPartition
import org.apache.spark.sql.execution.datasources.v2.{BatchScanExec, DataSourceRDDPartition}
import org.apache.spark.sql.types.DataType

/** Those of Iceberg's partitions that one task reads: several, or none, if a join groups them. */
private final class TaskPartitions(val members: List[InputPartition]) extends InputPartition {
  override def preferredLocations(): Array[String] = members.flatMap(_.preferredLocations).toArray
}

/** The tasks that Iceberg planned for a scan, and the field id and type of each column. */
private final class IcebergInput private (
    @transient val partitions: Seq[InputPartition],
    ids: Vector[Int],
    types: Vector[DataType]
) extends SplitSource {

  override def open(
      partition: InputPartition,
      readAhead: ReadAheadPool,
      task: TaskContext
  ): SplitReader =
    new IcebergFeed(this, partition.asInstanceOf[TaskPartitions].members, readAhead, task)

  /** `constants` are those that Iceberg gives one file, by field id. */
  def withConstants(constants: java.util.Map[Integer, AnyRef]): TableSplit.Builder = {
    val split = TableSplit.newBuilder
    def valueOf(id: Int) = constants.get(Int.box(id))
    def setConstant(column: Int, value: AnyRef) = split.addConstants(
      ColumnValue.newBuilder
        .setColumn(column)
        .setValue(NativeLiterals.toLiteral(value, types(column)))
    )
    ids.zipWithIndex.foreach {
      case (id, column) if Lineage(id) =>
        // A file without a first row id has no lineage, whatever it stores.
        if (valueOf(RowId) == null || valueOf(id) == null) setConstant(column, null)
        else {
          val base = valueOf(id).asInstanceOf[Number].longValue
          val step = if (id == LastUpdated) 0L else 1L
          split.addInheritances(
            Inheritance.newBuilder.setColumn(column).setBase(base).setStep(step)
          )
        }
      case (id, column) => if (constants.containsKey(Int.box(id))) setConstant(column, valueOf(id))
    }
    split
  }
}

private object IcebergInput {

  /** The subqueries of `scan` must have run. */
  def plannedBy(scan: BatchScanExec, ids: Vector[Int]): IcebergInput = {
    val api = IcebergApi.of(scan.scan)
    val partitions = scan.inputRDD.partitions.toVector.map {
      case task: DataSourceRDDPartition =>
        new TaskPartitions(api.partitionsOfTask(task).map(_.asInstanceOf[InputPartition]).toList)
      // Runtime filters have left no file.
      case _ => new TaskPartitions(Nil)
    }
    new IcebergInput(partitions, ids, scan.output.map(_.dataType).toVector)
  }
}
