package firesteel.spark.python

import java.io.{DataInputStream, IOException}
import java.net.{InetAddress, InetSocketAddress}
import java.nio.ByteBuffer
import java.nio.channels.{SelectionKey, Selector, ServerSocketChannel, SocketChannel}
import java.nio.charset.StandardCharsets.US_ASCII
import java.security.{MessageDigest, SecureRandom}

/** A loopback socket for one reader, who must first send the [[secret]]. */
private final class ReaderSocket extends AutoCloseable {
  private val ConnectMillis = 60000
  private val GreetingMillis = 2000

  private val server = ServerSocketChannel.open()
  private val selector = Selector.open()
  private val buffer = ByteBuffer.allocateDirect(256 << 10)
  private var reader: Option[SocketChannel] = None

  server.bind(new InetSocketAddress(InetAddress.getLoopbackAddress, 0))

  val host: String = server.socket.getInetAddress.getHostAddress
  val port: Int = server.socket.getLocalPort
  val secret: String = {
    val random = new Array[Byte](32)
    new SecureRandom().nextBytes(random)
    random.map(byte => f"$byte%02x").mkString
  }

  /** Turns others away until the reader comes, and then stops listening. */
  def accept(): Unit = {
    server.socket.setSoTimeout(ConnectMillis)
    while (reader.isEmpty) {
      val caller = server.socket.accept().getChannel
      if (knowsSecret(caller)) reader = Some(caller) else caller.close()
    }
    server.close()
    reader.foreach(_.configureBlocking(false).register(selector, SelectionKey.OP_WRITE))
  }

  /** Runs `meanwhile` about every `millis` for as long as the reader has no room. */
  def write(bytes: Array[Byte], millis: Long)(meanwhile: => Unit): Unit =
    for (channel <- reader; start <- 0 until bytes.length by buffer.capacity) {
      buffer.clear()
      buffer.put(bytes, start, math.min(buffer.capacity, bytes.length - start)).flip()
      channel.write(buffer)
      while (buffer.hasRemaining) {
        if (selector.select(millis) == 0) meanwhile
        if (Thread.interrupted()) throw new InterruptedException
        selector.selectedKeys.clear()
        channel.write(buffer)
      }
    }

  override def close(): Unit = {
    selector.close()
    server.close()
    reader.foreach(_.close())
  }

  private def knowsSecret(caller: SocketChannel): Boolean =
    try {
      val offered = new Array[Byte](secret.length)
      caller.socket.setSoTimeout(GreetingMillis)
      new DataInputStream(caller.socket.getInputStream).readFully(offered)
      MessageDigest.isEqual(offered, secret.getBytes(US_ASCII))
    } catch { case _: IOException => false }
}
