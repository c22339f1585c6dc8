package firesteel.shim;

/** The native library cannot be used in this JVM. The message gives the cause and the remedy. */
public final class LoadException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  LoadException(String cause, String remedy, Throwable source) {
    super(
        "Firesteel cannot load its native library: " + cause + ". To fix it, " + remedy + ".",
        source);
  }

  /** The same failure, with the stack trace of a later caller. */
  LoadException(LoadException first) {
    super(first.getMessage(), first.getCause());
  }
}
