package firesteel.tools.inspect;

import firesteel.plan.Field;
import firesteel.plan.FileSurvey;
import firesteel.plan.Fragment;
import firesteel.plan.Operator;
import firesteel.plan.Survey;
import firesteel.plan.TypeKind;
import firesteel.shim.Batch;
import firesteel.shim.FiresteelException;
import firesteel.shim.LocalFileHost;
import firesteel.shim.NativeFragment;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Collections;

/** Reads the schema and the sizes of each file in a listing, on all cores. */
final class Surveyor {
  private final Findings findings;
  private final Progress progress;
  private final byte[] plan;

  Surveyor(Findings findings, Progress progress, Survey.Builder survey) {
    this.findings = findings;
    this.progress = progress;
    Survey.Depth depth = findings.verified ? Survey.Depth.DEPTH_PAGES : Survey.Depth.DEPTH_SIZES;
    Operator.Builder root =
        Operator.newBuilder()
            .setSurvey(survey.setDepth(depth))
            .addOutput(Field.newBuilder().setKind(TypeKind.TYPE_KIND_BINARY));
    plan = Fragment.newBuilder().setRoot(root).build().toByteArray();
  }

  void run() {
    findings.listing.files.entrySet().parallelStream()
        .forEach(file -> survey(file.getKey(), file.getValue()));
  }

  /** Each file has its own fragment, so that no failure can keep the others from being checked. */
  private void survey(Path file, long size) {
    ProgressHost host = new ProgressHost(file, size);
    try {
      findings.add(runPlan(host));
    } catch (FiresteelException failure) {
      String cause = failure.getMessage().replace("Cannot read " + file + ": ", "");
      findings.addUnreadable(file.toString(), cause);
    } catch (IOException failure) {
      findings.addUnreadable(file.toString(), failure.toString());
    }
    progress.advance(1, host.unread);
  }

  private FileSurvey runPlan(LocalFileHost host) throws IOException {
    try (NativeFragment fragment = NativeFragment.open(plan, host);
        Batch row = fragment.next()) {
      return FileSurvey.parseFrom(row.column(0).getBytes(0));
    } finally {
      host.close();
    }
  }

  /** Reads one file, and advances the progress bar as it goes. */
  private final class ProgressHost extends LocalFileHost {
    long unread;

    ProgressHost(Path file, long size) {
      super(Collections.singletonList(file));
      unread = size;
    }

    @Override
    public void read(long offset, ByteBuffer target) throws IOException {
      long length = Math.min(unread, target.remaining());
      super.read(offset, target);
      unread -= length;
      progress.advance(0, length);
    }

    // The values are only counted, so their calendar does not matter.
    @Override
    public void rebaseDays(int[] days) {}

    @Override
    public void rebaseMicros(String zoneOrNull, long[] micros) {}
  }
}
