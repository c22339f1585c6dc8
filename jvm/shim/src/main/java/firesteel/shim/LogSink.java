package firesteel.shim;

/** Receives the native library's log records, on the thread that made them. */
public interface LogSink {
  /** In the order of Rust's {@code log::Level}. */
  enum Level {
    ERROR,
    WARN,
    INFO,
    DEBUG,
    TRACE
  }

  /** {@code target} is a Rust module path. An exception from this method is dropped. */
  void log(Level level, String target, String message);
}
