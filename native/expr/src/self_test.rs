//! Shows that the loops with a vector path get the right values on this CPU.

use firesteel_plan::{FailureKind, Result};

use crate::loops::{blend, test2, try_map2};
use crate::value::Numbers;

const ROWS: u64 = 1003;

/// The name of each check, and a checksum of what it computed.
pub fn self_test() -> Result<Vec<(String, u32)>> {
    let column = |factor: u64| (0..ROWS).map(|row| row.wrapping_mul(factor) as i64).collect::<Vec<_>>();
    let (left, right) = (column(0x9e37_79b9_7f4a_7c15), column(0xc2b2_ae3d_27d4_eb4f));
    let sums = try_map2(Numbers::new(&left), Numbers::new(&right), i64::overflowing_add);
    let is_less = test2(Numbers::new(&left), Numbers::new(&right), |a, b| a < b);
    let mut greatest = left.clone();
    blend(&mut greatest, &is_less, Numbers::new(&right));

    let mut checksum = 0_u32;
    for (row, (&a, &b)) in left.iter().zip(&right).enumerate() {
        let overflowed = sums.flagged.as_ref().is_some_and(|flagged| flagged.value(row));
        if (sums.values[row], overflowed) != a.overflowing_add(b) || greatest[row] != a.max(b) {
            return Err(FailureKind::Internal.because("the self-test failed: an expression's loop is wrong"));
        }
        checksum = checksum.rotate_left(5) ^ (sums.values[row] ^ greatest[row] >> 32) as u32;
    }
    Ok(vec![("expression loops".into(), checksum)])
}
