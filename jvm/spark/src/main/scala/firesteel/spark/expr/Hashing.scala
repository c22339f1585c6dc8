package firesteel.spark.expr

import org.apache.spark.sql.catalyst.expressions._

private[expr] object Hashing extends Family("Hashes") {
  infallible[Murmur3Hash]("hash").callsOn("murmur3") { case e => e.children :+ Literal(e.seed) }
  // It chooses a row's bucket, and differs only for collated strings, which no kernel is given.
  infallibleByName("CollationAwareMurmur3Hash", "").callsOn("murmur3") {
    case e: HashExpression[_] =>
      e.children :+ Literal(e.seed)
  }
  infallible[XxHash64]("xxhash64").callsOn("xxhash64") { case e => e.children :+ Literal(e.seed) }
  infallible[Md5]("md5").always("md5")
  infallible[Sha1]("sha1, sha").always("sha1")
  infallible[Sha2]("sha2", "with a constant, valid length")
    .callsIf("sha2")(e => IntegerLiteral.unapply(e.right).exists(Set(0, 224, 256, 384, 512)))
  infallible[Crc32]("crc32").always("crc32")
  infallible[BloomFilterMightContain]("").always("might_contain")
}
