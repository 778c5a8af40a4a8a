//! A reward model that was just fitted, with what is known of its quality.

use anyhow::Result;
use knack_data::preferences::{Accuracy, Dataset, RewardModel};
use knack_data::settings::Settings;
use knack_learn::reward_model::{accuracy, fit};
use std::sync::Arc;
use std::time::Instant;

pub struct FittedModel {
    pub model: Arc<RewardModel>,
    pub accuracy: Accuracy,
    pub notes: Vec<String>,
    pub seconds: f64,
}

impl FittedModel {
    pub fn new(dataset: &Dataset, settings: &Settings, seed: u64) -> Result<Self> {
        let started = Instant::now();
        let model = Arc::new(fit(dataset, settings, seed)?);
        let accuracy = accuracy(&model, dataset);
        let (notes, seconds) = (dataset.notes.clone(), started.elapsed().as_secs_f64());
        Ok(Self { model, accuracy, notes, seconds })
    }

    pub fn in_words(&self) -> String {
        let notes = self.notes.iter().map(|note| format!(" Note: {note}."));
        self.accuracy.in_words() + &notes.collect::<String>()
    }
}
