import java.util.concurrent.CompletableFuture;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;

/** Keeps a native query running until the JVM ends. */
final class SparkWork {
  private static volatile CompletableFuture<String> taskState = new CompletableFuture<>();

  private SparkWork() {}

  /** Returns the plan, once the query is under way. */
  static String start(String folder) throws Exception {
    SparkSession spark = SparkSession.builder().getOrCreate();
    UDF1<Long, Boolean> probe = id -> taskState.complete(Guest.snapshot());
    spark.udf().register("probe", probe, DataTypes.BooleanType);
    spark.read().schema("id long, text string").parquet(folder).createOrReplaceTempView("haystack");
    String query = "SELECT probe(id) FROM haystack WHERE text LIKE '%needle%'";
    Thread runner =
        new Thread(
            () -> {
              try {
                while (true) {
                  spark.sql(query).collectAsList();
                }
              } catch (Throwable thrown) {
                taskState.completeExceptionally(thrown);
              }
            });
    runner.setDaemon(true);
    runner.start();
    taskState.get();
    return spark.sql(query).queryExecution().executedPlan().toString();
  }

  /** The state as a task's thread next sees it, between two batches of the scan. */
  static String stateOfTask() throws Exception {
    taskState = new CompletableFuture<>();
    return taskState.get();
  }
}
