package firesteel.shim;

import static firesteel.shim.Columns.INT;
import static firesteel.shim.Scans.*;
import static org.junit.jupiter.api.Assertions.*;

import firesteel.plan.FailureKind;
import firesteel.plan.Fragment;
import firesteel.plan.TypeKind;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CancellationException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

@ExtendWith(NoLeaks.class)
class FailureTest {
  @Test
  void aBadFileFailsAfterTheRowsBeforeIt(@TempDir Path folder) throws IOException {
    Path bad = Files.writeString(folder.resolve("bad.parquet"), "This is not a Parquet file.");
    try (NativeFragment fragment = open(new TestHost(PLAIN, bad), INT)) {
      for (int rows = 0; rows < Columns.ROWS; ) {
        try (Batch batch = fragment.next()) {
          rows += batch.rowCount();
        }
      }
      FiresteelException failure = assertThrows(FiresteelException.class, fragment::next);
      assertEquals(FailureKind.FAILURE_KIND_BAD_FOOTER, failure.kind());
      assertTrue(failure.getMessage().contains(bad.toString()), failure.getMessage());
      assertSame(failure, assertThrows(FiresteelException.class, fragment::next));
    }
  }

  @Test
  void aFailureKeepsItsFactsWhenSerialized() throws Exception {
    NativeFragment fragment =
        open(new TestHost(PLAIN), Columns.field("double", TypeKind.TYPE_KIND_INT));
    FiresteelException failure = assertThrows(FiresteelException.class, () -> drain(fragment));
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
      out.writeObject(failure);
    }
    var copy =
        (FiresteelException)
            new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject();
    assertEquals(FailureKind.FAILURE_KIND_TYPE_MISMATCH, copy.kind());
    assertEquals(List.of("double"), copy.column());
    assertEquals(List.of("DOUBLE"), copy.details());
    assertEquals(failure.getMessage(), copy.getMessage());
  }

  @Test
  void anEmptyPlanIsRefused() {
    FiresteelException failure =
        assertThrows(
            FiresteelException.class,
            () -> NativeFragment.open(Fragment.getDefaultInstance(), new TestHost()));
    assertEquals(FailureKind.FAILURE_KIND_INTERNAL, failure.kind());
  }

  @Test
  void aPanicBecomesAnExceptionAndTheLibraryStillWorks() {
    FiresteelException failure =
        assertThrows(FiresteelException.class, () -> Natives.panic("bürst\0🔥"));
    assertEquals(FailureKind.FAILURE_KIND_INTERNAL, failure.kind());
    assertTrue(
        failure.getMessage().matches(".*entry_points.rs:\\d+.*: bürst\0🔥"), failure.getMessage());
    assertEquals(Columns.ROWS, drain(open(new TestHost(PLAIN), INT)).size());
  }

  @Test
  void cancellationStopsAScanBetweenBatches() {
    NativeFragment fragment = open(new TestHost(PLAIN, PLAIN), INT);
    fragment.next().close();
    Thread.currentThread().interrupt();
    try {
      assertThrows(CancellationException.class, () -> drain(fragment));
    } finally {
      Thread.interrupted();
    }
  }

  @Test
  void anUnknownCpuLevelIsRefused() {
    Exception refusal =
        assertThrows(IllegalArgumentException.class, () -> NativeLibrary.capCpuLevel("avx9"));
    assertTrue(refusal.getMessage().contains("use 'baseline' or 'avx2'"), refusal.getMessage());
  }
}
