package firesteel.shim;

import java.util.Objects;

/** The native library, and its settings. Each class loader has a copy of its own. */
public final class NativeLibrary {
  private static volatile boolean loaded;
  private static volatile LogSink logSink;
  private static int logLevel;
  private static LoadException failure;

  private NativeLibrary() {}

  /**
   * Loads the library. Only the first call tries, and later calls have the same outcome.
   *
   * @throws LoadException with the cause and the remedy
   */
  public static void load() {
    if (!loaded) {
      loadOnce();
    }
  }

  /** Sends log records up to {@code max} to {@code sink}. It may be called before loading. */
  public static synchronized void setLogSink(LogSink sink, LogSink.Level max) {
    logSink = sink;
    // The library counts levels from 1, since 0 turns logging off.
    logLevel = max.ordinal() + 1;
    if (loaded) {
      Natives.setLogLevel(logLevel);
    }
  }

  /**
   * Uses no vector instructions beyond {@code level}, "baseline" or "avx2", in Firesteel's kernels.
   *
   * @throws IllegalArgumentException if there is no such level
   */
  public static void capCpuLevel(String level) {
    load();
    Natives.capCpuLevel(Objects.requireNonNull(level, "level"));
  }

  /** Frees a table that {@link Host#keepSharedTable} kept, once no fragment uses it. */
  public static void releaseSharedTable(long id) {
    load();
    Natives.releaseSharedTable(id);
  }

  /** What {@link #spill} could free at this moment, of the task with this id in its plans. */
  public static long spillableBytes(long task) {
    load();
    return Natives.spillableBytes(task);
  }

  /**
   * Makes a task's fragments release {@code bytes}, or what they can, and returns how many they
   * did. Any thread may call it, and their hosts are called on that thread. If a spill fails, so
   * does its fragment.
   */
  public static long spill(long task, long bytes) {
    load();
    return Natives.spill(task, bytes);
  }

  /** Gives freed memory back to the operating system, where the C library would keep it. */
  public static void trim() {
    load();
    Natives.trim();
  }

  public static NativeMemory memory() {
    load();
    return new NativeMemory(Natives.memory());
  }

  /** Lowers {@link NativeMemory#peakHeapBytes} to what is allocated now. */
  public static void resetPeak() {
    load();
    Natives.resetPeak();
  }

  static void log(LogSink.Level level, String target, String message) {
    LogSink sink = logSink;
    if (sink != null) {
      sink.log(level, target, message);
    }
  }

  private static synchronized void loadOnce() {
    if (failure != null) {
      throw new LoadException(failure);
    }
    if (loaded) {
      return;
    }
    try {
      LibraryLoader.load();
    } catch (LoadException e) {
      failure = e;
      throw e;
    }
    Natives.setLogLevel(logLevel);
    loaded = true;
  }
}
