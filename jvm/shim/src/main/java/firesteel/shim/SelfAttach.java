package firesteel.shim;

import java.io.File;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;

/**
 * Runs jstack on this JVM. The first attach starts the listener with a SIGQUIT, so it fails if that
 * signal is blocked, which comparing handlers cannot show.
 */
final class SelfAttach {
  private static final int TIMEOUT_SECONDS = 60;

  private final File jstack;
  private final boolean first;

  private SelfAttach(File jstack) {
    this.jstack = jstack;
    first =
        Thread.getAllStackTraces().keySet().stream()
            .noneMatch(thread -> thread.getName().equals("Attach Listener"));
  }

  /** Returns null if this Java has no jstack. */
  static SelfAttach find() {
    // On JDK 8, java.home is the JRE inside the JDK.
    for (String path : new String[] {"bin/jstack", "../bin/jstack"}) {
      File jstack = new File(System.getProperty("java.home"), path);
      if (jstack.canExecute()) {
        return new SelfAttach(jstack);
      }
    }
    return null;
  }

  /** Whether the listener has yet to start, so that attaching needs the signal. */
  boolean isFirst() {
    return first;
  }

  /** Throws unless jstack prints this thread's stack. */
  void dumpThreads() throws IOException {
    String pid = ManagementFactory.getRuntimeMXBean().getName().split("@")[0];
    Path log = Files.createTempFile("firesteel-jstack-", ".txt");
    try {
      await(
          new ProcessBuilder(jstack.getPath(), pid)
              .redirectErrorStream(true)
              .redirectOutput(log.toFile())
              .start());
      String output = new String(Files.readAllBytes(log), StandardCharsets.UTF_8);
      if (!output.contains(SelfAttach.class.getName() + ".dumpThreads")) {
        throw new IOException(
            "jstack failed: " + output.split("\n\\s+at ")[0].trim().replace('\n', ' '));
      }
    } finally {
      Files.deleteIfExists(log);
    }
  }

  private static void await(Process child) throws IOException {
    try {
      if (!child.waitFor(TIMEOUT_SECONDS, TimeUnit.SECONDS)) {
        throw new IOException("jstack did not finish in " + TIMEOUT_SECONDS + " seconds");
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted while waiting for jstack");
    } finally {
      child.destroyForcibly();
    }
  }
}
