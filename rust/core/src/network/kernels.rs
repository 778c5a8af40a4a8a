//! The arithmetic under every network, on flat slices, with SIMD chosen at run time.

use multiversion::multiversion;

/// A row-major matrix, or the transpose of one.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    values: &'a [f32],
    rows: usize,
    columns: usize,
    row_stride: usize,
    column_stride: usize,
}

impl<'a> Matrix<'a> {
    pub fn new(values: &'a [f32], columns: usize) -> Self {
        let rows = values.len() / columns;
        Self { values, rows, columns, row_stride: columns, column_stride: 1 }
    }

    pub fn transposed(self) -> Self {
        Self {
            values: self.values,
            rows: self.columns,
            columns: self.rows,
            row_stride: self.column_stride,
            column_stride: self.row_stride,
        }
    }
}

/// `out = left * right`, row-major.
#[allow(unsafe_code)]
pub fn multiply(out: &mut [f32], left: Matrix, right: Matrix) {
    assert!(left.columns == right.rows && out.len() == left.rows * right.columns);
    // SAFETY: a `Matrix` addresses only its own slice, the assertion above sizes `out`, and the
    // exclusive borrow keeps `out` apart from both inputs.
    unsafe {
        gemm::gemm(
            left.rows,
            right.columns,
            left.columns,
            out.as_mut_ptr(),
            1,
            right.columns as isize,
            false,
            left.values.as_ptr(),
            left.column_stride as isize,
            left.row_stride as isize,
            right.values.as_ptr(),
            right.column_stride as isize,
            right.row_stride as isize,
            0.0,
            1.0,
            false,
            false,
            false,
            gemm::Parallelism::None,
        );
    }
}

/// Lambert's continued fraction for tanh, cut after eleven terms: within 1e-6, and it vectorises.
#[inline(always)]
pub fn fast_tanh(x: f32) -> f32 {
    const ABOVE: [f32; 5] = [7.273092e-11, 1.5600782e-7, 4.9142464e-5, 4.6783626e-3, 0.14285714];
    const BELOW: [f32; 5] = [4.8002407e-9, 3.2761643e-6, 5.503956e-4, 0.030075188, 0.47619048];
    let x = x.clamp(-10.0, 10.0);
    let square = x * x;
    let polynomial = |[highest, rest @ ..]: [f32; 5]| {
        rest.iter().fold(highest, |sum, term| sum * square + term) * square + 1.0
    };
    (x * polynomial(ABOVE) / polynomial(BELOW)).clamp(-1.0, 1.0)
}

#[multiversion(targets("x86_64+avx2"))]
pub fn add_bias(rows: &mut [f32], bias: &[f32]) {
    for row in rows.chunks_exact_mut(bias.len()) {
        row.iter_mut().zip(bias).for_each(|(x, b)| *x += b);
    }
}

#[multiversion(targets("x86_64+avx2"))]
pub fn tanh(values: &mut [f32]) {
    values.iter_mut().for_each(|x| *x = fast_tanh(*x));
}

#[multiversion(targets("x86_64+avx2"))]
pub fn relu(values: &mut [f32]) {
    values.iter_mut().for_each(|x| *x = x.max(0.0));
}

#[multiversion(targets("x86_64+avx2"))]
pub fn tanh_backward(gradient: &mut [f32], outputs: &[f32]) {
    gradient.iter_mut().zip(outputs).for_each(|(g, y)| *g *= 1.0 - y * y);
}

#[multiversion(targets("x86_64+avx2"))]
pub fn relu_backward(gradient: &mut [f32], outputs: &[f32]) {
    gradient.iter_mut().zip(outputs).for_each(|(g, &y)| *g = if y > 0.0 { *g } else { 0.0 });
}

#[multiversion(targets("x86_64+avx2"))]
pub fn sum_rows(out: &mut [f32], rows: &[f32]) {
    out.fill(0.0);
    for row in rows.chunks_exact(out.len()) {
        out.iter_mut().zip(row).for_each(|(sum, x)| *sum += x);
    }
}

/// Separate lanes let the sum vectorise, in an order that is the same on every processor.
#[inline(always)]
fn sum_of(left: &[f32], right: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    const LANES: usize = 16;
    let mut lanes = [0.0f32; LANES];
    let mut add = |left: &[f32], right: &[f32]| {
        lanes.iter_mut().zip(left.iter().zip(right)).for_each(|(sum, (&a, &b))| *sum += term(a, b));
    };
    let (left, right) = (left.as_chunks::<LANES>(), right.as_chunks::<LANES>());
    left.0.iter().zip(right.0).for_each(|(left, right)| add(left, right));
    add(left.1, right.1);
    for half in [8, 4, 2, 1] {
        (0..half).for_each(|lane| lanes[lane] += lanes[lane + half]);
    }
    lanes[0]
}

#[multiversion(targets("x86_64+avx2"))]
pub fn norm(values: &[f32]) -> f32 {
    sum_of(values, values, |a, b| a * b).sqrt()
}

pub const LAYER_NORM_EPSILON: f32 = 1e-5;

/// Leaves each normalised row in `kept`, followed by the factor that scaled it.
#[multiversion(targets("x86_64+avx2"))]
pub fn normalized_relu(rows: &mut [f32], kept: &mut [f32], width: usize) {
    for (row, kept) in rows.chunks_exact_mut(width).zip(kept.chunks_exact_mut(width + 1)) {
        let mean = sum_of(row, row, |x, _| x) / width as f32;
        let variance = sum_of(row, row, |x, _| (x - mean) * (x - mean)) / width as f32;
        let scale = 1.0 / (variance + LAYER_NORM_EPSILON).sqrt();
        kept[width] = scale;
        for (x, normalized) in row.iter_mut().zip(kept) {
            *normalized = (*x - mean) * scale;
            *x = normalized.max(0.0);
        }
    }
}

#[multiversion(targets("x86_64+avx2"))]
pub fn normalized_relu_backward(gradient: &mut [f32], kept: &[f32], width: usize) {
    for (row, kept) in gradient.chunks_exact_mut(width).zip(kept.chunks_exact(width + 1)) {
        let (normalized, scale) = (&kept[..width], kept[width]);
        row.iter_mut().zip(normalized).for_each(|(g, &z)| *g = if z > 0.0 { *g } else { 0.0 });
        let mean = sum_of(row, row, |g, _| g) / width as f32;
        let slope = sum_of(row, normalized, |g, z| g * z) / width as f32;
        row.iter_mut().zip(normalized).for_each(|(g, z)| *g = scale * (*g - mean - z * slope));
    }
}

/// Moves `target` a `share` of the way to `source`.
#[multiversion(targets("x86_64+avx2"))]
pub fn follow(target: &mut [f32], source: &[f32], share: f32) {
    target
        .iter_mut()
        .zip(source)
        .for_each(|(target, source)| *target += share * (source - *target));
}

pub const ADAM_BETA_1: f32 = 0.9;
pub const ADAM_BETA_2: f32 = 0.999;
pub const ADAM_EPSILON: f32 = 1e-5;

/// Step number `time` (from 1) of Adam, in one pass, on `gradient * gradient_scale`.
#[multiversion(targets("x86_64+avx2"))]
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
    fn fast_tanh_follows_the_real_one() {
        for step in -30_000..=30_000 {
            let x = step as f32 / 1000.0;
            assert!((fast_tanh(x) - x.tanh()).abs() < 1e-6, "at {x}");
        }
        assert_eq!([fast_tanh(f32::MAX), fast_tanh(f32::MIN)], [1.0, -1.0]);
    }
}
