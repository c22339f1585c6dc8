package firesteel.spark.expr

import scala.annotation.tailrec

import firesteel.spark.common.{NativeLiterals, NativeTypes, Settings}
import firesteel.spark.common.Obstacles.{allOf, firstOf, when}
import org.apache.spark.sql.catalyst.expressions.{Left => _, Right => _, ScalarSubquery => _, _}
import org.apache.spark.sql.execution.ScalarSubquery
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types._

/** Decides which parts of an expression kernels compute, and which Spark does. */
object Expressions {

  /** The native evaluator recurses, and so Spark evaluates what lies deeper. */
  val MaxDepth = 64

  /** The levels that handing a node to Spark takes: the call of `in_spark`, and its columns. */
  private[expr] val FallbackLevels = 2

  private[spark] val families: Seq[Family] = Seq(
    Arithmetic,
    Logic,
    Casts,
    Maths,
    Strings,
    Regexes,
    Json,
    Encodings,
    Times,
    Nested,
    Collections,
    Lambdas,
    Vectors,
    FinalValues,
    Hashing
  )

  private[expr] val entries: Seq[Entry] = families.flatMap(_.entries)

  private val entriesByClass: Map[String, Seq[Entry]] = entries.groupBy(_.className)

  /** The names that switch expressions off. */
  def names: Seq[String] = entries.map(_.name).distinct

  /** Why an operator that computes `expression` must stay with Spark, if it must. */
  def obstacle(expression: Expression, conf: SQLConf): Option[String] =
    NativeTypes.obstacle(expression.dataType).map(reason => s"a value $reason").orElse {
      allOf(parts(expression)) {
        case Part.Kernel(_, entry, _) =>
          val switch = Settings.expression(entry.name)
          when(!switch.in(conf), s"${switch.key} is false")
        case Part.InSpark(_, reason) => when(!Settings.SparkExpressions.in(conf), reason)
        case _: Part.Leaf            => None
      }
    }

  /** The largest parts of `expression` that Spark evaluates. */
  def partsInSpark(expression: Expression): Seq[Expression] =
    new Positional().replace(expression) match {
      case whole if Effects.runsOnce(whole) => Seq(whole)
      case rest => parts(rest).collect { case Part.InSpark(node, _) => node }
    }

  private def parts(expression: Expression): Seq[Part] = {
    val found = Seq.newBuilder[Part]
    def visit(node: Expression, levels: Int): Unit = {
      val own = part(node, levels)
      found += own
      own match {
        case Part.Kernel(_, _, SameAs(other)) => visit(other, levels)
        case kernel: Part.Kernel              => kernel.inputs.foreach(visit(_, levels - 1))
        case _                                =>
      }
    }
    visit(expression, MaxDepth)
    found.result()
  }

  /** What becomes of `node`, if it and its arguments may take up this many `levels`. */
  @tailrec private[expr] def part(node: Expression, levels: Int): Part = node match {
    case Alias(child, _)                                     => part(child, levels)
    case _: Attribute | _: BoundReference | Literal(null, _) => Part.Leaf(node)
    case _: Literal | _: ScalarSubquery =>
      opaqueType(node.dataType).fold[Part](Part.Leaf(node))(Part.InSpark(node, _))
    case _ if levels <= FallbackLevels =>
      val limit = MaxDepth - FallbackLevels
      Part.InSpark(node, s"an expression is nested more than $limit levels deep")
    case _ =>
      translate(node) match {
        case Left(reason) => Part.InSpark(node, reason)
        case Right(kernel) =>
          val types = (node +: kernel.inputs).map(_.dataType)
          val reason = node match {
            case _: IsNull | _: IsNotNull => firstOf(types)(unknownType)
            case _                        => firstOf(types)(opaqueType)
          }
          reason.fold[Part](kernel)(Part.InSpark(node, _))
      }
  }

  /** The entry that covers `node` and what it makes of it, or else why there is none. */
  private def translate(node: Expression): Either[String, Part.Kernel] = {
    val candidates = entriesByClass.getOrElse(node.getClass.getName, Nil)
    firstOf(candidates)(entry => entry.translate(node).map(Part.Kernel(node, entry, _))).toRight {
      candidates match {
        case Seq(only) if only.limits.nonEmpty =>
          s"${only.name} is supported only ${withoutLinks(only.limits)}"
        case _ => s"the expression ${SqlName.of(node)} is not supported"
      }
    }
  }

  /** An entry's limits are Markdown, for the manual. */
  private def withoutLinks(text: String): String = text.replaceAll("""\[(.*?)\]\(.*?\)""", "$1")

  private def unknownType(dataType: DataType): Option[String] =
    NativeTypes.obstacle(dataType).map(reason => s"a value $reason")

  /** Values of these types can at most pass through. No kernel takes them, and they have no literals. */
  private def opaqueType(dataType: DataType): Option[String] = unknownType(dataType).orElse {
    if (NativeTypes.isDeeperThan(dataType, NativeLiterals.MaxDepth)) {
      Some(s"a value is nested more than ${NativeLiterals.MaxDepth} levels deep")
    } else {
      val isOpaque =
        NativeTypes.withoutUdts(dataType) != dataType || NativeTypes.holdsOpaque(dataType)
      when(isOpaque, s"an expression works on the type ${dataType.catalogString}")
    }
  }
}

/** Who computes one node of an expression. */
private[expr] sealed trait Part

private[expr] object Part {

  /** A column or a constant. */
  final case class Leaf(node: Expression) extends Part

  final case class Kernel(node: Expression, entry: Entry, translation: Translation) extends Part {

    /** Its arguments, and the bodies of its lambdas. */
    def inputs: Seq[Expression] = translation match {
      case _: Native              => Helper.arguments(node)
      case NativeOn(_, arguments) => arguments
      case WithLambdas(_, call)   => call.arguments ++ call.captures ++ call.lambdas.map(_.body)
      case SameAs(other)          => Seq(other)
    }
  }

  /** Spark evaluates the node with all that is below it, since it may skip any of its children. */
  final case class InSpark(node: Expression, reason: String) extends Part
}
