//! Functions of doubles that give the same bits on every JVM: those that IEEE 754 defines exactly, and
//! those that Spark takes from `StrictMath`, which is bound to the algorithms of fdlibm. `Math` does the same for
//! some more, which the planner checks.

use firesteel_plan::Result;

use super::fdlibm::{self, ln, log1p, log10};
use crate::kernel::{Arguments, Function, Output};
use crate::loops;
use crate::registry::Scalar;
use crate::rows::Row;

pub const FUNCTIONS: &[Scalar] = &[
    Scalar::infallible("sqrt", |_| Ok(unary(f64::sqrt))),
    Scalar::infallible("rint", |_| Ok(unary(f64::round_ties_even))),
    Scalar::infallible("sign", |_| Ok(unary(|value| if value == 0.0 { value } else { value.signum() }))),
    Scalar::infallible("exp", |_| Ok(unary(libm::exp))),
    Scalar::infallible("expm1", |_| Ok(unary(libm::expm1))),
    Scalar::infallible("ln", |_| Ok(logarithm(0.0, ln))),
    Scalar::infallible("log2", |_| Ok(logarithm(0.0, |value| ln(value) / ln(2.0)))),
    Scalar::infallible("log10", |_| Ok(logarithm(0.0, log10))),
    Scalar::infallible("log", |_| Ok(binary(log))),
    Scalar::infallible("pow", |_| Ok(binary(pow))).with_fallback(),
    Scalar::infallible("log1p", |_| Ok(logarithm(-1.0, log1p))),
    Scalar::infallible("asin", |_| Ok(unary(libm::asin))),
    Scalar::infallible("acos", |_| Ok(unary(libm::acos))),
    Scalar::infallible("atan", |_| Ok(unary(libm::atan))),
    Scalar::infallible("atan2", |_| Ok(binary(atan2))).with_fallback(),
    Scalar::infallible("sinh", |_| Ok(unary(fdlibm::sinh))),
    Scalar::infallible("cosh", |_| Ok(unary(fdlibm::cosh))),
    Scalar::infallible("tanh", |_| Ok(unary(fdlibm::tanh))),
    Scalar::infallible("atanh", |_| Ok(unary(atanh))),
    Scalar::infallible("cbrt", |_| Ok(Function::strict(cbrt))).with_fallback(),
    Scalar::infallible("hypot", |_| Ok(binary(|one, other| Row::or_fallback(fdlibm::hypot(one, other)))))
        .with_fallback(),
    Scalar::infallible("degrees", |_| Ok(unary(f64::to_degrees))),
    Scalar::infallible("radians", |_| Ok(unary(f64::to_radians))),
    Scalar::infallible("factorial", |_| Ok(Function::strict(factorial))),
    Scalar::infallible("width_bucket", |_| Ok(Function::strict(width_bucket))),
];

fn log(base: f64, value: f64) -> Row<f64> {
    if base <= 0.0 || value <= 0.0 { Row::Null } else { Row::Value(ln(value) / ln(base)) }
}

/// Java and C differ on powers of 1, and JDKs differ on huge exponents.
fn pow(base: f64, exponent: f64) -> Row<f64> {
    if exponent.abs() < 2e9 { Row::Value(libm::pow(base, exponent)) } else { Row::Fallback }
}

/// Spark turns -0.0 into 0.0. The `libm` crate rounds otherwise than fdlibm just left of the vertical.
fn atan2(y: f64, x: f64) -> Row<f64> {
    let is_steep = x < 0.0 && y.is_finite() && y.abs() > x * -5e17;
    if is_steep { Row::Fallback } else { Row::Value(libm::atan2(y + 0.0, x + 0.0)) }
}

fn atanh(value: f64) -> f64 {
    if value.abs() < 1.0 {
        0.5 * (log1p(value) - log1p(-value))
    } else if value.abs() == 1.0 {
        value * f64::INFINITY
    } else {
        f64::NAN
    }
}

fn cbrt(args: &Arguments) -> Result<Output> {
    let values = args.values[0].numbers()?;
    args.each_row(|row| Row::or_fallback(fdlibm::cbrt(values.get(row))).map(canonical))
}

fn factorial(args: &Arguments) -> Result<Output> {
    let counts = args.values[0].numbers::<i32>()?;
    args.each_row(|row| match counts.get(row) {
        count @ 0..=20 => Row::Value((1..=i64::from(count)).product::<i64>()),
        _ => Row::Null,
    })
}

/// Buckets count from 1 at the first bound, which may be the greater one.
fn width_bucket(args: &Arguments) -> Result<Output> {
    let real = |position: usize| args.values[position].numbers::<f64>();
    let (reals, counts) = ([real(0)?, real(1)?, real(2)?], args.values[3].numbers::<i64>()?);
    args.each_row(|row| {
        let ([value, from, to], count) = (reals.map(|real| real.get(row)), counts.get(row));
        if !(1..i64::MAX).contains(&count)
            || value.is_nan()
            || from == to
            || !from.is_finite()
            || !to.is_finite()
        {
            return Row::Null;
        }
        let [value, from, to] = if from < to { [value, from, to] } else { [-value, -from, -to] };
        Row::Value(match value {
            _ if value < from => 0,
            _ if value >= to => count + 1,
            _ => ((count as f64 * (value - from) / (to - from)) as i64).wrapping_add(1),
        })
    })
}

/// The sign of a NaN that an instruction makes depends on the CPU.
fn canonical(value: f64) -> f64 {
    if value.is_nan() { f64::NAN } else { value }
}

fn unary(f: impl Fn(f64) -> f64 + Send + 'static) -> Function {
    Function::strict(move |args| {
        args.output(loops::map(args.values[0].numbers()?.values, |value| canonical(f(value))))
    })
}

fn binary(f: fn(f64, f64) -> Row<f64>) -> Function {
    Function::strict(move |args| {
        let (left, right) = (args.values[0].numbers()?, args.values[1].numbers()?);
        args.each_row(|row| f(left.get(row), right.get(row)).map(canonical))
    })
}

/// NULL up to the `asymptote`.
fn logarithm(asymptote: f64, f: fn(f64) -> f64) -> Function {
    Function::strict(move |args| {
        let values = args.values[0].numbers::<f64>()?.values;
        let undefined = loops::test(values, |value| value <= asymptote);
        args.output(loops::map(values, |value| canonical(f(value))))?.nulling(Some(undefined))
    })
}
