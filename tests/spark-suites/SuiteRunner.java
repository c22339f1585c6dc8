import firesteel.shim.NativeLibrary;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.scalatest.Args;
import org.scalatest.Reporter;
import org.scalatest.Suite;
import org.scalatest.events.Event;
import org.scalatest.events.TestFailed;
import org.scalatest.events.TestStarting;
import org.scalatest.events.TestSucceeded;
import scala.Option;

/** Runs Spark's suites, and sorts each test into passed, passed natively, excluded or failed. */
public final class SuiteRunner implements Reporter {
  private static final String PACKAGE = "org.apache.spark.sql.execution.datasources.";

  private enum Outcome {
    PASSED,
    NATIVE,
    FAILED
  }

  /** By "Suite: test". */
  private final Map<String, Outcome> outcomes = new TreeMap<>();

  private final List<String> exclusions;
  private final Path record;
  private long nativeBytesAtStart;

  private SuiteRunner(Path folder, Path record) throws IOException {
    exclusions = entries(folder.resolve("exclusions.txt"));
    this.record = record;
  }

  /** Takes this folder, the file of outcomes, and then --failed, or names of suites, or nothing. */
  public static void main(String[] arguments) throws Exception {
    Path folder = Path.of(arguments[0]);
    SuiteRunner runner = new SuiteRunner(folder, Path.of(arguments[1]));
    List<String> chosen = List.of(arguments).subList(2, arguments.length);
    if (!chosen.isEmpty()) {
      runner.loadOutcomes();
    }
    for (String suite : entries(folder.resolve("suites.txt"))) {
      String name = suite.substring(suite.lastIndexOf('.') + 1);
      if (chosen.contains("--failed")) {
        for (String test : runner.unexpectedFailures()) {
          if (test.startsWith(name + ": ")) {
            runner.run(suite, Option.apply(test.substring(name.length() + 2)));
          }
        }
      } else if (chosen.isEmpty() || chosen.contains(name)) {
        runner.run(suite, Option.empty());
      }
    }
    // Spark's suites leave threads behind.
    System.exit(runner.summarize() ? 0 : 1);
  }

  private void run(String name, Option<String> test) throws Exception {
    if (SuiteRunner.class.getResource("/" + (PACKAGE + name).replace('.', '/') + ".class") == null) {
      return;
    }
    System.out.println("Running " + name + " " + test.getOrElse(() -> ""));
    Suite suite = (Suite) Class.forName(PACKAGE + name).getConstructor().newInstance();
    Args defaults =
        new Args(
            this,
            Args.apply$default$2(),
            Args.apply$default$3(),
            Args.apply$default$4(),
            Args.apply$default$5(),
            Args.apply$default$6(),
            Args.apply$default$7(),
            Args.apply$default$8(),
            Args.apply$default$9(),
            Args.apply$default$10());
    suite.run(test, defaults).waitUntilCompleted();
    List<String> lines = new ArrayList<>();
    outcomes.forEach((key, outcome) -> lines.add(outcome + "\t" + key));
    Files.write(record, lines);
  }

  @Override
  public void apply(Event event) {
    if (event instanceof TestStarting) {
      NativeLibrary.resetPeak();
      nativeBytesAtStart = NativeLibrary.memory().peakHeapBytes();
    } else if (event instanceof TestSucceeded passed) {
      // The library allocates only when it runs a fragment.
      boolean ranNatively = NativeLibrary.memory().peakHeapBytes() > nativeBytesAtStart;
      outcomes.put(
          key(passed.suiteName(), passed.testName()),
          ranNatively ? Outcome.NATIVE : Outcome.PASSED);
    } else if (event instanceof TestFailed failed) {
      String key = key(failed.suiteName(), failed.testName());
      outcomes.put(key, Outcome.FAILED);
      if (!exclusions.contains(key)) {
        System.out.println("FAILED " + key + "\n" + failed.message().indent(4));
        failed.throwable().foreach(this::printOrigin);
      }
    }
  }

  private Void printOrigin(Throwable failure) {
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      System.out.println("    from " + cause.toString().lines().findFirst().orElse(""));
    }
    return null;
  }

  private boolean summarize() {
    List<String> failures = unexpectedFailures();
    failures.forEach(test -> System.out.println("Failed: " + test));
    long nativeCount = count(Outcome.NATIVE);
    System.out.printf(
        "%d passed, %d of them with native code; %d excluded; %d failed%n",
        count(Outcome.PASSED) + nativeCount,
        nativeCount,
        count(Outcome.FAILED) - failures.size(),
        failures.size());
    return failures.isEmpty() && nativeCount > 0;
  }

  private long count(Outcome outcome) {
    return outcomes.values().stream().filter(outcome::equals).count();
  }

  private List<String> unexpectedFailures() {
    return outcomes.keySet().stream()
        .filter(key -> outcomes.get(key) == Outcome.FAILED && !exclusions.contains(key))
        .toList();
  }

  private void loadOutcomes() throws IOException {
    if (Files.exists(record)) {
      for (String line : Files.readAllLines(record)) {
        String[] parts = line.split("\t", 2);
        outcomes.put(parts[1], Outcome.valueOf(parts[0]));
      }
    }
  }

  private static String key(String suite, String test) {
    return suite + ": " + test.replace('\n', ' ');
  }

  private static List<String> entries(Path file) throws IOException {
    return Files.readAllLines(file).stream()
        .filter(line -> !line.isBlank() && !line.startsWith("#"))
        .toList();
  }
}
