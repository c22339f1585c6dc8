package firesteel.spark.expr

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.objects.Invoke
import org.apache.spark.sql.catalyst.util.CaseInsensitiveMap
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types._

private[expr] object Json extends Family("JSON") {
  private def usual = "with the [usual types and options](text.md#json)"

  // Spark's parser skips white space before a name, and its versions differ on a question mark.
  private val Step = """\.([^.\[*\s][^.\[]*)|\['([^'?*\s][^'?]*)'\]|\[(\d{1,9}|\*)\]""".r
  private val EachElement = Literal(-1)

  fallible[GetJsonObject]("get_json_object", "with a constant path of keys, indexes and one `[*]`")
    .callsWith("json_path")(e => ConstantText.unapply(e.path).flatMap(steps))
  fallible[JsonFields]("json_tuple", "with constant keys", name = "JsonTuple")
    .callsIf("json_fields")(_.children.tail.forall(ConstantText.unapply(_).isDefined))
  fallible[JsonToStructs]("from_json", usual).callsWith("from_json")(reading)
  fallible[StructsToJson]("to_json", usual).callsWith("to_json") { e =>
    writing(e.child.dataType, e.options, e.timeZoneId)
  }
  fallible[Invoke]("", name = "StructsToJson").callsWith("to_json") { e =>
    Helper.named("json.StructsToJsonEvaluator", e).map(_.productIterator.toList).flatMap {
      case List(options: Map[String @unchecked, String @unchecked], kind: DataType, Some(zone)) =>
        writing(kind, options, Some(zone.toString))
      case _ => None
    }
  }

  private def steps(path: String): Option[Options] = {
    val found = Step.findAllMatchIn(path).toList
    val steps = found.map(_.subgroups).map {
      case List(null, null, "*")   => EachElement
      case List(null, null, index) => Literal(index.toInt)
      case names                   => Literal(names.find(_ != null).get)
    }
    // After an index, or a second time, `[*]` has other rules for its brackets.
    val isPlain = steps.zipWithIndex.filter(_._1 == EachElement).map(_._2) match {
      case Nil      => true
      case List(at) => !steps.lift(at - 1).exists(_.dataType == IntegerType)
      case _        => false
    }
    Some(literals(steps: _*)).filter(_ => isPlain && path == found.mkString("$", "", ""))
  }

  private def reading(e: JsonToStructs): Option[Options] = {
    val corrupt = CaseInsensitiveMap(e.options)
      .getOrElse("columnNameOfCorruptRecord", SQLConf.get.columnNameOfCorruptRecord)
    val isSound = e.dataType match {
      case struct: StructType =>
        struct.forall(it => it.name != corrupt || it.dataType == StringType)
      // Spark takes it for a struct whose one field has this name.
      case _ => corrupt != "value"
    }
    spelling(e.dataType, e.options, e.timeZoneId, isWriting = false)
      .filter(_ => isSound && corrupt != null)
      .map(values => message(values.setCorruptRecordColumn(corrupt).build))
  }

  private def writing(dataType: DataType, options: Map[String, String], zone: Option[String]) =
    spelling(dataType, options, zone, isWriting = true).map { values =>
      val asked = CaseInsensitiveMap(options).get("ignoreNullFields").map(_.toBoolean)
      val ignoresNulls = asked.getOrElse(SQLConf.get.jsonGeneratorIgnoreNullFields)
      message(values.setWritesNullFields(!ignoresNulls).build)
    }

  private def spelling(
      dataType: DataType,
      options: Map[String, String],
      zone: Option[String],
      isWriting: Boolean
  ) = zone
    .map(new TextSpelling(dataType, options, _, isWriting))
    .filter(it => it.obstacle.isEmpty && TextSpelling.hasUsualJsonOptions(options))
    .map(_.message)
}
