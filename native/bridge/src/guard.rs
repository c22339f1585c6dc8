//! Turns every error and panic into a Java exception.

use std::any::Any;
use std::cell::Cell;
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};

use firesteel_plan::{Error, FailureKind};
use jni::objects::{Global, JThrowable};
use jni::{Env, EnvUnowned, Outcome};

use crate::java;

/// Why a call from Java, or to it, did not finish.
pub enum Fault {
    /// Becomes a `FiresteelException`.
    Native(Error),
    /// A Java exception that was caught, and is to be thrown again.
    Thrown(Global<JThrowable<'static>>),
    /// A failed JNI call, which may have left an exception pending.
    Jni(jni::errors::Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Native(error)
    }
}

impl From<jni::errors::Error> for Fault {
    fn from(error: jni::errors::Error) -> Self {
        Self::Jni(error)
    }
}

impl Fault {
    /// The exception that stands for this fault. No exception may be pending.
    pub fn into_throwable<'local>(self, env: &mut Env<'local>) -> jni::errors::Result<JThrowable<'local>> {
        match self {
            Self::Native(error) => java::exception_for(env, &error),
            Self::Thrown(thrown) => env.new_local_ref(&thrown),
            Self::Jni(error) => java::exception_for(env, &java::jni_failure(&error)),
        }
    }
}

thread_local! {
    static PANIC_SITE: Cell<Option<String>> = const { Cell::new(None) };
}

/// Runs the body of an entry point. If that fails, Java gets an exception and ignores the result.
pub fn guarded<'local, T: Default>(
    mut env: EnvUnowned<'local>,
    body: impl FnOnce(&mut Env<'local>) -> Result<T, Fault>,
) -> T {
    let outcome = env.with_env(|env| {
        let result = panic::catch_unwind(AssertUnwindSafe(|| body(env)));
        result.unwrap_or_else(|payload| Err(describe_panic(&*payload).into())).or_else(|fault| {
            if !env.exception_check() {
                let exception = fault.into_throwable(env)?;
                env.throw(exception)?;
            }
            Err(jni::errors::Error::JavaException)
        })
    });
    if let Outcome::Ok(value) = outcome.into_outcome() {
        return value;
    }
    // The exception itself could not be made, and a default result must not pass for a real one.
    let _ = env.with_env(|env| {
        if env.exception_check() {
            return Ok(());
        }
        env.throw_new(jni::jni_str!("java/lang/InternalError"), jni::jni_str!("Firesteel lost a failure"))
    });
    T::default()
}

/// Keeps panics off stderr. The hook belongs to this library's own copy of `std`.
pub fn install_panic_hook() {
    panic::set_hook(Box::new(note_panic));
}

fn note_panic(info: &PanicHookInfo) {
    // These two abort the process, so no exception will ever carry them.
    const FATAL: [&str; 2] =
        ["panic in a function that cannot unwind", "panic in a destructor during cleanup"];
    let site = info.location().map(ToString::to_string);
    let earlier = PANIC_SITE.try_with(|slot| slot.replace(site)).ok().flatten();
    if let Some(message) = info.payload_as_str().filter(|message| FATAL.contains(message)) {
        let _ = writeln!(io::stderr(), "Firesteel: {message}, at {}", earlier.unwrap_or_default());
    }
}

fn describe_panic(payload: &(dyn Any + Send)) -> Error {
    let message = payload.downcast_ref::<String>().map(String::as_str);
    let message = message.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
    let site = PANIC_SITE.take().unwrap_or_else(|| "an unknown place".to_owned());
    FailureKind::Internal.because(format!("Firesteel hit a bug (a panic at {site}): {message}"))
}
