package firesteel.spark.expr

import java.util.Locale

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.objects.{Invoke, StaticInvoke}

/** Spark 4 replaces most of these by calls of helpers, which have the same switch. */
private[expr] object Encodings extends Family("Encodings and URLs") {
  private val Decoded = Seq("UTF-8", "US-ASCII", "ISO-8859-1")
  private val Encoded = Decoded ++ Seq("UTF-16BE", "UTF-16LE")
  private val UrlParts = "PROTOCOL|AUTHORITY|USERINFO|HOST|FILE|PATH|QUERY|REF"

  fallible[StaticInvoke]("base64", name = "Base64").callsIf("base64") { e =>
    Helper.calls("Base64", "encode", e) && e.arguments(1).isInstanceOf[Literal]
  }
  fallible[UnBase64]("unbase64").always("unbase64")
  fallible[Unhex]("unhex").always("unhex")

  fallible[Encode]("encode", s"to ${Encoded.mkString(", ")}")
    .callsIf("encode")(names(Encoded))
  fallible[StaticInvoke]("", name = "Encode")
    .callsIf("encode")(e => Helper.calls("Encode", "encode", e) && names(Encoded)(e))
  fallible[StringDecode]("decode", s"from ${Decoded.mkString(", ")}")
    .callsIf("decode")(names(Decoded))
  fallible[StaticInvoke]("", name = "StringDecode")
    .callsIf("decode")(e => Helper.calls("StringDecode", "decode", e) && names(Decoded)(e))

  fallible[StaticInvoke]("url_encode", name = "UrlEncode")
    .callsIf("url_encode")(Helper.calls("UrlCodec", "encode", _))
  fallible[StaticInvoke]("url_decode, try_url_decode", name = "UrlDecode")
    .callsIf("url_decode")(Helper.calls("UrlCodec", "decode", _))
  fallible[ParseUrl](
    "parse_url, try_parse_url",
    "with a constant part, and a key of word characters"
  )
    .callsIf("url_part")(e => isPlainPart(e.children.tail))
  fallible[Invoke]("", name = "ParseUrl").callsIf("url_part") { e =>
    Helper.named("url.ParseUrlEvaluator", e).isDefined && isPlainPart(e.arguments.tail)
  }

  /** Whether the second argument is one of these character sets. */
  private def names(charsets: Seq[String])(e: Expression): Boolean =
    ConstantText
      .unapply(e.children(1))
      .exists(name => name.forall(_ < 128) && charsets.contains(name.toUpperCase(Locale.ROOT)))

  /** Spark makes a regular expression of the key. */
  private def isPlainPart(arguments: Seq[Expression]): Boolean = arguments match {
    case Seq(ConstantText(part))                       => part.matches(UrlParts)
    case Seq(ConstantText("QUERY"), ConstantText(key)) => key.matches("""[\w-]+""")
    case _                                             => false
  }
}
