package firesteel.shim;

import static firesteel.shim.Columns.INT;
import static firesteel.shim.Columns.STRING;
import static firesteel.shim.Scans.*;
import static org.junit.jupiter.api.Assertions.*;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(NoLeaks.class)
@Timeout(60)
class LifetimeTest {
  @Test
  void theCountersSeeWhatIsOpenAndAnEarlyCloseFreesIt() {
    NativeLibrary.resetPeak();
    NativeMemory idle = NativeLibrary.memory();
    assertEquals(idle.heapBytes(), idle.peakHeapBytes());
    try (NativeFragment fragment = open(new TestHost(DICTIONARY, PLAIN), INT, STRING);
        Batch batch = fragment.next()) {
      assertEquals(BATCH_ROWS, batch.rowCount());
      NativeMemory busy = NativeLibrary.memory();
      assertEquals(1, busy.openFragments());
      assertEquals(1, busy.liveBatches());
      assertTrue(busy.heapBytes() > idle.heapBytes());
      assertTrue(busy.reservedBytes() > 0);
      assertTrue(TestHost.RESERVED.get() > 0);
    }
    assertTrue(NativeLibrary.memory().peakHeapBytes() > idle.heapBytes());
  }

  @Test
  void aBatchOutlivesLaterBatchesAndItsFragment() {
    NativeFragment fragment = open(new TestHost(PLAIN), INT);
    try (Batch first = fragment.next()) {
      assertEquals(Columns.ROWS - BATCH_ROWS, drain(fragment).size());
      assertEquals(5, first.column(0).getInt(5));
    }
  }

  @Test
  void closingTwiceReleasesOnce() {
    NativeFragment fragment = open(new TestHost(PLAIN), INT);
    Batch first = fragment.next();
    Batch second = fragment.next();
    first.close();
    first.close();
    fragment.close();
    fragment.close();
    assertEquals(1, NativeLibrary.memory().liveBatches());
    assertEquals(14, second.column(0).getInt(1));
    second.close();
  }

  @Test
  void useAfterCloseIsAnException() {
    NativeFragment fragment = open(new TestHost(PLAIN), INT);
    Batch batch = fragment.next();
    ArrowVector column = batch.column(0);
    batch.close();
    fragment.close();
    assertThrows(IllegalStateException.class, fragment::next);
    assertThrows(IllegalStateException.class, () -> batch.column(0));
    assertThrows(IllegalStateException.class, () -> column.getInt(0));
    assertThrows(IllegalStateException.class, () -> column.bufferAddress(1));
  }

  @Test
  void aReadOutsideAColumnIsAnException() {
    try (NativeFragment fragment = open(new TestHost(PLAIN), INT);
        Batch batch = fragment.next()) {
      assertThrows(IndexOutOfBoundsException.class, () -> batch.column(1));
      assertThrows(IndexOutOfBoundsException.class, () -> batch.column(0).getInt(BATCH_ROWS));
      assertThrows(IndexOutOfBoundsException.class, () -> batch.column(0).getInt(-1));
      assertThrows(IllegalStateException.class, () -> batch.column(0).getLong(0));
      assertThrows(IllegalStateException.class, () -> batch.column(0).getBytes(0));
    }
  }

  @Test
  void metricsOutliveTheFragment() {
    NativeFragment fragment = open(new TestHost(PLAIN), INT);
    drain(fragment);
    assertEquals(2, fragment.metrics().getRowGroupsRead());
  }

  @Test
  void eachBatchMayBePulledByAnotherThread() throws Exception {
    int rows = 0;
    try (NativeFragment fragment = open(new TestHost(PLAIN, DICTIONARY), INT)) {
      while (true) {
        FutureTask<Batch> pull = new FutureTask<>(fragment::next);
        new Thread(pull).start();
        try (Batch batch = pull.get()) {
          if (batch == null) {
            break;
          }
          rows += batch.rowCount();
        }
      }
    }
    assertEquals(2 * Columns.ROWS, rows);
  }

  @Test
  void closeWaitsForNext() throws Exception {
    Semaphore reading = new Semaphore(0);
    CompletableFuture<Void> resume = new CompletableFuture<>();
    NativeFragment fragment =
        open(
            new TestHost(PLAIN) {
              @Override
              public void read(long offset, ByteBuffer target) throws IOException {
                reading.release();
                resume.join();
                super.read(offset, target);
              }
            },
            INT);
    FutureTask<Batch> pull = new FutureTask<>(fragment::next);
    new Thread(pull).start();
    reading.acquire();
    Thread closer = new Thread(fragment::close);
    closer.start();
    while (closer.isAlive() && closer.getState() != Thread.State.BLOCKED) {
      Thread.sleep(1);
    }
    assertEquals(1, NativeLibrary.memory().openFragments());
    resume.complete(null);
    closer.join();
    try (Batch batch = pull.get()) {
      assertEquals(3, batch.column(0).getInt(3));
    }
  }

  @Test
  void aHostThatClosesItsFragmentIsObeyedAfterTheCall() {
    AtomicReference<NativeFragment> fragment = new AtomicReference<>();
    fragment.set(
        open(
            new TestHost(PLAIN) {
              @Override
              public void read(long offset, ByteBuffer target) throws IOException {
                assertThrows(IllegalStateException.class, fragment.get()::next);
                fragment.get().close();
                assertEquals(1, NativeLibrary.memory().openFragments());
                super.read(offset, target);
              }
            },
            INT));
    fragment.get().next().close();
    assertEquals(0, NativeLibrary.memory().openFragments());
  }
}
