//! Sends `log` records to the JVM's `LogSink`.

use log::{LevelFilter, Log, Metadata, Record};

use crate::java;

struct JvmLogger;

impl Log for JvmLogger {
    fn enabled(&self, metadata: &Metadata) -> bool {
        // Sending a record uses the jni crate, so its own records could recurse.
        metadata.level() <= log::max_level() && !metadata.target().starts_with("jni::")
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            // A broken logger must not fail a query.
            let _ = java::log(record.level(), record.target(), &record.args().to_string());
        }
    }

    fn flush(&self) {}
}

pub fn install() {
    // This fails only when the logger is installed already.
    let _ = log::set_logger(&JvmLogger);
}

/// 0 is off, and 5 is everything.
pub fn set_level(level: usize) {
    log::set_max_level(LevelFilter::iter().nth(level).unwrap_or(LevelFilter::Trace));
}
