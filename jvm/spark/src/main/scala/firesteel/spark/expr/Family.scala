package firesteel.spark.expr

import scala.collection.mutable
import scala.reflect.{classTag, ClassTag}

import firesteel.plan.{EvalMode => Mode}
import org.apache.spark.sql.catalyst.expressions.{EvalMode, Expression, Literal}

/** What a Spark expression becomes. */
private[spark] sealed trait Translation

/**
 * A call of the native `function` on the expression's children, followed by `options`. For rows
 * that the kernel defers, Spark evaluates the expression itself on those children's values.
 */
private[spark] final case class Native(
    function: String,
    mode: Mode = Mode.EVAL_MODE_LEGACY,
    options: Seq[Literal] = Nil
) extends Translation

/** A call on other `arguments` than the children, whose kernel must never defer. */
private[spark] final case class NativeOn(function: String, arguments: Seq[Expression])
    extends Translation

/** Another expression with the same type, values and errors. */
private[spark] final case class SameAs(expression: Expression) extends Translation

/**
 * One line of the table of supported expressions.
 *
 * @param name
 *   names the setting that switches it off
 * @param sql
 *   how users write it, with commas between the spellings; empty if only Spark's planner makes it
 * @param limits
 *   which uses `translate` is defined for, as in "with a literal pattern"; empty if all
 */
private[spark] final case class Entry(
    className: String,
    name: String,
    sql: String,
    limits: String,
    translate: PartialFunction[Expression, Translation]
)

/** A table of related expressions. [[Expressions.families]] lists the tables. */
private[spark] abstract class Family(val title: String) {
  private val table = mutable.ArrayBuffer.empty[Entry]

  def entries: Seq[Entry] = table.toList

  /** Entries of one class, such as `StaticInvoke`, are tried in order and need their own `name`. */
  protected def entry[E <: Expression: ClassTag](
      sql: String,
      limits: String = "",
      name: String = ""
  )(translate: PartialFunction[E, Translation]): Unit = {
    val kind = classTag[E].runtimeClass
    val untyped = translate.asInstanceOf[PartialFunction[Expression, Translation]]
    table += Entry(
      kind.getName,
      if (name.isEmpty) kind.getSimpleName else name,
      sql,
      limits,
      untyped
    )
  }

  /** An expression that is always a plain call of `function`. */
  protected def always[E <: Expression: ClassTag](sql: String, function: String): Unit =
    entry[E](sql) { case _ => Native(function) }

  /** For a class in Catalyst's package of expressions that some Spark line lacks. */
  protected def entryByName(name: String, sql: String, limits: String = "")(
      translate: PartialFunction[Expression, Translation]
  ): Unit =
    table += Entry(s"org.apache.spark.sql.catalyst.expressions.$name", name, sql, limits, translate)

  protected def mode(evalMode: EvalMode.Value): Mode = evalMode match {
    case EvalMode.ANSI => Mode.EVAL_MODE_ANSI
    case EvalMode.TRY  => Mode.EVAL_MODE_TRY
    case _             => Mode.EVAL_MODE_LEGACY
  }

  protected def ansiIf(failOnError: Boolean): Mode =
    if (failOnError) Mode.EVAL_MODE_ANSI else Mode.EVAL_MODE_LEGACY
}
