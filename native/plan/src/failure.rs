//! The one error type of native code, which the JVM turns into an exception.

use std::fmt;

use arrow_schema::ArrowError;

use crate::{Failure, FailureKind};

/// A [`Failure`], boxed so that results stay small in hot loops.
pub type Error = Box<Failure>;

/// The result of all native work.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl FailureKind {
    /// An error of this kind, with its cause in plain words.
    #[cold]
    pub fn because(self, message: impl Into<String>) -> Error {
        Box::new(Failure { kind: self.into(), message: message.into(), ..Failure::default() })
    }
}

impl Failure {
    /// Adds the details that the kind calls for.
    pub fn with_details(mut self: Box<Self>, details: impl IntoIterator<Item: ToString>) -> Error {
        self.details = details.into_iter().map(|detail| detail.to_string()).collect();
        self
    }

    /// Names the column, unless a more exact one is named already.
    #[cold]
    pub fn in_column(mut self: Box<Self>, path: &[String]) -> Error {
        if self.column.is_empty() && !path.is_empty() {
            self.message = format!("column `{}`: {}", path.join("."), self.message);
            self.column = path.to_vec();
        }
        self
    }

    /// Names the file.
    #[cold]
    pub fn in_file(mut self: Box<Self>, path: &str) -> Error {
        self.message = format!("Cannot read {path}: {}", self.message);
        self
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        FailureKind::Internal.because(error.to_string())
    }
}
