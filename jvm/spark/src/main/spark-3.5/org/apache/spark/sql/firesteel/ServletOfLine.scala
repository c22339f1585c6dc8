package org.apache.spark.sql.firesteel

/** The servlet API of Spark 3.5's web UI. */
private[firesteel] object ServletOfLine {
  type Request = javax.servlet.http.HttpServletRequest
}
