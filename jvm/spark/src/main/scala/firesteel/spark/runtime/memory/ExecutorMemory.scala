package firesteel.spark.runtime.memory

import scala.collection.mutable

import firesteel.plan.MemoryLimits
import org.apache.spark.{SparkConf, TaskContext}
import org.apache.spark.sql.firesteel.SparkInternals

/** An executor's native memory: its budget, the accounts of its tasks, and its shared tables. */
final class ExecutorMemory(conf: SparkConf) {
  private val isOffHeap = conf.getBoolean("spark.memory.offHeap.enabled", defaultValue = false)

  private[memory] val size: BudgetSize = {
    val offHeap = "spark.memory.offHeap.size"
    if (isOffHeap) BudgetSize(conf.getSizeAsBytes(offHeap), offHeap)
    else BudgetSize.of(conf, Runtime.getRuntime.maxMemory)
  }

  private[memory] val budget: Budget = new Budget(size.bytes, () => tables.evictOne())
  private[memory] val trimmer = new Trimmer(size.bytes, () => synchronized(accounts.isEmpty))

  val tables: SharedTables = new SharedTables(budget, size.bytes, isOffHeap, trimmer)

  /** By Spark's id of the task. It has several when one fragment feeds another. */
  private val accounts = mutable.Map.empty[Long, List[MemoryAccount]]
  private var mostTasks = SparkInternals.taskSlots(conf)

  /** An account for one fragment, whose joins share tables made of these broadcasts, by id. */
  def open(task: TaskContext, sources: Seq[(Long, AnyRef)]): MemoryAccount = {
    sources.foreach { case (id, source) => tables.startUsing(id, source) }
    synchronized {
      val others = accounts.getOrElse(task.taskAttemptId(), Nil)
      val memory = others.headOption.fold(start(task))(_.task)
      val account = new MemoryAccount(this, memory, task.taskAttemptId(), sources.map(_._1))
      accounts(account.attempt) = account :: others
      mostTasks = math.max(mostTasks, accounts.size)
      account
    }
  }

  private[memory] def limitsOf(task: TaskMemory): MemoryLimits = {
    val share = synchronized(math.max(size.bytes / mostTasks, 1))
    MemoryLimits.newBuilder.setTask(task.id).setBudgetBytes(size.bytes).setShareBytes(share).build
  }

  private[memory] def closed(account: MemoryAccount): Unit = synchronized {
    val others = accounts.remove(account.attempt).getOrElse(Nil).filter(_ ne account)
    if (others.nonEmpty) accounts(account.attempt) = others else budget.remove(account.task)
    if (accounts.isEmpty) trimmer.noteIdle()
  }

  private def start(task: TaskContext): TaskMemory = {
    val manager = Some(SparkInternals.memoryManager(task)).filter(_ => isOffHeap)
    val memory =
      new TaskMemory(manager, task.getLocalProperty(ExecutorMemory.GivesWayKey) != "true")
    budget.add(memory)
    memory
  }
}

object ExecutorMemory {

  /**
   * A property of jobs whose tasks fail where others would go beyond the budget. Their owner then
   * runs fewer at once.
   */
  val GivesWayKey = "firesteel.memory.givesWay"
}
