package firesteel.shim;

import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.net.URLConnection;

/** Files in the jar. */
final class Resources {
  private Resources() {}

  /** Returns null if there is no such file. */
  static InputStream open(String name) throws IOException {
    URL url = Resources.class.getResource(name);
    if (url == null) {
      return null;
    }
    // The JDK shares cached jars between class loaders, so closing one loader would end this read.
    URLConnection connection = url.openConnection();
    connection.setUseCaches(false);
    return connection.getInputStream();
  }
}
