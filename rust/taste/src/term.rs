//! One thing that may be liked about a step.

use serde::{Deserialize, Serialize};
use std::ops::Range;

/// No term looks further back than this many steps.
pub const LONGEST_LAG: usize = 64;

/// Signals are indices into the list of the term's owner.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Term {
    pub signal: usize,
    pub shape: Shape,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    /// The signal itself.
    Level,
    /// Less, the further it is from this value.
    Near(f32),
    /// 1 while it is above this value.
    Above(f32),
    /// How far it has moved in this many steps.
    Change(usize),
    /// Positive when it is on the other side of `middle` than `lag` steps ago.
    Swing { lag: usize, middle: f32 },
    /// As `Near`, to `gain` times another signal plus `offset`, within `limits`.
    Follows { leader: usize, gain: f32, offset: f32, limits: (f32, f32) },
    /// As `Near`, to one value while `gate` is below `threshold`, and otherwise to another.
    Switch { gate: usize, threshold: f32, below: Option<f32>, above: Option<f32> },
}

impl Term {
    /// The second signal, if it has one.
    pub fn other(&self) -> Option<usize> {
        match self.shape {
            Shape::Follows { leader: other, .. } | Shape::Switch { gate: other, .. } => Some(other),
            _ => None,
        }
    }

    pub fn lag(&self) -> usize {
        match self.shape {
            Shape::Change(lag) | Shape::Swing { lag, .. } => lag,
            _ => 0,
        }
    }

    pub fn renumbered(mut self, mut number: impl FnMut(usize) -> usize) -> Self {
        self.signal = number(self.signal);
        if let Shape::Follows { leader: other, .. } | Shape::Switch { gate: other, .. } =
            &mut self.shape
        {
            *other = number(*other);
        }
        self
    }

    /// Fills `out` with its value in each row of the `series`, or leaves it empty if they lack a signal.
    pub fn evaluate(&self, series: &[Vec<f32>], out: &mut Vec<f32>) {
        out.clear();
        let own = &series[self.signal];
        let beside = |other: usize| own.iter().zip(&series[other]);
        let earlier = |lag: usize| {
            own.iter().enumerate().map(move |(row, now)| (now, own[row.saturating_sub(lag)]))
        };
        match self.shape {
            Shape::Level => out.extend(own),
            Shape::Near(value) => out.extend(own.iter().map(|x| -(x - value).abs())),
            Shape::Above(value) => out.extend(own.iter().map(|&x| f32::from(x > value))),
            Shape::Change(lag) => out.extend(earlier(lag).map(|(now, then)| (now - then).abs())),
            Shape::Swing { lag, middle } => {
                out.extend(earlier(lag).map(|(now, then)| (now - middle) * (middle - then)))
            }
            Shape::Follows { leader, gain, offset, limits: (low, high) } => {
                let wanted = |leader: f32| (gain * leader + offset).max(low).min(high);
                out.extend(beside(leader).map(|(x, &leader)| -(x - wanted(leader)).abs()))
            }
            Shape::Switch { gate, threshold, below, above } => {
                let [below, above] =
                    [below, above].map(|it| (it.unwrap_or(0.0), f32::from(it.is_some())));
                out.extend(beside(gate).map(|(x, &gate)| {
                    let (of_below, of_above) =
                        (below.1 * (x - below.0).abs(), above.1 * (x - above.0).abs());
                    -if gate < threshold { of_below } else { of_above }
                }))
            }
        }
    }

    /// Its mean over some rows; NaN if a signal is missing.
    pub fn mean(&self, series: &[Vec<f32>], rows: Range<usize>, buffer: &mut Vec<f32>) -> f32 {
        self.evaluate(series, buffer);
        let Some(values) = buffer.get(rows) else { return f32::NAN };
        // In lanes, which the compiler may add at once.
        let (chunks, rest) = values.as_chunks::<4>();
        let lanes =
            chunks.iter().fold([0.0; 4], |sums, chunk| [0, 1, 2, 3].map(|at| sums[at] + chunk[at]));
        lanes.iter().chain(rest).sum::<f32>() / values.len() as f32
    }
}
