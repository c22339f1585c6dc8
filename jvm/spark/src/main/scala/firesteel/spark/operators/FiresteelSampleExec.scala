package firesteel.spark.operators

import java.util.concurrent.ThreadLocalRandom

import firesteel.plan.Sample
import firesteel.spark.common.Obstacles.when
import firesteel.spark.runtime.{Described, FragmentBuilder, FragmentMetrics, LazyExec}
import firesteel.spark.runtime.rules.{Conversion, Demand, OperatorKind, OperatorRule}
import org.apache.spark.sql.catalyst.expressions.{Attribute, SortOrder}
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution.{SampleExec, SparkPlan, UnaryExecNode}
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.internal.SQLConf

final class SampleRule(sample: SampleExec) extends OperatorRule(sample) {
  override def obstacle(conf: SQLConf, demand: Demand): Option[String] =
    when(sample.withReplacement, "a sample with replacement is not supported")

  override def convert(conversion: Conversion): SparkPlan = {
    // From Spark 4.2, a sample may leave its seed to the operator.
    val seed = (sample.seed: Any) match {
      case own: Long       => Some(own)
      case Some(own: Long) => Some(own)
      case _               => None
    }
    FiresteelSampleExec(sample.lowerBound, sample.upperBound, seed, conversion.input)
  }

  override def keepsOrder: Boolean = true

  override def needsExactPlacement: Boolean = true

  override def saving: Int = 1

  override def passesBatches: Boolean = true
}

object SampleRule {
  val Kind: OperatorKind =
    OperatorKind("sample", classOf[SampleExec]) { case node: SampleExec => new SampleRule(node) }
}

/** Keeps the rows for which `rand(seed)` lies between the bounds. */
final case class FiresteelSampleExec(
    lower: Double,
    upper: Double,
    seed: Option[Long],
    child: SparkPlan
) extends UnaryExecNode
    with LazyExec {

  // Not a field, so that equal samples stay equal and Spark shares the exchanges above them.
  private lazy val chosenSeed = seed.getOrElse(ThreadLocalRandom.current.nextInt().toLong)

  override def output: Seq[Attribute] = child.output

  override def outputPartitioning: Partitioning = child.outputPartitioning

  override def outputOrdering: Seq[SortOrder] = child.outputOrdering

  override lazy val metrics: Map[String, SQLMetric] = FragmentMetrics.basic(sparkContext)

  override def describeLazily(fragment: FragmentBuilder): Described = {
    val sample = Sample.newBuilder.setSeed(chosenSeed).setLower(lower).setUpper(upper)
    val input = fragment.lazyInput(child)
    input.copy(fragment.operator(input.columns.attributes, input.operator).setSample(sample))
  }

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}
