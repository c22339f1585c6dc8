package firesteel.spark.common

import java.lang.reflect.{Constructor, Executable, InvocationTargetException, Method}

/**
 * Classes that Firesteel is not compiled against, and that may be in another class loader.
 *
 * Members are found by their name and the simple names of their parameters' classes. A missing one
 * throws a `ReflectiveOperationException`, so look them all up before relying on any.
 */
final class Library(loader: ClassLoader) {
  import Library._

  def method[T](className: String, name: String, parameters: String*): Member[T] = {
    val owner = load(className)
    val hidden = Iterator
      .iterate[Class[_]](owner)(_.getSuperclass)
      .takeWhile(_ != null)
      .flatMap(_.getDeclaredMethods)
    val methods = (owner.getMethods.iterator ++ hidden).filter(_.getName == name)
    val found: Method = choose(methods, s"$className.$name", parameters)
    new Member((target, arguments) => found.invoke(target, arguments: _*))
  }

  def constructor(className: String, parameters: String*): Member[AnyRef] = {
    val constructors = load(className).getDeclaredConstructors.iterator
    val found = choose[Constructor[_]](constructors, s"new $className", parameters)
    new Member((_, arguments) => found.newInstance(arguments: _*))
  }

  /** The instance of a Scala `object`. */
  def module(className: String): AnyRef = load(className).getField("MODULE$").get(null)

  def load(className: String): Class[_] = Class.forName(className, false, loader)
}

object Library {

  /** A method or a constructor. What it throws arrives unchanged. */
  final class Member[T](invoke: (AnyRef, Seq[AnyRef]) => Any) {
    def apply(target: AnyRef, arguments: AnyRef*): T =
      try invoke(target, arguments).asInstanceOf[T]
      catch { case wrapper: InvocationTargetException => throw wrapper.getCause }

    def static(arguments: AnyRef*): T = apply(null, arguments: _*)
  }

  /** Makes `api` once for each class that it is asked about, or says what the library lacks. */
  final class Cache[T](name: String, api: Library => T) extends ClassValue[Either[String, T]] {
    override def computeValue(member: Class[_]): Either[String, T] =
      try Right(api(new Library(member.getClassLoader)))
      catch {
        case missing @ (_: ReflectiveOperationException | _: LinkageError) =>
          Left(s"this version of $name lacks ${missing.getMessage}")
      }
  }

  /** Such as "1.10" for "1.10.2". */
  def minorVersion(version: String): String = version.split('.').take(2).mkString(".")

  private def choose[T <: Executable](among: Iterator[T], name: String, parameters: Seq[String]) = {
    val found = among
      .find(_.getParameterTypes.map(_.getSimpleName).toSeq == parameters)
      .getOrElse(throw new NoSuchMethodException(parameters.mkString(s"$name(", ", ", ")")))
    found.setAccessible(true)
    found
  }
}
