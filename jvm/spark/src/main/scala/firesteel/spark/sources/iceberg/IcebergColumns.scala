package firesteel.spark.sources.iceberg

import firesteel.plan.{Column, Field, IcebergField, IcebergSchema, Scan, TableScan}
import firesteel.spark.common.{NativeLiterals, NativeTypes}
import firesteel.spark.common.Obstacles.{firstOf, when}
import firesteel.spark.sources.iceberg.IcebergApi.listOf
import firesteel.spark.sources.iceberg.MetadataColumns._
import org.apache.spark.sql.catalyst.expressions.{Attribute, ExprId}
import org.apache.spark.sql.connector.read.{Scan => SparkScan}
import org.apache.spark.sql.types.{ArrayType, DataType, MapType, StructField, StructType}

/** The columns of an Iceberg scan: Spark's attributes, beside Iceberg's fields. */
private final class IcebergColumns(scan: SparkScan, output: Seq[Attribute]) {
  private val api = IcebergApi.of(scan)
  import api.types

  private val fields = listOf(types.columns(api.scan.projection(scan)))

  private lazy val nameMapping =
    Option(api.table.properties(api.scan.table(scan)).get("schema.name-mapping.default"))
      .map(api.nameMapping.parse.static(_))

  val ids: Vector[Int] = fields.map(types.id(_)).toVector

  def obstacle: Option[String] =
    when(fields.map(types.name(_)) != output.map(_.name), "its columns are not Iceberg's").orElse {
      firstOf(fields.zip(output)) { case (field, column) =>
        val id = types.id(field)
        NativeTypes
          .obstacle(column.dataType)
          .orElse(when(isReserved(id) && !Known(id), "is an unknown metadata column"))
          .orElse(Some(field).filter(_ => id != Partition).flatMap(fieldObstacle))
          .map(fact => s"column ${column.name} $fact")
      }
    }

  /** The position of each column that the scan can test. */
  def testable: Map[ExprId, Int] =
    ids.indices.filterNot(index => isReserved(ids(index))).map(it => output(it).exprId -> it).toMap

  def describe: Scan.Builder = {
    val schema = IcebergSchema.newBuilder.setHasNameMapping(nameMapping.isDefined)
    val (message, table) = (Scan.newBuilder, TableScan.newBuilder)
    fields.zip(output).zipWithIndex.foreach { case ((field, column), index) =>
      val id = types.id(field)
      val plain = NativeTypes.toField(StructField(column.name, column.dataType), withIds = false)
      val numbered =
        if (isReserved(id)) plain.toBuilder.setFieldId(id).build
        else withIds(plain, field, column.dataType, schema)
      message.addColumns(Column.newBuilder.setField(numbered).setIsRowIndex(id == Position))
      if (id == IsDeleted) table.setDeletedColumn(index)
      if (Lineage(id)) table.addInheritingColumns(index)
    }
    message.setTable(table.setIceberg(schema))
  }

  private def children(field: AnyRef): List[AnyRef] = {
    val kind = types.typeOf(field)
    if (types.isNested(kind)) listOf(types.fields(kind)) else Nil
  }

  private def fieldObstacle(field: AnyRef): Option[String] = {
    val kind = types.typeOf(field)
    when(!IcebergColumns.Kinds(types.kind(kind).name), s"has Iceberg's type $kind")
      .orElse {
        when(types.isNested(kind) && types.initialDefault(field) != null, "has a nested default")
      }
      .orElse(firstOf(children(field))(fieldObstacle))
  }

  /** Gives `plain` and all that it holds the ids of `field`, and notes each in `schema`. */
  private def withIds(
      plain: Field,
      field: AnyRef,
      dataType: DataType,
      schema: IcebergSchema.Builder
  ): Field = {
    schema.addFields(facts(field, dataType))
    val childTypes = dataType match {
      case struct: StructType => struct.map(_.dataType)
      case array: ArrayType   => Seq(array.elementType)
      case map: MapType       => Seq(map.keyType, map.valueType)
      case _                  => Nil
    }
    val numbered = plain.toBuilder.setFieldId(types.id(field))
    children(field).zip(childTypes).zipWithIndex.foreach { case ((child, childType), index) =>
      numbered.setChildren(index, withIds(plain.getChildren(index), child, childType, schema))
    }
    numbered.build
  }

  private def facts(field: AnyRef, dataType: DataType): IcebergField.Builder = {
    val id = types.id(field)
    val facts = IcebergField.newBuilder.setId(id).setIsRequired(types.isRequired(field))
    nameMapping
      .flatMap(mapping => Option(api.nameMapping.find(mapping, Int.box(id))))
      .foreach(mapped => facts.addAllMappedNames(api.nameMapping.names(mapped)))
    Option(types.initialDefault(field)).foreach { default =>
      val value = types.toSpark.static(types.typeOf(field), default)
      facts.setInitialDefault(NativeLiterals.toLiteral(value, dataType))
    }
    facts
  }
}

private object IcebergColumns {

  /** The types that Iceberg stores and reads as Spark does. */
  private val Kinds = Set("BOOLEAN", "INTEGER", "LONG", "FLOAT", "DOUBLE", "DECIMAL") ++
    Set("DATE", "TIMESTAMP", "STRING", "FIXED", "BINARY", "STRUCT", "LIST", "MAP")
}
