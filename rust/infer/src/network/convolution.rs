//! Encodes a grid or an image: a few convolutions with ReLU, the last of which spans all that is left.

use super::buffer::Buffer;
use super::{Layer, Scratch, kernels};
use crate::part::GridShape;
use crate::random::Rng;

pub const FEATURES: usize = 64;
const FIRST_CHANNELS: usize = 16;
const LATER_CHANNELS: usize = 32;
/// The map is halved until it has at most this many cells.
const MOST_CELLS_LEFT: usize = 25;
/// The patches of so many values are worked on at a time, which keeps them in the cache.
const CHUNK_VALUES: usize = 1 << 14;

/// A kernel that reaches past the last row or column sees zeros there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Convolution {
    pub input: GridShape,
    /// Its height and width.
    pub kernel: [usize; 2],
    pub stride: usize,
    pub output: GridShape,
    /// Where its parameters start.
    start: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GridEncoder {
    pub convolutions: Vec<Convolution>,
}

/// The buffers of a forward pass, which the backward one reads.
#[derive(Debug, Default)]
pub struct GridPass {
    /// What each convolution gave.
    maps: Vec<Buffer>,
    patches: Buffer,
}

impl Convolution {
    fn new(
        start: usize,
        input: GridShape,
        (kernel, stride): (usize, usize),
        channels: usize,
    ) -> Self {
        let sides = [input.height, input.width];
        let kernel = sides.map(|side| side.min(kernel));
        let [height, width] = [0, 1].map(|axis| (sides[axis] - kernel[axis]).div_ceil(stride) + 1);
        Self { input, kernel, stride, output: GridShape { height, width, channels }, start }
    }

    /// It reads a patch row by row, with each cell's channels side by side.
    pub fn layer(&self) -> Layer {
        Layer::at(self.start, self.patch_size(), self.output.channels)
    }

    fn patch_size(&self) -> usize {
        self.kernel[0] * self.kernel[1] * self.input.channels
    }

    fn maps_at_a_time(&self) -> usize {
        (CHUNK_VALUES / (self.output.cells() * self.patch_size())).max(1)
    }

    /// Visits each row of each patch, with the values of the map that it covers.
    #[inline(always)]
    fn each_line(&self, mut visit: impl FnMut(usize, std::ops::Range<usize>)) {
        let Self { input, kernel: [height, width], stride, output, .. } = *self;
        let (line, mut at) = (width * input.channels, 0);
        for top in (0..output.height).map(|row| row * stride) {
            for left in (0..output.width).map(|column| column * stride) {
                let length = width.min(input.width - left) * input.channels;
                for row in top..top + height {
                    let start = (row * input.width + left) * input.channels;
                    visit(at, if row < input.height { start..start + length } else { 0..0 });
                    at += line;
                }
            }
        }
    }

    /// Lays the patches of some maps out as the rows of a matrix.
    fn unfold<'a>(&self, maps: impl ExactSizeIterator<Item = &'a [f32]>, patches: &mut Buffer) {
        let (size, line) =
            (self.output.cells() * self.patch_size(), self.kernel[1] * self.input.channels);
        patches.set_len(maps.len() * size);
        for (map, patches) in maps.zip(patches.chunks_exact_mut(size)) {
            // A copy of a known length needs no call. These are the lines of the usual images.
            match line {
                4 => self.copy_lines(4, map, patches),
                12 => self.copy_lines(12, map, patches),
                48 => self.copy_lines(48, map, patches),
                _ => self.copy_lines(line, map, patches),
            }
        }
    }

    #[inline(always)]
    fn copy_lines(&self, line: usize, map: &[f32], patches: &mut [f32]) {
        self.each_line(|at, covered| {
            if covered.len() == line {
                patches[at..][..line].copy_from_slice(&map[covered.start..][..line]);
            } else {
                let (within, beyond) = patches[at..][..line].split_at_mut(covered.len());
                within.copy_from_slice(&map[covered]);
                beyond.fill(0.0);
            }
        });
    }

    /// The reverse of [`Self::unfold`] for gradients, which add up where patches overlap.
    fn fold(&self, patches: &[f32], maps: &mut [f32]) {
        maps.fill(0.0);
        let patches = patches.chunks_exact(self.output.cells() * self.patch_size());
        for (map, patches) in maps.chunks_exact_mut(self.input.size()).zip(patches) {
            self.each_line(|at, covered| {
                map[covered].iter_mut().zip(&patches[at..]).for_each(|(sum, x)| *sum += x);
            });
        }
    }
}

impl GridEncoder {
    /// Each cell of a grid counts, so the first kernel moves by one.
    pub fn for_grid(shape: GridShape) -> Self {
        Self::starting_with(shape, (3, 1))
    }

    /// Neighbouring pixels are alike, so an image is first cut into tiles that do not overlap.
    pub fn for_image(shape: GridShape) -> Self {
        match shape.height.min(shape.width) {
            24.. => Self::starting_with(shape, (4, 4)),
            12.. => Self::starting_with(shape, (2, 2)),
            _ => Self::for_grid(shape),
        }
    }

    fn starting_with(shape: GridShape, first: (usize, usize)) -> Self {
        let mut last = Convolution::new(0, shape, first, FIRST_CHANNELS);
        let mut convolutions = vec![last];
        while last.output.channels != FEATURES {
            let (kernel, channels) = match last.output.cells() > MOST_CELLS_LEFT {
                true => ((3, 2), LATER_CHANNELS),
                false => ((usize::MAX, 1), FEATURES),
            };
            last = Convolution::new(last.layer().bias.end, last.output, kernel, channels);
            convolutions.push(last);
        }
        Self { convolutions }
    }

    pub fn draw(&self, parameters: &mut [f32], rng: &mut Rng) {
        self.convolutions.iter().for_each(|it| it.layer().draw_for_relu(parameters, rng));
    }

    /// Maps each grid, which `grid` finds by its number, to a row of `out` `[grids, FEATURES]`.
    pub fn forward<'a>(
        &self,
        parameters: &[f32],
        grid: &dyn Fn(usize) -> &'a [f32],
        GridPass { maps, patches }: &mut GridPass,
        out: &mut [f32],
    ) {
        let count = out.len() / FEATURES;
        maps.resize_with(self.convolutions.len(), Buffer::default);
        for (index, convolution) in self.convolutions.iter().enumerate() {
            let (earlier, [own, ..]) = maps.split_at_mut(index) else { return };
            let (size, step) = (convolution.output.size(), convolution.maps_at_a_time());
            own.set_len(count * size);
            for (chunk, result) in own.chunks_mut(step * size).enumerate() {
                let numbers = chunk * step..chunk * step + result.len() / size;
                unfold_inputs(convolution, (grid, earlier.last()), numbers, patches);
                convolution.layer().forward(parameters, patches, result);
                kernels::relu(result);
            }
        }
        maps.last().into_iter().for_each(|features| out.copy_from_slice(features));
    }

    /// Adds to `gradient`. `of_outputs` is the gradient of the outputs of the forward pass.
    pub fn backward<'a>(
        &self,
        parameters: &[f32],
        (grid, pass): (&dyn Fn(usize) -> &'a [f32], &GridPass),
        of_outputs: &[f32],
        gradient: &mut [f32],
        Scratch { above, below, transposed, product, patches }: &mut Scratch,
    ) {
        let count = of_outputs.len() / FEATURES;
        above.set_len(of_outputs.len());
        above.copy_from_slice(of_outputs);
        for (index, convolution) in self.convolutions.iter().enumerate().rev() {
            let (layer, earlier) = (convolution.layer(), pass.maps[..index].last());
            let (size, step) = (convolution.output.size(), convolution.maps_at_a_time());
            let input_size = convolution.input.size();
            kernels::relu_backward(above, &pass.maps[index]);
            if index > 0 {
                layer.transpose(parameters, layer.inputs, transposed);
                below.set_len(count * input_size);
            }
            for (chunk, above) in above.chunks(step * size).enumerate() {
                let numbers = chunk * step..chunk * step + above.len() / size;
                unfold_inputs(convolution, (grid, earlier), numbers.clone(), patches);
                layer.add_gradient(gradient, (patches, above), product);
                if index > 0 {
                    layer.pass_down(transposed, above, patches);
                    let maps = &mut below[numbers.start * input_size..numbers.end * input_size];
                    convolution.fold(patches, maps);
                }
            }
            std::mem::swap(above, below);
        }
    }
}

/// A convolution reads the `earlier` one's maps, or if it is the first, the grids.
fn unfold_inputs<'a>(
    convolution: &Convolution,
    (grid, earlier): (&dyn Fn(usize) -> &'a [f32], Option<&Buffer>),
    numbers: std::ops::Range<usize>,
    patches: &mut Buffer,
) {
    let size = convolution.input.size();
    match earlier {
        Some(maps) => convolution.unfold(numbers.map(|at| &maps[at * size..][..size]), patches),
        None => convolution.unfold(numbers.map(grid), patches),
    }
}
