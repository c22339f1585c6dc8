package org.apache.spark.sql.execution.python.firesteel

import org.apache.spark.api.python.ChainedPythonFunctions
import org.apache.spark.sql.execution.python.ArrowPythonRunner

/** Spark 4.1 takes the profiler as an argument. */
private[firesteel] abstract class ArrowRunnerOfLine(call: PythonCall, worker: WorkerSettings)
    extends ArrowPythonRunner(
      Seq(ChainedPythonFunctions(Seq(call.udf.func)) -> call.udf.resultId.id),
      call.evalType,
      Array(Array(0)),
      call.inputSchema,
      call.timeZone,
      false,
      call.workerConf,
      call.metrics,
      worker.artifacts,
      worker.logsTo,
      worker.profiler
    )
