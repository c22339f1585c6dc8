package firesteel.shim;

import firesteel.plan.FailureKind;
import java.nio.ByteBuffer;

/**
 * The library's entry points, and the static methods that it calls back.
 *
 * <p>A handle is a native pointer. Its owner passes it from one thread at a time, and never after
 * the call that frees it. {@link NativeFragment} and {@link Batch} are those owners.
 */
final class Natives {
  private Natives() {}

  /** The only method that may run before {@link #initialize}. Its signature must never change. */
  static native String buildIdentity();

  static native void initialize();

  /** Returns a fragment handle, given an encoded {@code Fragment}. */
  static native long open(byte[] plan, Callbacks callbacks);

  /**
   * Returns a batch handle, or 0 at the end. It is the address of an {@code ArrowArray} followed by
   * an {@code ArrowSchema}. The schema is marked as released when the previous batch's still holds.
   */
  static native long next(long fragment);

  /** Returns encoded {@code Metrics}. */
  static native byte[] metrics(long fragment);

  /** Returns encoded {@code OperatorMetrics}. */
  static native byte[] operatorMetrics(long fragment);

  static native void releaseSharedTable(long id);

  static native long spillableBytes(long task);

  static native long spill(long task, long bytes);

  static native void trim();

  /** Frees the handle, even if it throws. */
  static native void close(long fragment);

  /** Frees the handle, even if it throws, and releases each struct that was not moved out. */
  static native void release(long batch);

  /** Wraps addresses in a buffer, without touching them. */
  static native ByteBuffer view(long address, int length);

  /** Returns the counters of {@link NativeMemory}. */
  static native long[] memory();

  static native void resetPeak();

  /** 0 is off, 1 is errors only, and 5 is everything. */
  static native void setLogLevel(int level);

  static native void capCpuLevel(String level);

  /** Returns a "name=value" line for each fact about the CPU. */
  static native String describeCpu();

  /** Returns a "name=checksum" line for each codec and kernel. */
  static native String selfTest();

  /** Panics, to show that unwinding works on this platform. */
  static native void panic(String message);

  private static Throwable toException(
      int kind, String message, String[] column, String[] details) {
    return new FiresteelException(FailureKind.forNumber(kind), message, column, details);
  }

  private static void log(int level, String target, String message) {
    NativeLibrary.log(LogSink.Level.values()[level - 1], target, message);
  }
}
