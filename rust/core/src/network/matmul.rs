//! Matrix products. Small ones run on a kernel of our own, since at a policy's sizes a general
//! library spends as long on packing as on arithmetic, and allocates.

use super::kernels;

/// Past this many columns the right matrix leaves the cache, and packing pays.
const MOST_COLUMNS: usize = 256;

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

/// `out = left * right + bias`, where `out` and `right` are row-major and `bias` is one row.
#[allow(unsafe_code)]
pub fn multiply(out: &mut [f32], left: Matrix, right: &[f32], bias: Option<&[f32]>) {
    if left.rows == 0 || left.columns == 0 {
        return out.fill(0.0);
    }
    let columns = out.len() / left.rows;
    assert!(out.len() == left.rows * columns && right.len() == left.columns * columns);
    assert!(bias.is_none_or(|bias| bias.len() == columns));
    match (columns, bias) {
        (1, _) if left.column_stride == 1 => {
            return kernels::dot_rows(out, left.values, right, bias.map_or(0.0, |bias| bias[0]));
        }
        // One column is laid out like one row, and a row fills the vectors.
        (1, None) if left.rows > 1 => {
            return multiply(out, Matrix::new(right, right.len()), left.values, None);
        }
        _ => {}
    }
    #[cfg(target_arch = "x86_64")]
    if columns <= MOST_COLUMNS
        && is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
    {
        // SAFETY: the processor has the features, the assertions above give the sizes, and one of
        // a `Matrix`'s strides is 1.
        return unsafe {
            match left.column_stride {
                1 => avx2::multiply::<false>(out, left, right, bias),
                _ => avx2::multiply::<true>(out, left, right, bias),
            }
        };
    }
    // SAFETY: a `Matrix` addresses only its own slice, the assertions above size `out` and `right`,
    // and the exclusive borrow keeps `out` apart from both inputs.
    unsafe {
        gemm::gemm(
            left.rows,
            columns,
            left.columns,
            out.as_mut_ptr(),
            1,
            columns as isize,
            false,
            left.values.as_ptr(),
            left.column_stride as isize,
            left.row_stride as isize,
            right.as_ptr(),
            1,
            columns as isize,
            0.0,
            1.0,
            false,
            false,
            false,
            gemm::Parallelism::None,
        );
    }
    bias.into_iter().for_each(|bias| kernels::add_bias(out, bias));
}

/// Writes the transpose of `matrix`, which has `columns` columns.
pub fn transpose(out: &mut [f32], matrix: &[f32], columns: usize) {
    // Eight rows at a time, so that each write fills half a cache line.
    const BAND: usize = 8;
    let (rows, bands) = (matrix.len() / columns, matrix.chunks_exact(BAND * columns));
    for (at, &value) in bands.remainder().iter().enumerate() {
        out[at % columns * rows + rows - rows % BAND + at / columns] = value;
    }
    for (index, band) in bands.enumerate() {
        let band: [&[f32]; BAND] = std::array::from_fn(|row| &band[row * columns..][..columns]);
        for (column, line) in (0..columns).zip(out.chunks_exact_mut(rows)) {
            let values: [f32; BAND] = std::array::from_fn(|row| band[row][column]);
            line[index * BAND..][..BAND].copy_from_slice(&values);
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod avx2 {
    use super::Matrix;
    use std::arch::x86_64::*;

    const LANES: usize = 8;
    /// With two vectors to a row, the sums of a tile take 12 of the 16 registers.
    const TILE_ROWS: usize = 6;
    /// Terms of each sum that are added at a time, so that both matrices' parts stay in the first cache.
    const DEPTH: usize = 64;
    const UNROLLED: usize = 4;
    static ZEROS: [f32; super::MOST_COLUMNS] = [0.0; super::MOST_COLUMNS];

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

    /// # Safety
    /// `out` is `[left.rows, n]`, `right` is `[left.columns, n]` and `bias` is `[n]`, with `n` at
    /// most `MOST_COLUMNS`. If `IS_TURNED` the left's row stride is 1, and otherwise its column stride.
    #[target_feature(enable = "avx2,fma")]
    pub unsafe fn multiply<const IS_TURNED: bool>(
        out: &mut [f32],
        left: Matrix,
        right: &[f32],
        bias: Option<&[f32]>,
    ) {
        let (columns, out) = (out.len() / left.rows, out.as_mut_ptr());
        let bias = bias.unwrap_or(&ZEROS).as_ptr();
        let rows_of = |first: usize| match left.rows - first {
            // Two tiles of four keep more sums in flight than six and two.
            7..=8 => 4,
            rest => rest.min(TILE_ROWS),
        };
        for term in (0..left.columns).step_by(DEPTH) {
            let mut row = 0;
            while row < left.rows {
                let rows = rows_of(row);
                // SAFETY: `row` and `term` lie within the matrices, and `rows` and `depth` stop at their ends.
                unsafe {
                    let out = out.add(row * columns);
                    let corner = row * left.row_stride + term * left.column_stride;
                    let tile = Tile {
                        out,
                        start: if term == 0 { (bias, 0) } else { (out, columns) },
                        left: (
                            left.values.as_ptr().add(corner),
                            left.row_stride,
                            left.column_stride,
                        ),
                        right: right.as_ptr().add(term * columns),
                        stride: columns,
                        depth: DEPTH.min(left.columns - term),
                    };
                    match rows {
                        1 => sweep::<1, IS_TURNED>(tile),
                        2 => sweep::<2, IS_TURNED>(tile),
                        3 => sweep::<3, IS_TURNED>(tile),
                        4 => sweep::<4, IS_TURNED>(tile),
                        5 => sweep::<5, IS_TURNED>(tile),
                        _ => sweep::<TILE_ROWS, IS_TURNED>(tile),
                    }
                }
                row += rows;
            }
        }
    }

    /// # Safety
    /// `tile` addresses `ROWS` whole rows.
    #[inline(never)]
    #[target_feature(enable = "avx2,fma")]
    unsafe fn sweep<const ROWS: usize, const IS_TURNED: bool>(tile: Tile) {
        let mut column = 0;
        while column < tile.stride {
            // SAFETY: each call stops at the rows' last column.
            column += unsafe {
                match tile.stride - column {
                    16.. => add_up::<ROWS, 2, false, IS_TURNED>(tile, column, LANES),
                    8.. => add_up::<ROWS, 1, false, IS_TURNED>(tile, column, LANES),
                    rest => add_up::<ROWS, 1, true, IS_TURNED>(tile, column, rest),
                }
            };
        }
    }

    /// Gives how many columns it did. Unless `IS_PARTIAL`, `lanes` is all of a vector's.
    ///
    /// # Safety
    /// `tile` addresses `ROWS` rows that reach `VECTORS * lanes` columns past `column`.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    unsafe fn add_up<
        const ROWS: usize,
        const VECTORS: usize,
        const IS_PARTIAL: bool,
        const IS_TURNED: bool,
    >(
        tile: Tile,
        column: usize,
        lanes: usize,
    ) -> usize {
        let mask = _mm256_cmpgt_epi32(
            _mm256_set1_epi32(lanes as i32),
            _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7),
        );
        // A stride that is known to be 1 leaves the inner loop with next to no arithmetic on addresses.
        let (mut left, mut right) = (tile.left.0, tile.right);
        let (row_stride, term_stride) = if IS_TURNED { (1, tile.left.2) } else { (tile.left.1, 1) };
        // SAFETY: every access is to the rows and columns that the caller vouches for, and the mask
        // keeps a partial vector within them.
        unsafe {
            let load = |row: *const f32, vector: usize| match IS_PARTIAL {
                true => _mm256_maskload_ps(row.add(column), mask),
                false => _mm256_loadu_ps(row.add(column + vector * LANES)),
            };
            let mut sums = [[_mm256_setzero_ps(); VECTORS]; ROWS];
            for (row, sums) in sums.iter_mut().enumerate() {
                for (vector, sum) in sums.iter_mut().enumerate() {
                    *sum = load(tile.start.0.add(row * tile.start.1), vector);
                }
            }
            let mut add_term = || {
                let mut values = [_mm256_setzero_ps(); VECTORS];
                for (vector, values) in values.iter_mut().enumerate() {
                    *values = load(right, vector);
                }
                for (row, sums) in sums.iter_mut().enumerate() {
                    let factor = _mm256_set1_ps(*left.add(row * row_stride));
                    for (sum, &values) in sums.iter_mut().zip(&values) {
                        *sum = _mm256_fmadd_ps(factor, values, *sum);
                    }
                }
                (left, right) = (left.wrapping_add(term_stride), right.wrapping_add(tile.stride));
            };
            for _ in 0..tile.depth / UNROLLED {
                for _ in 0..UNROLLED {
                    add_term();
                }
            }
            for _ in 0..tile.depth % UNROLLED {
                add_term();
            }
            for (row, sums) in sums.iter().enumerate() {
                for (vector, &sum) in sums.iter().enumerate() {
                    let place = tile.out.add(row * tile.stride + column + vector * LANES);
                    match IS_PARTIAL {
                        true => _mm256_maskstore_ps(place, mask, sum),
                        false => _mm256_storeu_ps(place, sum),
                    }
                }
            }
        }
        VECTORS * lanes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_edge_of_a_tile_gives_the_plain_product() {
        // Small whole numbers, so that any order of adding gives the same.
        let numbers = |count: usize, step| (0..count).map(move |at| (at * step % 7) as f32 - 3.0);
        for rows in [1, 2, 3, 5, 7, 8, 13] {
            for (depth, columns) in [(1, 1), (3, 7), (70, 1), (64, 8), (130, 27), (5, 300)] {
                let left: Vec<_> = numbers(rows * depth, 3).collect();
                let right: Vec<_> = numbers(depth * columns, 5).collect();
                let bias: Vec<_> = numbers(columns, 2).collect();
                let mut turned = vec![f32::NAN; left.len()];
                transpose(&mut turned, &left, depth);
                let lefts = [Matrix::new(&left, depth), Matrix::new(&turned, rows).transposed()];
                for (matrix, bias) in
                    lefts.into_iter().flat_map(|it| [(it, None), (it, Some(&bias[..]))])
                {
                    let mut out = vec![f32::NAN; rows * columns];
                    multiply(&mut out, matrix, &right, bias);
                    for (at, &found) in out.iter().enumerate() {
                        let (row, column) = (at / columns, at % columns);
                        let terms =
                            (0..depth).map(|k| left[row * depth + k] * right[k * columns + column]);
                        assert_eq!(
                            found,
                            terms.sum::<f32>() + bias.map_or(0.0, |bias| bias[column])
                        );
                    }
                }
            }
        }
    }
}
