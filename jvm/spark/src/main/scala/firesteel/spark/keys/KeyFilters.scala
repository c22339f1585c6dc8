package firesteel.spark.keys

import firesteel.spark.Settings
import firesteel.spark.exchange.Exchanges
import firesteel.spark.operators.{FiresteelLimitExec, FiresteelTopKExec}
import firesteel.spark.planner.{Joins, SizeEstimate}
import firesteel.spark.scan.FiresteelScanExec
import org.apache.spark.sql.catalyst.expressions.{Attribute, Cast, Expression}
import org.apache.spark.sql.catalyst.plans._
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning
import org.apache.spark.sql.catalyst.trees.TreePattern.DYNAMIC_PRUNING_EXPRESSION
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.adaptive.{BroadcastQueryStageExec, QueryStageExec}
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.exchange._
import org.apache.spark.sql.execution.joins.{BaseJoinExec, BroadcastHashJoinExec}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.{ByteType, DataType, IntegerType, LongType, ShortType}

/**
 * Filters scans by the keys of joins that lie beyond an exchange, in an adaptive plan.
 *
 * At each join, the smaller of the sides that drop rows runs first, and the scans of the other side
 * wait for its keys. A side that is filtered in this way can filter the next join down in turn.
 */
private[spark] final class KeyFilters(plan: SparkPlan, conf: SQLConf) {
  import KeyFilters._

  private val minBytes = Settings.KeyFilterMinScanSize.in(conf)

  /** Filtering one of several equal exchanges would keep them from being shared. */
  private lazy val repeated: Set[SparkPlan] = {
    val all = plan.collect { case exchange: Exchange => exchange.canonicalized }
    all.diff(all.distinct).toSet
  }

  /** Partition pruning finds its join's broadcast by comparing plans. */
  private lazy val prunesPartitions = plan.containsPattern(DYNAMIC_PRUNING_EXPRESSION)

  private val stages = plan.collect { case stage: QueryStageExec => stage }

  /** Adaptive execution reuses a finished stage without showing it to later plans. */
  private lazy val reusable =
    QueryActivity.of(plan.session.sparkContext).share(stages.filter(_.isMaterialized))

  def placed: SparkPlan =
    if (Settings.operator(Kind).in(conf) && plan.exists(isLarge))
      place(plan, Nil, feedsLargeScan = false)
    else plan

  private def demand(target: Attribute, source: SparkPlan, key: Attribute): Demand =
    reusable
      .get(source.canonicalized)
      .filter(_ => source.isInstanceOf[Exchange] && hasFixedRows(source)) match {
      case Some(stage) =>
        Demand(target, stage, stage.output(source.output.indexWhere(_.exprId == key.exprId)))
      case None => Demand(target, source, key)
    }

  private def isLarge(node: SparkPlan): Boolean =
    node.isInstanceOf[FiresteelScanExec] && SizeEstimate.bytes(node) >= minBytes

  private def place(node: SparkPlan, demands: Seq[Demand], feedsLargeScan: Boolean): SparkPlan = {
    lazy val inherited = node.children.indices.map(passDown(node, demands, _))
    def child(index: Int) = place(node.children(index), inherited(index), feedsLargeScan)
    node match {
      case scan: FiresteelScanExec => filtered(scan, demands.filter(_.hasCrossed))
      case join: BaseJoinExec =>
        sourceSide(join, inherited, feedsLargeScan).fold(
          join.withNewChildren(Seq(child(0), child(1)))
        ) { side =>
          val staged = withOwnStage(join.children(side), keyPairs(join, side).map(_._1))
          val source = place(staged, inherited(side), feedsLargeScan = true)
          val own = keyPairs(join, side).flatMap { case (key, target) =>
            stageOf(source, key).map { case (stage, column) => demand(target, stage, column) }
          }
          val children = Seq(
            source,
            place(join.children(1 - side), inherited(1 - side) ++ own, feedsLargeScan)
          )
          join.withNewChildren(if (side == 0) children else children.reverse)
        }
      case _ => node.withNewChildren(node.children.indices.map(child))
    }
  }

  private def passDown(node: SparkPlan, demands: Seq[Demand], index: Int): Seq[Demand] = {
    val copied = demands.flatMap { demand =>
      Lineage.origin(node, demand.target, index).map(column => demand.copy(target = column))
    }
    node match {
      case _ if copied.isEmpty                          => Nil
      case _: BroadcastExchangeExec if prunesPartitions => Nil
      case exchange: Exchange =>
        if (repeated(exchange.canonicalized)) Nil else copied.map(_.copy(hasCrossed = true))
      case _ => copied
    }
  }

  /** The side of `join` that is to filter the other, if one is worth it. */
  private def sourceSide(
      join: BaseJoinExec,
      inherited: Seq[Seq[Demand]],
      feedsLargeScan: Boolean
  ): Option[Int] = {
    def reachesScan(side: Int, column: Attribute) =
      Lineage.leaves(join.children(side), column).exists(_.isInstanceOf[FiresteelScanExec])
    def dropsRows(side: Int) = Lineage.anywhere(join.children(side))(Lineage.selects) ||
      inherited(side).exists(demand => reachesScan(side, demand.target))
    val sides = Seq(0, 1).filter { side =>
      canDropUnmatched(join, 1 - side) && Joins
        .broadcastChild(join)
        .forall(_ eq join.children(side)) &&
      (feedsLargeScan || join.children(1 - side).exists(isLarge)) &&
      keyPairs(join, side).exists { case (_, target) => reachesScan(1 - side, target) } &&
      dropsRows(side) && isRepeatable(join.children(side))
    }
    sides.sortBy(side => SizeEstimate.bytes(join.children(side))).headOption
  }

  private def filtered(scan: FiresteelScanExec, demands: Seq[Demand]): SparkPlan = {
    val ready = demands.collect {
      case Demand(target, stage: QueryStageExec, key, _) if stage.isMaterialized =>
        (target, stage, key)
    }
    val waiting =
      if (ready.length < demands.length) FiresteelAwaitKeysExec.around(scan, stages) else None
    val result = waiting.getOrElse {
      ready.foldLeft[SparkPlan](scan) {
        case (rows, (target, stage, key)) if repays(stage, scan) =>
          FiresteelKeyFilterExec(StageKeys.asInteger(target), StageKeys.of(stage, key), rows)
        case (rows, _) => rows
      }
    }
    result.copyTagsFrom(scan)
    result
  }

  private def repays(stage: QueryStageExec, scan: SparkPlan): Boolean =
    Exchanges.isBroadcast(stage) || Exchanges.isShuffle(
      stage
    ) && stage.getRuntimeStatistics.rowCount.exists { rows =>
      rows <= MaxKeys && rows <= (SizeEstimate.bytes(scan) / ScanBytesPerKey).max(FewKeys)
    }
}

private[spark] object KeyFilters {

  /** The name in its setting. */
  val Kind = "keyFilter"

  /** Keys pass through the driver. */
  private val MaxKeys = 16 << 20
  private val FewKeys = 1 << 16
  private val ScanBytesPerKey = 16

  /** That `target` be among the values of `key` in `source`, which is an exchange or a stage. */
  private final case class Demand(
      target: Attribute,
      source: SparkPlan,
      key: Attribute,
      hasCrossed: Boolean = false
  )

  /** Without what an earlier plan put there. */
  def removeAll(plan: SparkPlan): SparkPlan =
    plan.transformUp { case filter: FiresteelKeyFilterExec => filter.child }

  private def canDropUnmatched(join: BaseJoinExec, side: Int): Boolean = join match {
    case hash: BroadcastHashJoinExec if hash.isNullAwareAntiJoin => false
    case _ =>
      join.joinType match {
        case _: InnerLike | LeftSemi                 => true
        case LeftOuter | LeftAnti | _: ExistenceJoin => side == 1
        case RightOuter                              => side == 0
        case _                                       => false
      }
  }

  /** The columns that must be equal: that of `side`, then that of the other. */
  private def keyPairs(join: BaseJoinExec, side: Int): Seq[(Attribute, Attribute)] = {
    val integers = Seq[DataType](ByteType, ShortType, IntegerType, LongType)
    def column(key: Expression): Option[Attribute] = Some(key).collect {
      case same: Attribute if StageKeys.supports(same.dataType) => same
      case Cast(narrow: Attribute, wide, _, _)
          if integers.takeWhile(_ != wide).contains(narrow.dataType) && integers.contains(wide) =>
        narrow
    }
    val keys =
      if (side == 0) join.leftKeys.zip(join.rightKeys) else join.rightKeys.zip(join.leftKeys)
    keys.flatMap { case (own, other) =>
      for (source <- column(own); target <- column(other)) yield (source, target)
    }
  }

  private def isStage(node: SparkPlan): Boolean =
    node.isInstanceOf[Exchange] || node.isInstanceOf[QueryStageExec]

  /** The last stage that holds all values of `key`. */
  private def stageOf(side: SparkPlan, key: Attribute): Option[(SparkPlan, Attribute)] =
    Lineage.path(side, key).find { case (node, _) => isStage(node) }

  /** A HAVING clause runs in its join's stage. It takes an exchange to see its result earlier. */
  private def withOwnStage(side: SparkPlan, keys: Seq[Attribute]): SparkPlan = {
    val above = Lineage.path(side, keys.head).map(_._1).takeWhile(!isStage(_))
    val hasHaving = above
      .takeWhile(!_.isInstanceOf[BaseJoinExec])
      .dropWhile(!Lineage.selects(_))
      .exists(_.isInstanceOf[BaseAggregateExec])
    (side, side.outputPartitioning) match {
      case (SortExec(_, false, rows, _), hash: HashPartitioning) if hasHaving =>
        side.withNewChildren(Seq(ShuffleExchangeExec(hash, rows)))
      case (_, hash: HashPartitioning) if hasHaving => ShuffleExchangeExec(hash, side)
      case _                                        => side
    }
  }

  /** A lost shuffle is computed again, and must then hold the keys that were taken from it. */
  private def isRepeatable(side: SparkPlan): Boolean = side match {
    case _: BroadcastExchangeExec | _: BroadcastQueryStageExec => true
    case _                                                     => hasFixedRows(side)
  }

  private def hasFixedRows(plan: SparkPlan): Boolean =
    !Lineage.anywhere(plan) {
      case _: LimitExec | _: TakeOrderedAndProjectExec | _: FiresteelLimitExec |
          _: FiresteelTopKExec | _: SampleExec =>
        true
      case node => !node.expressions.forall(_.deterministic)
    }
}
