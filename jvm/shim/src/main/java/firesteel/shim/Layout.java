package firesteel.shim;

/** How an Arrow format lays out its values, which decides the getters that may read them. */
enum Layout {
  NULL,
  BITS,
  ONE_BYTE,
  TWO_BYTES,
  FOUR_BYTES,
  EIGHT_BYTES,
  SIXTEEN_BYTES,
  BINARY,
  LIST,
  STRUCT;

  /** Knows the formats that firesteel.proto lists. */
  static Layout of(String format) {
    switch (format) {
      case "n":
        return NULL;
      case "b":
        return BITS;
      case "c":
        return ONE_BYTE;
      case "s":
        return TWO_BYTES;
      case "i":
      case "f":
      case "tdD":
      case "tiM":
        return FOUR_BYTES;
      case "l":
      case "g":
      case "tsu:":
      case "tsu:UTC":
      case "tDu":
      case "ttn":
        return EIGHT_BYTES;
      case "z":
        return BINARY;
      case "+l":
      case "+m":
        return LIST;
      case "+s":
        return STRUCT;
      default:
        return ofDecimal(format);
    }
  }

  private static Layout ofDecimal(String format) {
    if (format.startsWith("d:")) {
      String[] parts = format.split(",");
      if (parts.length == 2) {
        return SIXTEEN_BYTES;
      }
      if (parts.length == 3 && parts[2].equals("64")) {
        return EIGHT_BYTES;
      }
    }
    throw new IllegalStateException("The native library sent the unknown Arrow format " + format);
  }
}
