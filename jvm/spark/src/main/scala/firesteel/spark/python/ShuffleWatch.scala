package firesteel.spark.python

import scala.collection.mutable

import org.apache.spark.{ShuffleDependency, SparkException}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.firesteel.StreamingInternals

/**
 * Notices that a shuffle by chance, as by `rand()`, has run again. Its rows then lie in other
 * partitions. Spark would fail such a job, but cannot know that earlier jobs have read from it.
 */
private final class ShuffleWatch(plan: LogicalPlan, rdd: RDD[_]) {
  private val watched: Seq[(ShuffleDependency[_, _, _], Vector[Option[Long]])] =
    if (!hasChance(plan) && !StreamingInternals.isIndeterminate(rdd)) Nil
    else {
      lastShuffles.filter(_.rdd.partitions.nonEmpty).map { shuffle =>
        StreamingInternals.runMapStage(rdd.sparkContext, shuffle)
        shuffle -> StreamingInternals.mapAttempts(shuffle)
      }
    }

  /** Throws if what has been read so far may stem from two runs. */
  def check(): Unit = {
    val hasRunAgain = watched.exists { case (shuffle, first) =>
      StreamingInternals.mapAttempts(shuffle).zip(first).exists { case (now, before) =>
        now.isDefined && now != before
      }
    }
    if (hasRunAgain) {
      throw new SparkException(
        "Shuffle output was lost and computed again, and the DataFrame is not deterministic, so rows " +
          "would be lost or repeated. Shuffle by a hash such as xxhash64(id, seed), or checkpoint " +
          "the DataFrame first."
      )
    }
  }

  private def hasChance(node: LogicalPlan): Boolean =
    node.exists(it => !it.expressions.forall(_.deterministic) || it.subqueries.exists(hasChance))

  /** An earlier shuffle that runs again makes one of these run again too. */
  private def lastShuffles: List[ShuffleDependency[_, _, _]] = {
    val seen = mutable.Set.empty[Int]
    def below(node: RDD[_]): List[ShuffleDependency[_, _, _]] =
      if (!seen.add(node.id)) Nil
      else {
        node.dependencies.toList.flatMap {
          case shuffle: ShuffleDependency[_, _, _] => List(shuffle)
          case narrow                              => below(narrow.rdd)
        }
      }
    below(rdd)
  }
}
