//! Stores an input's images as bytes, three in each of the buffer's numbers, which holds them exactly.

use knack_infer::input::InputLayout;
use knack_infer::part::PartKind;
use knack_infer::space::Spaces;
use std::borrow::Cow;
use std::ops::Range;

const BYTES_IN_A_NUMBER: usize = 3;

#[derive(Clone)]
pub struct Packing {
    /// The columns of an input in their order, and whether they are pixels.
    runs: Vec<(Range<usize>, bool)>,
}

impl Packing {
    /// With `packs` off, every value is stored as it is and where it is.
    pub fn new(spaces: &Spaces, layout: InputLayout, packs: bool) -> Self {
        let (mut runs, mut end) = (Vec::new(), 0);
        for start in (0..layout.observation_stack).map(|age| age * spaces.observation.size()) {
            for (_, columns, kind) in spaces.observation.layout() {
                if packs && matches!(kind, Some(PartKind::Image(_))) {
                    let pixels = start + columns.start..start + columns.end;
                    runs.push((std::mem::replace(&mut end, pixels.end)..pixels.start, false));
                    runs.push((pixels, true));
                }
            }
        }
        runs.push((end..layout.size(spaces), false));
        Self { runs }
    }

    fn stored_size((columns, is_packed): &(Range<usize>, bool)) -> usize {
        if *is_packed { columns.len().div_ceil(BYTES_IN_A_NUMBER) } else { columns.len() }
    }

    pub fn size(&self) -> usize {
        self.runs.iter().map(Self::stored_size).sum()
    }

    pub fn pack<'a>(&self, input: &'a [f32]) -> Cow<'a, [f32]> {
        if self.size() == input.len() {
            return input.into();
        }
        let mut stored = Vec::with_capacity(self.size());
        let joined = |bytes: &[f32]| bytes.iter().rfold(0.0, |sum, byte| 256.0 * sum + byte);
        for (columns, is_packed) in &self.runs {
            let values = &input[columns.clone()];
            match is_packed {
                true => stored.extend(values.chunks(BYTES_IN_A_NUMBER).map(joined)),
                false => stored.extend_from_slice(values),
            }
        }
        stored.into()
    }

    /// Appends the input to `out`.
    pub fn unpack(&self, mut stored: &[f32], out: &mut Vec<f32>) {
        for run @ (columns, is_packed) in &self.runs {
            let values = stored.split_off(..Self::stored_size(run)).unwrap_or_default();
            if !is_packed {
                out.extend_from_slice(values);
                continue;
            }
            let end = out.len() + columns.len();
            let bytes =
                |&joined: &f32| [0, 8, 16].map(|bit| f32::from((joined as u32 >> bit) as u8));
            out.extend(values.iter().flat_map(bytes));
            out.truncate(end);
        }
    }
}
