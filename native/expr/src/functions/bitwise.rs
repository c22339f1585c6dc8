//! Bitwise operators and shifts.

use firesteel_plan::{Result, TypeKind};

use crate::arrays::native;
use crate::kernel::{Arguments, Function, Output, Signature};
use crate::loops::{map, map2};

type Kernel = fn(&Arguments) -> Result<Output>;

/// Java takes a shift's count modulo the width, as `wrapping_shl` does.
macro_rules! kernels {
    ($name:expr, $t:ty, $unsigned:ty) => {{
        fn binary<B: crate::arrays::Native>(args: &Arguments, f: impl Fn($t, B) -> $t) -> Result<Output> {
            args.output(map2(args.values[0].numbers()?, args.values[1].numbers()?, f))
        }
        let kernel: Kernel = match $name {
            "and" => |args| binary(args, |a, b: $t| a & b),
            "or" => |args| binary(args, |a, b: $t| a | b),
            "xor" => |args| binary(args, |a, b: $t| a ^ b),
            "not" => |args| args.output(map(native(&args.values[0].array)?, |a: $t| !a)),
            "count" => |args| {
                args.output(map(native(&args.values[0].array)?, |a: $t| i64::from(a).count_ones() as i32))
            },
            "left" if <$t>::BITS >= 32 => |args| binary(args, |a, by: i32| a.wrapping_shl(by as u32)),
            "right" if <$t>::BITS >= 32 => |args| binary(args, |a, by: i32| a.wrapping_shr(by as u32)),
            "right_unsigned" if <$t>::BITS >= 32 => {
                |args| binary(args, |a, by: i32| (a as $unsigned).wrapping_shr(by as u32) as $t)
            }
            _ => return Ok(None),
        };
        kernel
    }};
}

pub fn build(call: &Signature) -> Result<Option<Function>> {
    let Some(name) = call.name.strip_prefix("bits_") else { return Ok(None) };
    Ok(Some(Function::strict(match call.field(0)?.kind() {
        TypeKind::Byte => kernels!(name, i8, u8),
        TypeKind::Short => kernels!(name, i16, u16),
        TypeKind::Int => kernels!(name, i32, u32),
        TypeKind::Long => kernels!(name, i64, u64),
        _ => return Err(call.unsupported()),
    })))
}
