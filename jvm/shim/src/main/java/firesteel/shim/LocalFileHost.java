package firesteel.shim;

import firesteel.plan.DeferredRows;
import firesteel.plan.Literals;
import firesteel.plan.Split;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CancellationException;

/**
 * A host for a JVM without Spark. It reads whole local files with no memory budget, stops at the
 * first failure, and is cancelled by interrupting its thread.
 */
public class LocalFileHost implements Host, Closeable {
  private final Iterator<Path> files;
  private FileChannel current;

  public LocalFileHost(List<Path> files) {
    this.files = new ArrayList<>(files).iterator();
  }

  @Override
  public Split nextSplit() throws IOException {
    close();
    if (!files.hasNext()) {
      return null;
    }
    Path file = files.next();
    current = FileChannel.open(file);
    long size = current.size();
    return Split.newBuilder()
        .setPath(file.toString())
        .setFileSize(size)
        .setLength(size)
        .setIsLocal(true)
        .build();
  }

  @Override
  public void read(long offset, ByteBuffer target) throws IOException {
    for (long position = offset; target.hasRemaining(); ) {
      int count = current.read(target, position);
      if (count < 0) {
        throw new EOFException("The file ends before byte " + position);
      }
      position += count;
    }
  }

  @Override
  public void prefetch(long offset, int length) {}

  @Override
  public void cancelPrefetch(long offset) {}

  @Override
  public void splitFailed(Throwable cause) throws Throwable {
    throw cause;
  }

  @Override
  public void checkCancelled() {
    if (Thread.currentThread().isInterrupted()) {
      throw new CancellationException("The thread was interrupted");
    }
  }

  @Override
  public void reserveMemory(long bytes) {}

  @Override
  public boolean tryReserveMemory(long bytes) {
    reserveMemory(bytes);
    return true;
  }

  @Override
  public int nextRecords(int slot, ByteBuffer target) {
    throw new UnsupportedOperationException("This host has only files");
  }

  @Override
  public String spillFolder() {
    return System.getProperty("java.io.tmpdir");
  }

  @Override
  public boolean keepSharedTable(long id, long bytes) {
    return false;
  }

  @Override
  public Literals evaluate(DeferredRows rows) {
    throw new UnsupportedOperationException("Only Spark can evaluate its expressions");
  }

  @Override
  public void releaseMemory(long bytes) {}

  @Override
  public void rebaseDays(int[] days) {
    throw needsSpark();
  }

  @Override
  public void rebaseMicros(String zoneOrNull, long[] micros) {
    throw needsSpark();
  }

  @Override
  public void close() throws IOException {
    if (current != null) {
      current.close();
      current = null;
    }
  }

  private static UnsupportedOperationException needsSpark() {
    return new UnsupportedOperationException(
        "Only Spark can convert ancient dates from the Julian calendar");
  }
}
