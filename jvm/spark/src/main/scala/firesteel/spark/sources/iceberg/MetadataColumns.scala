package firesteel.spark.sources.iceberg

/** The field ids that Iceberg's specification reserves. */
private[iceberg] object MetadataColumns {
  val File: Int = Int.MaxValue - 1
  val Position: Int = Int.MaxValue - 2
  val IsDeleted: Int = Int.MaxValue - 3
  val SpecId: Int = Int.MaxValue - 4
  val Partition: Int = Int.MaxValue - 5
  val RowId: Int = Int.MaxValue - 107
  val LastUpdated: Int = Int.MaxValue - 108

  /** A row that does not store these inherits them from its file. */
  val Lineage: Set[Int] = Set(RowId, LastUpdated)

  val Known: Set[Int] = Set(File, Position, IsDeleted, SpecId, Partition) ++ Lineage

  def isReserved(id: Int): Boolean = id > Int.MaxValue - 200
}
