package firesteel.spark.planner.runtimefilter

import firesteel.spark.common.{Settings, SparkLine}
import firesteel.spark.operators.{JoinRule, SizeEstimate}
import firesteel.spark.planner.{OperatorKinds, Repeatability}
import firesteel.spark.planner.runtimefilter.JoinSides._
import firesteel.spark.runtime.{Exchanges, NativeScan}
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.execution.{CollectMetricsExec, SparkPlan}
import org.apache.spark.sql.execution.adaptive.QueryStageExec
import org.apache.spark.sql.execution.exchange.Exchange
import org.apache.spark.sql.execution.joins.BaseJoinExec
import org.apache.spark.sql.internal.SQLConf

/**
 * Places runtime filters in an adaptive plan: they filter a scan by the keys of a join that lies
 * beyond an exchange.
 *
 * At each join, the smaller of the sides that drop rows runs first, and the scans of the other side
 * wait for its keys. A side that is filtered in this way can filter the next join down in turn.
 *
 * A filter must not show in anything but the time that the query takes. Where that is in doubt, the
 * plan stays as it is.
 */
private[spark] final class RuntimeFilters(plan: SparkPlan, conf: SQLConf) {
  import RuntimeFilters._

  private val minBytes = Settings.KeyFilterMinScanSize.in(conf)

  private val stages = plan.collect { case stage: QueryStageExec => stage }

  /** Filtering one of several equal exchanges would keep them from being shared. */
  private lazy val repeated: Set[SparkPlan] = {
    val all = plan.collect { case node if isStage(node) => node.canonicalized }
    all.diff(all.distinct).toSet
  }

  /**
   * A changed exchange is no longer shared with its like in a subquery, and so runs twice. That must
   * give the same rows.
   */
  private def mustNotChange(node: SparkPlan): Boolean =
    node.isInstanceOf[Exchange] && !Repeatability.isRepeatable(node)

  /** Smaller stages make adaptive execution choose other partitions, and drop empty branches. */
  private def seesStageSizes: Boolean = plan.exists { node =>
    node.isInstanceOf[CollectMetricsExec] || OperatorKinds.factsOf(node).needsExactPlacement
  }

  /** Adaptive execution reuses a finished stage without showing it to later plans. */
  private lazy val reusable =
    QueryActivity.of(plan.session.sparkContext).share(stages.filter(_.isMaterialized))

  def placed: SparkPlan = {
    val isWanted = Settings.operator(OperatorKinds.KeyFilter).in(conf) && plan.exists(isLarge)
    def isInvisible = !seesStageSizes && !PartitionPruning.involves(plan)
    if (isWanted && isInvisible) place(plan, Nil, feedsLargeScan = false) else plan
  }

  private def isLarge(node: SparkPlan): Boolean =
    node.isInstanceOf[NativeScan] && SizeEstimate.bytes(node) >= minBytes

  private def place(
      node: SparkPlan,
      requests: Seq[FilterRequest],
      feedsLargeScan: Boolean
  ): SparkPlan = {
    val inherited = node.children.indices.map(passDown(node, requests, _))
    node match {
      case _ if mustNotChange(node) => node
      case scan: NativeScan         => filtered(scan, requests.filter(_.crossesExchange))
      case join: BaseJoinExec       => placeInJoin(join, inherited, feedsLargeScan)
      case _ =>
        node.withNewChildren(node.children.zip(inherited).map { case (child, own) =>
          place(child, own, feedsLargeScan)
        })
    }
  }

  private def placeInJoin(
      join: BaseJoinExec,
      inherited: Seq[Seq[FilterRequest]],
      feedsLargeScan: Boolean
  ): SparkPlan = {
    val able = Seq(0, 1).filter(canFilter(join, _, feedsLargeScan))
    // For any side that can filter, because a later plan with more exchanges would be refused.
    val sides = join.children.zipWithIndex.map { case (child, side) =>
      if (able.contains(side)) withOwnStage(child, keyPairs(join, side).head._1) else child
    }
    def dropsRows(side: Int) = Lineage.anywhere(sides(side))(Lineage.selects) ||
      inherited(side).exists(request => reachesScan(sides(side), request.target))
    def cost(side: Int) = {
      val dropsKeys = keyPairs(join, side).exists { case (key, _) =>
        Lineage.path(sides(side), key).map(_._1).exists {
          case stage: QueryStageExec => Lineage.anywhere(stage)(Lineage.selects)
          case node                  => Lineage.selects(node)
        }
      }
      SizeEstimate.bytes(sides(side)) * (if (dropsKeys) 1 else UnfilteredKeysPenalty)
    }
    val first = able.filter(dropsRows).sortBy(cost).headOption
    val side = first.getOrElse(0)
    val source = place(sides(side), inherited(side), feedsLargeScan || first.isDefined)
    val own = first.toList.flatMap(keyPairs(join, _)).flatMap { case (key, target) =>
      stageOf(source, key).map { case (stage, column) => request(target, stage, column) }
    }
    val both = Seq(source, place(sides(1 - side), inherited(1 - side) ++ own, feedsLargeScan))
    join.withNewChildren(if (side == 0) both else both.reverse)
  }

  private def canFilter(join: BaseJoinExec, side: Int, feedsLargeScan: Boolean): Boolean = {
    val (source, other) = (join.children(side), join.children(1 - side))
    val isAllowed =
      canDropUnmatched(join, 1 - side) && new JoinRule(join).broadcastChild.forall(_ == side)
    isAllowed && (feedsLargeScan || other.exists(isLarge)) && isRepeatable(source) &&
    keyPairs(join, side).exists { case (_, target) => reachesScan(other, target) }
  }

  private def request(target: Attribute, source: SparkPlan, key: Attribute): FilterRequest =
    reusable.get(source.canonicalized) match {
      case Some(stage) if source.isInstanceOf[Exchange] && Repeatability.isRepeatable(source) =>
        FilterRequest(target, stage, stage.output(source.output.indexWhere(_.exprId == key.exprId)))
      case _ => FilterRequest(target, source, key)
    }

  private def origin(node: SparkPlan, column: Attribute, index: Int): Option[Attribute] =
    node match {
      case _ if mustNotChange(node)                               => None
      case exchange: Exchange if repeated(exchange.canonicalized) => None
      case _ => Lineage.origin(node, column, index)
    }

  private def passDown(
      node: SparkPlan,
      requests: Seq[FilterRequest],
      index: Int
  ): Seq[FilterRequest] =
    for (request <- requests; column <- origin(node, request.target, index))
      yield request.copy(
        target = column,
        crossesExchange = request.crossesExchange || isStage(node)
      )

  private def reachesScan(node: SparkPlan, column: Attribute): Boolean =
    node.isInstanceOf[NativeScan] || node.children.indices.exists { index =>
      origin(node, column, index).exists(reachesScan(node.children(index), _))
    }

  private def filtered(scan: NativeScan, requests: Seq[FilterRequest]): SparkPlan = {
    val ready = requests.collect {
      case FilterRequest(target, stage: QueryStageExec, key, _) if stage.isMaterialized =>
        (target, stage, key)
    }
    val waiting =
      if (ready.length < requests.length)
        FiresteelAwaitKeysExec.around(scan, requests.map(_.source), stages)
      else None
    val result = waiting.getOrElse {
      ready.foldLeft[SparkPlan](scan) {
        case (rows, (target, stage, key)) if isWorthFiltering(stage, scan) =>
          val joinKeys = JoinKeyBroadcast.of(stage, key)
          FiresteelKeyFilterExec(JoinKeyBroadcast.asInteger(target), joinKeys, rows)
        case (rows, _) => rows
      }
    }
    result.copyTagsFrom(scan)
    result
  }

  /** Join keys pass through the driver as a broadcast, and may take a small part of what it has. */
  private def maxJoinKeys: Long = {
    val results =
      plan.session.sparkContext.getConf.getSizeAsBytes("spark.driver.maxResultSize", "1g")
    val ofHeap = Runtime.getRuntime.maxMemory / DriverHeapDivisor
    // A limit of 0 on results means none.
    val bytes = (ofHeap +: Seq(results / ResultSizeDivisor).filter(_ > 0)).min
    val broadcastable = (SparkLine.maxBroadcastBytes(conf) - 1) / UnsafeRowBytesPerKey
    Seq(bytes / java.lang.Long.BYTES, broadcastable, MaxJoinKeys).min
  }

  private def isWorthFiltering(stage: QueryStageExec, scan: SparkPlan): Boolean = {
    val most = (SizeEstimate.bytes(scan) / ScanBytesPerKey).max(FewJoinKeys).min(maxJoinKeys)
    if (Exchanges.isShuffle(stage)) stage.getRuntimeStatistics.rowCount.exists(_ <= most)
    else Exchanges.isBroadcast(stage)
  }
}

private[spark] object RuntimeFilters {
  private val MaxJoinKeys = 16L << 20
  private val DriverHeapDivisor = 16
  private val ResultSizeDivisor = 4

  /** This many keys are worth a broadcast, however small the scan. */
  private val FewJoinKeys = 1 << 16

  /** More are worth it if the scan has this many bytes for each. */
  private val ScanBytesPerKey = 16
  private val UnsafeRowBytesPerKey = 16

  /** A side that drops rows only by its joins with other tables may well keep every key. */
  private val UnfilteredKeysPenalty = 2

  /** That `target` be among the values of `key` in `source`, which is an exchange or a stage. */
  private final case class FilterRequest(
      target: Attribute,
      source: SparkPlan,
      key: Attribute,
      crossesExchange: Boolean = false
  )

  /** Without what an earlier plan put there. */
  def removeAll(plan: SparkPlan): SparkPlan =
    plan.transformUp { case filter: FiresteelKeyFilterExec => filter.child }
}
