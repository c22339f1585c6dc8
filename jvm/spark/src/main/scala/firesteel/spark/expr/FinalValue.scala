package firesteel.spark.expr

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenFallback
import org.apache.spark.sql.types.DataType

/**
 * The result of a function for which Spark has no such expression.
 *
 * @param children
 *   the columns of its buffer
 */
private[spark] final case class FinalValue(function: ImperativeAggregate, children: Seq[Expression])
    extends Expression
    with CodegenFallback {

  @transient private lazy val atStart = function.withNewMutableAggBufferOffset(0)

  override def dataType: DataType = function.dataType

  override def nullable: Boolean = function.nullable

  override def prettyName: String = function.prettyName

  override def eval(input: InternalRow): Any = function match {
    case typed: TypedImperativeAggregate[_] =>
      ofSerialized(typed, children.head.eval(input).asInstanceOf[Array[Byte]])
    case _ => atStart.eval(InternalRow.fromSeq(children.map(_.eval(input))))
  }

  private def ofSerialized[T](typed: TypedImperativeAggregate[T], buffer: Array[Byte]): Any =
    typed.eval(typed.deserialize(buffer))

  override protected def withNewChildrenInternal(columns: IndexedSeq[Expression]): Expression =
    copy(children = columns)
}
