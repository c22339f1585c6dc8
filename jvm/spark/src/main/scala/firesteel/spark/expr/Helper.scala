package firesteel.spark.expr

import org.apache.spark.sql.catalyst.expressions.{Expression, Literal}
import org.apache.spark.sql.catalyst.expressions.objects.{Invoke, StaticInvoke}
import org.apache.spark.sql.types.ObjectType

/** Spark replaces some functions by calls of a helper's method. A helper is no value of a kernel. */
private[expr] object Helper {
  private val Package = "org.apache.spark.sql.catalyst.expressions."

  def isOne(child: Expression): Boolean =
    child.isInstanceOf[Literal] && child.dataType.isInstanceOf[ObjectType]

  /** The children of `node` that are values. */
  def arguments(node: Expression): Seq[Expression] = node.children.filterNot(isOne)

  /** The helper of `call`, if its class has this name within Catalyst's expressions. */
  def named(name: String, call: Invoke): Option[Product] = Some(call.targetObject).collect {
    case Literal(helper: Product, _) if helper.getClass.getName == Package + name => helper
  }

  def calls(owner: String, method: String, call: StaticInvoke): Boolean =
    call.staticObject.getName.stripSuffix("$") == Package + owner && call.functionName == method
}
