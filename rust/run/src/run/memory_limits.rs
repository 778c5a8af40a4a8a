//! Refuses settings that would run out of memory, before training starts.

use anyhow::{Result, ensure};
use knack_data::settings::Settings;
use knack_infer::policy::{self, Behavior};
use knack_learn::checkpoint;
use knack_learn::trainer::Trainer;

/// The most numbers in one batch's inputs, or in its hidden layers: 1 GB.
const MAX_BATCH_VALUES: usize = 1 << 28;

pub fn check_network(behavior: &Behavior, settings: &Settings) -> Result<()> {
    let model = settings.model(&behavior.spaces);
    let (rows, names) = match settings.is_off_policy() {
        true => (settings.minibatch_size.max(settings.chunk_steps), "minibatch_size, chunk_steps"),
        false => (
            settings.largest_delivery() * settings.window_length(),
            "rollout_steps, rollout_window",
        ),
    };
    ensure!(
        model.width() * rows <= MAX_BATCH_VALUES,
        "a batch would take over 1 GB; lower {names}, observation_stack or hidden_size"
    );
    ensure!(
        (model.parameter_count() as u64) < policy::FORMAT.max_bytes / 5,
        "the network is too large for a policy file; lower hidden_size or observation_stack"
    );
    Ok(())
}

pub fn check_replay(trainer: &Trainer, memory_bytes: Option<u64>) -> Result<()> {
    let bytes_per_step = trainer.learner.replay_bytes_per_step();
    let Settings { replay_size, steps, save_replay, .. } = trainer.settings;
    let transitions = if steps == 0 { replay_size as u64 } else { steps.min(replay_size as u64) };
    let bytes = transitions.saturating_mul(bytes_per_step);
    let limits = [
        (memory_bytes.map(|memory| memory / 2), "half of this machine's memory"),
        (
            save_replay.then_some(checkpoint::FORMAT.max_bytes * 3 / 4),
            "what a checkpoint can carry",
        ),
    ];
    for (limit, name) in limits.into_iter().filter_map(|(limit, name)| Some((limit?, name))) {
        ensure!(
            bytes <= limit,
            "the replay buffer would take {:.1} GB, more than {name}; lower replay_size to {}",
            bytes as f64 / 1e9,
            limit / bytes_per_step
        );
    }
    Ok(())
}
