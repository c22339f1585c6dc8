package firesteel.shim;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Fails a test that leaves one byte of native memory behind, or frees one twice. */
final class NoLeaks implements BeforeEachCallback, AfterEachCallback {
  private long heapBytes;

  @Override
  public void beforeEach(ExtensionContext context) {
    TestHost.RESERVED.set(0);
    heapBytes = NativeLibrary.memory().heapBytes();
  }

  @Override
  public void afterEach(ExtensionContext context) throws IOException {
    for (TestHost host : TestHost.CREATED) {
      host.close();
    }
    TestHost.CREATED.clear();
    NativeMemory memory = NativeLibrary.memory();
    assertEquals(0, memory.openFragments(), "open fragments");
    assertEquals(0, memory.liveBatches(), "live batches");
    assertEquals(0, memory.reservedBytes(), "reserved bytes");
    assertEquals(0, TestHost.RESERVED.get(), "bytes owed to the host");
    assertEquals(heapBytes, memory.heapBytes(), "allocated bytes");
  }
}
