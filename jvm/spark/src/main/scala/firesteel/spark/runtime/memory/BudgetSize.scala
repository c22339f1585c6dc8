package firesteel.spark.runtime.memory

import firesteel.spark.common.{Settings, SparkLine}
import org.apache.spark.SparkConf
import org.apache.spark.network.util.JavaUtils
import org.apache.spark.resource.ResourceProfile

/** How much native memory an executor may use, and the setting that raises it. */
final case class BudgetSize(bytes: Long, setting: String)

/** Sizes the budget that applies when Spark's off-heap pool is switched off. */
object BudgetSize {
  private val Overhead = "spark.executor.memoryOverhead"

  /** Only in an executor's own copy of the settings, where every class loader finds it. */
  private val ProfileOverhead = Settings.Prefix + "internal.profileOverhead"
  private val MiB = 1L << 20

  def of(conf: SparkConf, heapBytes: Long): BudgetSize = {
    val chosen = Settings.Memory.in(conf)
    val wanted = BudgetSize(chosen.getOrElse(heapBytes / 2), Settings.Memory.key)
    // The JVM's own needs come out of the overhead too, so by default it keeps half.
    def within(overhead: Long, setting: String) = {
      val room = overhead * MiB / (if (chosen.isDefined) 1 else 2)
      if (room < wanted.bytes) BudgetSize(room, setting) else wanted
    }
    conf.getOption(ProfileOverhead) match {
      case _ if !runsInContainers(conf) => wanted
      case Some(overhead) => within(overhead.toLong, "the memoryOverhead of the resource profile")
      case None if SparkLine.pluginCanRaiseOverhead => wanted
      case None => within(overheadMiB(conf, heapMiB(conf)), Overhead)
    }
  }

  /**
   * On the driver: the overhead in MiB of the executors of `profile`, which has the application's
   * unless it names its own. Empty if they are like those of the default profile.
   */
  def overheadOf(profile: ResourceProfile, conf: SparkConf): Option[Long] = {
    def amount(name: String) = profile.executorResources.get(name).map(_.amount)
    if (profile.id == ResourceProfile.DEFAULT_RESOURCE_PROFILE_ID) None
    else
      amount(ResourceProfile.OVERHEAD_MEM).orElse(
        amount(ResourceProfile.MEMORY).map(overheadMiB(conf, _))
      )
  }

  /** On an executor, before its budget is sized: what [[overheadOf]] says of its profile. */
  def setProfileOverhead(conf: SparkConf, mebibytes: Long): Unit =
    conf.set(ProfileOverhead, mebibytes.toString)

  /** Makes room for the budget in executors' containers, and says what changed. */
  def addToOverhead(conf: SparkConf): Option[String] = {
    val hasExecutors = !conf.get("spark.master", "local").matches("local(\\[.*)?")
    val usesBudget = !conf.getBoolean("spark.memory.offHeap.enabled", defaultValue = false)
    if (SparkLine.pluginCanRaiseOverhead && hasExecutors && usesBudget) {
      val budget = (of(conf, heapMiB(conf) * MiB).bytes + MiB - 1) / MiB
      val before = overheadMiB(conf, heapMiB(conf))
      conf.set(Overhead, s"${before + budget}m")
      Some(s"Raised $Overhead from ${before}m by ${budget}m, for ${Settings.Memory.key}.")
    } else None
  }

  private def runsInContainers(conf: SparkConf): Boolean = {
    val master = conf.get("spark.master", "")
    master == "yarn" || master.startsWith("k8s:")
  }

  private def heapMiB(conf: SparkConf): Long = mebibytes(conf.get("spark.executor.memory", "1g"))

  /** The overhead that Spark asks the cluster manager for. */
  private def overheadMiB(conf: SparkConf, heapMiB: Long): Long =
    conf.getOption(Overhead).map(mebibytes).getOrElse {
      val factor = conf
        .getOption("spark.executor.memoryOverheadFactor")
        .orElse(conf.getOption("spark.kubernetes.memoryOverheadFactor"))
        .fold(0.1)(_.toDouble)
      val least = mebibytes(conf.get("spark.executor.minMemoryOverhead", "384m"))
      math.max((heapMiB * factor).toLong, least)
    }

  private def mebibytes(size: String): Long = JavaUtils.byteStringAsMb(size)
}
