//! Compiles the protobuf schema, with no `protoc` needed.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    prost_build::Config::new()
        .boxed(".firesteel.WindowFunction.kind.pick")
        .boxed(".firesteel.WindowFunction.kind.aggregate")
        .boxed(".firesteel.Scan.text")
        .boxed(".firesteel.TextScan.format.csv")
        .compile_fds(protox::compile(["operators.proto"], ["proto"])?)?;
    Ok(())
}
