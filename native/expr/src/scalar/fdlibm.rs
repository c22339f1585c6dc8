//! Functions that `StrictMath` takes from fdlibm, and for which the `libm` crate differs in the last bit.
//! So the order of each operation, and the bounds between the ranges, are part of the result.

use libm::{exp, expm1};

/// Its high and its low bits.
const LN_2: [f64; 2] = [f64::from_bits(0x3FE6_2E42_FEE0_0000), f64::from_bits(0x3DEA_39EF_3579_3C76)];
/// The coefficients of the logarithm's series.
const SERIES: [u64; 7] = [
    0x3FE5_5555_5555_5593,
    0x3FD9_9999_9997_FA04,
    0x3FD2_4924_9422_9359,
    0x3FCC_71C5_1D8E_78AF,
    0x3FC7_4664_96CB_03DE,
    0x3FC3_9A09_D078_C69F,
    0x3FC2_F112_DF3E_5244,
];
/// The top word from which `exp` may overflow.
const EXP_OVERFLOWS: u32 = 0x4086_2E42;
/// From here on, `exp(-x)` is lost beside `exp(x)`.
const ONE_SIDED: f64 = 22.0;

/// The top 32 bits of the magnitude.
fn top_word(value: f64) -> u32 {
    (value.abs().to_bits() >> 32) as u32
}

fn from_top_word(word: u32) -> f64 {
    f64::from_bits(u64::from(word) << 32)
}

/// The mantissa's 52 bits and the exponent of a positive, finite value.
fn split(value: f64) -> (u64, i32) {
    let (bits, bias) = match value.is_normal() {
        true => (value.to_bits(), 1023),
        false => ((value * (1_u64 << 54) as f64).to_bits(), 1023 + 54),
    };
    (bits & ((1 << 52) - 1), (bits >> 52) as i32 - bias)
}

/// From 1 up to 2, or half of that.
fn with_mantissa(mantissa: u64, is_halved: bool) -> f64 {
    f64::from_bits(mantissa | (1023 - u64::from(is_halved)) << 52)
}

pub fn ln(value: f64) -> f64 {
    if !value.is_finite() {
        return value;
    }
    let (mantissa, exponent) = split(value);
    let top = (mantissa >> 32) as u32;
    let exceeds_root_2 = top >= 0x6_A09C;
    let excess = with_mantissa(mantissa, exceeds_root_2) - 1.0;
    let [high, low] = LN_2.map(|part| part * f64::from(exponent + i32::from(exceeds_root_2)));
    if (top + 2) & 0xF_FFFF < 3 {
        return high - ((excess * excess * (0.5 - excess * (1.0 / 3.0)) - low) - excess);
    }
    let [c1, c2, c3, c4, c5, c6, c7] = SERIES.map(f64::from_bits);
    let ratio = excess / (2.0 + excess);
    let (square, fourth) = (ratio * ratio, (ratio * ratio) * (ratio * ratio));
    let tail = square * (c1 + fourth * (c3 + fourth * (c5 + fourth * c7)))
        + fourth * (c2 + fourth * (c4 + fourth * c6));
    if (0x6_147A..=0x6_B851).contains(&top) {
        let half_square = 0.5 * excess * excess;
        high - ((half_square - (ratio * (half_square + tail) + low)) - excess)
    } else {
        high - ((ratio * (excess - tail) - low) - excess)
    }
}

pub fn log10(value: f64) -> f64 {
    const LOG10_2: [f64; 2] = [f64::from_bits(0x3FD3_4413_509F_6000), f64::from_bits(0x3D59_FEF3_11F1_2B36)];
    if !value.is_finite() {
        return value;
    }
    let (mantissa, exponent) = split(value);
    let [high, low] = LOG10_2.map(|part| part * f64::from(exponent + i32::from(exponent < 0)));
    (low + std::f64::consts::LOG10_E * ln(with_mantissa(mantissa, exponent < 0))) + high
}

/// For a value above -1.
pub fn log1p(value: f64) -> f64 {
    let top = top_word(value);
    if !value.is_finite() || top < 0x3C90_0000 {
        return value;
    }
    if top < 0x3E20_0000 {
        return value - value * value * 0.5;
    }
    if top < if value > 0.0 { 0x3FDA_827A } else { 0x3FD2_BEC4 } {
        return value - below_tangent(value, 0.0);
    }
    let sum = if top < 0x4340_0000 { 1.0 + value } else { value };
    let (mantissa, exponent) = split(sum);
    let rounding = match exponent {
        _ if top >= 0x4340_0000 => 0.0,
        1.. => (1.0 - (sum - value)) / sum,
        _ => (value - (sum - 1.0)) / sum,
    };
    let top = (mantissa >> 32) as u32;
    let exceeds_root_2 = top >= 0x6_A09E;
    let excess = with_mantissa(mantissa, exceeds_root_2) - 1.0;
    let [high, low] = LN_2.map(|part| part * f64::from(exponent + i32::from(exceeds_root_2)));
    let low = if high == 0.0 { 0.0 } else { low + rounding };
    if top == 0 || top > 0xF_FFFC {
        return high - ((0.5 * excess * excess * (1.0 - 2.0 / 3.0 * excess) - low) - excess);
    }
    high - (below_tangent(excess, low) - excess)
}

/// How far `ln(1 + excess) + low` is below `excess`.
fn below_tangent(excess: f64, low: f64) -> f64 {
    let (ratio, half_square) = (excess / (2.0 + excess), 0.5 * excess * excess);
    let tail = SERIES.iter().rfold(0.0, |rest, &bits| ratio * ratio * (f64::from_bits(bits) + rest));
    half_square - (ratio * (half_square + tail) + low)
}

/// Half of `exp(size)`, which may be finite where that is not.
fn half_exp(size: f64) -> f64 {
    if top_word(size) < EXP_OVERFLOWS {
        return 0.5 * exp(size);
    }
    let root = exp(0.5 * size);
    0.5 * root * root
}

pub fn sinh(value: f64) -> f64 {
    let size = value.abs();
    let result = if top_word(size) < 0x3E30_0000 {
        size
    } else if size < ONE_SIDED {
        let rise = expm1(size);
        0.5 * if size < 1.0 { 2.0 * rise - rise * rise / (rise + 1.0) } else { rise + rise / (rise + 1.0) }
    } else {
        half_exp(size)
    };
    result.copysign(value)
}

pub fn cosh(value: f64) -> f64 {
    let size = value.abs();
    if top_word(size) < 0x3FD6_2E43 {
        let rise = expm1(size);
        1.0 + rise * rise / (2.0 * (1.0 + rise))
    } else if size < ONE_SIDED {
        let power = exp(size);
        0.5 * power + 0.5 / power
    } else {
        half_exp(size)
    }
}

pub fn tanh(value: f64) -> f64 {
    let size = value.abs();
    let result = if top_word(size) < 0x3C80_0000 {
        size
    } else if size >= ONE_SIDED {
        1.0
    } else if size >= 1.0 {
        1.0 - 2.0 / (expm1(2.0 * size) + 2.0)
    } else {
        let fall = expm1(-2.0 * size);
        -fall / (fall + 2.0)
    };
    result.copysign(value)
}

/// `None` for a subnormal value.
pub fn cbrt(value: f64) -> Option<f64> {
    if !value.is_normal() {
        return (!value.is_subnormal()).then_some(value);
    }
    let size = value.abs();
    // A third of the exponent gives 5 bits, a rational function 23, and a step of Newton's method all.
    let rough = from_top_word(top_word(size) / 3 + 715_094_163);
    let cube = 19.0 / 35.0 + rough * rough / size * rough;
    let better = rough * (5.0 / 14.0 + 45.0 / 28.0 / (cube + 99.0 / 70.0 + -864.0 / 1225.0 / cube));
    let above = from_top_word(top_word(better) + 1);
    let quotient = size / (above * above);
    Some((above + above * ((quotient - above) / (above + above + quotient))).copysign(value))
}

/// `None` for sides that would have to be scaled, and for those that are not finite.
pub fn hypot(one: f64, other: f64) -> Option<f64> {
    if [one, other].iter().any(|side| *side != 0.0 && !(1e-150..1e150).contains(&side.abs())) {
        return None;
    }
    let (long, short) = (one.abs().max(other.abs()), one.abs().min(other.abs()));
    if short == 0.0 || top_word(long) - top_word(short) > 60 << 20 {
        return Some(long + short);
    }
    // Products of top words are exact.
    let halves = |side: f64| (from_top_word(top_word(side)), side - from_top_word(top_word(side)));
    let gap = long - short;
    let square = if gap > short {
        let (high, low) = halves(long);
        high * high + (short * short + low * (long + high))
    } else {
        let ((high, low), (short_high, short_low)) = (halves(long + long), halves(short));
        high * short_high + (gap * gap + (high * short_low + low * short))
    };
    Some(square.sqrt())
}
