//! Strings, which are bytes and need not be valid UTF-8.

pub mod case;
mod characters;
pub mod edit;
pub mod encodings;
pub mod format;
pub mod grow;
pub mod like;
pub mod search;
pub mod slice;
pub mod split;
pub mod url;
