package firesteel.spark.expr

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types.{ArrayType, DataType, MapType, StructType}

/** A lambda whose `body` reads its `parameters` as it does columns. */
private[spark] final case class Lambda(parameters: Seq[Attribute], body: Expression)

/** A call of a higher-order function, taken apart. Its children are its arguments, then lambdas. */
private[spark] final class LambdaCall(call: HigherOrderFunction) {

  def arguments: Seq[Expression] = call.arguments

  val lambdas: Seq[Lambda] = call.functions.collect { case LambdaFunction(body, variables, _) =>
    val parameters = variables.map { variable =>
      val dataType = LambdaCall.nullable(variable.dataType)
      AttributeReference(variable.name, dataType, variable.nullable)(variable.exprId)
    }
    val byId = parameters.map(it => it.exprId -> it).toMap
    val onColumns = body.transformUp { case variable: NamedLambdaVariable =>
      byId.getOrElse(variable.exprId, variable)
    }
    Lambda(parameters, onColumns)
  }

  /** The columns that the lambdas read, which may be parameters of a lambda around the call. */
  val captures: Seq[Expression] = call.functions.flatMap {
    _.collect { case column @ (_: Attribute | _: BoundReference) => column }
  }.distinct

  /** `expression`, reading each capture from `columns`, which stand for arguments and captures. */
  def bind(expression: Expression)(columns: Seq[Expression]): Expression = {
    val replacements = captures.zip(columns.drop(arguments.length)).toMap
    expression.transformUp { case column @ (_: Attribute | _: BoundReference) =>
      replacements.getOrElse(column, column)
    }
  }

  /** The whole call, on values like `columns` for its arguments and captures. */
  def inSpark(columns: Seq[Attribute]): HostExpressions = {
    val values = columns.zipWithIndex.map { case (column, position) =>
      BoundReference(position, column.dataType, column.nullable)
    }
    val children = values.take(arguments.length) ++ call.functions.map(bind(_)(values))
    val types = columns.map(_.dataType).toList
    HostExpressions(Seq(call.withNewChildren(children)), types, sharesSubexpressions = false)
  }
}

private[expr] object LambdaCall {

  /** A column that stands for `value`. */
  def placeholder(value: Expression): Attribute =
    AttributeReference("argument", value.dataType, value.nullable)()

  /** Spark 3.5 declares of an accumulator's fields and elements only what holds at the start. */
  def nullable(dataType: DataType): DataType = dataType match {
    case ArrayType(element, _)  => ArrayType(nullable(element), containsNull = true)
    case MapType(key, value, _) => MapType(nullable(key), nullable(value), valueContainsNull = true)
    case StructType(fields) =>
      StructType(fields.map(it => it.copy(dataType = nullable(it.dataType), nullable = true)))
    case other => other
  }
}
