//! Says when a run ends before its learner has stopped waiting, and so teaches it nothing.

use knack_data::settings::Settings;

/// For a learner with a critic that started from a policy.
pub fn for_critic(settings: &Settings) -> Option<String> {
    let Settings { steps, critic_warmup_steps, .. } = *settings;
    (1..=critic_warmup_steps).contains(&steps).then(|| {
        format!(
            "The policy will not change in this run: only the critic learns in the first {critic_warmup_steps} steps, and the run ends at {steps}. Train for longer, or lower critic_warmup_steps."
        )
    })
}

/// Where an off-policy learner stood when this process took it up.
#[derive(Clone, Copy, Default)]
pub struct ResumePoint {
    pub steps: u64,
    /// The steps that counted towards its warm-up.
    pub gathered: u64,
    pub has_learned: bool,
}

pub fn for_replay(settings: &Settings, resumed: ResumePoint) -> Option<String> {
    let waiting = settings.warmup_steps.saturating_sub(resumed.gathered);
    let left = (settings.steps > 0).then(|| settings.steps.saturating_sub(resumed.steps));
    if waiting == 0 || left == Some(0) {
        return None;
    }
    if let Some(left) = left.filter(|&left| left <= waiting) {
        return Some(format!(
            "The policy will not change in these {left} steps: learning starts once the replay buffer has {waiting} more. Resume with more steps, or lower warmup_steps."
        ));
    }
    let has_lost_steps = resumed.gathered < resumed.steps;
    let matters = !resumed.has_learned || left.is_none_or(|left| left < 2 * waiting);
    (has_lost_steps && matters).then(|| {
        format!(
            "The checkpoint did not keep the replay buffer, so the next {waiting} steps only fill it again. If you resume often, turn on save_replay."
        )
    })
}

/// For a learner that was stopped with `gathered` steps, of the `needed` for an update.
pub fn for_rollout(settings: &Settings, gathered: usize, needed: usize) -> String {
    let name = if settings.is_off_policy() { "chunk_steps" } else { "rollout_steps" };
    format!(
        "Nothing was learned: training stopped after {gathered} steps, and an update needs {needed}. Train for longer, or set {name} to fewer."
    )
}
