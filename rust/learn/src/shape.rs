//! Finds the network settings that cannot be honoured, since a starting policy brings its own.

use anyhow::{Result, ensure};
use knack_data::settings::{ActivationChoice, Settings};
use knack_infer::policy::Policy;

/// The settings that cannot change once a network exists.
pub const SETTINGS: [&str; 6] = [
    "memory",
    "observation_stack",
    "previous_action",
    "hidden_size",
    "hidden_layers",
    "activation",
];

pub const GAIN_MEMORY: &str = "to add a memory, start a new run with --start-from";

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

/// For a resumed run, whose own `settings` win over the scene's: says which of the scene's it ignores.
pub fn note_on_resume(scene: &Settings, settings: &Settings) -> Option<String> {
    let [wanted, usual, used] = [scene, &Settings::default(), settings].map(Settings::to_table);
    let is_ignored = |name: &&str| wanted[*name] != usual[*name] && wanted[*name] != used[*name];
    let ignored = Vec::from_iter(SETTINGS.into_iter().filter(is_ignored));
    let remedy =
        if ignored.contains(&"memory") { format!("; {GAIN_MEMORY}") } else { String::new() };
    (!ignored.is_empty()).then(|| {
        format!(
            "A resumed run keeps its network, so it does not use the agent's setting {}{remedy}.",
            ignored.join(" or ")
        )
    })
}

pub fn refuse(unmet: &[String]) -> Result<()> {
    ensure!(
        unmet.is_empty(),
        "setting {}; a policy keeps its network, so leave the setting out, or start from a policy that was made with it",
        unmet.join(", and ")
    );
    Ok(())
}
