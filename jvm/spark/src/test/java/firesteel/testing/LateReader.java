package firesteel.testing;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;

/** A helper thread that goes on reading its rows after its task has ended. */
public final class LateReader {
  private static final int ROWS = 100;
  private static volatile LateReader latest;

  private final CountDownLatch hasStarted = new CountDownLatch(1);
  private final CountDownLatch mayGoOn = new CountDownLatch(1);
  private final FutureTask<List<Long>> reading;

  private LateReader(Iterator<InternalRow> rows) {
    reading = new FutureTask<>(() -> read(rows));
  }

  /** Runs a local task that ends as soon as its helper has read one row. */
  public static LateReader startInTask(RDD<InternalRow> rows) {
    rows.toJavaRDD()
        .mapPartitionsWithIndex(
            (index, partition) -> {
              if (index == 0) {
                latest = new LateReader(partition);
                new Thread(latest.reading).start();
                latest.hasStarted.await();
              }
              return new ArrayList<Long>().iterator();
            },
            false)
        .count();
    return latest;
  }

  /** Lets the helper go on, and returns the first column of the rows that it read. */
  public String finish() throws InterruptedException, ExecutionException {
    mayGoOn.countDown();
    return reading.get().toString();
  }

  private List<Long> read(Iterator<InternalRow> rows) throws InterruptedException {
    List<Long> values = new ArrayList<>();
    try {
      values.add(rows.hasNext() ? rows.next().getLong(0) : null);
    } finally {
      hasStarted.countDown();
    }
    mayGoOn.await();
    while (values.size() < ROWS && rows.hasNext()) {
      values.add(rows.next().getLong(0));
    }
    return values;
  }
}
