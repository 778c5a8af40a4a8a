//! What an audit plays, and in which order.

mod report;

pub use report::AuditReport;

use anyhow::Result;
use knack_data::audit::AuditPlay::{self, *};
use knack_data::config::Config;

/// Wandering comes before idling, since it shows which choice does nothing.
pub const PLAY_ORDER: [AuditPlay; 6] = [Random, Wandering, Idle, Trained, Exploring, Optimised];

const STEPS: u64 = 40_000;
/// An off-policy learner takes far longer over a step, and needs far fewer.
const OFF_POLICY_STEPS: u64 = 4_000;

/// The settings of the short optimisation, or `None` if it has no steps.
pub fn optimisation_config(
    given: &Config,
    steps: Option<u64>,
    is_off_policy: bool,
) -> Result<Option<Config>> {
    let steps = steps.unwrap_or(if is_off_policy { OFF_POLICY_STEPS } else { STEPS });
    if steps == 0 {
        return Ok(None);
    }
    // The quickest way to what the reward asks for, whatever the real run will use.
    // A window's return can slump and recover, which would pass for progress.
    let mut config = Config::default();
    for assignment in
        ["advantages=gae", "anneal_learning_rate=false", "policy_lag=0", "rollout_window=1"]
    {
        config.assign(assignment)?;
    }
    config.merge(given.clone());
    let mut length = Config::default();
    length.assign(&format!("steps={steps}"))?;
    config.merge(length);
    Ok(Some(config))
}
