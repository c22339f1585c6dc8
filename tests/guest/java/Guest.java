import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.channels.FileChannel;
import java.nio.file.Paths;
import java.util.concurrent.Callable;

/** The JVM under test. It runs one command for each line of its input, and prints "@answer ...". */
public final class Guest {
  static native String snapshot();

  private static native int sum();

  private int field;

  public static void main(String[] arguments) throws Exception {
    Thread.currentThread().setName("guest-main");
    Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("@shutdown hook")));
    // The JDK installs a signal handler when it first uses a channel, which is not a library's
    // doing.
    try (FileChannel channel = FileChannel.open(Paths.get("/dev/null"))) {
      channel.size();
    }
    System.out.println("@started");
    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in));
    for (String line = commands.readLine(); line != null; line = commands.readLine()) {
      String[] words = line.split("\t");
      System.out.println("\n@answer " + attempt(() -> run(words)).replace('\n', '\t'));
    }
    System.exit(0);
  }

  private static Object run(String[] words) throws Exception {
    switch (words[0]) {
      case "load":
        System.load(words[1]);
        return "ok";
      case "state":
        return snapshot();
      case "sum":
        return sum();
      case "null":
        return readThroughNull();
      case "overflow":
        return overflow();
      case "scan":
        return new ShimWork(words[1]).call();
      case "scan-in-new-loader":
        return scanInNewLoader(words[1]);
      case "start-query":
        return SparkWork.start(words[1]);
      case "task-state":
        return SparkWork.stateOfTask();
      default:
        throw new IllegalArgumentException(words[0]);
    }
  }

  private static String attempt(Callable<Object> work) {
    try {
      return String.valueOf(work.call());
    } catch (Throwable thrown) {
      return thrown.toString();
    }
  }

  // Compiled code has no null check: it relies on the JVM's fault handler.
  private static String readThroughNull() {
    Guest guest = new Guest();
    for (int i = 0; i < 100_000; i++) {
      guest.field += read(guest);
    }
    try {
      return "read " + read(null);
    } catch (NullPointerException expected) {
      return "caught";
    }
  }

  private static int read(Guest guest) {
    return guest.field;
  }

  private static String overflow() {
    try {
      return "reached " + descend(0);
    } catch (StackOverflowError expected) {
      return "caught";
    }
  }

  private static int descend(int depth) {
    return depth < 0 ? 0 : descend(depth + 1) + 1;
  }

  private static Object scanInNewLoader(String file) throws Exception {
    String[] entries = System.getProperty("java.class.path").split(File.pathSeparator);
    URL[] urls = new URL[entries.length];
    for (int i = 0; i < urls.length; i++) {
      urls[i] = new File(entries[i]).toURI().toURL();
    }
    try (URLClassLoader loader = new URLClassLoader(urls, null)) {
      Object work = loader.loadClass("ShimWork").getConstructor(String.class).newInstance(file);
      return ((Callable<?>) work).call();
    } finally {
      System.gc();
    }
  }
}
