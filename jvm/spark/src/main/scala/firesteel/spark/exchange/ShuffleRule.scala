package firesteel.spark.exchange

import firesteel.spark.common.{NativeTypes, Settings}
import firesteel.spark.runtime.rules.{Consumption, Conversion, Demand, OperatorKind, OperatorRule}
import org.apache.spark.sql.catalyst.plans.physical._
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.exchange.{REPARTITION_BY_NUM, ShuffleExchangeExec}
import org.apache.spark.sql.internal.SQLConf

final class ShuffleRule(shuffle: ShuffleExchangeExec) extends OperatorRule(shuffle) {
  private def partitioning = shuffle.outputPartitioning

  override def obstacle(conf: SQLConf, demand: Demand): Option[String] =
    Partitionings
      .obstacle(partitioning, conf)
      .orElse(repeatedObstacle(Partitionings.keys(partitioning)))

  override def convert(conversion: Conversion): SparkPlan = FiresteelShuffleExchangeExec(
    partitioning,
    conversion.input,
    shuffle.shuffleOrigin,
    shuffle.advisoryPartitionSize,
    sparkWouldChecksum(conversion.conf) && (dealsInAnyOrder(conversion.conf) || !conversion
      .inputRepeats())
  )

  private def dealsInAnyOrder(conf: SQLConf): Boolean =
    partitioning.isInstanceOf[RoundRobinPartitioning] && !conf.sortBeforeRepartition

  override def keepsOrder: Boolean = true

  /** Adaptive execution joins and splits partitions by their bytes, of which blocks have fewer. */
  override def keepsPlacement(conf: SQLConf): Boolean = {
    val isFixed = !conf.adaptiveExecutionEnabled || shuffle.shuffleOrigin == REPARTITION_BY_NUM
    partitioning match {
      case SinglePartition     => true
      case _: HashPartitioning => isFixed
      case _: RoundRobinPartitioning =>
        isFixed && NativeTypes.find(shuffle.schema)(NativeTypes.isHeldAsStruct).isEmpty
      case _ => false
    }
  }

  /** Round-robin partitioning sorts rows by their content. */
  override def passesOrder(child: Int): Boolean = partitioning match {
    case RoundRobinPartitioning(partitions) => partitions == 1 || !node.conf.sortBeforeRepartition
    case _                                  => true
  }

  /** Whatever is above, so that equal exchanges are converted alike and stay shared. */
  override def seesOrder(outputIsSeen: Boolean): Boolean = true

  override def consumption(child: Int): Consumption = Consumption.Blocking

  override def endsStage: Boolean = true

  override def repeats: Boolean = true

  override def saving: Int = 2

  /**
   * Spark can checksum each partition's rows, to notice that a retried task gave other rows and then
   * rerun what used the first ones. A single reader needs none, since it takes all of a task's rows from
   * one attempt. Nor does a stage that repeats, whose partial aggregates may differ without harm.
   */
  private def sparkWouldChecksum(conf: SQLConf): Boolean =
    partitioning.numPartitions > 1 && ShuffleRule.ChecksumSettings.exists(
      Settings.isOnInSpark(_, conf)
    )
}

object ShuffleRule {
  val Kind: OperatorKind = OperatorKind("shuffle", classOf[ShuffleExchangeExec]) {
    case node: ShuffleExchangeExec => new ShuffleRule(node)
  }

  private val ChecksumSettings = Seq(
    "spark.sql.shuffle.orderIndependentChecksum.enabled",
    "spark.sql.shuffle.orderIndependentChecksum.enableFullRetryOnMismatch"
  )
}
