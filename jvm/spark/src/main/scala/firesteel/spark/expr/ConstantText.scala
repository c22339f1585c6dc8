package firesteel.spark.expr

import org.apache.spark.sql.catalyst.expressions.{Expression, Literal}
import org.apache.spark.unsafe.types.UTF8String

/** A string literal of valid UTF-8. */
private[expr] object ConstantText {
  def unapply(expression: Expression): Option[String] = expression match {
    case Literal(bytes: UTF8String, _) =>
      Some(bytes.toString).filter(UTF8String.fromString(_) == bytes)
    case _ => None
  }
}
