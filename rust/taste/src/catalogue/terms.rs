//! Lists the terms over some signals. Simple kinds have few members, so each of those is likelier.

use super::signals::Surveyed;
use crate::signal::Signal;
use crate::term::{LONGEST_LAG, Shape, Term};

/// The seconds over which a change or a swing is looked for, besides one step.
const LAGS: [f32; 5] = [0.2, 0.33, 0.5, 0.7, 1.0];
const LEVELS: usize = 32;
/// Terms with two signals are listed for this many pairs, the most salient.
const PAIRS: usize = 900;

/// Pairs of signals that the answers so far speak for. Their terms are listed in finer steps.
pub type Focus = Vec<(Signal, Signal)>;

/// A shape, and the sign that makes it a reward.
type Signed = (Shape, f32);

/// Gives each term with its sign and its prior, the likeliest first.
pub fn list(signals: &[Surveyed], focus: &Focus, step_seconds: f32) -> Vec<(Term, f32, f32)> {
    let mut lags =
        LAGS.map(|lag| ((lag / step_seconds).round() as usize).clamp(1, LONGEST_LAG)).to_vec();
    lags.insert(0, 1);
    lags.dedup();
    let total: f32 = signals.iter().map(|it| it.salience).sum();
    let mut all = Vec::new();
    let mut add = |signal, prior: f32, shapes: Vec<Signed>| {
        let each = prior / shapes.len() as f32;
        all.extend(shapes.into_iter().map(|(shape, sign)| (Term { signal, shape }, sign, each)));
    };
    for (at, it) in signals.iter().enumerate() {
        let (share, middle) = (it.salience / total, it.ranged.middle());
        add(at, 0.18 * share, both_ways([Shape::Level]));
        add(at, 0.14 * share, both_ways(lags.iter().map(|&lag| Shape::Change(lag))));
        add(
            at,
            0.06 * share,
            lags.iter().map(|&lag| (Shape::Swing { lag, middle }, 1.0)).collect(),
        );
        if !it.has_two_values() {
            let values = (1..LEVELS).map(|level| it.ranged.at(level as f32 / LEVELS as f32));
            add(at, 0.14 * share, values.map(|value| (Shape::Near(value), 1.0)).collect());
            add(at, 0.06 * share, both_ways([Shape::Near(middle)]));
            add(at, 0.07 * share, both_ways(thresholds(it, true).into_iter().map(Shape::Above)));
        }
    }
    for (at, other, share) in salient_pairs(signals) {
        let (own, second) = (&signals[at], &signals[other]);
        let is_fine =
            focus.iter().any(|(a, b)| *a == own.ranged.signal && *b == second.ranged.signal);
        add(at, 0.15 * share, followers(own, (other, second), is_fine));
        add(at, 0.2 * share, switches(own, (other, second), is_fine));
    }
    all.sort_by(|a, b| b.2.total_cmp(&a.2));
    all
}

fn both_ways(shapes: impl IntoIterator<Item = Shape>) -> Vec<Signed> {
    shapes.into_iter().flat_map(|shape| [(shape, 1.0), (shape, -1.0)]).collect()
}

/// The first of a pair is what the character does, so its salience counts twice.
fn salient_pairs(signals: &[Surveyed]) -> Vec<(usize, usize, f32)> {
    let count = signals.len();
    let salience =
        |(a, b): (usize, usize)| (a, b, signals[a].salience.powi(2) * signals[b].salience);
    let pairs = (0..count).flat_map(|a| (0..count).filter(move |&b| b != a).map(move |b| (a, b)));
    let mut pairs: Vec<_> = pairs.map(salience).collect();
    pairs.sort_by(|a, b| b.2.total_cmp(&a.2));
    pairs.truncate(PAIRS);
    let total: f32 = pairs.iter().map(|pair| pair.2).sum();
    pairs.into_iter().map(|(a, b, salience)| (a, b, salience / total)).collect()
}

fn thresholds(signal: &Surveyed, is_fine: bool) -> Vec<f32> {
    let shares: &[f32] = if is_fine {
        &[0.05, 0.12, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
    } else {
        &[0.17, 0.5, 0.83]
    };
    // A signal may rest at an end of its range, as a ray that hits nothing does.
    let (lowest, highest) = (signal.ranged.at(0.02), signal.ranged.at(0.98));
    let mut values: Vec<_> =
        shares.iter().map(|&share| signal.quantile(share).max(lowest).min(highest)).collect();
    values.dedup();
    values.truncate(if signal.has_two_values() { 1 } else { usize::MAX });
    values
}

fn followers(
    own: &Surveyed,
    (leader, of_leader): (usize, &Surveyed),
    is_fine: bool,
) -> Vec<Signed> {
    let (own, of_leader) = (&own.ranged, &of_leader.ranged);
    let gains: &[f32] =
        if is_fine { &[0.5, 0.7, 1.0, 1.4, 2.0, 2.8, 4.0, 6.0] } else { &[1.0, 2.0, 4.0] };
    let unit = (own.high - own.low) / (of_leader.high - of_leader.low);
    // An offset to something that is always on one side is still measured from zero.
    let mut origins = vec![(own.middle(), of_leader.middle())];
    if of_leader.low < 0.0 && of_leader.high > 0.0 && of_leader.middle() != 0.0 {
        origins.push((own.middle(), 0.0));
    }
    let mut shapes = Vec::new();
    for gain in gains.iter().flat_map(|gain| [gain * unit, -gain * unit]) {
        shapes.extend(origins.iter().map(|(own_origin, origin)| {
            let (offset, limits) = (own_origin - gain * origin, (own.low, own.high));
            (Shape::Follows { leader, gain, offset, limits }, 1.0)
        }));
    }
    shapes
}

fn switches(own: &Surveyed, (gate, of_gate): (usize, &Surveyed), is_fine: bool) -> Vec<Signed> {
    let ranged = &own.ranged;
    let values = match is_fine {
        _ if own.has_two_values() => vec![ranged.low, ranged.high],
        true => (0..=8).map(|level| ranged.at(level as f32 / 8.0)).collect(),
        false => vec![ranged.low, ranged.middle(), ranged.high],
    };
    let wanted: Vec<_> = values.into_iter().map(Some).chain([None]).collect();
    let mut shapes = Vec::new();
    for threshold in thresholds(of_gate, is_fine) {
        for &below in &wanted {
            let others = wanted.iter().filter(|&&above| above != below);
            shapes.extend(
                others.map(|&above| (Shape::Switch { gate, threshold, below, above }, 1.0)),
            );
        }
    }
    shapes
}
