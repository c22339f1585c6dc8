package firesteel.testing;

import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat;

/** Stands for a table format, such as Delta Lake, that extends Spark's Parquet reader. */
public final class CustomParquetFormat extends ParquetFileFormat {
  private static final long serialVersionUID = 1L;
}
