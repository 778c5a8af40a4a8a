//! The numbers that a taste can be about. They are found by name, so they outlast a new sensor.

use crate::stretch::{Stretch, step_seconds};
use knack_data::motion::{BODY, POSE_SIZE};
use knack_infer::goal;
use knack_infer::part::{ListShape, PartKind};
use knack_infer::space::ActionKind;
use serde::{Deserialize, Serialize};
use std::f32::consts::{PI, TAU};

/// Of a long part, such as a grid, only this many values are signals of their own.
const MOST_VALUES: usize = 32;
/// All parts but the body share this much salience.
const SALIENCE_OF_PARTS: f32 = 16.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Signal {
    Observed(String, Reading),
    /// A continuous value, or whether a choice was taken.
    Action(String, usize),
    /// The size of all continuous actions together.
    Effort,
    /// How much all actions changed.
    Jerk,
    Motion(String, Aspect),
}

/// What is read from a part of the observation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reading {
    Value(usize),
    Length,
    /// The angle of a vector: of its value `side` against its value `ahead` times `sign`.
    Bearing {
        side: usize,
        ahead: usize,
        sign: f32,
    },
    /// Of the values from the first number up to the second, as of a sector of rays.
    Least(usize, usize),
    Greatest(usize, usize),
    /// Of a list whose items have this many values.
    Items(usize, OfItems),
}

/// What is read from a list, whatever its order. Where it is empty, the last two go on as they were.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OfItems {
    Count,
    Mean(usize),
    /// The least length of an item's first so many values, as of an offset.
    Nearest(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Aspect {
    X,
    Height,
    Z,
    Yaw,
    Pitch,
    Roll,
    Speed,
    ForwardSpeed,
    SidewaysSpeed,
    VerticalSpeed,
    TurnRate,
    TiltRate,
    Acceleration,
}

impl Signal {
    /// All that `stretch` has. Each comes with its salience: how likely people are to care about it.
    pub fn all_of(stretch: &Stretch) -> Vec<(Self, f32)> {
        let (spaces, mut all) = (&stretch.behavior.spaces, Vec::new());
        let share = (SALIENCE_OF_PARTS / (8 * stretch.parts.len()) as f32).min(0.6);
        for part in stretch.parts {
            use Aspect::*;
            let of_body = [
                (Speed, 3.0),
                (ForwardSpeed, 2.5),
                (Height, 2.0),
                (TurnRate, 2.0),
                (VerticalSpeed, 1.5),
                (Acceleration, 1.0),
                (SidewaysSpeed, 1.0),
                (TiltRate, 1.0),
                (Pitch, 1.0),
                (Roll, 0.7),
                (X, 0.7),
                (Z, 0.7),
                (Yaw, 0.4),
            ];
            let of_part = [Height, Speed, Yaw, Pitch, Roll, X, Z, TurnRate].map(|it| (it, share));
            let aspects = if part == BODY { &of_body[..] } else { &of_part };
            all.extend(
                aspects.iter().map(|&(it, salience)| (Self::Motion(part.clone(), it), salience)),
            );
        }
        for (name, columns, kind) in spaces.observation.layout().filter(|it| it.0 != goal::ROTATION)
        {
            let named = |(reading, salience)| (Self::Observed(name.to_owned(), reading), salience);
            let readings = match kind {
                Some(PartKind::List(shape)) => readings_of_items(shape),
                Some(PartKind::Image(_)) => Vec::new(),
                Some(PartKind::Grid(_)) | None => readings(columns.len()),
            };
            all.extend(readings.into_iter().map(named));
        }
        for part in spaces.action.parts() {
            // Of two choices, one says it all.
            let first = usize::from(part.kind == ActionKind::Discrete(2));
            let columns = first..part.kind.size().min(MOST_VALUES);
            let salience = 1.5f32.min(4.0 / columns.len() as f32);
            all.extend(columns.map(|column| (Self::Action(part.name.clone(), column), salience)));
        }
        all.extend([(Self::Effort, 2.0), (Self::Jerk, 3.0)]);
        all
    }

    /// Its value in each row. `None` if the stretch lacks it.
    pub fn series(&self, stretch: &Stretch) -> Option<Vec<f32>> {
        let spaces = &stretch.behavior.spaces;
        let actions = || stretch.actions.chunks_exact(spaces.action.size());
        match self {
            Self::Observed(part, reading) => {
                let columns = stretch.observed_columns(part)?;
                let rows = stretch.observations.chunks_exact(spaces.observation.size());
                rows.map(|row| reading.of(&row[columns.clone()]))
                    .collect::<Option<_>>()
                    .map(without_gaps)
            }
            Self::Action(name, column) => {
                let part = spaces.action.parts().iter().find(|part| part.name == *name)?;
                actions().map(|row| row[part.columns.clone()].get(*column).copied()).collect()
            }
            Self::Effort => {
                Some(actions().map(|row| length(&row[..spaces.action.continuous_size()])).collect())
            }
            Self::Jerk => {
                let jerk =
                    |(a, b): (&[f32], &[f32])| a.iter().zip(b).map(|(a, b)| (a - b).abs()).sum();
                Some(with_first_row(actions().zip(actions().skip(1)).map(jerk).collect()))
            }
            Self::Motion(part, aspect) => {
                let at = POSE_SIZE * stretch.parts.iter().position(|known| known == part)?;
                let rows = stretch.poses.chunks_exact(POSE_SIZE * stretch.parts.len());
                let poses: Vec<_> = rows.map(|row| &row[at..at + POSE_SIZE]).collect();
                Some(aspect.series(&poses, step_seconds(stretch.behavior)))
            }
        }
    }
}

fn readings(size: usize) -> Vec<(Reading, f32)> {
    let each = if size == 1 { 2.0 } else { 1.2f32.min(4.0 / size as f32) };
    let mut all: Vec<_> = (0..size.min(MOST_VALUES)).map(|at| (Reading::Value(at), each)).collect();
    let bearing = |side, ahead, sign| (Reading::Bearing { side, ahead, sign }, 0.9);
    match size {
        0 | 1 => {}
        2 => all.extend([(Reading::Length, 1.5), bearing(0, 1, 1.0), bearing(1, 0, 1.0)]),
        3 => all.extend([(Reading::Length, 1.5), bearing(0, 2, -1.0)]),
        _ => {
            let third =
                |index: usize| (Reading::Least(index * size / 3, (index + 1) * size / 3), 1.0);
            all.extend([(Reading::Least(0, size), 1.5), (Reading::Greatest(0, size), 1.0)]);
            all.extend([third(0), third(1), third(2), (Reading::Length, 0.7)]);
        }
    }
    all
}

fn readings_of_items(ListShape { width, axes, .. }: ListShape) -> Vec<(Reading, f32)> {
    let nearest = (axes > 0).then_some((OfItems::Nearest(axes), 2.5)).into_iter();
    let means =
        (0..width.min(MOST_VALUES)).map(|at| (OfItems::Mean(at), 1.0f32.min(3.0 / width as f32)));
    let all = nearest.chain(means).chain([(OfItems::Count, 1.0)]);
    all.map(|(reading, salience)| (Reading::Items(width, reading), salience)).collect()
}

/// A NaN takes the value before it, or at the start the first that is known.
fn without_gaps(mut series: Vec<f32>) -> Vec<f32> {
    let mut known = series.iter().copied().find(|it| !it.is_nan()).unwrap_or(0.0);
    for value in &mut series {
        known = if value.is_nan() { known } else { *value };
        *value = known;
    }
    series
}

impl OfItems {
    /// NaN where there is no item to read.
    fn of(self, width: usize, values: &[f32]) -> Option<f32> {
        let items = (width < values.len()).then(|| {
            ListShape { limit: values.len() / (1 + width), width, axes: 0 }.items(values)
        })?;
        let count = items.clone().count() as f32;
        match self {
            Self::Count => Some(count),
            Self::Mean(at) => (at < width).then(|| items.map(|item| item[at]).sum::<f32>() / count),
            Self::Nearest(axes) => (axes <= width)
                .then(|| items.map(|item| length(&item[..axes])).fold(f32::NAN, f32::min)),
        }
    }
}

impl Reading {
    fn of(self, values: &[f32]) -> Option<f32> {
        match self {
            Self::Value(at) => values.get(at).copied(),
            Self::Length => Some(length(values)),
            Self::Bearing { side, ahead, sign } => {
                Some(values.get(side)?.atan2(sign * values.get(ahead)?))
            }
            Self::Least(from, to) => values.get(from..to)?.iter().copied().reduce(f32::min),
            Self::Greatest(from, to) => values.get(from..to)?.iter().copied().reduce(f32::max),
            Self::Items(width, reading) => reading.of(width, values),
        }
    }
}

impl Aspect {
    fn series(self, poses: &[&[f32]], seconds: f32) -> Vec<f32> {
        let column = |at: usize| poses.iter().map(|pose| pose[at]).collect();
        let velocity = |two: &[&[f32]]| [0, 1, 2].map(|at| (two[1][at] - two[0][at]) / seconds);
        let rate =
            |of: &dyn Fn(&[&[f32]]) -> f32| with_first_row(poses.windows(2).map(of).collect());
        let turn = |at: usize| {
            rate(&|two| ((two[1][at] - two[0][at] + PI).rem_euclid(TAU) - PI) / seconds)
        };
        match self {
            Self::X => column(0),
            Self::Height => column(1),
            Self::Z => column(2),
            Self::Yaw => column(3),
            Self::Pitch => column(4),
            Self::Roll => column(5),
            Self::Speed => rate(&|two| length(&velocity(two))),
            Self::VerticalSpeed => rate(&|two| velocity(two)[1]),
            Self::ForwardSpeed => rate(&|two| {
                let ([x, y, z], yaw, pitch) = (velocity(two), two[1][3], two[1][4]);
                y * pitch.sin() - (x * yaw.sin() + z * yaw.cos()) * pitch.cos()
            }),
            Self::SidewaysSpeed => rate(&|two| {
                let ([x, _, z], yaw) = (velocity(two), two[1][3]);
                x * yaw.cos() - z * yaw.sin()
            }),
            Self::TurnRate => turn(3),
            Self::TiltRate => turn(4),
            Self::Acceleration => {
                let velocities = with_first_row(poses.windows(2).map(velocity).collect());
                let change =
                    |two: &[[f32; 3]]| length(&[0, 1, 2].map(|at| two[1][at] - two[0][at]));
                with_first_row(velocities.windows(2).map(|two| change(two) / seconds).collect())
            }
        }
    }
}

fn length(values: &[f32]) -> f32 {
    values.iter().map(|value| value * value).sum::<f32>().sqrt()
}

/// Nothing is known of a change before the first row, so that row repeats the second.
fn with_first_row<T: Copy + Default>(mut changes: Vec<T>) -> Vec<T> {
    changes.insert(0, changes.first().copied().unwrap_or_default());
    changes
}

/// A signal with the range that nearly all of its values had in the recorded clips.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RangedSignal {
    pub signal: Signal,
    pub low: f32,
    pub high: f32,
}

impl RangedSignal {
    /// Values far outside the range are cut off. A respawn is no great speed, and a policy earns
    /// nothing for going where no clip went. Empty if the stretch lacks the signal.
    pub fn series(&self, stretch: &Stretch) -> Vec<f32> {
        let reach = 0.5 * (self.high - self.low);
        let mut series = self.signal.series(stretch).unwrap_or_default();
        series.iter_mut().for_each(|it| *it = it.max(self.low - reach).min(self.high + reach));
        series
    }

    /// Zero, if it goes well to both sides of that.
    pub fn middle(&self) -> f32 {
        let straddles = self.low.abs().min(self.high.abs()) > 0.3 * (self.high - self.low);
        if straddles && self.low < 0.0 && self.high > 0.0 { 0.0 } else { self.at(0.5) }
    }

    pub fn at(&self, share: f32) -> f32 {
        self.low + share * (self.high - self.low)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_read_whatever_its_order_and_an_empty_one_leaves_no_gap() {
        let lists =
            [[0.0; 6], [1.0, 6.0, 8.0, 1.0, 3.0, 4.0], [0.0; 6], [0.0, 0.0, 0.0, 1.0, 0.0, 2.0]];
        let series =
            |of| without_gaps(lists.map(|it| Reading::Items(2, of).of(&it).unwrap()).into());
        assert_eq!(series(OfItems::Count), [0.0, 2.0, 0.0, 1.0]);
        assert_eq!(series(OfItems::Nearest(2)), [5.0, 5.0, 5.0, 2.0]);
        assert_eq!(series(OfItems::Mean(1)), [6.0, 6.0, 6.0, 2.0]);
    }
}
