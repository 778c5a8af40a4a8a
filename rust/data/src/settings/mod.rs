//! The settings as a struct, and the choices that Knack makes where they leave one.

mod allowed;
mod list;

pub use allowed::Allowed;

use crate::replay::Strategy;
use anyhow::Result;
use knack_infer::goal::GoalColumns;
use knack_infer::input::{InputLayout, MAX_STACK};
use knack_infer::model::Model;
use knack_infer::names;
use knack_infer::network::{Activation, MAX_HIDDEN_LAYERS, MAX_HIDDEN_SIZE, Mlp};
use knack_infer::policy::Policy;
use knack_infer::space::Spaces;
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

const FIRST_ROLLOUT_STEPS: usize = 256;
pub const FULL_ROLLOUT_STEPS: usize = 2048;
/// Between the two, a rollout has one step for every so many that came before it.
const ROLLOUT_GROWTH: u64 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    Fused,
    Ndarray,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Algorithm {
    Auto,
    Ppo,
    Sac,
    Td3,
    Ddpg,
    Dqn,
}

impl std::fmt::Display for Algorithm {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ActivationChoice {
    Auto,
    Tanh,
    Relu,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Advantages {
    Gae,
    Grpo,
}

pub const MAX_ENSEMBLE_SIZE: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PairSelection {
    Disagreement,
    Uniform,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EnsembleReward {
    Mean,
    Minimum,
    Cautious,
}

pub struct Definition {
    pub name: &'static str,
    pub help: &'static str,
    pub allowed: Allowed,
}

macro_rules! allowed {
    (int $($bounds:expr),*) => { Allowed::Int($($bounds),*) };
    (float $($bounds:expr),*) => { Allowed::Float($($bounds),*) };
    (choice $choices:expr) => { Allowed::Choice($choices) };
    (flag) => { Allowed::Flag };
}

macro_rules! define_settings {
    ($(
        $(#[export_group $group:tt])? $(#[doc = $help:literal])+
        $name:ident: $type:ty = $default:expr, $kind:ident($($bounds:expr),*);
    )*) => {
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        pub struct Settings {
            $($(#[doc = $help])+ pub $name: $type,)*
        }

        impl Default for Settings {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }

        pub const DEFINITIONS: &[Definition] = &[$(Definition {
            name: stringify!($name),
            help: concat!($($help),+),
            allowed: allowed!($kind $($bounds),*),
        },)*];
    };
}
crate::with_settings!(define_settings);

impl Settings {
    pub fn to_table(&self) -> Table {
        Table::try_from(self).unwrap_or_default()
    }

    /// These settings with `changes` made, each of them checked.
    pub fn with(&self, changes: &Table) -> Result<Self> {
        let mut table = self.to_table();
        for (name, value) in changes {
            table.insert(name.clone(), check(name, value)?);
        }
        Ok(table.try_into()?)
    }

    pub fn layout(&self) -> InputLayout {
        InputLayout {
            observation_stack: self.observation_stack,
            previous_action: self.previous_action,
        }
    }

    /// These settings with every automatic choice made.
    pub fn resolved(&self, spaces: &Spaces) -> Self {
        let has_goals = GoalColumns::of(&spaces.observation).is_some();
        let mut settings = self.clone();
        settings.previous_action |= self.smoothness > 0.0;
        if self.algorithm == Algorithm::Auto {
            settings.algorithm = match spaces.action.continuous_size() {
                _ if !has_goals => Algorithm::Ppo,
                0 => Algorithm::Dqn,
                _ => Algorithm::Sac,
            };
        }
        if self.activation == ActivationChoice::Auto {
            settings.activation = if settings.is_off_policy() {
                ActivationChoice::Relu
            } else {
                ActivationChoice::Tanh
            };
        }
        let (hidden_size, gamma, updates_per_step) =
            if has_goals { (128, 0.95, 0.25) } else { (64, 0.99, 1.0) };
        if self.hidden_size == 0 {
            settings.hidden_size = hidden_size;
        }
        if self.gamma == 0.0 {
            settings.gamma = gamma;
        }
        if self.actor_delay == 0 {
            settings.actor_delay = if settings.algorithm == Algorithm::Ddpg { 1 } else { 2 };
        }
        if self.updates_per_step == 0.0 {
            settings.updates_per_step = updates_per_step;
        }
        // A memory learns from whole sequences, of which a short rollout has too few.
        if self.advantages == Advantages::Grpo || self.memory {
            settings.with_full_rollouts()
        } else {
            settings
        }
    }

    pub fn is_off_policy(&self) -> bool {
        !matches!(self.algorithm, Algorithm::Auto | Algorithm::Ppo)
    }

    /// The decisions in the delivery to the learner that follows `steps` others, from so many `copies`
    /// of the game.
    pub fn delivery_steps(&self, steps: u64, copies: u64) -> usize {
        match self.rollout_steps {
            _ if self.is_off_policy() => self.chunk_steps,
            0 => {
                // In step with the copies, each update would take as long, but there would be too few.
                let [first, full] = [FIRST_ROLLOUT_STEPS, FULL_ROLLOUT_STEPS]
                    .map(|it| (it as f64 * (copies as f64).sqrt()) as u64);
                (steps / ROLLOUT_GROWTH).clamp(first, full) as usize
            }
            fixed => fixed,
        }
    }

    pub fn largest_delivery(&self) -> usize {
        self.delivery_steps(u64::MAX, 1)
    }

    /// Whether PPO's rollouts are left to Knack. These settings are resolved.
    pub fn has_growing_rollouts(&self) -> bool {
        !self.is_off_policy() && self.rollout_steps == 0
    }

    /// How many rollouts an update learns from, so that whole passes over them add up to about `epochs`.
    pub fn window_length(&self) -> usize {
        if self.is_off_policy() || self.memory || self.advantages == Advantages::Grpo {
            return 1;
        }
        let passes = self.epochs.div_ceil(self.rollout_window.max(1));
        self.epochs.div_ceil(passes)
    }

    /// These settings with rollouts that do not start short.
    pub fn with_full_rollouts(self) -> Self {
        let rollout_steps =
            if self.rollout_steps == 0 { FULL_ROLLOUT_STEPS } else { self.rollout_steps };
        Self { rollout_steps, ..self }
    }

    /// The model of a policy.
    pub fn model(&self, spaces: &Spaces) -> Model {
        let Self { hidden_size, hidden_layers, activation, .. } = self.resolved(spaces);
        let activation =
            if activation == ActivationChoice::Relu { Activation::Relu } else { Activation::Tanh };
        let (inputs, outputs) = (self.layout().size(spaces), spaces.action.size());
        let whole = Mlp { inputs, hidden_size, hidden_layers, outputs, activation };
        Model::new(whole, (&spaces.observation, self.observation_stack), self.memory)
    }

    /// These settings with the inputs and network of `policy`.
    pub fn shaped_like(&self, policy: &Policy) -> Self {
        let InputLayout { observation_stack, previous_action } = policy.layout;
        let Mlp { hidden_size, hidden_layers, activation, .. } = policy.model.trunk;
        let activation = if activation == Activation::Tanh {
            ActivationChoice::Tanh
        } else {
            ActivationChoice::Relu
        };
        Self {
            observation_stack,
            previous_action,
            memory: policy.model.has_memory,
            hidden_size,
            hidden_layers,
            activation,
            ..self.clone()
        }
    }

    /// The action noise that they ask for, in place of the policy's own.
    pub fn given_noise(&self) -> Option<f32> {
        given_noise(self.action_noise, self.sample_actions)
    }

    pub fn has_target(&self) -> bool {
        self.target_return < f64::INFINITY || self.target_success_rate > 0.0
    }
}

/// Of the two settings with these names.
pub fn given_noise(action_noise: f64, sample_actions: bool) -> Option<f32> {
    let level = (action_noise >= 0.0).then_some(action_noise.min(1.0) as f32);
    level.or(sample_actions.then_some(1.0))
}

pub fn definition(name: &str) -> Result<&'static Definition> {
    let found = DEFINITIONS.iter().find(|definition| definition.name == name);
    found.ok_or_else(|| names::unknown("setting", name, DEFINITIONS.iter().map(|known| known.name)))
}

/// The value in the setting's own type. Text is read as that type, since `--set` gives only text.
pub fn check(name: &str, value: &Value) -> Result<Value> {
    definition(name)?.allowed.check(name, value)
}
