package firesteel.testing;

import java.security.PrivilegedAction;
import java.util.Iterator;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;

/** Runs tasks as another Hadoop user than the process's. */
public final class Impersonation {
  private Impersonation() {}

  public static void readAs(String user, RDD<InternalRow> rows) {
    rows.toJavaRDD()
        .foreachPartition(
            partition ->
                UserGroupInformation.createRemoteUser(user)
                    .doAs((PrivilegedAction<Void>) () -> drain(partition)));
  }

  private static Void drain(Iterator<InternalRow> rows) {
    while (rows.hasNext()) {
      rows.next();
    }
    return null;
  }
}
