package firesteel.testing;

import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import org.apache.xbean.asm9.ClassReader;
import org.apache.xbean.asm9.tree.AbstractInsnNode;
import org.apache.xbean.asm9.tree.ClassNode;
import org.apache.xbean.asm9.tree.FieldInsnNode;
import org.apache.xbean.asm9.tree.MethodInsnNode;
import org.apache.xbean.asm9.tree.MethodNode;
import org.apache.xbean.asm9.tree.TypeInsnNode;

/**
 * Prints each class, method or field that a jar uses and the class path lacks, and each abstract
 * method that it leaves undefined. The JVM would find these only on the path that reaches them.
 */
public final class Linkage {
  private final Map<String, ClassNode> classes = new HashMap<>();
  private final Set<String> faults = new TreeSet<>();

  public static void main(String[] arguments) throws Exception {
    Linkage linkage = new Linkage();
    List<ClassNode> own = new ArrayList<>();
    try (JarFile jar = new JarFile(arguments[0])) {
      for (JarEntry entry : Collections.list(jar.entries())) {
        String name = entry.getName();
        if (name.endsWith(".class") && !name.startsWith("firesteel/shaded/")) {
          own.add(linkage.read(name.substring(0, name.length() - ".class".length())));
        }
      }
    }
    for (ClassNode node : own) {
      linkage.dropIdleForwarders(node);
    }
    for (ClassNode node : own) {
      linkage.checkUses(node);
      linkage.checkAbstractMethods(node);
    }
    linkage.faults.forEach(System.out::println);
    System.out.println("checked " + own.size() + " classes");
  }

  /** Scala copies a trait's methods into a class. A Spark that lacks one never calls the copy. */
  private void dropIdleForwarders(ClassNode node) throws IOException {
    for (MethodNode method : new ArrayList<>(node.methods)) {
      for (AbstractInsnNode instruction : method.instructions.toArray()) {
        if (instruction instanceof MethodInsnNode) {
          MethodInsnNode call = (MethodInsnNode) instruction;
          if (call.name.equals(method.name + "$") && !has(call.owner, call.name + call.desc)) {
            node.methods.remove(method);
          }
        }
      }
    }
  }

  private void checkUses(ClassNode node) throws IOException {
    for (MethodNode method : node.methods) {
      for (AbstractInsnNode instruction : method.instructions.toArray()) {
        if (instruction instanceof MethodInsnNode) {
          MethodInsnNode call = (MethodInsnNode) instruction;
          require(node, call.owner, call.name + call.desc);
        } else if (instruction instanceof FieldInsnNode) {
          FieldInsnNode field = (FieldInsnNode) instruction;
          require(node, field.owner, field.name + field.desc);
        } else if (instruction instanceof TypeInsnNode) {
          require(node, ((TypeInsnNode) instruction).desc, null);
        }
      }
    }
  }

  private void require(ClassNode user, String owner, String member) throws IOException {
    // Arrays have no class file, and a method handle takes any descriptor.
    if (owner.startsWith("[") || owner.equals("java/lang/invoke/MethodHandle")) {
      return;
    }
    if (member == null ? read(owner) == null : !has(owner, member)) {
      faults.add(user.name + " uses " + owner + (member == null ? "" : "." + member));
    }
  }

  private boolean has(String owner, String member) throws IOException {
    ClassNode node = owner == null ? null : read(owner);
    if (node == null) {
      return false;
    }
    Set<String> declared = new HashSet<>();
    node.methods.forEach(method -> declared.add(method.name + method.desc));
    node.fields.forEach(field -> declared.add(field.name + field.desc));
    if (declared.contains(member) || member.startsWith("<init>")) {
      return declared.contains(member);
    }
    for (String implemented : node.interfaces) {
      if (has(implemented, member)) {
        return true;
      }
    }
    return has(node.superName, member);
  }

  private void checkAbstractMethods(ClassNode node) throws ClassNotFoundException {
    try {
      Class<?> loaded = Class.forName(node.name.replace('/', '.'), false, loader());
      for (Method method : loaded.getMethods()) {
        if (Modifier.isAbstract(method.getModifiers()) && !Modifier.isAbstract(node.access)) {
          faults.add(node.name + " lacks " + method);
        }
      }
    } catch (LinkageError error) {
      faults.add(node.name + " does not load: " + error);
    }
  }

  private ClassNode read(String name) throws IOException {
    if (!classes.containsKey(name)) {
      try (InputStream bytes = loader().getResourceAsStream(name + ".class")) {
        ClassNode node = bytes == null ? null : new ClassNode();
        if (node != null) {
          new ClassReader(bytes).accept(node, ClassReader.SKIP_DEBUG);
        }
        classes.put(name, node);
      }
    }
    return classes.get(name);
  }

  private static ClassLoader loader() {
    return Linkage.class.getClassLoader();
  }
}
