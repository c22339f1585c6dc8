package firesteel.spark.expr

import scala.collection.mutable

import firesteel.plan.{EvalMode => Mode}
import firesteel.spark.common.Obstacles.firstOf
import org.apache.spark.sql.catalyst.expressions.{Expression, HigherOrderFunction, Literal}

/** What a Spark expression becomes. */
private[spark] sealed trait Translation

/**
 * A call of the native `function` on the expression's children. For rows that fall back, Spark
 * evaluates the expression itself on those children's values.
 */
private[spark] final case class Native(function: String, options: Options) extends Translation

/** A call on other `arguments` than the children, in which no row can fall back. */
private[spark] final case class NativeOn(function: String, arguments: Seq[Expression])
    extends Translation

/** A call of the native `function` with lambdas, which may leave whole rows to Spark. */
private[spark] final case class WithLambdas(function: String, call: LambdaCall) extends Translation

/** Another expression with the same type, values and errors. */
private[spark] final case class SameAs(expression: Expression) extends Translation

/** What a kernel needs besides the expression's children. The `literals` follow those. */
private[spark] final case class Options(
    mode: Mode = Mode.EVAL_MODE_LEGACY,
    literals: Seq[Literal] = Nil
)

/** A native function that an entry calls, and whether Spark could evaluate a row in its place. */
private[spark] final case class NativeFunction(name: String, allowsFallback: Boolean)

/**
 * One line of the table of supported expressions.
 *
 * @param name
 *   names the setting that switches it off
 * @param sql
 *   how users write it, with commas between the spellings; empty if only Spark's planner makes it
 * @param limits
 *   which uses have a translation, as in "with a literal pattern"; empty if all
 * @param risk
 *   holds for every use of the class, within the limits or not
 */
private[spark] final case class Entry(
    className: String,
    name: String,
    sql: String,
    limits: String,
    risk: Risk,
    functions: Seq[NativeFunction],
    translate: Expression => Option[Translation]
)

/** Collects an entry's translations. The first that is defined for an expression applies. */
private[spark] final class EntryBuilder[E <: Expression](
    className: String,
    name: String,
    sql: String,
    limits: String,
    private var risk: Risk
) {
  private val functions = mutable.ArrayBuffer.empty[NativeFunction]
  private val translations = mutable.ArrayBuffer.empty[E => Option[Translation]]

  /** Narrows the risk to the expressions for which `canFail` holds. */
  def failsOnlyIf(canFail: E => Boolean): EntryBuilder[E] = {
    risk = Risk.When(node => canFail(node.asInstanceOf[E]))
    this
  }

  /** A plain call on the children. */
  def always(function: String): EntryBuilder[E] = callsIf(function)(_ => true)

  def callsIf(function: String)(applies: E => Boolean): EntryBuilder[E] =
    calls(function) { case e if applies(e) => Options() }

  def calls(function: String)(options: PartialFunction[E, Options]): EntryBuilder[E] =
    callsWith(function)(options.lift)

  def callsWith(function: String)(options: E => Option[Options]): EntryBuilder[E] = {
    functions += NativeFunction(function, allowsFallback = true)
    add(e => options(e).map(Native(function, _)))
  }

  /** A call on other arguments than the children. */
  def callsOn(function: String)(arguments: PartialFunction[E, Seq[Expression]]): EntryBuilder[E] = {
    functions += NativeFunction(function, allowsFallback = false)
    add(e => arguments.lift(e).map(NativeOn(function, _)))
  }

  /** A call of a higher-order function, whose lambdas native code evaluates too. */
  def withLambdas(function: String, applies: E => Boolean = _ => true): EntryBuilder[E] = {
    functions += NativeFunction(function, allowsFallback = true)
    add(Some(_).filter(applies).collect { case call: HigherOrderFunction =>
      WithLambdas(function, new LambdaCall(call))
    })
  }

  def sameAs(other: PartialFunction[E, Expression]): EntryBuilder[E] =
    add(e => other.lift(e).map(SameAs(_)))

  private def add(translation: E => Option[Translation]): EntryBuilder[E] = {
    translations += translation
    this
  }

  private[expr] def result: Entry = {
    val inOrder = translations.toList
    val translate = (node: Expression) => firstOf(inOrder)(_.apply(node.asInstanceOf[E]))
    Entry(className, name, sql, limits, risk, functions.toList, translate)
  }
}
