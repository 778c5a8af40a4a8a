//! Matrix products. Small ones run on a kernel of our own, since at a policy's sizes a general
//! library spends as long on packing as on arithmetic, and allocates.

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod tiles;

use super::kernels;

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
    if columns <= tiles::MOST_COLUMNS
        && let Some(kernel) = tiles::kernels().next()
    {
        // SAFETY: the assertions above give the sizes.
        return unsafe { kernel(out, left, right, bias) };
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

#[cfg(test)]
mod tests {
    use super::*;

    /// Holds `product` against plain sums, at every edge of a tile.
    pub fn check(widest: usize, product: impl Fn(&mut [f32], Matrix, &[f32], Option<&[f32]>)) {
        // Small whole numbers, so that any order of adding gives the same.
        let numbers = |count: usize, step| (0..count).map(move |at| (at * step % 7) as f32 - 3.0);
        for rows in [1, 2, 3, 5, 7, 8, 13] {
            for (depth, columns) in [(1, 1), (3, 7), (70, 1), (64, 8), (130, 123), (5, widest)] {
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
                    product(&mut out, matrix, &right, bias);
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

    #[test]
    fn every_shape_gives_the_plain_product() {
        check(300, multiply);
    }
}
