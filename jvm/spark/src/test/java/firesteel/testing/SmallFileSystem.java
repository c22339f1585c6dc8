package firesteel.testing;

import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;

/** Local files under the scheme {@code small}, on a disk that is full once a file has 500 KB. */
public final class SmallFileSystem extends RawLocalFileSystem {
  private static final int MAX_FILE_BYTES = 500_000;

  @Override
  public URI getUri() {
    return URI.create("small:///");
  }

  @Override
  protected OutputStream createOutputStreamWithMode(
      Path path, boolean append, FsPermission permission) throws IOException {
    return new FilterOutputStream(super.createOutputStreamWithMode(path, append, permission)) {
      private long written;

      @Override
      public void write(byte[] bytes, int offset, int length) throws IOException {
        written += length;
        if (written > MAX_FILE_BYTES) {
          throw new IOException("No space left on device");
        }
        out.write(bytes, offset, length);
      }
    };
  }
}
