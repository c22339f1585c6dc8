package firesteel.shim;

import firesteel.plan.FailureKind;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/** A failure of native work. A panic has the kind {@code FAILURE_KIND_INTERNAL}. */
public class FiresteelException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final FailureKind kind;
  private final String[] column;
  private final String[] details;

  FiresteelException(FailureKind kind, String message, String[] column, String[] details) {
    super(message);
    this.kind = kind;
    this.column = column;
    this.details = details;
  }

  public FailureKind kind() {
    return kind;
  }

  /** The column's path in the file, or an empty list. */
  public List<String> column() {
    return Collections.unmodifiableList(Arrays.asList(column));
  }

  /** The facts that firesteel.proto lists for {@link #kind}. */
  public List<String> details() {
    return Collections.unmodifiableList(Arrays.asList(details));
  }
}
