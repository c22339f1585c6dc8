//! Link settings and the build identity of the `firesteel` library.

use std::path::PathBuf;
use std::{env, fs, io};

const SCHEMA_FOLDER: &str = "native/plan/proto";
const JNI_SOURCES: [&str; 2] = [
    "jvm/shim/src/main/java/firesteel/shim/Natives.java",
    "jvm/shim/src/main/java/firesteel/shim/Callbacks.java",
];
const FNV_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
const FNV_PRIME: u64 = 0x0100_0000_01b3;

/// The files that define what the jar and the library say to each other. `BuildIdentity.java`
/// hashes the jar's copies in the same order, and refuses a library with another result.
fn contract() -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(SCHEMA_FOLDER)? {
        paths.push(entry?.path());
    }
    paths.retain(|path| path.extension().is_some_and(|it| it == "proto"));
    paths.sort();
    paths.extend(JNI_SOURCES.map(PathBuf::from));
    Ok(paths)
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={SCHEMA_FOLDER}");
    let mut hash = FNV_BASIS;
    for path in contract()? {
        println!("cargo::rerun-if-changed={}", path.display());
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
