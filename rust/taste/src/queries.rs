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
/// What is left of a pair's worth for each of its clips that an earlier pair of the batch has.
const REPEAT_SHARE: f32 = 0.5;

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

/// The first `count` of the `open` pairs, in the order in which to ask them.
///
/// A pair on which the hypotheses split evenly tells most about which is right, and nothing about
/// whether any is. One that they all foretell is a test of that, and counts with `weight_of_test`.
pub fn most_telling(
    (pool, catalogue, posterior): (&Pool, &Catalogue, &Posterior),
    open: Vec<(usize, usize)>,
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
    let worth = |(a, b): (usize, usize)| {
        let leads = posterior.particles.iter().zip(&scores[a]).zip(&scores[b]);
        let chances =
            leads.map(|((it, a), b)| chance_of_choice(it.sharpness.min(MOST_SHARPNESS) * (a - b)));
        let (sum, own_doubt) = chances
            .fold((0.0, 0.0), |(sum, doubt), chance| (sum + chance, doubt + entropy(chance)));
        let particles = posterior.particles.len().max(1) as f32;
        let information = entropy(sum / particles) - own_doubt / particles;
        let test = weight_of_test * (LN_2 - entropy(sum / particles));
        (information + test) * (1.0 + LEANING_TO_BEST * rank(a).max(rank(b)))
    };
    let mut ranked: Vec<_> = open.into_iter().map(|pair| (worth(pair), pair)).collect();
    let (mut chosen, mut used) = (Vec::new(), HashSet::new());
    while chosen.len() < count {
        let now = |at: &usize| {
            let (worth, (a, b)) = ranked[*at];
            worth * REPEAT_SHARE.powi(i32::from(used.contains(&a)) + i32::from(used.contains(&b)))
        };
        let Some(best) = (0..ranked.len()).max_by(|a, b| now(a).total_cmp(&now(b))) else { break };
        let (_, (a, b)) = ranked.swap_remove(best);
        used.extend([a, b]);
        chosen.push((a, b));
    }
    chosen
}

fn entropy(chance: f32) -> f32 {
    -chance * chance.ln() - (1.0 - chance) * (1.0 - chance).ln()
}
