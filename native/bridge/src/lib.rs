//! The library that the JVM loads: `firesteel.shim.Natives`, implemented over the engine.
//!
//! Loading runs no code, and nothing here touches signals, starts a thread or keeps a `JNIEnv`.

mod allocator;
mod batch;
mod cpu;
mod entry_points;
mod fragment;
mod guard;
mod handle;
mod host;
mod java;
mod logging;

#[global_allocator]
static ALLOCATOR: allocator::Counting = allocator::Counting::new();
