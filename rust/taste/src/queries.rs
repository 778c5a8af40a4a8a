//! Chooses the pairs whose answers will tell most (Houlsby et al. 2011).

use crate::catalogue::Catalogue;
use crate::pool::Pool;
use crate::posterior::{Posterior, chance_of_choice};
use knack_data::clip::Clip;
use std::collections::{BTreeMap, HashSet};
use std::f32::consts::LN_2;

/// A script can tell the faintest difference, and a person cannot. So no pair is chosen for that.
const MOST_SHARPNESS: f32 = 6.0;
/// How much more a pair counts when it has the best clips rather than the worst. The policy will
/// play like the best, so that is where the taste must be known.
const LEANING_TO_BEST: f32 = 0.5;
/// What is left of a pair's worth for each of its clips that was asked about lately. A person tires of a
/// clip, and who misjudged it once will do so again.
const REPEAT_SHARE: f32 = 0.7;
/// Only this many of the pairs that tell most by themselves are weighed after another pair.
const SHORTLIST: usize = 500;

/// What each particle makes of a clip.
pub fn scores(catalogue: &Catalogue, posterior: &Posterior, clip: &Clip) -> Vec<f32> {
    let (series, mut known, mut buffer) = (catalogue.series(clip), BTreeMap::new(), Vec::new());
    let mut score = |feature| {
        *known
            .entry(feature)
            .or_insert_with(|| catalogue.score(feature, clip, &series, &mut buffer))
    };
    let of_particle = posterior
        .particles
        .iter()
        .map(|it| it.weights().map(|(feature, weight)| weight * score(feature)).sum());
    of_particle.collect()
}

/// The first `count` of the `open` pairs, in the order in which to ask them, after the `recent` ones.
/// If `is_in_hand`, the last of those has no answer yet.
///
/// A pair on which the hypotheses split evenly tells most about which is right, and nothing about
/// whether any is. One that they all foretell is a test of that, and counts with `weight_of_test`.
/// Each pair is chosen before the last one is answered, so it must not ask the same thing again.
pub fn most_telling(
    (pool, catalogue, posterior): (&Pool, &Catalogue, &Posterior),
    open: Vec<(usize, usize)>,
    (recent, is_in_hand): (&[(usize, usize)], bool),
    count: usize,
    weight_of_test: f32,
) -> Vec<(usize, usize)> {
    let scores: Vec<_> =
        pool.clips.iter().map(|it| scores(catalogue, posterior, &it.clip)).collect();
    let totals: Vec<f32> = scores.iter().map(|scores| scores.iter().sum()).collect();
    let mut sorted = totals.clone();
    sorted.sort_by(f32::total_cmp);
    let rank = |clip: usize| {
        sorted.partition_point(|&total| total < totals[clip]) as f32 / sorted.len() as f32
    };
    let question = |pair @ (a, b): (usize, usize)| {
        let leads = posterior.particles.iter().zip(&scores[a]).zip(&scores[b]);
        let chances: Vec<_> = leads
            .map(|((it, a), b)| chance_of_choice(it.sharpness.min(MOST_SHARPNESS) * (a - b)))
            .collect();
        let own_doubt = mean(chances.iter().copied().map(entropy));
        let leaning = 1.0 + LEANING_TO_BEST * rank(a).max(rank(b));
        Question { pair, chances, own_doubt, leaning }
    };
    let alone = |pair| (question(pair).worth(None, weight_of_test), pair);
    let mut ranked: Vec<_> = open.into_iter().map(alone).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let shortlist = ranked.into_iter().take(SHORTLIST.max(count));
    let mut questions: Vec<_> = shortlist.map(|(_, pair)| question(pair)).collect();

    let mut used: HashSet<_> = recent.iter().flat_map(|&(a, b)| [a, b]).collect();
    let (mut chosen, mut last) =
        (Vec::new(), recent.last().copied().filter(|_| is_in_hand).map(question));
    while chosen.len() < count {
        used.extend(last.iter().flat_map(|last| [last.pair.0, last.pair.1]));
        let worths = questions.iter().map(|it| {
            let repeats = [it.pair.0, it.pair.1].iter().filter(|&clip| used.contains(clip)).count();
            it.worth(last.as_ref(), weight_of_test) * REPEAT_SHARE.powi(repeats as i32)
        });
        let Some((best, _)) = worths.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)) else { break };
        chosen.push(last.insert(questions.swap_remove(best)).pair);
    }
    chosen
}

struct Question {
    pair: (usize, usize),
    /// That the first clip wins, by each particle.
    chances: Vec<f32>,
    /// What would be left of the answer's entropy if the taste were known.
    own_doubt: f32,
    leaning: f32,
}

impl Question {
    fn worth(&self, earlier: Option<&Self>, weight_of_test: f32) -> f32 {
        let chance = mean(self.chances.iter().copied());
        let doubt = earlier.map_or(entropy(chance), |earlier| {
            let first = mean(earlier.chances.iter().copied());
            let both = mean(earlier.chances.iter().zip(&self.chances).map(|(a, b)| a * b));
            first * entropy(both / first) + (1.0 - first) * entropy((chance - both) / (1.0 - first))
        });
        (doubt - self.own_doubt + weight_of_test * (LN_2 - doubt)) * self.leaning
    }
}

fn mean(values: impl ExactSizeIterator<Item = f32>) -> f32 {
    let count = values.len().max(1);
    values.sum::<f32>() / count as f32
}

fn entropy(chance: f32) -> f32 {
    -chance * chance.ln() - (1.0 - chance) * (1.0 - chance).ln()
}
