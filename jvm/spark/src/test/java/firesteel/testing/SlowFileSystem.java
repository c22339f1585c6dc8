package firesteel.testing;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.URI;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSInputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.security.AccessControlException;
import org.apache.hadoop.security.UserGroupInformation;

/**
 * Local files under the scheme {@code slow}, served like an object store's: each read is a request
 * that takes a while, and a stream serves one request at a time.
 */
public final class SlowFileSystem extends RawLocalFileSystem {
  private static final AtomicLong REQUESTS = new AtomicLong();
  private static final AtomicLong BYTES = new AtomicLong();
  private static final AtomicInteger OPEN_STREAMS = new AtomicInteger();
  private static final AtomicInteger IN_FLIGHT = new AtomicInteger();
  private static final AtomicInteger MOST_IN_FLIGHT = new AtomicInteger();
  private static final Set<String> USERS = ConcurrentHashMap.newKeySet();
  private static volatile long delayMillis;
  private static volatile long failingFrom = Long.MAX_VALUE;
  private static volatile boolean denying;

  /** Zeroes the counters, ends any failure, and sets the time that a request takes. */
  public static void reset(long millis) {
    REQUESTS.set(0);
    BYTES.set(0);
    MOST_IN_FLIGHT.set(0);
    USERS.clear();
    failingFrom = Long.MAX_VALUE;
    delayMillis = millis;
  }

  /** Fails each request after the first {@code count}, with an I/O error or a denial. */
  public static void failAfter(long count, boolean deny) {
    denying = deny;
    failingFrom = count;
  }

  public static long requests() {
    return REQUESTS.get();
  }

  public static long bytes() {
    return BYTES.get();
  }

  public static int openStreams() {
    return OPEN_STREAMS.get();
  }

  public static int inFlight() {
    return IN_FLIGHT.get();
  }

  public static int mostInFlight() {
    return MOST_IN_FLIGHT.get();
  }

  /** The Hadoop users that made requests. */
  public static String users() {
    return String.join(",", new TreeSet<>(USERS));
  }

  @Override
  public URI getUri() {
    return URI.create("slow:///");
  }

  @Override
  public String getScheme() {
    return "slow";
  }

  // The local status class can load permissions only for file: paths.
  @Override
  public FileStatus getFileStatus(Path path) throws IOException {
    FileStatus local = super.getFileStatus(path);
    return new FileStatus(
        local.getLen(),
        local.isDirectory(),
        1,
        local.getBlockSize(),
        local.getModificationTime(),
        local.getPath());
  }

  @Override
  public FSDataInputStream open(Path path, int bufferSize) throws IOException {
    return new FSDataInputStream(new SlowStream(super.open(path, bufferSize)));
  }

  private static void request() throws IOException {
    USERS.add(UserGroupInformation.getCurrentUser().getUserName());
    if (REQUESTS.incrementAndGet() > failingFrom) {
      throw denying ? new AccessControlException("denied") : new IOException("the store is down");
    }
    MOST_IN_FLIGHT.accumulateAndGet(IN_FLIGHT.incrementAndGet(), Math::max);
    try {
      // In steps, so that a reset frees the requests of a stalled store.
      for (long waited = 0; waited < delayMillis; waited += 10) {
        Thread.sleep(10);
      }
    } catch (InterruptedException e) {
      throw new InterruptedIOException("interrupted");
    } finally {
      IN_FLIGHT.decrementAndGet();
    }
  }

  private static final class SlowStream extends FSInputStream {
    private final FSDataInputStream file;
    private boolean closed;

    SlowStream(FSDataInputStream file) {
      this.file = file;
      OPEN_STREAMS.incrementAndGet();
    }

    @Override
    public synchronized int read(byte[] target, int offset, int length) throws IOException {
      request();
      int count = file.read(target, offset, length);
      BYTES.addAndGet(Math.max(count, 0));
      return count;
    }

    @Override
    public int read() throws IOException {
      byte[] one = new byte[1];
      return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
    }

    @Override
    public void seek(long position) throws IOException {
      file.seek(position);
    }

    @Override
    public long getPos() throws IOException {
      return file.getPos();
    }

    @Override
    public boolean seekToNewSource(long position) {
      return false;
    }

    @Override
    public synchronized void close() throws IOException {
      if (!closed) {
        closed = true;
        OPEN_STREAMS.decrementAndGet();
        file.close();
      }
    }
  }
}
