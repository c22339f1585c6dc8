package firesteel.spark.plugin

/** What an executor tells the driver, as arrays of strings: Spark's RPC may not see our classes. */
private[plugin] object Messages {

  /** With the cause. */
  val LoadFailed = "loadFailed"

  /** With the executor's id. The answer is a number of MiB, or -1 for the default. */
  val ProfileOverhead = "profileOverhead"
}
