package firesteel.shim;

/** A copy of the types in a C Data {@code ArrowSchema}, so it outlives the struct. */
final class ArrowSchema {
  // Field offsets on a 64-bit platform.
  private static final int FORMAT = 0;
  private static final int N_CHILDREN = 32;
  private static final int CHILDREN = 40;
  private static final int DICTIONARY = 48;
  private static final int RELEASE = 56;

  final String format;
  final Layout layout;
  final ArrowSchema[] children;
  final ArrowSchema dictionary;

  ArrowSchema(long address) {
    format = AddressSpace.getString(AddressSpace.getLong(address + FORMAT));
    layout = Layout.of(format);
    children = new ArrowSchema[(int) AddressSpace.getLong(address + N_CHILDREN)];
    long pointers = AddressSpace.getLong(address + CHILDREN);
    for (int i = 0; i < children.length; i++) {
      children[i] = new ArrowSchema(AddressSpace.getLong(pointers + (long) i * Long.BYTES));
    }
    long values = AddressSpace.getLong(address + DICTIONARY);
    dictionary = values == 0 ? null : new ArrowSchema(values);
  }

  static boolean isReleased(long address) {
    return AddressSpace.getLong(address + RELEASE) == 0;
  }
}
