//! The product in tiles whose sums stay in registers, for AVX2 and for AVX-512.

use super::Matrix;
use std::arch::x86_64::*;

/// Past this many columns the right matrix leaves the cache, and packing pays.
pub const MOST_COLUMNS: usize = 256;
/// The sums of a tile then take three quarters of the registers.
const TILE_ROWS: usize = 6;
/// Terms of each sum that are added at a time, so that both matrices' parts stay in the first cache.
const DEPTH: usize = 64;
const UNROLLED: usize = 4;
static ZEROS: [f32; MOST_COLUMNS] = [0.0; MOST_COLUMNS];

/// # Safety
/// `out` is `[left.rows, n]`, `right` is `[left.columns, n]` and the bias is `[n]`. No size is 0, and
/// `n` is at most [`MOST_COLUMNS`].
pub type Kernel = unsafe fn(&mut [f32], Matrix, &[f32], Option<&[f32]>);

/// Those that this processor can run, the fastest first.
pub fn kernels() -> impl Iterator<Item = Kernel> {
    let has_avx2 = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
    let wide = is_x86_feature_detected!("avx512f").then_some(multiply::<__m512> as Kernel);
    wide.into_iter().chain(has_avx2.then_some(multiply::<__m256> as Kernel))
}

#[derive(Clone, Copy)]
struct Tile {
    out: *mut f32,
    /// What the sums start from, and the step from one of its rows to the next.
    start: (*const f32, usize),
    /// With its row and column strides.
    left: (*const f32, usize, usize),
    right: *const f32,
    /// Of `out` and `right`.
    stride: usize,
    depth: usize,
}

/// Every method needs the processor to have such vectors, and its pointer to reach `lanes` numbers.
trait Vector: Copy {
    const LANES: usize;
    /// How many lie side by side in the widest tile.
    const ACROSS: usize;

    unsafe fn splat(value: f32) -> Self;
    unsafe fn load<const IS_PARTIAL: bool>(place: *const f32, lanes: usize) -> Self;
    unsafe fn store<const IS_PARTIAL: bool>(self, place: *mut f32, lanes: usize);
    unsafe fn plus_product(self, a: Self, b: Self) -> Self;
    /// [`sweep`], compiled for these vectors.
    unsafe fn sweep<const ROWS: usize, const IS_TURNED: bool>(tile: Tile);
}

#[allow(unsafe_op_in_unsafe_fn, reason = "each method is one operation, on the trait's terms")]
impl Vector for __m256 {
    const LANES: usize = 8;
    const ACROSS: usize = 2;

    #[inline(always)]
    unsafe fn splat(value: f32) -> Self {
        _mm256_set1_ps(value)
    }

    #[inline(always)]
    unsafe fn load<const IS_PARTIAL: bool>(place: *const f32, lanes: usize) -> Self {
        if IS_PARTIAL { _mm256_maskload_ps(place, first(lanes)) } else { _mm256_loadu_ps(place) }
    }

    #[inline(always)]
    unsafe fn store<const IS_PARTIAL: bool>(self, place: *mut f32, lanes: usize) {
        match IS_PARTIAL {
            true => _mm256_maskstore_ps(place, first(lanes), self),
            false => _mm256_storeu_ps(place, self),
        }
    }

    #[inline(always)]
    unsafe fn plus_product(self, a: Self, b: Self) -> Self {
        _mm256_fmadd_ps(a, b, self)
    }

    #[inline(never)]
    #[target_feature(enable = "avx2,fma")]
    unsafe fn sweep<const ROWS: usize, const IS_TURNED: bool>(tile: Tile) {
        sweep::<Self, ROWS, IS_TURNED>(tile)
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn first(lanes: usize) -> __m256i {
    _mm256_cmpgt_epi32(_mm256_set1_epi32(lanes as i32), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7))
}

#[allow(unsafe_op_in_unsafe_fn, reason = "each method is one operation, on the trait's terms")]
impl Vector for __m512 {
    const LANES: usize = 16;
    const ACROSS: usize = 4;

    #[inline(always)]
    unsafe fn splat(value: f32) -> Self {
        _mm512_set1_ps(value)
    }

    #[inline(always)]
    unsafe fn load<const IS_PARTIAL: bool>(place: *const f32, lanes: usize) -> Self {
        match IS_PARTIAL {
            true => _mm512_maskz_loadu_ps((1 << lanes) - 1, place),
            false => _mm512_loadu_ps(place),
        }
    }

    #[inline(always)]
    unsafe fn store<const IS_PARTIAL: bool>(self, place: *mut f32, lanes: usize) {
        match IS_PARTIAL {
            true => _mm512_mask_storeu_ps(place, (1 << lanes) - 1, self),
            false => _mm512_storeu_ps(place, self),
        }
    }

    #[inline(always)]
    unsafe fn plus_product(self, a: Self, b: Self) -> Self {
        _mm512_fmadd_ps(a, b, self)
    }

    #[inline(never)]
    #[target_feature(enable = "avx512f")]
    unsafe fn sweep<const ROWS: usize, const IS_TURNED: bool>(tile: Tile) {
        sweep::<Self, ROWS, IS_TURNED>(tile)
    }
}

/// A [`Kernel`], on a processor that has `V`.
unsafe fn multiply<V: Vector>(out: &mut [f32], left: Matrix, right: &[f32], bias: Option<&[f32]>) {
    let (columns, out) = (out.len() / left.rows, out.as_mut_ptr());
    let bias = bias.unwrap_or(&ZEROS).as_ptr();
    // One of a `Matrix`'s strides is 1.
    let sweeps = if left.column_stride == 1 { sweeps::<V, false>() } else { sweeps::<V, true>() };
    for term in (0..left.columns).step_by(DEPTH) {
        let mut row = 0;
        while row < left.rows {
            let rows = match left.rows - row {
                // Two tiles of four keep more sums in flight than six and two.
                7..=8 => 4,
                rest => rest.min(TILE_ROWS),
            };
            // SAFETY: `row` and `term` lie within the matrices, and `rows` and `depth` stop at their ends.
            unsafe {
                let out = out.add(row * columns);
                let corner = row * left.row_stride + term * left.column_stride;
                sweeps[rows - 1](Tile {
                    out,
                    start: if term == 0 { (bias, 0) } else { (out, columns) },
                    left: (left.values.as_ptr().add(corner), left.row_stride, left.column_stride),
                    right: right.as_ptr().add(term * columns),
                    stride: columns,
                    depth: DEPTH.min(left.columns - term),
                });
            }
            row += rows;
        }
    }
}

fn sweeps<V: Vector, const IS_TURNED: bool>() -> [unsafe fn(Tile); TILE_ROWS] {
    [
        V::sweep::<1, IS_TURNED>,
        V::sweep::<2, IS_TURNED>,
        V::sweep::<3, IS_TURNED>,
        V::sweep::<4, IS_TURNED>,
        V::sweep::<5, IS_TURNED>,
        V::sweep::<6, IS_TURNED>,
    ]
}

/// # Safety
/// `tile` addresses `ROWS` whole rows. If `IS_TURNED` the left's row stride is 1, and otherwise its
/// column stride.
#[inline(always)]
unsafe fn sweep<V: Vector, const ROWS: usize, const IS_TURNED: bool>(tile: Tile) {
    let mut column = 0;
    while column < tile.stride {
        let rest = tile.stride - column;
        // SAFETY: each call stops at the rows' last column.
        column += unsafe {
            match (rest / V::LANES).min(V::ACROSS) {
                4.. => add_up::<V, ROWS, 4, false, IS_TURNED>(tile, column, V::LANES),
                2.. => add_up::<V, ROWS, 2, false, IS_TURNED>(tile, column, V::LANES),
                1 => add_up::<V, ROWS, 1, false, IS_TURNED>(tile, column, V::LANES),
                0 => add_up::<V, ROWS, 1, true, IS_TURNED>(tile, column, rest),
            }
        };
    }
}

/// Gives how many columns it did. Unless `IS_PARTIAL`, `lanes` is all of a vector's.
///
/// # Safety
/// `tile` addresses `ROWS` rows that reach `ACROSS * lanes` columns past `column`.
#[inline(always)]
unsafe fn add_up<
    V: Vector,
    const ROWS: usize,
    const ACROSS: usize,
    const IS_PARTIAL: bool,
    const IS_TURNED: bool,
>(
    tile: Tile,
    column: usize,
    lanes: usize,
) -> usize {
    // A stride that is known to be 1 leaves the inner loop with next to no arithmetic on addresses.
    let (row_stride, term_stride) = if IS_TURNED { (1, tile.left.2) } else { (tile.left.1, 1) };
    // SAFETY: every access is to the rows and columns that the caller vouches for.
    unsafe {
        let (mut left, mut right) = (tile.left.0, tile.right.add(column));
        let mut sums = [[V::splat(0.0); ACROSS]; ROWS];
        for (row, sums) in sums.iter_mut().enumerate() {
            *sums =
                load::<V, ACROSS, IS_PARTIAL>(tile.start.0.add(row * tile.start.1 + column), lanes);
        }
        // A closure would be compiled without the vectors' instructions.
        macro_rules! add_term {
            () => {
                let values = load::<V, ACROSS, IS_PARTIAL>(right, lanes);
                for (row, sums) in sums.iter_mut().enumerate() {
                    let factor = V::splat(*left.add(row * row_stride));
                    for (sum, &values) in sums.iter_mut().zip(&values) {
                        *sum = sum.plus_product(factor, values);
                    }
                }
                (left, right) = (left.wrapping_add(term_stride), right.wrapping_add(tile.stride));
            };
        }
        for _ in 0..tile.depth / UNROLLED {
            for _ in 0..UNROLLED {
                add_term!();
            }
        }
        for _ in 0..tile.depth % UNROLLED {
            add_term!();
        }
        for (row, sums) in sums.iter().enumerate() {
            for (vector, sum) in sums.iter().enumerate() {
                sum.store::<IS_PARTIAL>(
                    tile.out.add(row * tile.stride + column + vector * V::LANES),
                    lanes,
                );
            }
        }
    }
    ACROSS * lanes
}

/// # Safety
/// `place` reaches `ACROSS * lanes` numbers.
#[inline(always)]
unsafe fn load<V: Vector, const ACROSS: usize, const IS_PARTIAL: bool>(
    place: *const f32,
    lanes: usize,
) -> [V; ACROSS] {
    // SAFETY: as the caller vouches.
    unsafe {
        let mut values = [V::splat(0.0); ACROSS];
        for (vector, values) in values.iter_mut().enumerate() {
            *values = V::load::<IS_PARTIAL>(place.add(vector * V::LANES), lanes);
        }
        values
    }
}

#[test]
fn each_kernel_gives_the_plain_product() {
    for kernel in kernels() {
        // SAFETY: the check's matrices fit each other.
        super::tests::check(MOST_COLUMNS, |out, left, right, bias| unsafe {
            kernel(out, left, right, bias)
        });
    }
}
