package firesteel.testing;

import org.apache.spark.sql.SparkSessionExtensions;
import scala.runtime.AbstractFunction1;
import scala.runtime.BoxedUnit;

/** A session extension of the user's own, which records that Spark applied it. */
public final class UsersExtension extends AbstractFunction1<SparkSessionExtensions, BoxedUnit> {
  private static volatile boolean applied;

  public static boolean wasApplied() {
    return applied;
  }

  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    applied = true;
    return BoxedUnit.UNIT;
  }
}
