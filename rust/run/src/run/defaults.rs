//! The defaults that follow from what Knack can see of a scene and of a run.

use anyhow::Result;
use knack_data::config::Config;
use knack_data::settings::{Advantages, Settings};
use knack_infer::space::Spaces;

pub const TEACHING_STEPS: u64 = 200_000;
const OFF_POLICY_TEACHING_STEPS: u64 = 80_000;
const WINDOW_LENGTH: usize = 10;
/// Of the inputs of a window, which is copied in each update. Images would make it far larger.
const MOST_WINDOW_VALUES: usize = 1 << 25;

/// An encoder can fit a rollout's noise, so PPO takes smaller steps, on advantages that have less of it.
/// A memory needs the larger steps. Its critic knows the whole episode, and can be relied on more.
pub(super) fn model_defaults(
    scene: &Settings,
    resolved: &Settings,
    spaces: &Spaces,
) -> Result<Settings> {
    let assignments: &[&str] = match (spaces.observation.kinds().next().is_some(), resolved.memory)
    {
        _ if resolved.is_off_policy() => &[],
        (false, false) => &[],
        (true, false) => &["learning_rate=0.0003", "gae_lambda=0.9"],
        (false, true) => &["gae_lambda=0.8"],
        (true, true) => &["learning_rate=0.0006", "gae_lambda=0.8"],
    };
    with_defaults(scene, assignments.iter().copied())
}

/// An update on a window of rollouts has little noise, so it can take longer steps within a tighter clip.
/// It also loses its randomness sooner. Where rewards change as training goes on, as curiosity's do, the
/// older rollouts mislead.
pub(super) fn window_defaults(
    scene: &Settings,
    resolved: &Settings,
    spaces: &Spaces,
    has_steady_rewards: bool,
) -> Result<Settings> {
    let values = WINDOW_LENGTH * resolved.largest_delivery() * resolved.layout().size(spaces);
    let suits = has_steady_rewards
        && resolved.curiosity_weight == 0.0
        && resolved.has_growing_rollouts()
        && values <= MOST_WINDOW_VALUES;
    let rollout_window =
        if suits && resolved.rollout_window == 0 { WINDOW_LENGTH } else { resolved.rollout_window };
    if (Settings { rollout_window, ..resolved.clone() }).window_length() == 1 {
        return Ok(scene.clone());
    }
    let window = format!("rollout_window={rollout_window}");
    let steps = ["learning_rate=0.002", "clip_range=0.1", "target_kl=0.02", "gae_lambda=0.85"];
    with_defaults(scene, steps.into_iter().chain([&*window, "entropy_bonus=0.01"]))
}

fn with_defaults<'a>(
    scene: &Settings,
    assignments: impl IntoIterator<Item = &'a str>,
) -> Result<Settings> {
    let mut suggested = Config::default();
    assignments.into_iter().try_for_each(|assignment| suggested.assign(assignment))?;
    suggested.suggest(scene)
}

/// A team is paid seldom, and for what several have done, so its critic keeps what it has seen, and its
/// policy goes on trying things. One that has stopped cannot answer a rival's new trick either. Noise in a
/// continuous action is in every move, while a choice can still be sure where it matters.
pub(super) fn team_defaults(
    scene: &Settings,
    spaces: Option<&Spaces>,
    has_rival: bool,
) -> Result<Settings> {
    let has_continuous = spaces.is_some_and(|it| it.action.continuous_size() > 0);
    let entropy =
        if has_continuous { "episode_entropy_bonus=0.25" } else { "episode_entropy_bonus=0.6" };
    let for_rival = has_rival.then_some("steps=5000000");
    with_defaults(
        scene,
        ["gae_lambda=0.85", "critic_replay=100", entropy].into_iter().chain(for_rival),
    )
}

/// A run from scratch has its task to learn as well, and keeps the usual defaults for that.
pub(super) fn teaching_defaults(
    scene: &Settings,
    resolved: &Settings,
    has_baseline: bool,
) -> Result<Settings> {
    let mut suggested = Config::default();
    if has_baseline && resolved.protect_task {
        suggested.assign("learned_reward_weight=15")?;
    }
    // A taste is paid at every step, so a few hundred of them show the way, and updates can come often.
    if has_baseline
        && resolved.protect_task
        && !resolved.is_off_policy()
        && resolved.advantages == Advantages::Gae
    {
        for assignment in
            ["rollout_steps=512", "minibatch_size=128", "learning_rate=0.0015", "gae_lambda=0.9"]
        {
            suggested.assign(assignment)?;
        }
    }
    // The promise guards the task better than the anchor does, which holds the taste back too.
    if has_baseline && resolved.protect_task && !resolved.stop_on_gaming {
        suggested.assign("kl_budget=0")?;
    }
    let steps = teaching_steps(resolved);
    // A scene's curiosity is for finding its task. Later it pays for what no label asked for.
    let curiosity_weight =
        if has_baseline && resolved.protect_task { 0.0 } else { scene.curiosity_weight };
    Ok(Settings { steps, curiosity_weight, ..suggested.suggest(scene)? })
}

/// The default for resolved settings.
pub fn teaching_steps(settings: &Settings) -> u64 {
    if settings.is_off_policy() { OFF_POLICY_TEACHING_STEPS } else { TEACHING_STEPS }
}
