package firesteel.spark.expr

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.catalyst.util.{ArrayData, HyperLogLogPlusPlusHelper => Sketch}
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.types.UTF8String

/** The kernels that make the result of an aggregate function from its buffer. */
private[expr] object FinalValues extends Family("Results of aggregate functions") {
  infallible[FinalValue]("")
    .calls("final_collect") {
      case FinalValue(list: CollectList, _) => literals(ofType(list.bufferElementType))
      case FinalValue(set: CollectSet, _)   => literals(ofType(set.bufferElementType))
    }
    .calls("final_listagg")(Function.unlift { (value: FinalValue) =>
      ListAggregate.of(value.function).filter(_.order.forall(Aggregates.isOrdered)).map(listagg)
    })
    .calls("final_mode") { case FinalValue(mode: Mode, _) =>
      literals(prefersLeast(mode).map(least => Literal(!least)).toSeq: _*)
    }
    .calls("final_percentile") { case FinalValue(e: PercentileBase, _) =>
      val fractions = percentages(e.percentageExpression)
      literals(fractions, ofType(e.child.dataType), Literal(e.reverse), Literal(method(e)))
    }
    .calls("final_approx_percentile") { case FinalValue(e: ApproximatePercentile, _) =>
      literals(percentages(e.percentageExpression))
    }
    .calls("final_hyper_log_log") { case FinalValue(_: HyperLogLogPlusPlus, words) =>
      sketchConstants(words.length)
    }
    .callsIf("final_bloom_filter")(_.function.isInstanceOf[BloomFilterAggregate])

  private def ofType(dataType: DataType) = Literal(null, dataType)

  private def listagg(function: ListAggregate): Options = {
    val delimiter = function.delimiter.eval() match {
      case text: UTF8String => text.getBytes
      case bytesOrNull      => bytesOrNull
    }
    val directions = function.order.flatMap { key =>
      Seq(Literal(key.direction == Descending), Literal(key.nullOrdering == NullsFirst))
    }
    Options(literals =
      Seq(ofType(function.element.dataType), Literal(delimiter, BinaryType)) ++ directions
    )
  }

  /** How it breaks ties, if it was told. Spark 3.5 lacks the field. */
  private def prefersLeast(mode: Mode): Option[Boolean] =
    mode.productIterator.collectFirst { case Some(isReversed: Boolean) => isReversed }

  private def percentages(constant: Expression): Literal = constant.eval() match {
    case array: ArrayData => Literal(array.toDoubleArray())
    case single           => Literal(Array(single.asInstanceOf[Double]))
  }

  /** The number of the kernel's `Method`, in `native/expr/src/aggregate/percentile.rs`. */
  private def method(percentile: PercentileBase): Int = percentile match {
    case discrete: PercentileDisc => if (discrete.legacyCalculation) 2 else 3
    case _                        => if (AggregateHabits.percentileStepsFromLower) 1 else 0
  }

  /** Spark's tables start at 16 registers, and a sketch has under one word more than it fills. */
  private def sketchConstants(words: Int): Options = {
    val at =
      Integer.numberOfTrailingZeros(Integer.highestOneBit(words * Sketch.REGISTERS_PER_WORD) / 16)
    literals(
      Literal(Sketch.THRESHOLDS(at)),
      Literal(Sketch.RAW_ESTIMATE_DATA(at)),
      Literal(Sketch.BIAS_DATA(at))
    )
  }
}
