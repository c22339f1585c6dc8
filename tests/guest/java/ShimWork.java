import firesteel.plan.Column;
import firesteel.plan.Field;
import firesteel.plan.Fragment;
import firesteel.plan.Operator;
import firesteel.plan.ReadOptions;
import firesteel.plan.Scan;
import firesteel.plan.TypeKind;
import firesteel.shim.Batch;
import firesteel.shim.LocalFileHost;
import firesteel.shim.LogSink;
import firesteel.shim.NativeFragment;
import firesteel.shim.NativeLibrary;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;

/** Takes each kind of path through JNI: a scan, failing callbacks, a log record and a panic. */
public final class ShimWork implements Callable<String> {
  private static final int FAILING_SPLITS = 200;

  private final List<Path> files;
  private int skipped;
  private int logged;

  public ShimWork(String file) {
    files = Collections.nCopies(FAILING_SPLITS + 1, Paths.get(file));
  }

  @Override
  public String call() throws Exception {
    NativeLibrary.setLogSink((level, target, message) -> logged++, LogSink.Level.DEBUG);
    return "sum " + sumIds() + ", skipped " + skipped + ", logged " + (logged > 0) + ", " + panic();
  }

  private long sumIds() throws IOException {
    Field id = Field.newBuilder().setName("id").setKind(TypeKind.TYPE_KIND_LONG).build();
    Scan.Builder scan =
        Scan.newBuilder()
            .addColumns(Column.newBuilder().setField(id))
            .setOptions(ReadOptions.newBuilder().setSparkMajor(4));
    Fragment plan = Fragment.newBuilder().setRoot(Operator.newBuilder().setScan(scan)).build();
    long sum = 0;
    try (FlakyHost host = new FlakyHost();
        NativeFragment fragment = NativeFragment.open(plan, host)) {
      for (Batch batch = fragment.next(); batch != null; batch = fragment.next()) {
        for (int row = 0; row < batch.rowCount(); row++) {
          sum += batch.column(0).getLong(row);
        }
        batch.close();
      }
    }
    return sum;
  }

  private static String panic() throws ReflectiveOperationException {
    Method panic = Class.forName("firesteel.shim.Natives").getDeclaredMethod("panic", String.class);
    panic.setAccessible(true);
    try {
      return "no panic: " + panic.invoke(null, "on purpose");
    } catch (InvocationTargetException e) {
      return e.getCause().getClass().getSimpleName();
    }
  }

  private final class FlakyHost extends LocalFileHost {
    FlakyHost() {
      super(files);
    }

    @Override
    public void read(long offset, ByteBuffer target) throws IOException {
      if (skipped < FAILING_SPLITS) {
        throw new IOException("this split fails");
      }
      super.read(offset, target);
    }

    @Override
    public void splitFailed(Throwable cause) {
      skipped++;
    }
  }
}
