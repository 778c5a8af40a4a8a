//! Finds the network settings that cannot be honoured, since a starting policy brings its own.

use anyhow::{Result, ensure};
use knack_data::settings::{ActivationChoice, Settings};
use knack_infer::policy::Policy;

/// The settings that cannot change once a network exists.
pub const SETTINGS: [&str; 5] =
    ["observation_stack", "previous_action", "hidden_size", "hidden_layers", "activation"];

/// Each setting in `wanted` that `policy` does not meet, in words.
pub fn unmet(wanted: &Settings, policy: &Policy) -> Vec<String> {
    let own = Settings::default().shaped_like(policy);
    // An automatic choice is met by anything, and the previous action can be added to any policy.
    let is_met = |name: &str| match name {
        "hidden_size" => wanted.hidden_size == 0,
        "activation" => wanted.activation == ActivationChoice::Auto,
        "previous_action" => wanted.previous_action,
        _ => false,
    };
    let (here, there) = (wanted.to_table(), own.to_table());
    let differing = SETTINGS.into_iter().filter(|&name| !is_met(name) && here[name] != there[name]);
    differing
        .map(|name| {
            format!("{name} is {} here but {} in the starting policy", here[name], there[name])
        })
        .collect()
}

/// As [`unmet`], for settings in which a default value may never have been chosen.
pub fn unmet_changes(wanted: &Settings, policy: &Policy) -> Vec<String> {
    let by_default = unmet(&Settings::default(), policy);
    unmet(wanted, policy).into_iter().filter(|text| !by_default.contains(text)).collect()
}

pub fn refuse(unmet: &[String]) -> Result<()> {
    ensure!(
        unmet.is_empty(),
        "setting {}; a policy keeps its network, so leave the setting out, or start from a policy that was made with it",
        unmet.join(", and ")
    );
    Ok(())
}
