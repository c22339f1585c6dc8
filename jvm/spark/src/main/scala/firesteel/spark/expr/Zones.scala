package firesteel.spark.expr

import java.nio.{ByteBuffer, ByteOrder}
import java.time.{Duration, Instant, ZoneId, ZoneOffset}

import scala.collection.concurrent.TrieMap

import org.apache.spark.sql.catalyst.expressions.{Literal, TimeZoneAwareExpression}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.{DataType, TimestampNTZType}

/** This JVM's time zone rules as a literal, in the form that the native `Zone` describes. */
private[expr] object Zones {

  /** The Gregorian calendar, and so a zone's last rule, repeats after these 400 years. */
  private val Cycle = Duration.ofDays(146097)
  private val Margin = Duration.ofDays(731)

  private val encoded = TrieMap.empty[ZoneId, Literal]

  def rules(zone: ZoneId): Literal = encoded.getOrElseUpdate(zone, encode(zone))

  /** The session's zone does not apply to timestamps without one. */
  def rules(expression: TimeZoneAwareExpression, dataType: DataType): Literal =
    rules(if (dataType == TimestampNTZType) ZoneOffset.UTC else expression.zoneId)

  /** The legacy formatters have a calendar and zone rules of their own. */
  def hasModernFormatters: Boolean =
    !SQLConf.get.getConfString(SQLConf.LEGACY_TIME_PARSER_POLICY.key).equalsIgnoreCase("LEGACY")

  private def encode(zone: ZoneId): Literal = {
    val rules = zone.getRules
    val history = rules.getTransitions
    val lastListed =
      if (history.isEmpty) Instant.EPOCH else history.get(history.size - 1).getInstant
    val repeatsFrom = lastListed.plus(Margin)
    val end = repeatsFrom.plus(Cycle).plus(Margin)
    val beginning = Instant.EPOCH.minus(Cycle)
    val changes = Iterator
      .iterate(rules.nextTransition(beginning))(change => rules.nextTransition(change.getInstant))
      .takeWhile(change => change != null && change.getInstant.isBefore(end))
      .flatMap(change => Seq(change.toEpochSecond, change.getOffsetAfter.getTotalSeconds.toLong))
    val words =
      Array(
        repeatsFrom.getEpochSecond,
        rules.getOffset(beginning).getTotalSeconds.toLong
      ) ++ changes
    val bytes = ByteBuffer.allocate(8 * words.length).order(ByteOrder.LITTLE_ENDIAN)
    bytes.asLongBuffer.put(words)
    Literal(bytes.array)
  }
}
