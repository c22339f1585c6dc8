import java.util.Arrays;
import org.apache.spark.launcher.JavaModuleOptions;
import org.apache.spark.sql.DataFrameReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * The Spark application behind scripts/run. Its arguments are a query and then NAME=FORMAT:PATH for
 * each table. It uses nothing of Firesteel but its SQL functions, as any other application could.
 */
public final class Demo {
  private static final int SHOWN_ROWS = 20;
  private static final int SHOWN_CHARACTERS = 28;

  private Demo() {}

  /** Prints the JVM options that Spark's own launcher would add. */
  public static final class JvmOptions {
    public static void main(String[] args) {
      System.out.println(JavaModuleOptions.defaultModuleOptions());
    }
  }

  public static void main(String[] args) {
    SparkSession spark = SparkSession.builder().appName("Firesteel demo").getOrCreate();
    int status = 0;
    try {
      for (String table : Arrays.copyOfRange(args, 1, args.length)) {
        register(spark, table);
      }
      status = show(spark, args[0]) ? 0 : 1;
    } catch (Exception error) {
      report(error);
      status = 1;
    }
    spark.stop();
    System.exit(status);
  }

  private static void register(SparkSession spark, String table) {
    String[] nameAndSource = table.split("=", 2);
    String[] formatAndPath = nameAndSource[1].split(":", 2);
    DataFrameReader reader = spark.read().format(formatAndPath[0]);
    if (formatAndPath[0].equals("csv")) {
      reader.option("header", true).option("inferSchema", true);
    }
    reader.load(formatAndPath[1]).createOrReplaceTempView(nameAndSource[0]);
  }

  /** Returns false if the rows differ from stock Spark's. */
  private static boolean show(SparkSession spark, String sql) {
    System.out.printf("%nQuery, on Spark %s%n%n%s%n%nResult%n%n", spark.version(), sql);
    Dataset<Row> result = spark.sql(sql);
    result.show(SHOWN_ROWS, SHOWN_CHARACTERS);
    // A command has already run, and running it again could repeat a write.
    if (result.queryExecution().commandExecuted().nodeName().equals("CommandResult")) {
      return true;
    }
    // Not a parameter, which Delta Lake's parser would not bind.
    result.createOrReplaceTempView("demo_query");
    if (!showPlan(call(spark, "firesteel_report('TABLE demo_query', 'all')"))) {
      System.out.println("No part of this plan runs in Firesteel, so there is nothing to compare.");
      return true;
    }
    return showComparison(call(spark, "firesteel_compare('TABLE demo_query')"));
  }

  private static Row call(SparkSession spark, String function) {
    return spark.sql("SELECT * FROM " + function).collectAsList().get(0);
  }

  /** Returns whether any operator was native. */
  private static boolean showPlan(Row report) {
    System.out.printf("The plan that ran%n%n");
    boolean isNative = false;
    for (Row operator : report.<Row>getList(report.fieldIndex("operators"))) {
      String reason = operator.getAs("reason");
      isNative |= reason == null;
      String indent = " ".repeat(2 + operator.<Integer>getAs("depth"));
      System.out.println(
          indent + operator.getAs("operator") + (reason == null ? "" : ": " + reason));
    }
    System.out.println();
    for (Row cost : report.<Row>getList(report.fieldIndex("costs"))) {
      if (cost.getAs("advice") != null) {
        System.out.printf(
            "%3.0f%% of the time was Spark's, for %s: %s.%n     %s%n%n",
            100 * cost.<Double>getAs("share"),
            cost.getAs("name"),
            cost.getAs("reason"),
            cost.getAs("advice"));
      }
    }
    return isNative;
  }

  private static boolean showComparison(Row found) {
    boolean isSame = found.getAs("same");
    if (isSame) {
      System.out.printf("Stock Spark gives the same %,d rows%n%n", found.<Long>getAs("spark_rows"));
    } else {
      System.out.printf(
          "The rows DIFFER: %,d are only Spark's, and %,d only Firesteel's%n%n",
          found.<Long>getAs("only_in_spark"), found.<Long>getAs("only_in_firesteel"));
      System.out.printf(
          "  timed runs: %,d rows without Firesteel, %,d with%n",
          found.<Long>getAs("spark_rows"), found.<Long>getAs("firesteel_rows"));
      for (Row example : found.<Row>getList(found.fieldIndex("examples"))) {
        System.out.printf(
            "  only in %s: %s%n",
            example.getAs("only_in"), example.getList(example.fieldIndex("values")));
      }
      System.out.printf(
          "%nA LIMIT without a full order, or a random value, may differ between any two runs.%n%n");
    }
    double stock = found.getAs("spark_seconds");
    double firesteel = found.getAs("firesteel_seconds");
    System.out.printf("  without Firesteel %8.2f s%n", stock);
    System.out.printf(
        "  with Firesteel    %8.2f s   %.1fx, %.0f%% native%n",
        firesteel, stock / firesteel, 100 * found.<Double>getAs("native_share"));
    return isSame;
  }

  private static void report(Throwable error) {
    String label = "error";
    for (Throwable cause = error; cause != null; cause = cause.getCause()) {
      String message = cause.getMessage() == null ? cause.toString() : cause.getMessage();
      // Spark puts whole stack traces into some messages.
      System.err.println(label + ": " + message.split("\n\tat ", 2)[0]);
      label = "  caused by";
    }
  }
}
