package firesteel.spark.report

import firesteel.spark.common.FunctionDescription
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.SparkSessionExtensions
import org.apache.spark.sql.catalyst.{FunctionIdentifier, InternalRow}
import org.apache.spark.sql.catalyst.analysis.MultiInstanceRelation
import org.apache.spark.sql.catalyst.expressions.{
  Attribute,
  AttributeReference,
  Expression,
  UnsafeProjection
}
import org.apache.spark.sql.catalyst.plans.logical.{Command, LeafNode, LogicalPlan, Statistics}
import org.apache.spark.sql.execution._
import org.apache.spark.sql.types.{StringType, StructType}

/** A table function whose few rows the driver makes, when the query that calls it runs. */
private[spark] abstract class TableFunction(val name: String) {
  protected def help: FunctionDescription

  /** Throws if the `arguments` are wrong. */
  private[report] def call(arguments: Seq[Expression]): Call

  final def register(extensions: SparkSessionExtensions): Unit = {
    def plan(arguments: Seq[Expression]): LogicalPlan = {
      val made = call(arguments)
      CallPlan(
        made,
        made.columns.map(it => AttributeReference(it.name, it.dataType, it.nullable)())
      )
    }
    extensions.injectTableFunction((FunctionIdentifier(name), help.toInfo(name, getClass), plan))
  }
}

private[spark] object TableFunction extends SparkStrategy {
  override def apply(plan: LogicalPlan): Seq[SparkPlan] = plan match {
    case CallPlan(call, output) => Seq(ReportExec(call, output))
    case _                      => Nil
  }

  /** An argument that is a constant string. */
  private[report] object Text {
    def unapply(argument: Expression): Option[String] = Some(argument)
      .filter(it => it.foldable && it.dataType.isInstanceOf[StringType])
      .flatMap(it => Option(it.eval()))
      .map(_.toString)
  }

  /** `query` in the session of `caller`, not yet run. */
  private[report] def analyzed(
      function: String,
      query: String,
      caller: SparkPlan
  ): QueryExecution = {
    val state = caller.session.sessionState
    val execution = state.executePlan(state.sqlParser.parsePlan(query), CommandExecutionMode.SKIP)
    if (execution.analyzed.exists(_.isInstanceOf[Command])) {
      throw new IllegalArgumentException(
        s"$function takes a query, not a command. For a write, give it the SELECT."
      )
    }
    execution
  }

  /** Runs a query and discards its rows. Gives their number, and the query's id. */
  private[report] def run(function: String, execution: QueryExecution): (Long, Long) =
    SQLExecution.withNewExecutionId(execution, Some(function)) {
      val id = execution.sparkSession.sparkContext.getLocalProperty(SQLExecution.EXECUTION_ID_KEY)
      (execution.toRdd.count(), id.toLong)
    }
}

/** One call of a table function. */
private[report] trait Call extends Serializable {
  def columns: StructType

  def rows(caller: SparkPlan): Seq[InternalRow]
}

private final case class CallPlan(call: Call, output: Seq[Attribute])
    extends LeafNode
    with MultiInstanceRelation {

  override def newInstance(): LogicalPlan = copy(output = output.map(_.newInstance()))

  override def computeStats(): Statistics = Statistics(sizeInBytes = BigInt(1 << 16))
}

private final case class ReportExec(call: Call, output: Seq[Attribute]) extends LeafExecNode {
  override def simpleString(maxFields: Int): String = nodeName

  @transient private lazy val rows: Seq[InternalRow] = {
    val toUnsafe = UnsafeProjection.create(schema)
    call.rows(this).map(toUnsafe(_).copy())
  }

  // Without a job, which would show in the next report.
  override def executeCollect(): Array[InternalRow] = rows.toArray

  override protected def doExecute(): RDD[InternalRow] = sparkContext.parallelize(rows, 1)
}
