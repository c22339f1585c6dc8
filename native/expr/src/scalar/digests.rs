//! Checksums and message digests. Their crates choose the CPU's instructions at run time.

use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};

use super::strings::slice::rewrite;
use crate::kernel::Function;
use crate::registry::Scalar;
use crate::rows::Row;

pub const FUNCTIONS: &[Scalar] = &[
    Scalar::infallible("md5", |_| Ok(in_hexadecimal::<Md5>())),
    Scalar::infallible("sha1", |_| Ok(in_hexadecimal::<Sha1>())),
    Scalar::infallible("sha2", |call| match call.integer(1) {
        Some(224) => Ok(in_hexadecimal::<Sha224>()),
        Some(0 | 256) => Ok(in_hexadecimal::<Sha256>()),
        Some(384) => Ok(in_hexadecimal::<Sha384>()),
        Some(512) => Ok(in_hexadecimal::<Sha512>()),
        _ => Err(call.unsupported()),
    }),
    Scalar::infallible("crc32", |_| Ok(crc32())),
];

fn in_hexadecimal<D: Digest>() -> Function {
    rewrite(|bytes, out| {
        let (digest, start) = (D::digest(bytes), out.len());
        out.resize(start + 2 * digest.len(), 0);
        hex::encode_to_slice(digest, &mut out[start..]).ok()
    })
}

fn crc32() -> Function {
    Function::strict(|args| {
        let values = args.values[0].strings()?;
        args.each_row(|row| Row::Value(i64::from(crc32fast::hash(values.get(row)))))
    })
    .costly()
    .taking_long_strings()
}
