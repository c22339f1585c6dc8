package firesteel.spark.expr

import org.apache.spark.sql.catalyst.expressions._

private[expr] object Hashing extends Family("Hashes") {
  entry[Murmur3Hash]("hash") { case e => NativeOn("murmur3", e.children :+ Literal(e.seed)) }
  entry[XxHash64]("xxhash64") { case e => NativeOn("xxhash64", e.children :+ Literal(e.seed)) }
  always[BloomFilterMightContain]("", "might_contain")
}
