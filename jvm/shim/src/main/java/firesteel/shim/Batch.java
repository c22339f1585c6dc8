package firesteel.shim;

import java.util.concurrent.atomic.AtomicLong;

/**
 * Columns in native memory, which stay valid until {@link #close}, even after their fragment's.
 * Closing must not race with reading.
 */
public final class Batch implements AutoCloseable {
  private final AtomicLong handle;
  private final ArrowVector root;

  Batch(long handle, ArrowSchema schema) {
    this.handle = new AtomicLong(handle);
    root = new ArrowVector(this, handle, schema);
  }

  public int rowCount() {
    return (int) root.length();
  }

  public int columnCount() {
    return root.childCount();
  }

  public ArrowVector column(int index) {
    return root.child(index);
  }

  /** Releases the memory. Later calls do nothing. */
  @Override
  public void close() {
    long owned = handle.getAndSet(0);
    if (owned != 0) {
      Natives.release(owned);
    }
  }

  void checkOpen() {
    if (handle.get() == 0) {
      throw new IllegalStateException("The batch is closed");
    }
  }
}
