package firesteel.spark.common

import scala.util.Try
import scala.util.control.NonFatal

import org.apache.spark.SparkConf
import org.apache.spark.network.util.JavaUtils
import org.apache.spark.sql.internal.SQLConf

/** How a setting's text is read. `expected` completes "must be". */
private[spark] final case class Format[T](expected: String, parse: String => T)

/**
 * One setting.
 *
 * @param default
 *   as a user would write it
 * @param isPerSession
 *   whether a running session can change it
 */
final class Setting[T] private[spark] (
    val key: String,
    val default: String,
    val isPerSession: Boolean,
    val meaning: String,
    format: Format[T]
) {
  def in(conf: SparkConf): T = read(conf.get(key, default))

  def in(conf: SQLConf): T = read(conf.getConfString(key, default))

  private def read(text: String): T =
    try format.parse(text.trim)
    catch {
      case NonFatal(_) =>
        throw new IllegalArgumentException(s"$key must be ${format.expected}, but is '$text'.")
    }
}

/** Every setting. The table in docs/configuration.md is made from these. */
object Settings {
  val Prefix = "spark.firesteel."

  private val Switch = Format("true or false", _.toBoolean)

  val Enabled: Setting[Boolean] =
    perSession(Prefix + "enabled", "true", Switch)("Plan queries with Firesteel.")

  val Required: Setting[Boolean] = atStart(VersionCheck.REQUIRED_KEY, "false", Switch)(
    "Fail instead of running on stock Spark when the library cannot start."
  )

  val Memory: Setting[Option[Long]] = atStart(
    Prefix + "memory",
    "auto",
    orAuto("a size such as 2g")(text => positive(JavaUtils.byteStringAsBytes(text)))
  )(
    "Native [memory](#memory) for all tasks of one executor, such as `4g`. `auto` is half its heap."
  )

  val CpuLevel: Setting[Option[String]] = atStart(
    Prefix + "cpuLevel",
    "auto",
    orAuto("auto, baseline or avx2")(text => Seq("baseline", "avx2").filter(_ == text).head)
  )("The newest vector instructions that Firesteel's kernels may use: `baseline` or `avx2`.")

  val ReadAheadThreads: Setting[Int] = atStart(
    Prefix + "readAheadThreads",
    "32",
    Format("a positive number", text => Math.toIntExact(positive(text.toLong)))
  )("Threads in each executor that fetch from remote stores.")

  val KeyFilterMinScanSize: Setting[Long] = perSession(
    Prefix + "keyFilter.minScanSize",
    "32m",
    Format("a size such as 32m", JavaUtils.byteStringAsBytes)
  )(
    "A scan of at least this estimated size may wait for a join's keys, and be " +
      "[filtered by them](operators.md#joins)."
  )

  val SparkExpressions: Setting[Boolean] = perSession(Prefix + "sparkExpressions", "true", Switch)(
    "Let Spark [evaluate what has no kernel](operators.md#expressions-without-a-kernel) inside " +
      "native operators. Otherwise the whole operator stays with Spark."
  )

  /** The settings that take no name of an operator or expression. */
  val Fixed: Seq[Setting[_]] =
    Seq(
      Enabled,
      Required,
      Memory,
      CpuLevel,
      ReadAheadThreads,
      KeyFilterMinScanSize,
      SparkExpressions
    )

  def operator(kind: String): Setting[Boolean] =
    perSession(s"${Prefix}operator.$kind", "true", Switch)(
      "Run one kind of [operator](operators.md#operators) natively."
    )

  def expression(name: String): Setting[Boolean] =
    perSession(s"${Prefix}expression.$name", "true", Switch)(
      "Run one [expression](operators.md#expressions) natively."
    )

  /** Whether a switch of Spark's is on. It is off where this Spark lacks it. */
  def isOnInSpark(key: String, conf: SQLConf): Boolean =
    // Without a default, this gives the setting's own, and fails for an unknown one.
    Try(conf.getConfString(key).trim.toBoolean).getOrElse(false)

  private def atStart[T](key: String, default: String, format: Format[T])(meaning: String) =
    new Setting(key, default, isPerSession = false, meaning, format)

  private def perSession[T](key: String, default: String, format: Format[T])(meaning: String) =
    new Setting(key, default, isPerSession = true, meaning, format)

  private def orAuto[T](expected: String)(parse: String => T): Format[Option[T]] =
    Format(expected, text => if (text == "auto") None else Some(parse(text)))

  private def positive(value: Long): Long = {
    require(value > 0)
    value
  }
}
