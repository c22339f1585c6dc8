package firesteel.testing;

import org.apache.spark.MapOutputTracker;
import org.apache.spark.SparkEnv;
import org.apache.spark.storage.DiskBlockManager;

/** Parts of {@link SparkEnv}, which Py4J cannot reach: on Spark 4.3, listing its methods fails. */
public final class Environment {
  private Environment() {}

  /** In local mode, tasks may get the plugin's classes from another loader than the driver's. */
  public static ClassLoader loaderOfTasks() {
    return SparkEnv.get().serializer().defaultClassLoader().get();
  }

  public static DiskBlockManager disk() {
    return SparkEnv.get().blockManager().diskBlockManager();
  }

  public static MapOutputTracker mapOutputs() {
    return SparkEnv.get().mapOutputTracker();
  }

  public static long offHeapBytesInUse() {
    return SparkEnv.get().memoryManager().offHeapExecutionMemoryUsed();
  }

  /** One of this JVM's own settings, for SQL's {@code reflect}. */
  public static String setting(String key) {
    return SparkEnv.get().conf().get(key, "unset");
  }
}
