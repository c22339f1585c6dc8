package firesteel.spark.operators

import firesteel.plan.Generate
import firesteel.spark.expr.{Columns, JsonFields}
import firesteel.spark.runtime.{Described, FragmentBuilder, FragmentMetrics, LazyExec, Projections}
import firesteel.spark.runtime.rules.{Conversion, Demand, OperatorKind, OperatorRule}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution.{GenerateExec, SparkPlan, UnaryExecNode}
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.internal.SQLConf

final class GenerateRule(generate: GenerateExec) extends OperatorRule(generate) {
  private val collection = FiresteelGenerateExec.collectionOf(generate.generator)

  override def obstacle(conf: SQLConf, demand: Demand): Option[String] =
    collection.fold(Option(s"the generator ${generate.generator.prettyName} is not supported")) {
      value =>
        valueObstacle(Seq(value), conf).orElse(effectObstacle(Seq(value), demand))
    }

  override def convert(conversion: Conversion): SparkPlan = FiresteelGenerateExec(
    generate.generator,
    generate.requiredChildOutput,
    generate.outer,
    generate.generatorOutput,
    conversion.input
  )

  override def keepsOrder: Boolean = true

  override def repeats: Boolean = true

  override def saving: Int = collection.fold(0)(value => if (savingOn(Seq(value)) < 0) 0 else 1)

  override def passesBatches: Boolean = true
}

object GenerateRule {
  val Kind: OperatorKind = OperatorKind("generate", classOf[GenerateExec]) {
    case node: GenerateExec =>
      new GenerateRule(node)
  }
}

/** Gives the `kept` columns of each row beside each of the rows that `generator` makes of it. */
final case class FiresteelGenerateExec(
    generator: Generator,
    kept: Seq[Attribute],
    outer: Boolean,
    generatorOutput: Seq[Attribute],
    child: SparkPlan
) extends UnaryExecNode
    with LazyExec {

  override def output: Seq[Attribute] = kept ++ generatorOutput

  override def producedAttributes: AttributeSet = AttributeSet(generatorOutput)

  override def outputPartitioning: Partitioning = child.outputPartitioning

  override lazy val metrics: Map[String, SQLMetric] = FragmentMetrics.evaluating(sparkContext)

  override def operatorCount: Int = 2

  override def describeLazily(fragment: FragmentBuilder): Described = {
    val collection = Alias(FiresteelGenerateExec.collectionOf(generator).get, "collection")()
    // The kept columns are only copied, so the collection stays the last one.
    val input =
      Projections(fragment, fragment.lazyInput(child), kept :+ collection, AttributeSet(kept))
    val generate = Generate.newBuilder
      .setHasPosition(generator.isInstanceOf[PosExplode])
      .setIsOuter(outer)
      .setIsInline(!generator.isInstanceOf[ExplodeBase])
    val columns = Columns(input.columns.attributes.init ++ generatorOutput, input.columns.marks)
    Described(fragment.operator(columns.attributes, input.operator).setGenerate(generate), columns)
  }

  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan =
    copy(child = newChild)
}

object FiresteelGenerateExec {

  /** The array or map whose elements `generator` gives. */
  private[operators] def collectionOf(generator: Generator): Option[Expression] =
    Some(generator).collect {
      case Explode(collection)    => collection
      case PosExplode(collection) => collection
      case Inline(structs)        => structs
      case JsonTuple(arguments)   => CreateArray(Seq(JsonFields(arguments)))
      case stack @ Stack(IntegerLiteral(rows) +: values) =>
        val fields = stack.elementSchema
        def struct(row: Int) = CreateNamedStruct(fields.zipWithIndex.flatMap {
          case (field, column) =>
            val value = values.lift(row * fields.length + column)
            Seq(Literal(field.name), value.getOrElse(Literal(null, field.dataType)))
        })
        CreateArray((0 until rows).map(struct))
    }
}
