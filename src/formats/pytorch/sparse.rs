//! PyTorch's sparse layouts, made dense.

use rustc_hash::FxHashMap;

use super::pickle::damaged;
use crate::error::Result;
use crate::tensor::{DType, Number, Tensor, memory, shape};
use crate::{bail, ensure};

#[derive(Clone, Copy)]
pub enum Layout {
    /// COO: the coordinates of each value, which may repeat.
    Coordinates,
    /// CSR, CSC, BSR and BSC: where each row or column starts among the values, and each value's place in that.
    Compressed { by_rows: bool, in_blocks: bool },
}

impl Layout {
    pub fn named(name: &str) -> Result<Self> {
        Ok(match name {
            "torch.sparse_coo" => Self::Coordinates,
            "torch.sparse_csr" => Self::Compressed { by_rows: true, in_blocks: false },
            "torch.sparse_csc" => Self::Compressed { by_rows: false, in_blocks: false },
            "torch.sparse_bsr" => Self::Compressed { by_rows: true, in_blocks: true },
            "torch.sparse_bsc" => Self::Compressed { by_rows: false, in_blocks: true },
            _ => bail!(UnsupportedType, "the layout {name:.40} is not supported"),
        })
    }

    /// How many tensors of indices it has.
    pub fn index_count(self) -> usize {
        match self {
            Self::Coordinates => 1,
            Self::Compressed { .. } => 2,
        }
    }
}

/// Values at the same place are summed.
pub fn to_dense(layout: Layout, indices: &[Tensor], values: &Tensor, shape: &[usize]) -> Result<Tensor> {
    let mut dense = Tensor::zeros(values.dtype(), shape)?;
    if dense.is_empty() || values.is_empty() {
        return Ok(dense);
    }
    let places = match (layout, indices) {
        (Layout::Coordinates, [coordinates]) => coordinate_places(coordinates, values.shape(), shape)?,
        (Layout::Compressed { by_rows, in_blocks }, [starts, others]) => {
            Grid::new(starts.shape(), values.shape(), shape, in_blocks)?.places(starts, others, by_rows)?
        }
        _ => return Err(damaged()),
    };
    ensure!(places.len() == values.len(), Format, "its indices do not match its values");
    let totals = match values.dtype().is_float() {
        true => running_totals(values.cast(DType::F64)?.slice(), &places, |a: f64, b| a + b)?,
        false => running_totals(values.cast(DType::I64)?.slice(), &places, i64::wrapping_add)?,
    };
    let totals = totals.cast(values.dtype())?;
    let width = values.dtype().width();
    let bytes = dense.buffer_mut()?.bytes_mut();
    for (place, total) in places.iter().zip(totals.buffer().bytes().chunks_exact(width)) {
        bytes[place * width..][..width].copy_from_slice(total);
    }
    Ok(dense)
}

/// Each value plus the earlier ones at its place, so that the last to be written there is their sum.
fn running_totals<T: Number>(values: &[T], places: &[usize], add: fn(T, T) -> T) -> Result<Tensor> {
    let mut totals = Tensor::from_slice(&[values.len()], values)?;
    let mut latest = FxHashMap::default();
    let elements = totals.buffer_mut()?.slice_mut::<T>();
    for (at, &place) in places.iter().enumerate() {
        if let Some(earlier) = latest.insert(place, at) {
            elements[at] = add(elements[earlier], elements[at]);
        }
    }
    Ok(totals)
}

/// The position in the dense tensor of each element of the values. Axes beyond the coordinates' are dense.
fn coordinate_places(coordinates: &Tensor, values: &[usize], dense: &[usize]) -> Result<Vec<usize>> {
    let [axes, count] = *coordinates.shape() else { return Err(damaged()) };
    let (sparse_axes, dense_axes) = dense.split_at_checked(axes).ok_or_else(damaged)?;
    ensure!(values.split_first() == Some((&count, dense_axes)), Format, "its indices do not match its values");
    let coordinates = coordinates.to_vec::<i64>()?;
    let run = shape::len(dense_axes);
    let mut places = memory::vec_with_capacity(shape::len(values))?;
    for entry in 0..count {
        let mut start = 0;
        for (axis, &size) in sparse_axes.iter().enumerate() {
            start = start * size + below(coordinates[axis * count + entry], size)?;
        }
        places.extend(start * run..(start + 1) * run);
    }
    Ok(places)
}

/// A batch of matrices that are cut into blocks. Each element of a matrix is a run of `depth` values.
struct Grid {
    batch: usize,
    rows: usize,
    columns: usize,
    depth: usize,
    block_rows: usize,
    block_columns: usize,
    /// Of stored blocks, in each matrix.
    count: usize,
}

impl Grid {
    fn new(starts: &[usize], values: &[usize], dense: &[usize], in_blocks: bool) -> Result<Self> {
        let (_, batch) = starts.split_last().ok_or_else(damaged)?;
        let Some(&[rows, columns, ref inner @ ..]) = dense.strip_prefix(batch) else { return Err(damaged()) };
        let stored = values.strip_prefix(batch).and_then(|rest| rest.strip_suffix(inner));
        let (count, block_rows, block_columns) = match stored {
            Some(&[count]) if !in_blocks => (count, 1, 1),
            Some(&[count, block_rows, block_columns]) if in_blocks => (count, block_rows, block_columns),
            _ => return Err(damaged()),
        };
        Ok(Self { batch: shape::len(batch), rows, columns, depth: shape::len(inner), block_rows, block_columns, count })
    }

    /// As `coordinate_places`. A line is a row of blocks if `by_rows`, and otherwise a column of them.
    fn places(&self, starts: &Tensor, others: &Tensor, by_rows: bool) -> Result<Vec<usize>> {
        let (down, across) = (self.rows / self.block_rows, self.columns / self.block_columns);
        let (lines, line_length) = if by_rows { (down, across) } else { (across, down) };
        let fits = starts.shape().last() == Some(&(lines + 1)) && others.len() == self.batch * self.count;
        ensure!(fits, Format, "its indices do not match its shape");
        let others = others.to_vec::<i64>()?;
        let mut places = Vec::new();
        for (matrix, starts) in starts.to_vec::<i64>()?.chunks_exact(lines + 1).enumerate() {
            let is_whole = starts[0] == 0 && starts[lines] == self.count as i64 && starts.is_sorted();
            ensure!(is_whole, Format, "its indices do not match its values");
            for line in 0..lines {
                for entry in starts[line] as usize..starts[line + 1] as usize {
                    let other = below(others[matrix * self.count + entry], line_length)?;
                    let (row, column) = if by_rows { (line, other) } else { (other, line) };
                    self.add_block(&mut places, matrix, row, column);
                }
            }
        }
        Ok(places)
    }

    fn add_block(&self, places: &mut Vec<usize>, matrix: usize, block_row: usize, block_column: usize) {
        for row in block_row * self.block_rows..(block_row + 1) * self.block_rows {
            let start = ((matrix * self.rows + row) * self.columns + block_column * self.block_columns) * self.depth;
            places.extend(start..start + self.block_columns * self.depth);
        }
    }
}

fn below(index: i64, size: usize) -> Result<usize> {
    ensure!(usize::try_from(index).is_ok_and(|own| own < size), Format, "the index {index} lies outside its shape");
    Ok(index as usize)
}
