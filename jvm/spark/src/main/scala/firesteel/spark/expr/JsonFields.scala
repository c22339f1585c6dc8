package firesteel.spark.expr

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Expression, JsonTuple}
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenFallback
import org.apache.spark.sql.types.DataType

/** The one row that `json_tuple` makes of a document and some keys, as a struct. */
private[spark] final case class JsonFields(children: Seq[Expression])
    extends Expression
    with CodegenFallback {

  @transient private lazy val generator = JsonTuple(children)

  override def dataType: DataType = generator.elementSchema

  override def nullable: Boolean = true

  override def prettyName: String = "json_tuple"

  override def eval(input: InternalRow): Any =
    (Seq.empty[InternalRow] ++ generator.eval(input)).head

  override protected def withNewChildrenInternal(values: IndexedSeq[Expression]): Expression =
    copy(children = values)
}
