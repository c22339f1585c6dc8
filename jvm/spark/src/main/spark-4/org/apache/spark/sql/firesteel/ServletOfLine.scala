package org.apache.spark.sql.firesteel

/** The servlet API of Spark 4's web UI. */
private object ServletOfLine {
  type Request = jakarta.servlet.http.HttpServletRequest
}
