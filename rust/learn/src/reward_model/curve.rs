//! How accuracy grows with the number of labels.

use super::{accuracy, fit};
use anyhow::Result;
use knack_data::preferences::{Dataset, Proportion};
use knack_data::settings::Settings;

const SIZES: [usize; 7] = [25, 50, 100, 250, 500, 1000, 2500];

/// The accuracy on all held-out labels of a model fitted on the first 25, 50, 100... of the others.
pub fn learning_curve(
    dataset: &Dataset,
    settings: &Settings,
    seed: u64,
) -> Result<Vec<(usize, Proportion)>> {
    let all = dataset.training.len();
    let (mut part, mut curve) = (dataset.clone(), Vec::new());
    for size in SIZES.into_iter().filter(|&size| size < all).chain([all]) {
        part.training = dataset.training[..size].to_vec();
        curve.extend(
            accuracy(&fit(&part, settings, seed)?, dataset)
                .held_out
                .map(|accuracy| (size, accuracy)),
        );
    }
    Ok(curve)
}
