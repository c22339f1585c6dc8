package firesteel.spark.sources

import java.io.{EOFException, FileNotFoundException, IOException}

import firesteel.plan.FailureKind._
import firesteel.shim.FiresteelException
import firesteel.spark.common.SparkLine
import firesteel.spark.runtime.io.StoreFailure
import org.apache.hadoop.fs.Path
import org.apache.spark.{SparkException, SparkThrowable}
import org.apache.spark.sql.execution.datasources.SchemaColumnConvertNotSupportedException
import org.apache.spark.sql.firesteel.{LineParser, SparkInternals}
import org.apache.spark.sql.types.{ArrayType, DataType, MapType, StructType, TimestampNTZType}

/**
 * A file that could not be read.
 *
 * @param cause
 *   what Spark's reader throws in the same case, before Spark attaches the file's name
 * @param explanation
 *   the cause in plain words
 * @param whileOpening
 *   whether Spark meets it before it decodes a row
 * @param isCorruption
 *   whether `ignoreCorruptFiles` applies
 * @param isAfterFirstRow
 *   whether it is known to come after a row of its split
 */
private[spark] final case class ReadFailure(
    cause: Throwable,
    explanation: String,
    whileOpening: Boolean = false,
    isCorruption: Boolean = true,
    isAfterFirstRow: Boolean = false
) {

  /** The running Spark's error, with `explanation` added to the message that users see. */
  def toSparkError(path: String, input: FileInput): Throwable =
    ScanOfLine.readError(this, path, input) match {
      case error: SparkException =>
        val message = s"${error.getMessage}\n$explanation"
        val parameters = SparkInternals.parameters(error: SparkThrowable)
        SparkInternals.exception(SparkLine.errorClass(error), parameters, message, error.getCause)
      case other => other
    }
}

private[spark] object ReadFailure {
  private val NotCorruption = Set(
    "org.apache.hadoop.security.AccessControlException",
    "org.apache.hadoop.hdfs.BlockMissingException"
  )

  def ofFileSystem(cause: Throwable, path: Path, whileOpening: Boolean): ReadFailure = {
    val explanation = cause match {
      case _: EOFException          => s"The file is truncated, or has changed: $cause"
      case _: FileNotFoundException => s"The file is missing: $cause"
      case _                        => cause.toString
    }
    val isCorruption = (cause.isInstanceOf[IOException] || cause.isInstanceOf[RuntimeException]) &&
      !StoreFailure.classNames(cause).exists(NotCorruption) && !StoreFailure.isUnavailable(
        cause,
        path
      )
    ReadFailure(cause, explanation, whileOpening, isCorruption)
  }

  def ofLine(failure: LineFailure): ReadFailure = {
    val cause = failure.getCause
    ReadFailure(
      cause,
      cause.toString,
      whileOpening = failure.place == LineParser.Header,
      isCorruption = cause.isInstanceOf[IOException] || cause.isInstanceOf[RuntimeException],
      isAfterFirstRow = failure.place == LineParser.Later
    )
  }

  /** `remedy` is for a column that is stored as another type. */
  def ofNative(failure: FiresteelException, schema: StructType, remedy: String): ReadFailure = {
    val message = failure.kind match {
      case FAILURE_KIND_TYPE_MISMATCH | FAILURE_KIND_SHAPE_MISMATCH =>
        s"${failure.getMessage}. $remedy".trim
      case _ => failure.getMessage
    }
    val details = failure.details.toArray(Array.empty[String]).toList
    val column = failure.column.toArray(Array.empty[String]).toList
    def candidates = details.drop(1).mkString("[", ", ", "]")
    def opening(cause: Throwable) = ReadFailure(cause, message, whileOpening = true)
    def decoding(cause: Throwable) = ReadFailure(cause, message)
    def mismatch(stored: String) = decoding(
      new SchemaColumnConvertNotSupportedException(
        column.mkString("[", ", ", "]"),
        if (stored == "BYTE_ARRAY") "BINARY" else stored, // as parquet-java names it
        requestedType(schema, column).catalogString
      ).initCause(failure)
    )
    // Spark's errors leave no room for a cause, and they name neither the file nor the parent.
    def ambiguous(error: Throwable) = {
      error.addSuppressed(failure)
      opening(error)
    }

    (failure.kind, details) match {
      case (FAILURE_KIND_BAD_FOOTER | FAILURE_KIND_NO_FIELD_IDS, _) =>
        opening(new RuntimeException(message))
      case (FAILURE_KIND_BAD_DATA, _) => decoding(failure)
      // Only Spark 3.5 refuses these.
      case (FAILURE_KIND_TYPE_MISMATCH, "INT96" :: _ | _ :: "UTC" :: _)
          if requestedType(schema, column) == TimestampNTZType =>
        decoding(new RuntimeException(message))
      case (FAILURE_KIND_TYPE_MISMATCH, stored :: _) => mismatch(stored)
      case (FAILURE_KIND_SHAPE_MISMATCH, stored :: _) =>
        val cause = shapeError(stored, requestedType(schema, column), message)
        opening(cause).copy(isCorruption = cause.isInstanceOf[RuntimeException])
      case (FAILURE_KIND_LONG_OVERFLOW, _) => decoding(new ArithmeticException(message))
      case (FAILURE_KIND_ANCIENT_DATETIME, format :: _) =>
        decoding(SparkInternals.ancientDatetime(format, failure))
      case (FAILURE_KIND_AMBIGUOUS_NAME, name :: _) =>
        ambiguous(SparkInternals.ambiguousName(name, candidates))
      case (FAILURE_KIND_AMBIGUOUS_FIELD_ID, id :: _) =>
        ambiguous(SparkInternals.ambiguousFieldId(id.toInt, candidates))
      case _ => ReadFailure(failure, message, isCorruption = false)
    }
  }

  /** Spark has no error for this. What it throws depends on which of its checks comes first. */
  private def shapeError(stored: String, requested: DataType, message: String): Throwable =
    (stored, requested) match {
      case ("primitive", _) => new ClassCastException(message)
      case (_, ArrayType(_: ArrayType | _: MapType | _: StructType, _)) =>
        new AssertionError(message)
      case ("struct", _) => new ClassCastException(message)
      case _             => SparkInternals.unconvertibleSchema(message)
    }

  /** Follows a path in the file, whose lists and maps have levels that Spark's types lack. */
  private def requestedType(dataType: DataType, path: List[String]): DataType =
    (dataType, path) match {
      case (_, Nil) => dataType
      case (struct: StructType, name :: rest) =>
        val field = struct.find(_.name == name).orElse(struct.find(_.name.equalsIgnoreCase(name)))
        requestedType(field.fold(dataType)(_.dataType), rest)
      case (array: ArrayType, _) => requestedType(array.elementType, path.drop(2))
      case (map: MapType, _ :: side :: rest) =>
        requestedType(if (side == "key") map.keyType else map.valueType, rest)
      case _ => dataType
    }
}
