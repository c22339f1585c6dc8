package firesteel.spark.expr

import scala.collection.mutable
import scala.reflect.{classTag, ClassTag}

import com.google.protobuf.MessageLite
import firesteel.plan.{EvalMode => Mode}
import org.apache.spark.sql.catalyst.expressions.{EvalMode, Expression, Literal}

/**
 * A table of related expressions. [[Expressions.families]] lists the tables.
 *
 * An entry starts with its [[Risk]], and [[Entry]] describes the parameters. Entries of one class,
 * such as `StaticInvoke`, are tried in order and need their own `name`.
 */
private[spark] abstract class Family(val title: String) {
  private val builders = mutable.ArrayBuffer.empty[EntryBuilder[_ <: Expression]]

  def entries: Seq[Entry] = builders.toList.map(_.result)

  protected def infallible[E <: Expression: ClassTag](
      sql: String,
      limits: String = ""
  ): EntryBuilder[E] = ofClass[E]("", sql, limits, Risk.Never)

  protected def fallible[E <: Expression: ClassTag](
      sql: String,
      limits: String = "",
      name: String = ""
  ): EntryBuilder[E] = ofClass[E](name, sql, limits, Risk.Possible)

  protected def assumedFallible[E <: Expression: ClassTag](
      sql: String,
      limits: String = ""
  ): EntryBuilder[E] = ofClass[E]("", sql, limits, Risk.Assumed)

  /** For a class in Catalyst's package of expressions that some Spark line lacks. */
  protected def fallibleByName(
      name: String,
      sql: String,
      limits: String
  ): EntryBuilder[Expression] = byName(name, sql, limits, Risk.Possible)

  protected def infallibleByName(name: String, sql: String): EntryBuilder[Expression] =
    byName(name, sql, "", Risk.Never)

  private def byName(name: String, sql: String, limits: String, risk: Risk) = {
    val className = s"org.apache.spark.sql.catalyst.expressions.$name"
    add(new EntryBuilder[Expression](className, name, sql, limits, risk))
  }

  private def ofClass[E <: Expression: ClassTag](
      name: String,
      sql: String,
      limits: String,
      risk: Risk
  ): EntryBuilder[E] = {
    val kind = classTag[E].runtimeClass
    val settingName = if (name.isEmpty) kind.getSimpleName else name
    add(new EntryBuilder[E](kind.getName, settingName, sql, limits, risk))
  }

  private def add[E <: Expression](builder: EntryBuilder[E]): EntryBuilder[E] = {
    builders += builder
    builder
  }

  protected def mode(evalMode: EvalMode.Value): Options = evalMode match {
    case EvalMode.ANSI => Options(Mode.EVAL_MODE_ANSI)
    case EvalMode.TRY  => Options(Mode.EVAL_MODE_TRY)
    case _             => Options(Mode.EVAL_MODE_LEGACY)
  }

  protected def ansiIf(failOnError: Boolean): Options = mode(EvalMode.fromBoolean(failOnError))

  protected def literals(values: Literal*): Options = Options(literals = values.toList)

  /** One more argument, whose bytes the kernel decodes. */
  protected def message(options: MessageLite): Options = literals(Literal(options.toByteArray))
}
