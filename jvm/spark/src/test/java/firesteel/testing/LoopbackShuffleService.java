package firesteel.testing;

import java.util.Collections;
import org.apache.spark.network.TransportContext;
import org.apache.spark.network.shuffle.ExternalBlockHandler;
import org.apache.spark.network.util.MapConfigProvider;
import org.apache.spark.network.util.TransportConf;

/** Spark's external shuffle service. The one in a worker would listen on every interface. */
public final class LoopbackShuffleService {
  private LoopbackShuffleService() {}

  public static void main(String[] arguments) throws Exception {
    TransportConf conf = new TransportConf("shuffle", MapConfigProvider.EMPTY);
    try (TransportContext context =
        new TransportContext(conf, new ExternalBlockHandler(conf, null))) {
      context.createServer("127.0.0.1", Integer.parseInt(arguments[0]), Collections.emptyList());
      Thread.currentThread().join();
    }
  }
}
