//! The arithmetic under every network, on flat slices, with SIMD chosen at run time.

use multiversion::multiversion;
use std::hint::black_box;

/// Lambert's continued fraction for tanh, cut after eleven terms: within 1e-6, and it vectorises.
#[inline(always)]
pub fn fast_tanh(x: f32) -> f32 {
    tanh_with(x, |a, b, c| a * b + c)
}

#[inline(always)]
pub(super) fn tanh_with(x: f32, multiply_add: impl Fn(f32, f32, f32) -> f32) -> f32 {
    const ABOVE: [f32; 5] = [7.273092e-11, 1.5600782e-7, 4.9142464e-5, 4.6783626e-3, 0.14285714];
    const BELOW: [f32; 5] = [4.8002407e-9, 3.2761643e-6, 5.503956e-4, 0.030075188, 0.47619048];
    let x = x.clamp(-10.0, 10.0);
    let square = x * x;
    let polynomial = |[highest, rest @ ..]: [f32; 5]| {
        multiply_add(
            rest.iter().fold(highest, |sum, &term| multiply_add(sum, square, term)),
            square,
            1.0,
        )
    };
    (x * polynomial(ABOVE) / polynomial(BELOW)).clamp(-1.0, 1.0)
}

#[multiversion(targets("x86_64+avx2"))]
pub fn add_bias(rows: &mut [f32], bias: &[f32]) {
    for row in rows.chunks_exact_mut(bias.len()) {
        row.iter_mut().zip(bias).for_each(|(x, b)| *x += b);
    }
}

#[multiversion(targets("x86_64+avx512f+fma", "x86_64+avx2+fma"))]
pub fn tanh(values: &mut [f32]) {
    // Without the instruction, `mul_add` is a slow call.
    let has_fma =
        multiversion::target::target_cfg_f!(any(target_feature = "fma", target_arch = "aarch64"));
    let multiply_add = |a: f32, b, c| if has_fma { a.mul_add(b, c) } else { a * b + c };
    values.iter_mut().for_each(|x| *x = tanh_with(*x, multiply_add));
}

/// `value` where `gate` is positive, else 0. A branch here would become a masked store, which is slow.
#[inline(always)]
pub(super) fn gated(value: f32, gate: f32) -> f32 {
    value * f32::from(gate > 0.0)
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub fn relu(values: &mut [f32]) {
    values.iter_mut().for_each(|x| *x = x.max(0.0));
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub fn tanh_backward(gradient: &mut [f32], outputs: &[f32]) {
    gradient.iter_mut().zip(outputs).for_each(|(g, y)| *g *= 1.0 - y * y);
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub fn relu_backward(gradient: &mut [f32], outputs: &[f32]) {
    gradient.iter_mut().zip(outputs).for_each(|(g, &y)| *g = gated(*g, y));
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub fn sum_rows(out: &mut [f32], rows: &[f32]) {
    out.fill(0.0);
    // A strip of columns at a time, so that its sums stay in registers.
    const STRIP: usize = 64;
    let width = out.len();
    let (strips, rest) = out.as_chunks_mut::<STRIP>();
    for (index, strip) in strips.iter_mut().enumerate() {
        let mut sums = [0.0; STRIP];
        for row in rows.chunks_exact(width) {
            sums.iter_mut().zip(&row[index * STRIP..][..STRIP]).for_each(|(sum, x)| *sum += x);
        }
        *strip = sums;
    }
    for row in rows.chunks_exact(width).take_while(|_| !width.is_multiple_of(STRIP)) {
        rest.iter_mut().zip(&row[width - width % STRIP..]).for_each(|(sum, x)| *sum += x);
    }
}

/// Separate lanes let the sum vectorise, in an order that is the same on every processor.
#[inline(always)]
fn sum_of(left: &[f32], right: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    const LANES: usize = 16;
    let mut lanes = [0.0f32; LANES];
    let (left, right) = (left.as_chunks::<LANES>(), right.as_chunks::<LANES>());
    for (left, right) in left.0.iter().zip(right.0) {
        lanes = std::array::from_fn(|lane| lanes[lane] + term(left[lane], right[lane]));
    }
    // Without `black_box` the compiler narrows the loop above to the two lanes of the last sums,
    // or vectorises across the caller's rows, with slow gathers.
    let halves: [f32; 8] = black_box(std::array::from_fn(|lane| lanes[lane] + lanes[lane + 8]));
    let quarters: [f32; 4] = std::array::from_fn(|lane| halves[lane] + halves[lane + 4]);
    let whole = (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]);
    left.1.iter().zip(right.1).fold(whole, |sum, (&a, &b)| sum + term(a, b))
}

/// Compiles `body` once more for each default width, at which its loops over a row unroll.
macro_rules! with_width {
    ($width:ident, $body:block) => {
        match $width {
            64 => {
                let $width = 64;
                $body
            }
            128 => {
                let $width = 128;
                $body
            }
            _ => $body,
        }
    };
}

/// Each row's dot product with `column`, plus `bias`.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub fn dot_rows(out: &mut [f32], rows: &[f32], column: &[f32], bias: f32) {
    let width = column.len();
    with_width!(width, {
        for (out, row) in out.iter_mut().zip(rows.chunks_exact(width)) {
            *out = bias + sum_of(row, &column[..width], |a, b| a * b);
        }
    })
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub fn norm(values: &[f32]) -> f32 {
    sum_of(values, values, |a, b| a * b).sqrt()
}

pub const LAYER_NORM_EPSILON: f32 = 1e-5;
/// Rows that are normalised stage by stage together, so that one's sums need not wait for another's.
const BLOCK: usize = 8;

/// Leaves the normalised rows in `kept`, and after them the factor that scaled each.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub fn normalized_relu(rows: &mut [f32], kept: &mut [f32], width: usize) {
    with_width!(width, {
        let (share, (normalized, scales)) = (1.0 / width as f32, kept.split_at_mut(rows.len()));
        let blocks = rows.chunks_mut(BLOCK * width).zip(normalized.chunks_mut(BLOCK * width));
        for ((rows, normalized), kept_scales) in blocks.zip(scales.chunks_mut(BLOCK)) {
            let (mut means, mut variances) = ([0.0; BLOCK], [0.0; BLOCK]);
            for (mean, row) in means.iter_mut().zip(rows.chunks_exact(width)) {
                *mean = share * sum_of(row, row, |x, _| x);
            }
            for ((variance, mean), row) in
                variances.iter_mut().zip(means).zip(rows.chunks_exact(width))
            {
                *variance = share * sum_of(row, row, |x, _| (x - mean) * (x - mean));
            }
            let scales = variances.map(|variance| 1.0 / (variance + LAYER_NORM_EPSILON).sqrt());
            let rows = rows.chunks_exact_mut(width).zip(normalized.chunks_exact_mut(width));
            for (index, (row, normalized)) in rows.enumerate() {
                kept_scales[index] = scales[index];
                for (x, normalized) in row.iter_mut().zip(normalized) {
                    *normalized = (*x - means[index]) * scales[index];
                    *x = if *normalized > 0.0 { *normalized } else { 0.0 };
                }
            }
        }
    })
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub fn normalized_relu_backward(gradient: &mut [f32], kept: &[f32], width: usize) {
    with_width!(width, {
        let (share, (normalized, scales)) = (1.0 / width as f32, kept.split_at(gradient.len()));
        let blocks = gradient.chunks_mut(BLOCK * width).zip(normalized.chunks(BLOCK * width));
        for ((rows, normalized), scales) in blocks.zip(scales.chunks(BLOCK)) {
            let (mut sums, normalized) = ([(0.0, 0.0); BLOCK], normalized.chunks_exact(width));
            for ((sums, row), kept) in
                sums.iter_mut().zip(rows.chunks_exact(width)).zip(normalized.clone())
            {
                *sums = (sum_of(row, kept, gated), sum_of(row, kept, |g, z| gated(g, z) * z));
            }
            let rows = rows.chunks_exact_mut(width).zip(normalized);
            for ((row, kept), ((sum, along), scale)) in rows.zip(sums.into_iter().zip(scales)) {
                let (mean, slope) = (share * sum, share * along);
                row.iter_mut()
                    .zip(kept)
                    .for_each(|(g, &z)| *g = scale * (gated(*g, z) - mean - z * slope));
            }
        }
    })
}

/// Moves `target` a `share` of the way to `source`.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub fn follow(target: &mut [f32], source: &[f32], share: f32) {
    target
        .iter_mut()
        .zip(source)
        .for_each(|(target, source)| *target += share * (source - *target));
}

pub const ADAM_BETA_1: f32 = 0.9;
const ADAM_BETA_2: f32 = 0.999;
pub const ADAM_EPSILON: f32 = 1e-5;

/// Step number `time` (from 1) of Adam, in one pass, on `gradient * gradient_scale`.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub fn adam(
    parameters: &mut [f32],
    gradient: &[f32],
    moments: (&mut [f32], &mut [f32]),
    time: u64,
    learning_rate: f32,
    gradient_scale: f32,
) {
    let correction = (1.0 - ADAM_BETA_2.powf(time as f32)).sqrt();
    let step = learning_rate * correction / (1.0 - ADAM_BETA_1.powf(time as f32));
    let epsilon = ADAM_EPSILON * correction;
    // The moments of a dead unit decay into subnormal numbers, which are many times slower.
    let flush = |x: f32| if x.abs() < 1e-30 { 0.0 } else { x };
    let moments = moments.0.iter_mut().zip(moments.1);
    for ((parameter, g), (first, second)) in parameters.iter_mut().zip(gradient).zip(moments) {
        let g = g * gradient_scale;
        *first = flush(ADAM_BETA_1 * *first + (1.0 - ADAM_BETA_1) * g);
        *second = flush(ADAM_BETA_2 * *second + (1.0 - ADAM_BETA_2) * g * g);
        *parameter -= step * *first / (second.sqrt() + epsilon);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(target_arch = "x86_64")]
    fn every_processor_with_avx_512_gets_it() {
        #[multiversion(targets("x86_64+avx512f"))]
        fn is_wide() -> bool {
            multiversion::target::target_cfg_f!(target_feature = "avx512f")
        }
        assert_eq!(is_wide(), is_x86_feature_detected!("avx512f"));
    }

    #[test]
    fn fast_tanh_follows_the_real_one() {
        for step in -30_000..=30_000 {
            let x = step as f32 / 1000.0;
            assert!((fast_tanh(x) - x.tanh()).abs() < 1e-6, "at {x}");
        }
        assert_eq!([fast_tanh(f32::MAX), fast_tanh(f32::MIN)], [1.0, -1.0]);
    }
}
