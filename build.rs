//! Link settings and the build identity of the `firesteel` library.

use std::{env, fs, io};

/// The files that define what the jar and the library say to each other. `BuildIdentity.java`
/// hashes the jar's copies in the same way, and refuses a library with another result.
const CONTRACT: [&str; 6] = [
    "native/plan/proto/expressions.proto",
    "native/plan/proto/firesteel.proto",
    "native/plan/proto/operators.proto",
    "native/plan/proto/training.proto",
    "jvm/shim/src/main/java/firesteel/shim/Natives.java",
    "jvm/shim/src/main/java/firesteel/shim/Callbacks.java",
];
const FNV_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
const FNV_PRIME: u64 = 0x0100_0000_01b3;

fn main() -> io::Result<()> {
    let mut hash = FNV_BASIS;
    for path in CONTRACT {
        println!("cargo::rerun-if-changed={path}");
        for byte in fs::read(path)? {
            hash = (hash ^ u64::from(byte)).wrapping_mul(FNV_PRIME);
        }
    }
    println!("cargo::rustc-env=FIRESTEEL_BUILD_IDENTITY={}+{hash:x}", env!("CARGO_PKG_VERSION"));

    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        // HotSpot answers an executable stack by changing the protection of every thread's stack.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,noexecstack");
    }
    Ok(())
}
