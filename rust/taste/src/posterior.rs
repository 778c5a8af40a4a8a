//! Which sums of up to three features explain the answers.
//!
//! Fifty answers of which a tenth is wrong carry about 27 bits, so the hypotheses must be few and the
//! simple ones must come first. Every single feature is weighed. Longer sums are sampled: some of the
//! likelier shorter ones are drawn, and each is tried with every simple feature added.

use crate::answers::Kind;
use crate::catalogue::Catalogue;
use knack_infer::random::Rng;
use rand::RngExt;
use std::collections::BTreeMap;
use std::sync::Arc;

const PARTICLES: usize = 256;
/// How surely a usual difference decides a choice: for a feature that is roughly right, up to one that
/// is exactly what the judge looks at.
const SHARPNESS: [f32; 3] = [1.5, 5.0, 16.0];
/// For sums of one, two and three features: their prior, the shorter sums that are drawn, the features
/// that may be added, and the weights that those may have beside the first.
const LENGTHS: [(f64, usize, usize, &[f32]); 3] =
    [(0.6, 1, usize::MAX, &[1.0]), (0.3, 32, 1500, &[0.4, 1.0]), (0.1, 12, 800, &[0.4, 1.0])];
/// A part of a good sum fits less well than the sum, so its fit counts less when it is drawn.
const TEMPER: f64 = 0.6;
/// The ratios of this many answers can be multiplied without overflow.
const ANSWERS_PER_LOGARITHM: usize = 32;

/// An answer, and by how much each feature finds it right.
#[derive(Clone)]
pub struct Evidence {
    pub kind: Kind,
    pub leads: Arc<[f32]>,
}

#[derive(Clone, Debug, Default)]
pub struct Hypothesis {
    /// Features, and their weights beside that of the first.
    weights: Vec<(usize, f32)>,
    pub sharpness: f32,
}

impl Hypothesis {
    /// Scaled so that the sum's usual difference is about 1, however long it is.
    pub fn weights(&self) -> impl Iterator<Item = (usize, f32)> {
        let length = self.length();
        self.weights.iter().map(move |&(feature, weight)| (feature, weight / length))
    }

    fn length(&self) -> f32 {
        self.weights.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt()
    }

    fn lead(&self, evidence: &Evidence) -> f32 {
        self.weights().map(|(feature, weight)| weight * evidence.leads[feature]).sum()
    }
}

/// From -1 to 1.
#[inline(always)]
fn conviction(lead: f32) -> f32 {
    lead / (1.0 + lead * lead).sqrt()
}

/// The chance of a choice whose winner leads by this much. One answer in ten is taken to be a slip.
pub fn chance_of_choice(lead: f32) -> f32 {
    let (of_conviction, _) = coefficients(Kind::Choice);
    0.5 + 0.5 * of_conviction * conviction(lead)
}

/// An answer is `1 + a * conviction + b * conviction²` times as likely as under a coin's toss.
fn coefficients(kind: Kind) -> (f32, f32) {
    match kind {
        Kind::Choice => (0.8, 0.0),
        Kind::Tie => (0.0, -0.6),
        Kind::Bad => (0.4, 0.0),
        Kind::Shown => (0.45, 0.0),
    }
}

/// One sum with each feature in turn added to it.
struct Family {
    /// With the added feature last, as number 0.
    pattern: Hypothesis,
    log_prior: f64,
    log_likelihoods: Vec<f32>,
}

impl Family {
    fn new(pattern: Hypothesis, log_prior: f64, features: usize, evidence: &[Evidence]) -> Self {
        let (added, others) =
            pattern.weights.split_last().map_or((0.0, &[][..]), |(last, others)| (last.1, others));
        let scale = pattern.sharpness / pattern.length();
        let (mut log_likelihoods, mut ratios) = (vec![0.0; features], vec![1.0f32; features]);
        for answers in evidence.chunks(ANSWERS_PER_LOGARITHM) {
            ratios.fill(1.0);
            for Evidence { kind, leads } in answers {
                let so_far: f32 =
                    others.iter().map(|&(feature, weight)| weight * leads[feature]).sum();
                let (a, b) = coefficients(*kind);
                for (ratio, lead) in ratios.iter_mut().zip(&leads[..]) {
                    let conviction = conviction(scale * (so_far + added * lead));
                    *ratio *= 1.0 + conviction * (a + b * conviction);
                }
            }
            log_likelihoods.iter_mut().zip(&ratios).for_each(|(sum, ratio)| *sum += ratio.ln());
        }
        others
            .iter()
            .filter(|(feature, _)| *feature < features)
            .for_each(|(feature, _)| log_likelihoods[*feature] = f32::MIN);
        Self { pattern, log_prior, log_likelihoods }
    }

    fn member(&self, feature: usize) -> Hypothesis {
        let mut member = self.pattern.clone();
        member.weights.last_mut().into_iter().for_each(|last| last.0 = feature);
        member
    }
}

/// Draws evenly spaced from the members, by prior times likelihood to the power of `temper`. Gives
/// each with its log-likelihood, and the logarithm of the sum of all weights.
fn draw(
    families: &[Family],
    catalogue: &Catalogue,
    temper: f64,
    count: usize,
    rng: &mut Rng,
) -> (Vec<(Hypothesis, f64)>, f64) {
    let members = || {
        families.iter().flat_map(|family| {
            let fits = family.log_likelihoods.iter().zip(&catalogue.features).enumerate();
            fits.map(move |(at, (&fit, feature))| {
                (
                    family,
                    at,
                    family.log_prior + f64::from(feature.log_prior) + temper * f64::from(fit),
                )
            })
        })
    };
    let largest = members().map(|(.., weight)| weight).fold(f64::MIN, f64::max);
    let weights: Vec<_> =
        members().map(|(.., weight)| f64::from(((weight - largest) as f32).exp())).collect();
    let total: f64 = weights.iter().sum();
    let (mut drawn, mut due) = (Vec::new(), rng.random::<f64>());
    for ((family, at, _), weight) in members().zip(weights) {
        due -= weight / total * count as f64;
        while due < 0.0 {
            drawn.push((family.member(at), f64::from(family.log_likelihoods[at])));
            due += 1.0;
        }
    }
    (drawn, largest + total.ln())
}

#[derive(Default)]
pub struct Posterior {
    /// Equally likely draws. None if nothing varies in the clips.
    pub particles: Vec<Hypothesis>,
    /// The logarithm of how much likelier the answers are with a taste than by tossing a coin.
    pub log_evidence: f64,
}

impl Posterior {
    pub fn new(catalogue: &Catalogue, evidence: &[Evidence], rng: &mut Rng) -> Self {
        if catalogue.features.is_empty() {
            return Self::default();
        }
        let (mut families, mut shorter_from, mut shorter_prior) = (Vec::new(), 0, 1.0);
        for (prior, draws, features, weights) in LENGTHS {
            // A drawn sum stands for all that were not drawn, so its prior is divided by its chance.
            let (drawn, log_total) = match families.is_empty() {
                true => (vec![Default::default()], 0.0),
                false => draw(&families[shorter_from..], catalogue, TEMPER, draws, rng),
            };
            shorter_from = families.len();
            let variants = (draws * weights.len() * SHARPNESS.len()) as f64;
            for (shorter, fit) in drawn {
                let log_prior = log_total - TEMPER * fit + (prior / shorter_prior / variants).ln();
                for (&weight, sharpness) in
                    weights.iter().flat_map(|it| SHARPNESS.map(|sharpness| (it, sharpness)))
                {
                    let pattern = Hypothesis {
                        weights: [&shorter.weights[..], &[(0, weight)]].concat(),
                        sharpness,
                    };
                    families.push(Family::new(
                        pattern,
                        log_prior,
                        features.min(catalogue.features.len()),
                        evidence,
                    ));
                }
            }
            shorter_prior = prior;
        }
        let (drawn, log_evidence) = draw(&families, catalogue, 1.0, PARTICLES, rng);
        Self { particles: drawn.into_iter().map(|(particle, _)| particle).collect(), log_evidence }
    }

    /// Each feature's weight in the mean of the particles.
    pub fn mean(&self) -> BTreeMap<usize, f32> {
        let mut mean = BTreeMap::new();
        for (feature, weight) in self.particles.iter().flat_map(Hypothesis::weights) {
            *mean.entry(feature).or_default() += weight / self.particles.len() as f32;
        }
        mean
    }

    /// The chance that the other answers give one of the choices that it was fitted to.
    pub fn chance_when_left_out(&self, choice: &Evidence) -> f32 {
        let inverse = |it: &Hypothesis| 1.0 / chance_of_choice(it.sharpness * it.lead(choice));
        self.particles.len() as f32 / self.particles.iter().map(inverse).sum::<f32>()
    }
}
