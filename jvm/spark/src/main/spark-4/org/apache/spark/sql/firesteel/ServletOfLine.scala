package org.apache.spark.sql.firesteel

/** The servlet API of Spark 4's web UI. */
private[firesteel] object ServletOfLine {
  type Request = jakarta.servlet.http.HttpServletRequest
}
