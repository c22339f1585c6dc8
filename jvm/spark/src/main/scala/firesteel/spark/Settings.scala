package firesteel.spark

import scala.util.control.NonFatal

import firesteel.FiresteelPlugin
import org.apache.spark.SparkConf
import org.apache.spark.network.util.JavaUtils
import org.apache.spark.sql.internal.SQLConf

/** One setting: its key, its value when unset, and how its text is read. */
final class Setting[T](val key: String, default: T, expected: String)(parse: String => T) {
  def in(conf: SparkConf): T = read(conf.getOption(key))

  def in(conf: SQLConf): T = read(Option(conf.getConfString(key, null)))

  private def read(text: Option[String]): T = text.fold(default) { value =>
    try parse(value.trim)
    catch {
      case NonFatal(_) =>
        throw new IllegalArgumentException(s"$key must be $expected, but is '$value'.")
    }
  }
}

/** Every setting. docs/configuration.md describes them. */
object Settings {
  val Enabled: Setting[Boolean] = switch("spark.firesteel.enabled", default = true)

  val Required: Setting[Boolean] = switch(FiresteelPlugin.REQUIRED_KEY, default = false)

  val Memory: Setting[Option[Long]] =
    new Setting[Option[Long]]("spark.firesteel.memory", None, "a size such as 2g")(text =>
      Some(positive(JavaUtils.byteStringAsBytes(text)))
    )

  val CpuLevel: Setting[Option[String]] =
    new Setting[Option[String]]("spark.firesteel.cpuLevel", None, "auto, baseline or avx2")({
      case "auto"                        => None
      case level @ ("baseline" | "avx2") => Some(level)
      case other                         => throw new IllegalArgumentException(other)
    })

  val ReadAheadThreads: Setting[Int] =
    new Setting("spark.firesteel.readAheadThreads", 32, "a positive number")(text =>
      Math.toIntExact(positive(text.toLong))
    )

  val KeyFilterMinScanSize: Setting[Long] =
    new Setting("spark.firesteel.keyFilter.minScanSize", 32L << 20, "a size such as 32m")(
      JavaUtils.byteStringAsBytes
    )

  /** `name` is as in docs/operators.md. */
  def expression(name: String): Setting[Boolean] =
    switch(s"spark.firesteel.expression.$name", default = true)

  /** Whether operators of one kind, such as "join", may run natively. */
  def operator(kind: String): Setting[Boolean] =
    switch(s"spark.firesteel.operator.$kind", default = true)

  private def switch(key: String, default: Boolean) =
    new Setting(key, default, "true or false")(_.toBoolean)

  private def positive(value: Long): Long = {
    require(value > 0)
    value
  }
}
