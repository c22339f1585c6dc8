package firesteel.spark.io

import java.security.PrivilegedAction
import java.util.concurrent.{FutureTask, LinkedBlockingQueue, ThreadPoolExecutor, TimeUnit}
import java.util.concurrent.atomic.AtomicInteger

import org.apache.hadoop.security.UserGroupInformation

/** The threads that read ahead for all of an executor's tasks. They end when idle. */
final class ReadAheadPool(threads: Int) {
  private val started = new AtomicInteger

  // The queue needs no limit of its own, since each scan bounds what it has outstanding.
  private val executor = new ThreadPoolExecutor(
    threads,
    threads,
    30,
    TimeUnit.SECONDS,
    new LinkedBlockingQueue[Runnable],
    (work: Runnable) => {
      val thread = new Thread(work, s"firesteel-read-ahead-${started.incrementAndGet()}")
      thread.setDaemon(true)
      thread
    }
  )
  executor.allowCoreThreadTimeOut(true)

  private[io] def isSaturated: Boolean = executor.getActiveCount >= threads

  /** Queues `read`, to run with the calling thread's Hadoop user and class loader. */
  private[io] def submit(read: FutureTask[_]): Unit = {
    val user = UserGroupInformation.getCurrentUser
    val loader = Thread.currentThread.getContextClassLoader
    executor.execute { () =>
      Thread.currentThread.setContextClassLoader(loader)
      user.doAs(new PrivilegedAction[Unit] { override def run(): Unit = read.run() })
    }
  }
}
