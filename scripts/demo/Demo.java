import java.util.Arrays;
import java.util.regex.Pattern;
import org.apache.spark.launcher.JavaModuleOptions;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * The Spark application behind scripts/run. Its arguments are a query and then NAME=PATH for each
 * table. It uses nothing of Firesteel but the switch, as any other application could.
 */
public final class Demo {
  private static final String SWITCH = "spark.firesteel.enabled";
  private static final Pattern NATIVE_NODE = Pattern.compile("(?m)(^|[+:]- )Firesteel");
  private static final int SHOWN_ROWS = 20;
  private static final int SHOWN_CHARACTERS = 28;
  private static final int ROUNDS = 3;
  private static final double LONGEST_SECONDS = 60;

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
        String[] nameAndPath = table.split("=", 2);
        spark.read().parquet(nameAndPath[1]).createOrReplaceTempView(nameAndPath[0]);
      }
      show(spark, args[0]);
    } catch (Exception error) {
      report(error);
      status = 1;
    }
    spark.stop();
    System.exit(status);
  }

  private static void show(SparkSession spark, String sql) {
    System.out.printf("%nQuery, on Spark %s%n%n%s%n%nResult%n%n", spark.version(), sql);
    Dataset<Row> result = spark.sql(sql);
    result.show(SHOWN_ROWS, SHOWN_CHARACTERS);
    // A command has already run, and running it again could repeat a write.
    if (result.queryExecution().commandExecuted().nodeName().equals("CommandResult")) {
      return;
    }
    result.explain();
    if (NATIVE_NODE.matcher(result.queryExecution().executedPlan().toString()).find()) {
      time(spark, sql);
    } else {
      System.out.println("No part of this plan runs in Firesteel, so there is nothing to compare.");
    }
  }

  /** The engines take turns, so that both gain from the JVM's warming up. */
  private static void time(SparkSession spark, String sql) {
    double stock = Double.MAX_VALUE;
    double firesteel = Double.MAX_VALUE;
    int rounds = 0;
    do {
      stock = Math.min(stock, seconds(spark, sql, false));
      firesteel = Math.min(firesteel, seconds(spark, sql, true));
      rounds++;
    } while (rounds < ROUNDS && stock + firesteel < LONGEST_SECONDS);
    System.out.printf("Time, best of %d%n%n", rounds);
    System.out.printf("  without Firesteel %8.2f s%n", stock);
    System.out.printf("  with Firesteel    %8.2f s   %.1fx%n", firesteel, stock / firesteel);
  }

  private static double seconds(SparkSession spark, String sql, boolean enabled) {
    spark.conf().set(SWITCH, enabled);
    long start = System.nanoTime();
    spark.sql(sql).write().format("noop").mode("overwrite").save();
    return (System.nanoTime() - start) / 1e9;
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
