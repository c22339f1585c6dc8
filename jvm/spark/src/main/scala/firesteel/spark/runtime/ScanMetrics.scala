package firesteel.spark.runtime

import firesteel.plan.Metrics
import org.apache.spark.SparkContext
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}

/** The SQL metrics of a scan. */
object ScanMetrics {
  val Time = "scanTime"

  private final case class Total(key: String, create: SparkContext => SQLMetric)(
      val read: Metrics => Long
  )

  private def count(label: String) = SQLMetrics.createMetric(_: SparkContext, label)

  private def size(label: String) = SQLMetrics.createSizeMetric(_: SparkContext, label)

  private val Reads = Seq(
    Total("bytesRead", size("bytes read"))(_.getBytesRead),
    Total("readRequests", count("read requests"))(_.getReadRequests)
  )

  private val OfParquet = Reads ++ Seq(
    Total("rowGroupsRead", count("row groups read"))(_.getRowGroupsRead),
    Total("rowGroupsSkippedByStatistics", count("row groups skipped by statistics"))(
      _.getRowGroupsSkippedByStatistics
    ),
    Total("rowGroupsSkippedByBloomFilter", count("row groups skipped by Bloom filter"))(
      _.getRowGroupsSkippedByBloomFilter
    ),
    Total("rowGroupsSkippedByDictionary", count("row groups skipped by dictionary"))(
      _.getRowGroupsSkippedByDictionary
    ),
    Total("rowsSkippedByPageIndex", count("rows skipped by page index"))(
      _.getRowsSkippedByPageIndex
    ),
    Total("rowsSkippedByFilter", count("rows skipped by filter"))(_.getRowsSkippedByFilter),
    Total("pagesDecoded", count("pages decoded"))(_.getPagesDecoded),
    Total("pagesSkipped", count("pages skipped"))(_.getPagesSkipped)
  )

  private val Totals = OfParquet :+ Total("rowsDeleted", count("rows deleted"))(_.getRowsDeleted)

  def ofParquet(spark: SparkContext): Map[String, SQLMetric] = create(spark, OfParquet)

  def ofTable(spark: SparkContext): Map[String, SQLMetric] = create(spark, Totals)

  def ofText(spark: SparkContext): Map[String, SQLMetric] =
    create(spark, Reads) + FragmentMetrics.deferredRows(spark)

  private def create(spark: SparkContext, totals: Seq[Total]): Map[String, SQLMetric] = Map(
    FragmentMetrics.outputRows(spark),
    FragmentMetrics.peakMemory(spark),
    Time -> SQLMetrics.createNanoTimingMetric(spark, "scan time")
  ) ++ totals.map(total => total.key -> total.create(spark))

  private[runtime] def add(metrics: Map[String, SQLMetric], totals: Metrics): Unit =
    Totals.foreach(total => metrics.get(total.key).foreach(_.add(total.read(totals))))
}
