package firesteel.spark.operators

import firesteel.plan.{Expand, Filter, Operator}
import firesteel.spark.exec.{FragmentBuilder, FragmentMetrics, NativeExec}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.physical.{Partitioning, UnknownPartitioning}
import org.apache.spark.sql.execution.{FilterExec, OrderPreservingUnaryExecNode}
import org.apache.spark.sql.execution.{
  PartitioningPreservingUnaryExecNode,
  SparkPlan,
  UnaryExecNode
}
import org.apache.spark.sql.execution.metric.SQLMetric

/** Keeps the rows that meet `condition`. */
final case class FiresteelFilterExec(condition: Expression, child: SparkPlan)
    extends UnaryExecNode
    with NativeExec
    with PredicateHelper {

  @transient override lazy val output: Seq[Attribute] = FilterExec(condition, child).output

  override def outputPartitioning: Partitioning = child.outputPartitioning

  override def outputOrdering: Seq[SortOrder] = child.outputOrdering

  override lazy val metrics: Map[String, SQLMetric] = FragmentMetrics.evaluating(sparkContext)

  /** What `FilterExec` evaluates, in its order. A row stops at the first that is not true. */
  def steps: Seq[Expression] = if (conf.wholeStageEnabled) generatedSteps
  else {
    val shared = SharedSubexpressions.of(Seq(condition), conf)
    shared.map(value => Or(IsNull(value), Literal.TrueLiteral)) :+ condition
  }

  // Generated code tests a column for NULL just before its first other use, or else at the end.
  private def generatedSteps: Seq[Expression] = {
    val (nullTests, others) = splitConjunctivePredicates(condition).partition {
      case IsNotNull(value) => isNullIntolerant(value)
      case _                => false
    }
    val neverNull = AttributeSet(nullTests)
    val guarded = others.flatMap { other =>
      other.references.toSeq.filter(neverNull.contains).map(IsNotNull(_)) :+ other
    }
    ExpressionSet(guarded ++ nullTests).toSeq
  }

  override def describe(fragment: FragmentBuilder): Operator.Builder = {
    val filter = Filter.newBuilder
    steps.foreach(step => filter.addConditions(fragment.encode(step, child.output)))
    fragment.operator(output, fragment.input(child)).setFilter(filter)
  }

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}

/** Computes columns. */
final case class FiresteelProjectExec(projectList: Seq[NamedExpression], child: SparkPlan)
    extends PartitioningPreservingUnaryExecNode
    with OrderPreservingUnaryExecNode
    with NativeExec {

  override def output: Seq[Attribute] = projectList.map(_.toAttribute)

  override protected def outputExpressions: Seq[NamedExpression] = projectList

  override protected def orderingExpressions: Seq[SortOrder] = child.outputOrdering

  override lazy val metrics: Map[String, SQLMetric] = FragmentMetrics.evaluating(sparkContext)

  override def describe(fragment: FragmentBuilder): Operator.Builder = {
    val project = fragment.projection(projectList, child.output)
    SharedSubexpressions
      .of(projectList, conf)
      .foreach(value => project.addFirst(fragment.encode(value, child.output)))
    fragment.operator(output, fragment.input(child)).setProject(project)
  }

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}

/** Gives each row once for each of `projections`. */
final case class FiresteelExpandExec(
    projections: Seq[Seq[Expression]],
    output: Seq[Attribute],
    child: SparkPlan
) extends UnaryExecNode
    with NativeExec {

  override def producedAttributes: AttributeSet = outputSet -- child.outputSet

  override def outputPartitioning: Partitioning = UnknownPartitioning(0)

  override lazy val metrics: Map[String, SQLMetric] = FragmentMetrics.evaluating(sparkContext)

  override def describe(fragment: FragmentBuilder): Operator.Builder = {
    val expand = Expand.newBuilder
    projections.foreach(columns =>
      expand.addProjections(fragment.projection(columns, child.output))
    )
    fragment.operator(output, fragment.input(child)).setExpand(expand)
  }

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}
