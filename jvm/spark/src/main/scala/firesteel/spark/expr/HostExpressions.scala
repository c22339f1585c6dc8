package firesteel.spark.expr

import java.math.{BigDecimal => JavaDecimal, BigInteger}
import java.nio.{ByteBuffer, ByteOrder}

import com.google.protobuf.ByteString
import firesteel.plan.{DeferredRows, Literal, Literals}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Expression, GenericInternalRow}
import org.apache.spark.sql.catalyst.expressions.{UnsafeProjection, UnsafeRow}
import org.apache.spark.sql.types.{Decimal, DecimalType}
import org.apache.spark.unsafe.Platform

/** Spark's own expressions, for the rows that native kernels leave to them. */
final class HostExpressions private[expr] (templates: Vector[HostExpressions.Template])
    extends Serializable {

  /** As the message describes. Throws what Spark's expression throws. */
  def evaluate(rows: DeferredRows): Literals = {
    val answers = templates(rows.getHostId).evaluate(rows)
    Literals.newBuilder.addItems(Literal.newBuilder.setBytes(answers)).build
  }
}

private[expr] object HostExpressions {

  /** Each child of `expression` is a literal, or refers to the argument at its own position. */
  final class Template(expression: Expression) extends Serializable {
    private val types = expression.children.map(_.dataType).toArray
    private val hasWideDecimal = types.exists(DecimalType.isByteArrayDecimalType)

    /** Generated code, as in Spark's operators: the interpreter differs from it in corners. */
    @transient private var idle: UnsafeProjection = _

    private def newProjection(): UnsafeProjection = {
      val created = UnsafeProjection.create(Seq(expression.clone()))
      created.initialize(0)
      created
    }

    def evaluate(rows: DeferredRows): ByteString = synchronized {
      // An error can leave an expression in the middle of a row, and so it is not used again.
      val projection = Option(idle).getOrElse(newProjection())
      idle = null
      val input = ByteBuffer.wrap(rows.getRows.toByteArray).order(ByteOrder.LITTLE_ENDIAN)
      val (row, output) = (new UnsafeRow(rows.getFields), ByteString.newOutput(input.capacity))
      val length = ByteBuffer.allocate(java.lang.Long.BYTES).order(ByteOrder.LITTLE_ENDIAN)
      while (input.hasRemaining) {
        val size = input.getLong.toInt
        row.pointTo(input.array, Platform.BYTE_ARRAY_OFFSET.toLong + input.position(), size)
        input.position(input.position() + size)
        val result = projection(if (hasWideDecimal) withAnyDigits(row) else row)
        output.write(length.putLong(0, result.getSizeInBytes.toLong).array)
        // A projection's row is in a byte array, and so needs no buffer.
        result.writeToStream(output, null)
      }
      idle = projection
      output.toByteString
    }

    /** An aggregate's buffer may hold more digits than its type, which an `UnsafeRow` refuses. */
    private def withAnyDigits(row: UnsafeRow): InternalRow =
      new GenericInternalRow(Array.tabulate[Any](types.length) { position =>
        types(position) match {
          case _ if row.isNullAt(position) => null
          case kind: DecimalType if DecimalType.isByteArrayDecimalType(kind) =>
            val exact = new JavaDecimal(new BigInteger(row.getBinary(position)), kind.scale)
            if (exact.precision > kind.precision) Decimal(exact)
            else Decimal(exact, kind.precision, kind.scale)
          case kind => row.get(position, kind)
        }
      })
  }
}
