package firesteel.shim;

/** What the native library held at one moment, over all fragments. */
public final class NativeMemory {
  private final long[] counters;

  NativeMemory(long[] counters) {
    this.counters = counters;
  }

  /** Bytes taken from memory budgets. Zero when everything is closed. */
  public long reservedBytes() {
    return counters[0];
  }

  /** Bytes in all of Rust's live allocations, whether a budget knows of them or not. */
  public long heapBytes() {
    return counters[1];
  }

  /** The highest {@link #heapBytes} since {@link NativeLibrary#resetPeak}. */
  public long peakHeapBytes() {
    return counters[2];
  }

  public long openFragments() {
    return counters[3];
  }

  public long liveBatches() {
    return counters[4];
  }

  @Override
  public String toString() {
    return reservedBytes()
        + " bytes reserved, "
        + heapBytes()
        + " allocated (peak "
        + peakHeapBytes()
        + "), "
        + openFragments()
        + " fragments, "
        + liveBatches()
        + " batches";
  }
}
