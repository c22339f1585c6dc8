package firesteel.spark.common

import firesteel.plan.{Field, TypeKind}
import firesteel.plan.TypeKind._
import org.apache.spark.sql.execution.datasources.parquet.ParquetUtils
import org.apache.spark.sql.types._

/** Spark's types, in the native plan's terms. */
object NativeTypes {
  val MaxDepth = 64

  /** Why native code cannot hold values of `dataType`, if it cannot. */
  def obstacle(dataType: DataType): Option[String] =
    if (isDeeperThan(dataType, MaxDepth)) Some(s"is nested more than $MaxDepth levels deep")
    else find(dataType)(kindOf(_).isEmpty).map(kind => s"has the type ${kind.catalogString}")

  /** `field` must have no [[obstacle]]. */
  def toField(field: StructField, withIds: Boolean): Field = {
    val dataType = stored(field.dataType)
    val builder = Field.newBuilder.setName(field.name)
    kindOf(dataType).foreach(builder.setKind)
    childrenOf(dataType).foreach(child => builder.addChildren(toField(child, withIds)))
    dataType match {
      case decimal: DecimalType => builder.setPrecision(decimal.precision).setScale(decimal.scale)
      case _                    =>
    }
    if (withIds && ParquetUtils.hasFieldId(field)) {
      builder.setFieldId(ParquetUtils.getFieldId(field))
    }
    builder.build
  }

  /** The first of `dataType` and the types inside it that passes `test`. */
  def find(dataType: DataType)(test: DataType => Boolean): Option[DataType] =
    Some(stored(dataType)).filter(test).orElse {
      childrenOf(dataType).view.flatMap(child => find(child.dataType)(test)).headOption
    }

  /** The first type in `dataType` whose equal values may have other bytes. */
  def findIncomparable(dataType: DataType): Option[DataType] =
    find(dataType)(kind => kind.isInstanceOf[MapType] || isHeldAsStruct(kind) || isCollated(kind))

  /** Whether it has a part that native code can only pass on. */
  def holdsOpaque(dataType: DataType): Boolean =
    find(dataType)(kind => isHeldAsStruct(kind) || isCollated(kind)).isDefined

  /** Whether `dataType` is a string with other rules than those of its bytes. */
  def isCollated(dataType: DataType): Boolean =
    dataType.isInstanceOf[StringType] && dataType != StringType

  /** Whether native code holds it as a struct, though Spark's rows do not. */
  def isHeldAsStruct(dataType: DataType): Boolean =
    isVariant(dataType) || dataType == CalendarIntervalType

  // By name, because Spark 3.5 lacks the class.
  def isVariant(dataType: DataType): Boolean = dataType.typeName == "variant"

  def isDeeperThan(dataType: DataType, levels: Int): Boolean =
    levels == 0 || childrenOf(dataType).exists(child => isDeeperThan(child.dataType, levels - 1))

  /** `dataType`, with each user-defined type replaced by the one that it is stored as. */
  def withoutUdts(dataType: DataType): DataType = stored(dataType) match {
    case array: ArrayType => array.copy(elementType = withoutUdts(array.elementType))
    case map: MapType =>
      map.copy(keyType = withoutUdts(map.keyType), valueType = withoutUdts(map.valueType))
    case struct: StructType =>
      StructType(struct.map(field => field.copy(dataType = withoutUdts(field.dataType))))
    case other => other
  }

  private def stored(dataType: DataType): DataType = dataType match {
    case udt: UserDefinedType[_] => stored(udt.sqlType)
    case other                   => other
  }

  private def childrenOf(dataType: DataType): Seq[StructField] = stored(dataType) match {
    case array: ArrayType => Seq(StructField("element", array.elementType))
    case map: MapType => Seq(StructField("key", map.keyType), StructField("value", map.valueType))
    case struct: StructType => struct
    case _                  => Nil
  }

  private def kindOf(dataType: DataType): Option[TypeKind] = dataType match {
    case NullType                                     => Some(TYPE_KIND_NULL)
    case BooleanType                                  => Some(TYPE_KIND_BOOLEAN)
    case ByteType                                     => Some(TYPE_KIND_BYTE)
    case ShortType                                    => Some(TYPE_KIND_SHORT)
    case IntegerType                                  => Some(TYPE_KIND_INT)
    case LongType                                     => Some(TYPE_KIND_LONG)
    case FloatType                                    => Some(TYPE_KIND_FLOAT)
    case DoubleType                                   => Some(TYPE_KIND_DOUBLE)
    case decimal: DecimalType if decimal.scale >= 0   => Some(TYPE_KIND_DECIMAL)
    case _: CharType | _: VarcharType | _: StringType => Some(TYPE_KIND_STRING)
    case BinaryType                                   => Some(TYPE_KIND_BINARY)
    case DateType                                     => Some(TYPE_KIND_DATE)
    case TimestampType                                => Some(TYPE_KIND_TIMESTAMP)
    case TimestampNTZType                             => Some(TYPE_KIND_TIMESTAMP_NTZ)
    case _: YearMonthIntervalType                     => Some(TYPE_KIND_YEAR_MONTH_INTERVAL)
    case _: DayTimeIntervalType                       => Some(TYPE_KIND_DAY_TIME_INTERVAL)
    case CalendarIntervalType                         => Some(TYPE_KIND_CALENDAR_INTERVAL)
    case _: ArrayType                                 => Some(TYPE_KIND_ARRAY)
    case _: MapType                                   => Some(TYPE_KIND_MAP)
    case _: StructType                                => Some(TYPE_KIND_STRUCT)
    case other                                        => SparkLine.kindOfNewerType(other)
  }
}
