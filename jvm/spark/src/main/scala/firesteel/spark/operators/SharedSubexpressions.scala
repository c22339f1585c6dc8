package firesteel.spark.operators

import org.apache.spark.sql.catalyst.expressions.{EquivalentExpressions, Expression}
import org.apache.spark.sql.internal.SQLConf

/** Spark computes what occurs twice before all else, and so no guard keeps it from failing. */
private[operators] object SharedSubexpressions {
  def of(expressions: Seq[Expression], conf: SQLConf): Seq[Expression] =
    if (!conf.subexpressionEliminationEnabled) Nil
    else {
      val found = new EquivalentExpressions
      expressions.foreach(found.addExprTree(_))
      found.getCommonSubexpressions
    }
}
