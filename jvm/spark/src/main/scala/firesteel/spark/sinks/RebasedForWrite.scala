package firesteel.spark.sinks

import firesteel.plan.WriteRebase
import firesteel.spark.expr.{Cause, ExprEncoder}
import org.apache.spark.sql.catalyst.expressions.{BoundReference, Expression, UnaryExpression}
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenFallback
import org.apache.spark.sql.catalyst.util.RebaseDateTime
import org.apache.spark.sql.execution.datasources.DataSourceUtils
import org.apache.spark.sql.internal.{LegacyBehaviorPolicy, SQLConf}
import org.apache.spark.sql.types.{DataType, LongType}

/** A failure that Spark has while it writes a row, and not while it computes one. */
private final class EncodingFailure(cause: Throwable) extends RuntimeException(cause)

/** An ancient day or instant as Spark's Parquet writer stores it under a rebase `mode`. */
private final case class RebasedForWrite(
    child: Expression,
    mode: String,
    format: String,
    isDate: Boolean
) extends UnaryExpression
    with CodegenFallback {

  @transient private lazy val rebase: Long => Long = {
    val policy = LegacyBehaviorPolicy.withName(mode)
    if (!isDate) DataSourceUtils.createTimestampRebaseFuncInWrite(policy, format)
    else {
      val ofDays = DataSourceUtils.createDateRebaseFuncInWrite(policy, format)
      day => ofDays(day.toInt).toLong
    }
  }

  override def dataType: DataType = LongType

  override protected def nullSafeEval(value: Any): Any =
    try rebase(value.asInstanceOf[Long])
    catch { case refusal: RuntimeException => throw new EncodingFailure(refusal) }

  override protected def withNewChildInternal(newChild: Expression): Expression =
    copy(child = newChild)
}

private object RebasedForWrite {
  def ofDates(conf: SQLConf, encoder: ExprEncoder): Option[WriteRebase] =
    describe(conf.getConf(SQLConf.PARQUET_REBASE_MODE_IN_WRITE), "Parquet", isDate = true, encoder)

  def ofTimestamps(conf: SQLConf, encoder: ExprEncoder): Option[WriteRebase] =
    describe(conf.getConf(SQLConf.PARQUET_REBASE_MODE_IN_WRITE), "Parquet", isDate = false, encoder)

  def ofInt96(conf: SQLConf, encoder: ExprEncoder): Option[WriteRebase] = {
    val mode = conf.getConf(SQLConf.PARQUET_INT96_REBASE_MODE_IN_WRITE)
    describe(mode, "Parquet INT96", isDate = false, encoder)
  }

  // A mode is a string before Spark 4.1, and then an enumeration's value.
  private def describe(mode: AnyRef, format: String, isDate: Boolean, encoder: ExprEncoder) =
    Some(mode.toString).filter(_ != "CORRECTED").map { name =>
      val value = BoundReference(0, LongType, nullable = false)
      val firstModern =
        if (isDate) RebaseDateTime.lastSwitchGregorianDay.toLong
        else RebaseDateTime.lastSwitchGregorianTs
      WriteRebase.newBuilder
        .setHostId(
          encoder.register(
            RebasedForWrite(value, name, format, isDate),
            Cause("write", "Spark rebases ancient dates and times")
          )
        )
        .setFirstModern(firstModern)
        .build
    }
}
