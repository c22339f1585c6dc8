package firesteel.spark.sources

import scala.util.control.NonFatal

import org.apache.spark.sql.catalyst.expressions.{BinaryExpression, Expression}
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenFallback
import org.apache.spark.sql.catalyst.util.GenericArrayData
import org.apache.spark.sql.firesteel.LineParser
import org.apache.spark.sql.types.{ArrayType, DataType, StructType}

/** What Spark's parser threw for a line. It counts as a fault of the file. */
private final class LineFailure(cause: Throwable, val place: Int) extends Exception(cause)

/**
 * The rows that Spark makes of a line that native code does not take.
 *
 * @param right
 *   the line's place in its split, as [[LineParser]] numbers them
 */
private final case class ParsedLine(
    left: Expression,
    right: Expression,
    parser: LineParser,
    row: StructType
) extends BinaryExpression
    with CodegenFallback {

  override def dataType: DataType = ArrayType(row)

  override protected def nullSafeEval(line: Any, place: Any): Any =
    try {
      val rows = parser.parse(line.asInstanceOf[Array[Byte]], place.asInstanceOf[Int])
      new GenericArrayData(rows.map(_.copy()).toArray[Any])
    } catch { case NonFatal(cause) => throw new LineFailure(cause, place.asInstanceOf[Int]) }

  override protected def withNewChildrenInternal(line: Expression, place: Expression): Expression =
    copy(left = line, right = place)
}
