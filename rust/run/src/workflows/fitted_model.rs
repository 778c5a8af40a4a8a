//! A reward model that was just fitted, with what is known of its quality.

use anyhow::Result;
use knack_data::library::Library;
use knack_data::preferences::{Accuracy, Comparison, Dataset, Proportion, RewardModel};
use knack_data::settings::Settings;
use knack_learn::reward_model;
use knack_taste::formula::Formula;
use knack_taste::guesses::Guess;
use knack_taste::model::Taste;
use knack_taste::posterior::chance_of_choice;
use knack_taste::stretch::Stretch;
use knack_taste::study::Study;
use std::sync::Arc;
use std::time::Instant;

/// With fewer labels, networks learn little that the formula does not, and nothing could show it.
const LABELS_FOR_ENSEMBLE: usize = 100;
/// The ensemble joins in if the held-out labels are this much likelier with it, in nats.
const LEAST_GAIN: f32 = 2.0;
const CURVE_SIZES: [usize; 4] = [25, 50, 100, 250];

pub struct FittedModel {
    pub taste: Arc<Taste>,
    pub accuracy: Accuracy,
    pub notes: Vec<String>,
    pub seconds: f64,
    dataset: Dataset,
}

impl FittedModel {
    /// Fails with advice if the labels are too few, or all ties.
    pub fn new(study: &Study, library: &Library, settings: &Settings, seed: u64) -> Result<Self> {
        let (started, behavior) = (Instant::now(), &study.behavior);
        // Only the formula can use labels from before a sensor was added, or clips played by hand.
        let has_more = !study.shown.is_empty()
            || study.answers.iter().any(|it| !it.worse.clip.info.behavior.is_like(behavior));
        let dataset = match Dataset::load(library, behavior) {
            dataset if has_more => Dataset { notes: Vec::new(), ..dataset.unwrap_or_default() },
            dataset => dataset?,
        };
        let mut taste = Taste {
            spaces: behavior.spaces.clone(),
            formula: study.formula(),
            parts: study
                .pool
                .clips
                .last()
                .map(|it| it.clip.motion.parts.clone())
                .unwrap_or_default(),
            ensemble: None,
            trust: study.has_pattern().into(),
        };
        let mut accuracy =
            Accuracy { held_out: study.accuracy(), is_by_people: dataset.is_by_people };
        if dataset.all().count() >= LABELS_FOR_ENSEMBLE {
            add_ensemble(&mut taste, reward_model::fit(&dataset, settings, seed)?, &dataset);
        }
        if taste.ensemble.is_some() {
            let is_right = |pair: Comparison| {
                let [a, b] = [pair.a, pair.b].map(|clip| taste.score(&dataset.clips[clip]));
                f64::from((a > b) == (pair.preference == 1.0))
            };
            accuracy.held_out = Proportion::of(dataset.unseen_choices().into_iter().map(is_right));
        }
        let (notes, seconds) = (dataset.notes.clone(), started.elapsed().as_secs_f64());
        Ok(Self { taste: Arc::new(taste), accuracy, notes, seconds, dataset })
    }

    pub fn has_pattern(&self) -> bool {
        self.taste.trust > 0.0
    }

    pub fn in_words(&self) -> String {
        let notes = self.notes.iter().map(|note| format!(" Note: {note}."));
        self.accuracy.in_words() + &notes.collect::<String>()
    }

    /// The accuracy with the first 25, 50, 100... labels.
    pub fn learning_curve(
        &self,
        mut study: Study,
        settings: &Settings,
        seed: u64,
    ) -> Result<Vec<(usize, Proportion)>> {
        if self.taste.ensemble.is_some() {
            return reward_model::learning_curve(&self.dataset, settings, seed);
        }
        let all = study.answers.len();
        let mut curve = Vec::from_iter(study.accuracy().map(|accuracy| (all, accuracy)));
        for size in CURVE_SIZES.into_iter().rev().filter(|&size| size < all) {
            study.answers.truncate(size);
            study.weigh();
            curve.extend(study.accuracy().map(|accuracy| (size, accuracy)));
        }
        curve.reverse();
        Ok(curve)
    }
}

/// What the labels say so far, for a person. `fitted` may be from a few labels earlier.
pub fn explanation(study: &Study, fitted: Option<&FittedModel>) -> (String, Vec<Guess>) {
    let has_ensemble = fitted.is_some_and(|it| it.has_pattern() && it.taste.ensemble.is_some());
    let guesses = if study.has_pattern() { study.guesses() } else { Vec::new() };
    let mut liked: Vec<_> =
        guesses.iter().filter(|it| it.chance >= 0.5).map(|it| it.words.as_str()).collect();
    liked.extend(has_ensemble.then_some("something that Knack has no words for"));
    let text = match guesses.first() {
        _ if !liked.is_empty() => format!("You seem to like {}.", liked.join(", and ")),
        Some(likeliest) => format!("You may like {}.", likeliest.words),
        None if study.has_pattern() => {
            "The labels have a pattern, but Knack cannot say yet what it is.".into()
        }
        None => "Knack has found no pattern in the labels.".into(),
    };
    (text, guesses)
}

/// Gives the ensemble the weight that best foretells the held-out labels, if that is clearly better
/// than the formula alone. The formula has seen those labels, so this leans towards it.
fn add_ensemble(taste: &mut Taste, ensemble: RewardModel, dataset: &Dataset) {
    let leads_of = |pair: &Comparison| {
        let [a, b] = [pair.a, pair.b].map(|clip| &dataset.clips[clip]);
        let of_formula = |clip| taste.formula.mean_reward(&Stretch::of(clip));
        let side = 2.0 * pair.preference - 1.0;
        [side * (of_formula(a) - of_formula(b)), side * (ensemble.judge(a).0 - ensemble.judge(b).0)]
    };
    let leads: Vec<_> = dataset.unseen_choices().iter().map(leads_of).collect();
    let sizes = [0, 1].map(|at| {
        (leads.iter().map(|it| it[at] * it[at]).sum::<f32>() / leads.len() as f32).sqrt().max(1e-9)
    });
    let fit = |share: f32| {
        let lead = |it: &[f32; 2]| (1.0 - share) * it[0] / sizes[0] + share * it[1] / sizes[1];
        let at = |sharpness: f32| {
            leads.iter().map(|it| chance_of_choice(sharpness * lead(it)).ln()).sum::<f32>()
        };
        [0.0, 1.5, 5.0, 16.0].map(at).into_iter().fold(f32::MIN, f32::max)
    };
    let share = [0.25, 0.5, 0.75, 1.0]
        .into_iter()
        .max_by(|a, b| fit(*a).total_cmp(&fit(*b)))
        .unwrap_or(1.0);
    if fit(share) <= fit(0.0) + LEAST_GAIN {
        return;
    }
    taste.trust = taste.trust.max(ensemble.trust);
    if share == 1.0 {
        taste.formula = Formula::default();
    }
    let weight = if share == 1.0 { 1.0 } else { share / (1.0 - share) * sizes[0] / sizes[1] };
    taste.ensemble = Some((ensemble, weight));
}
