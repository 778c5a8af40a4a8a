//! Whether a score meets the run's targets.

use knack_data::settings::Settings;
use knack_infer::episode::Score;

/// How far below a target for success its interval may reach. 24 successes in a row get there
/// for any target.
const SUCCESS_SLACK: f64 = 0.15;
const FEWEST_FOR_SUCCESS: usize = 24;
const FEWEST_FOR_RETURN: usize = 10;

/// By the means alone.
pub fn seems_met(settings: &Settings, score: &Score) -> bool {
    settings.has_target()
        && wanted_return(settings) <= score.mean_return
        && settings.target_success_rate <= score.success_rate
}

/// On `score_window` episodes, or on fewer if those leave little doubt.
pub fn is_met(settings: &Settings, score: &Score) -> bool {
    let is_sure = score.episodes >= fewest_episodes(settings)
        && score.return_interval.is_some_and(|[low, _]| wanted_return(settings) <= low)
        && settings.target_success_rate - SUCCESS_SLACK <= score.success_interval[0];
    seems_met(settings, score) && (is_sure || score.episodes >= settings.score_window)
}

pub fn fewest_episodes(settings: &Settings) -> usize {
    let has_success = settings.target_success_rate > 0.0;
    settings.score_window.min(if has_success { FEWEST_FOR_SUCCESS } else { FEWEST_FOR_RETURN })
}

fn wanted_return(settings: &Settings) -> f64 {
    Some(settings.target_return).filter(|it| *it < f64::INFINITY).unwrap_or(f64::NEG_INFINITY)
}
