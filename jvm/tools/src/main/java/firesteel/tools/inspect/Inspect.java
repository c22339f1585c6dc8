package firesteel.tools.inspect;

import firesteel.plan.Survey;
import firesteel.shim.LoadException;
import firesteel.shim.NativeLibrary;
import firesteel.tools.schema.UnifiedSchema;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The {@code inspect} command. */
public final class Inspect {
  public static final String USAGE =
      "Usage: java -jar <jar> inspect [--verify] [--json] [--case-sensitive] [--truncate-nanos]"
          + " PATH...\n\n"
          + "Describes local Parquet files as one data set. The status is 0 if it reads, else 1.\n"
          + "  --verify          decode every page, not only the footers\n"
          + "  --json            print one JSON object\n"
          + "  --case-sensitive  match column names as spark.sql.caseSensitive does\n"
          + "  --truncate-nanos  accept nanoseconds, as the option truncateNanos does";

  private static final List<String> OPTIONS =
      Arrays.asList("--verify", "--json", "--case-sensitive", "--truncate-nanos");
  private static final int CANNOT_INSPECT = 2;

  private Inspect() {}

  /** Returns the exit status. */
  public static int run(List<String> arguments) {
    List<Path> roots;
    try {
      roots = roots(arguments);
    } catch (IllegalArgumentException e) {
      System.err.println("error: " + e.getMessage() + "\n\n" + USAGE);
      return CANNOT_INSPECT;
    }
    try {
      NativeLibrary.load();
      boolean caseSensitive = arguments.contains("--case-sensitive");
      Listing listing = new Listing(roots);
      Findings findings = survey(listing, false, Survey.newBuilder());
      // As in a scan, the schema comes from every file whose footer can be read.
      UnifiedSchema schema = findings.unify(caseSensitive);
      if (arguments.contains("--verify")) {
        // Whether a value converts depends on the other files' types.
        Survey.Builder values =
            Survey.newBuilder()
                .addAllUnifiedColumns(schema.columns())
                .setCaseSensitive(caseSensitive)
                .setTruncatesNanos(arguments.contains("--truncate-nanos"));
        findings = survey(listing, true, values);
      }
      if (arguments.contains("--json")) {
        System.out.println(JsonReport.of(findings, schema));
      } else {
        new TextReport(System.out, findings, schema).print();
      }
      return findings.isReadable(schema) ? 0 : 1;
    } catch (IOException | LoadException failure) {
      System.err.println("error: " + failure.getMessage());
      return CANNOT_INSPECT;
    }
  }

  private static Findings survey(Listing listing, boolean verifies, Survey.Builder survey) {
    Findings findings = new Findings(listing, verifies);
    try (Progress progress = new Progress(listing, verifies)) {
      new Surveyor(findings, progress, survey).run();
    }
    return findings;
  }

  private static List<Path> roots(List<String> arguments) {
    List<Path> roots = new ArrayList<>();
    for (String argument : arguments) {
      if (!argument.startsWith("-")) {
        roots.add(localPath(argument));
      } else if (!OPTIONS.contains(argument)) {
        throw new IllegalArgumentException("there is no option " + argument);
      }
    }
    if (roots.isEmpty()) {
      throw new IllegalArgumentException("a path is needed");
    }
    return roots;
  }

  private static Path localPath(String argument) {
    String local = argument.replaceFirst("^file:(//)?(?=/)", "");
    if (local.matches("[A-Za-z][\\w+.-]*://.*")) {
      throw new IllegalArgumentException(
          argument
              + " is not local. Mount or copy it, or read it with"
              + " spark.read.format(\"firesteel\"), which reports the same conflicts");
    }
    Path path = Paths.get(local);
    if (!Files.exists(path)) {
      throw new IllegalArgumentException(argument + " does not exist");
    }
    return path;
  }
}
