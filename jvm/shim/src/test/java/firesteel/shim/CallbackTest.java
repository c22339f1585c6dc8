package firesteel.shim;

import static firesteel.shim.Columns.INT;
import static firesteel.shim.Scans.*;
import static org.junit.jupiter.api.Assertions.*;

import firesteel.plan.FailureKind;
import firesteel.plan.Field;
import firesteel.plan.Fragment;
import firesteel.plan.Operator;
import firesteel.plan.Partition;
import firesteel.plan.RebaseMode;
import firesteel.plan.Scan;
import firesteel.plan.Split;
import firesteel.plan.TypeKind;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@ExtendWith(NoLeaks.class)
class CallbackTest {
  private static final Field ANCIENT_DATE = Columns.field("ancient_date", TypeKind.TYPE_KIND_DATE);
  private static final Field ANCIENT_TIME =
      Columns.field("ancient_time", TypeKind.TYPE_KIND_TIMESTAMP);

  /** Fails the first call of the method, then the second, and so on until there are no more. */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "nextSplit",
        "read",
        "prefetch",
        "checkCancelled",
        "reserveMemory",
        "tryReserveMemory",
        "releaseMemory",
        "rebaseDays",
        "rebaseMicros"
      })
  void anExceptionFromAnyCallIsRethrownUnchanged(String method, @TempDir Path folder)
      throws IOException {
    Path large = padded(PLAIN, folder.resolve("large.parquet"));
    for (int failingCall = 1; ; failingCall++) {
      Error thrown = new Error(method);
      int[] callsLeft = {failingCall};
      Host real = new RemoteHost(large, DICTIONARY);
      Host host =
          (Host)
              Proxy.newProxyInstance(
                  getClass().getClassLoader(),
                  new Class<?>[] {Host.class},
                  (proxy, called, arguments) -> {
                    boolean fails = called.getName().equals(method) && --callsLeft[0] == 0;
                    // A reservation that throws was not made, but a release that throws has
                    // happened.
                    if (fails && !method.equals("releaseMemory")) {
                      throw thrown;
                    }
                    try {
                      Object result = called.invoke(real, arguments);
                      if (fails) {
                        throw thrown;
                      }
                      return result;
                    } catch (InvocationTargetException e) {
                      throw e.getCause();
                    }
                  });
      Throwable caught = null;
      try {
        // A scan insists on its memory, and a shuffle's buffer can do without.
        boolean shuffles = method.equals("tryReserveMemory");
        drain(shuffles ? openShuffle(host) : openLegacy(host, ANCIENT_DATE, ANCIENT_TIME));
      } catch (Error e) {
        caught = e;
      }
      if (callsLeft[0] > 0) {
        assertNull(caught);
        assertTrue(failingCall > 1, method + " was never called");
        return;
      }
      assertSame(thrown, caught, "call " + failingCall);
    }
  }

  @Test
  void aCheckedExceptionIsNotWrapped() {
    IOException thrown = new IOException("the disk is gone");
    try (NativeFragment fragment =
        open(
            new TestHost(PLAIN) {
              @Override
              public void read(long offset, ByteBuffer target) throws IOException {
                throw thrown;
              }
            },
            INT)) {
      assertSame(thrown, assertThrows(IOException.class, fragment::next));
      assertSame(thrown, assertThrows(IOException.class, fragment::next));
    }
  }

  @Test
  void aHostMaySkipFailedSplits(@TempDir Path folder) throws IOException {
    Path bad = Files.writeString(folder.resolve("bad.parquet"), "This is not a Parquet file.");
    IOException thrown = new IOException("the first read fails");
    List<Throwable> causes = new ArrayList<>();
    Host host =
        new TestHost(PLAIN, bad, PLAIN) {
          @Override
          public void read(long offset, ByteBuffer target) throws IOException {
            if (causes.isEmpty()) {
              throw thrown;
            }
            super.read(offset, target);
          }

          @Override
          public void splitFailed(Throwable cause) {
            causes.add(cause);
          }
        };
    assertEquals(Columns.ROWS, drain(open(host, INT)).size());
    assertEquals(2, causes.size());
    assertSame(thrown, causes.get(0));
    assertEquals(FailureKind.FAILURE_KIND_BAD_FOOTER, ((FiresteelException) causes.get(1)).kind());
  }

  @Test
  void rebasedValuesComeBack() {
    assertEquals(-200_003 + 1, drain(openLegacy(new RemoteHost(PLAIN), ANCIENT_DATE)).get(3));
    assertEquals(
        (-1L << 55) - 3 + 1, drain(openLegacy(new RemoteHost(PLAIN), ANCIENT_TIME)).get(3));
  }

  @Test
  void oneLongCallKeepsNoReferenceToEarlierArguments(@TempDir Path folder) throws IOException {
    Path bad = Files.writeString(folder.resolve("bad.parquet"), "This is not a Parquet file.");
    List<WeakReference<Object>> arguments = new ArrayList<>();
    long[] stillHeld = {-1};
    Host host =
        new TestHost(Collections.nCopies(200, bad).toArray(Path[]::new)) {
          @Override
          public Split nextSplit() throws IOException {
            Split split = super.nextSplit();
            if (split == null) {
              System.gc();
              stillHeld[0] = arguments.stream().filter(argument -> argument.get() != null).count();
            }
            return split;
          }

          @Override
          public void read(long offset, ByteBuffer target) throws IOException {
            arguments.add(new WeakReference<>(target));
            super.read(offset, target);
          }

          @Override
          public void splitFailed(Throwable cause) {
            arguments.add(new WeakReference<>(cause));
          }
        };
    assertEquals(List.of(), drain(open(host, INT)));
    assertTrue(arguments.size() >= 400);
    assertEquals(0, stillHeld[0]);
  }

  @Test
  void logRecordsReachTheSinkUpToItsLevel() {
    List<String> records = new ArrayList<>();
    LogSink sink = (level, target, message) -> records.add(level + " " + target + " " + message);
    try {
      NativeLibrary.setLogSink(sink, LogSink.Level.INFO);
      open(new TestHost(), INT).close();
      assertEquals(List.of(), records);
      NativeLibrary.setLogSink(sink, LogSink.Level.DEBUG);
      open(new TestHost(), INT).close();
      assertTrue(
          records.stream().anyMatch(line -> line.startsWith("DEBUG firesteel::fragment Opened")),
          records::toString);
    } finally {
      NativeLibrary.setLogSink(null, LogSink.Level.ERROR);
    }
  }

  @Test
  void aBrokenSinkDoesNotFailAScan() {
    try {
      NativeLibrary.setLogSink(
          (level, target, message) -> {
            throw new IllegalStateException();
          },
          LogSink.Level.TRACE);
      assertEquals(Columns.ROWS, drain(open(new TestHost(PLAIN), INT)).size());
    } finally {
      NativeLibrary.setLogSink(null, LogSink.Level.ERROR);
    }
  }

  /** Moves the footer away from the data, since a small file is read in one request. */
  private static Path padded(Path file, Path target) throws IOException {
    ByteBuffer bytes = ByteBuffer.wrap(Files.readAllBytes(file)).order(ByteOrder.LITTLE_ENDIAN);
    int footerLength = bytes.getInt(bytes.limit() - 8) + 8;
    byte[] padded = Arrays.copyOf(bytes.array(), 4 << 20);
    bytes.get(bytes.limit() - footerLength, padded, padded.length - footerLength, footerLength);
    return Files.write(target, padded);
  }

  private static NativeFragment openLegacy(Host host, Field... fields) {
    Scan.Builder scan = scan(fields);
    scan.setOptions(scan.getOptions().toBuilder().setDatetimeRebase(RebaseMode.REBASE_MODE_LEGACY));
    return NativeFragment.open(plan(scan), host);
  }

  private static NativeFragment openShuffle(Host host) {
    Operator.Builder shuffle =
        Operator.newBuilder()
            .setPartition(Partition.newBuilder().setPartitions(1))
            .addInputs(plan(scan(INT)).getRoot())
            .addOutput(INT)
            .addOutput(Columns.field("block", TypeKind.TYPE_KIND_BINARY))
            .addOutput(Columns.field("rows", TypeKind.TYPE_KIND_INT))
            .addOutput(Columns.field("bytes", TypeKind.TYPE_KIND_LONG));
    return NativeFragment.open(Fragment.newBuilder().setRoot(shuffle).build(), host);
  }

  /** Invites prefetches, and rebases by adding one. */
  private static final class RemoteHost extends TestHost {
    RemoteHost(Path... files) {
      super(files);
    }

    @Override
    public Split nextSplit() throws IOException {
      Split split = super.nextSplit();
      return split == null ? null : split.toBuilder().setIsLocal(false).build();
    }

    @Override
    public void rebaseDays(int[] days) {
      Arrays.setAll(days, i -> days[i] + 1);
    }

    @Override
    public void rebaseMicros(String zoneOrNull, long[] micros) {
      Arrays.setAll(micros, i -> micros[i] + 1);
    }
  }
}
