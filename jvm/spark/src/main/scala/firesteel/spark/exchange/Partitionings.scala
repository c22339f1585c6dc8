package firesteel.spark.exchange

import firesteel.plan._
import firesteel.spark.common.{NativeLiterals, NativeTypes}
import firesteel.spark.common.Obstacles.{firstOf, when}
import firesteel.spark.expr.{ExprEncoder, Expressions}
import firesteel.spark.runtime.{Block, FragmentBuilder, FragmentMetrics, Fragments, NativeExec}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression}
import org.apache.spark.sql.catalyst.plans.physical._
import org.apache.spark.sql.execution.{SparkPlan, UnaryExecNode}
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.{StructField, StructType}

/**
 * A plan's rows as blocks for `partitions` partitions.
 *
 * @param isOrderSensitive
 *   whether a row's partition depends on the order of the input
 */
private[exchange] final case class Partitioned(
    blocks: RDD[Block],
    partitions: Int,
    isOrderSensitive: Boolean
)

/** Spark's ways of partitioning, in the native plan's terms. */
private[exchange] object Partitionings {

  def obstacle(partitioning: Partitioning, conf: SQLConf): Option[String] = partitioning match {
    case SinglePartition | _: RoundRobinPartitioning | _: HashPartitioning | _: RangePartitioning =>
      firstOf(keys(partitioning))(keyObstacle(_, conf))
    case other => Some(s"${other.getClass.getSimpleName} is not supported")
  }

  def keys(partitioning: Partitioning): Seq[Expression] = partitioning match {
    case hash: HashPartitioning   => hash.expressions
    case range: RangePartitioning => range.ordering.map(_.child)
    case _                        => Nil
  }

  private def keyObstacle(key: Expression, conf: SQLConf): Option[String] =
    Expressions.obstacle(key, conf).orElse {
      val isOpaque = NativeTypes.isDeeperThan(key.dataType, NativeLiterals.MaxDepth) || NativeTypes
        .holdsOpaque(key.dataType)
      when(isOpaque, s"a key has the type ${key.dataType.catalogString}")
    }

  def apply(
      partitioning: Partitioning,
      child: SparkPlan,
      hasChecksums: Boolean,
      conf: SQLConf
  ): Partitioned = {
    def run(input: SparkPlan, partitions: Int)(scheme: (Partition.Builder, ExprEncoder) => Any) = {
      val blocks = Fragments.partition(input) { encoder =>
        val builder = Partition.newBuilder.setPartitions(partitions).setHasChecksums(hasChecksums)
        scheme(builder, encoder)
        builder.build
      }
      Partitioned(blocks, partitions, isOrderSensitive = false)
    }
    partitioning match {
      case HashPartitioning(keys, partitions) =>
        run(child, partitions) { (builder, encoder) =>
          val encoded = keys.map(encoder.encode(_, child.output))
          builder.setHash(encoded.foldLeft(Project.newBuilder)(_.addColumns(_)))
        }
      case RangePartitioning(order, ranges) =>
        val bounds = RangeBounds(child, order, ranges)
        val schema = StructType(order.map(key => StructField("", key.dataType)))
        run(child, bounds.length + 1) { (builder, encoder) =>
          val range = RangeScheme.newBuilder
          order.foreach(key => range.addKeys(encoder.sortKey(key, child.output)))
          bounds.map(NativeLiterals.fields(_, schema)).foreach { values =>
            range.addBounds(values.foldLeft(Literals.newBuilder)(_.addItems(_)))
          }
          builder.setRange(range)
        }
      case RoundRobinPartitioning(partitions) if partitions > 1 =>
        val sorts = conf.sortBeforeRepartition && child.output.nonEmpty
        run(if (sorts) RoundRobinSort(child) else child, partitions) { (builder, _) =>
          builder.setRoundRobin(RoundRobinScheme.getDefaultInstance)
        }.copy(isOrderSensitive = !conf.sortBeforeRepartition)
      case _ => Partitioned(Fragments.blocks(child), 1, isOrderSensitive = false)
    }
  }
}

/**
 * Puts rows in the order in which Spark deals them out. It depends only on their content, so that a
 * retried task deals them out alike.
 */
private final case class RoundRobinSort(child: SparkPlan) extends UnaryExecNode with NativeExec {
  override def output: Seq[Attribute] = child.output

  override lazy val metrics: Map[String, SQLMetric] = FragmentMetrics.basic(sparkContext)

  override def describe(fragment: FragmentBuilder): Operator.Builder = {
    val columns = fragment.projection(output, output).getColumnsList
    val sort = Sort.newBuilder.setIsForRoundRobin(true)
    columns.forEach(column => sort.addKeys(SortKey.newBuilder.setValue(column)))
    fragment.operator(output, fragment.input(child)).setSort(sort)
  }

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(newChild)
}
