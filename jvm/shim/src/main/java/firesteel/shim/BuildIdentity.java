package firesteel.shim;

import java.io.ByteArrayOutputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;

/**
 * The version, and a hash of the files that define what the jar and the library say to each other.
 * build.rs works out the library's in the same way.
 */
final class BuildIdentity {
  /** Every file of the schema, by name, and then the Java sources. */
  private static final String[] CONTRACT = {
    "expressions.proto",
    "firesteel.proto",
    "operators.proto",
    "text.proto",
    "training.proto",
    "write.proto",
    "Natives.java",
    "Callbacks.java"
  };

  private static final long FNV_BASIS = 0xcbf29ce484222325L;
  private static final long FNV_PRIME = 0x100000001b3L;

  private BuildIdentity() {}

  static String ofJar() throws IOException {
    long hash = FNV_BASIS;
    for (String name : CONTRACT) {
      for (byte value : read(name)) {
        hash = (hash ^ (value & 0xff)) * FNV_PRIME;
      }
    }
    String version = new String(read("version"), StandardCharsets.UTF_8).trim();
    return version + "+" + Long.toHexString(hash);
  }

  private static byte[] read(String name) throws IOException {
    String resource = "/firesteel/contract/" + name;
    try (InputStream in = Resources.open(resource)) {
      if (in == null) {
        throw new FileNotFoundException(resource);
      }
      ByteArrayOutputStream out = new ByteArrayOutputStream();
      byte[] chunk = new byte[8192];
      for (int count = in.read(chunk); count >= 0; count = in.read(chunk)) {
        out.write(chunk, 0, count);
      }
      return out.toByteArray();
    }
  }
}
