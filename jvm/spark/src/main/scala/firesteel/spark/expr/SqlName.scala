package firesteel.spark.expr

import java.util.Locale

import org.apache.spark.sql.catalyst.analysis.FunctionRegistry
import org.apache.spark.sql.catalyst.expressions.{Expression, TryEval, UserDefinedExpression}
import org.apache.spark.sql.catalyst.expressions.objects.{Invoke, StaticInvoke}
import org.apache.spark.sql.types.{ArrayType, DataType, IntegerType, ObjectType, StringType}

/** The name by which a user knows a function. Spark's optimizer makes many into calls of Java methods. */
private[spark] object SqlName {

  /** The first of each class's names, by the class's own simple name. */
  private lazy val byClass: Map[String, String] =
    FunctionRegistry.expressions.toSeq
      .sortBy(_._1)
      .reverse
      .map { case (name, (info, _)) =>
        simple(info.getClassName).stripSuffix("ExpressionBuilder") -> name
      }
      .toMap

  /** Methods that are not named after their function. */
  private val byMethod: Map[String, String] = Map(
    "isLuhnNumber" -> "luhn_check",
    "validateUTF8String" -> "validate_utf8",
    "tryValidateUTF8String" -> "try_validate_utf8",
    "isValid" -> "is_valid_utf8",
    "makeValid" -> "make_valid_utf8",
    "lengthOfJsonArray" -> "json_array_length",
    "getSentences" -> "sentences",
    "getSparkVersion" -> "version"
  )

  def of(node: Expression): String = node match {
    case function: UserDefinedExpression => function.name
    case call: StaticInvoke              => ofMethod(call.staticObject, call.functionName)
    case TryEval(child)                  => of(child)
    case call: Invoke =>
      call.targetObject.dataType match {
        case ObjectType(helper) if simple(helper.getName) == "XPathEvaluator" =>
          xpathOf(call.dataType)
        case ObjectType(helper) => ofMethod(helper, call.functionName)
        case _                  => ofMethod(call.getClass, call.functionName)
      }
    case _ if isRegistered(node.prettyName) => node.prettyName
    case _ => byClass.getOrElse(simple(node.getClass.getName), node.prettyName)
  }

  private def ofMethod(owner: Class[_], method: String): String = {
    val ownerName = simple(owner.getName)
    val candidates =
      Seq(snakeCase(ownerName.stripSuffix("Codec") + method.capitalize), snakeCase(method))
    byMethod
      .get(method)
      .orElse(byClass.get(ownerName.stripSuffix("Evaluator")))
      .orElse(candidates.find(isRegistered))
      .getOrElse(s"$ownerName.$method")
  }

  private def xpathOf(result: DataType): String = result match {
    case _: ArrayType  => "xpath"
    case _: StringType => "xpath_string"
    case IntegerType   => "xpath_int"
    case other         => s"xpath_${other.typeName}"
  }

  private def isRegistered(name: String): Boolean = FunctionRegistry.expressions.contains(name)

  private def simple(className: String): String =
    className.stripSuffix("$").split("[.$]").last

  private def snakeCase(name: String): String =
    name.replaceAll("([a-z0-9])([A-Z])", "$1_$2").toLowerCase(Locale.ROOT)
}
