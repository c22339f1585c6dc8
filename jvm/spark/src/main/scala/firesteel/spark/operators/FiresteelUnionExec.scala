package firesteel.spark.operators

import java.nio.ByteBuffer

import scala.reflect.ClassTag

import firesteel.spark.runtime.{AsRowsExec, BlockSource, Fragments}
import firesteel.spark.runtime.rules.{Conversion, Demand, OperatorKind, OperatorRule}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeSet}
import org.apache.spark.sql.catalyst.plans.physical.{Partitioning, UnknownPartitioning}
import org.apache.spark.sql.execution.{SparkPlan, UnionExec}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.vectorized.ColumnarBatch

final class UnionRule(union: UnionExec) extends OperatorRule(union) {
  override def obstacle(conf: SQLConf, demand: Demand): Option[String] = None

  override def convert(conversion: Conversion): SparkPlan =
    FiresteelUnionExec(conversion.inputs, union.outputPartitioning)

  /** On columnar inputs, the union of Spark 4.1.0 does not have the partitioning that it claims. */
  override def inSpark(conversion: Conversion): SparkPlan = {
    val inputs = conversion.inputs
    val isAtRisk = inputs.forall(_.supportsColumnar) &&
      !union.outputPartitioning.isInstanceOf[UnknownPartitioning]
    union.withNewChildren(if (isAtRisk) AsRowsExec(inputs.head) +: inputs.tail else inputs)
  }

  override def keepsOrder: Boolean = true

  override def repeats: Boolean = true

  override def carriesLazyColumns: Boolean = false

  /** Spark can generate code for a union from 4.2, and does so by default from 4.3. */
  override def lazyInputs(child: Int, output: AttributeSet): AttributeSet =
    AttributeSet(union.children(child).output.zip(union.output).collect {
      case (own, united) if output.contains(united) => own
    })
}

object UnionRule {
  val Kind: OperatorKind =
    OperatorKind("union", classOf[UnionExec]) { case node: UnionExec => new UnionRule(node) }
}

/** The rows of all children, with the partitioning that Spark has planned with. */
final case class FiresteelUnionExec(
    children: Seq[SparkPlan],
    override val outputPartitioning: Partitioning
) extends BlockSource {
  @transient override lazy val output: Seq[Attribute] = UnionExec(children).output

  override def stringArgs: Iterator[Any] = Iterator.empty

  override def blocks: RDD[ByteBuffer] = unite(children.map(Fragments.asBlocks))

  override protected def doExecuteColumnar(): RDD[ColumnarBatch] =
    unite(children.map(_.executeColumnar()))

  // From Spark 4.1, a union of children that are partitioned alike keeps that partitioning. Spark 4.3
  // also describes one that lists its children's keyed partitions in turn, and so has more of them.
  private def isAligned: Boolean = outputPartitioning match {
    case _: UnknownPartitioning => false
    case own => children.forall(_.outputPartitioning.numPartitions == own.numPartitions)
  }

  private def unite[T: ClassTag](parts: Seq[RDD[T]]): RDD[T] =
    if (isAligned) new AlignedUnionRDD(sparkContext, parts.filter(_.getNumPartitions > 0))
    else sparkContext.union(parts)

  override protected def withNewChildrenInternal(newChildren: IndexedSeq[SparkPlan]): SparkPlan =
    copy(children = newChildren)
}
