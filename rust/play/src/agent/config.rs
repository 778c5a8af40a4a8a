//! An agent's properties.

use crate::resources::{KnackPolicy, KnackSettings};
use anyhow::{Context, Result};
use godot::prelude::*;
use knack_data::settings::Settings;

/// The values of `control_mode`.
pub mod control_mode {
    pub const AUTO: i64 = 0;
    pub const TRAIN: i64 = 1;
    pub const INFER: i64 = 2;
    pub const MANUAL: i64 = 3;
}

/// The properties of an `RLAgent` at one moment.
#[derive(Clone, PartialEq)]
pub struct AgentConfig {
    pub behavior: GString,
    pub control_mode: i64,
    pub policy: Option<Gd<KnackPolicy>>,
    pub decision_period: i64,
    pub max_episode_steps: i64,
    pub settings: Option<Gd<KnackSettings>>,
}

impl AgentConfig {
    /// Whether it leaves the choice of a driver to the session's mode.
    pub fn follows_command(&self) -> bool {
        [control_mode::AUTO, control_mode::TRAIN].contains(&self.control_mode)
    }

    pub fn read_settings(&self) -> Result<Option<Settings>> {
        let settings = self.settings.as_ref().map(|resource| resource.bind().to_settings());
        settings.transpose().context("settings")
    }
}
