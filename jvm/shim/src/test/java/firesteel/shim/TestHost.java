package firesteel.shim;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/** Counts the memory that it grants, so that {@link NoLeaks} can check that all of it came back. */
class TestHost extends LocalFileHost {
  static final AtomicLong RESERVED = new AtomicLong();
  static final List<TestHost> CREATED = new ArrayList<>();

  TestHost(Path... files) {
    super(List.of(files));
    CREATED.add(this);
  }

  @Override
  public void reserveMemory(long bytes) {
    RESERVED.addAndGet(bytes);
  }

  @Override
  public void releaseMemory(long bytes) {
    RESERVED.addAndGet(-bytes);
  }
}
