//! A kernel that asks before it uses AVX2. Built with `-C target-feature=+avx2`, the question is a
//! constant, so the library loads on any CPU and dies on its first call.

use std::hint::black_box;

#[target_feature(enable = "avx2")]
fn sum_wide(values: &[i32]) -> i32 {
    values.iter().sum()
}

#[unsafe(no_mangle)]
extern "system" fn Java_Guest_sum() -> i32 {
    let values = black_box(&[1; 1024][..]);
    // SAFETY: the CPU has AVX2, unless the build made this test a constant.
    if is_x86_feature_detected!("avx2") { unsafe { sum_wide(values) } } else { values.iter().sum() }
}
