//! Demonstration files: a JSON list of episodes, each a pair of T + 1 observations and T actions.

use super::{Numbers, in_order, write_action};
use crate::clip::{Clip, ClipInfo, Ending, Id, MAX_STEPS, Source};
use anyhow::{Context, Result, anyhow, ensure};
use knack_infer::files;
use knack_infer::policy::Behavior;

pub const MAX_BYTES: u64 = 128 << 20;
const MAX_EPISODES: usize = 20_000;
const MAX_VALUES: usize = 8_000_000;

type Recorded = (Vec<Numbers>, Vec<Numbers>);

/// One clip for each episode, or more for a very long one. `order` is that of the flat actions.
pub fn read(bytes: &[u8], behavior: &Behavior, order: &[String]) -> Result<Vec<Clip>> {
    files::check_size(bytes.len() as u64, MAX_BYTES)?;
    let text = files::decode_text(bytes)?;
    files::check_no_conflict(&text)?;
    files::check_value_count(&text, MAX_VALUES)?;
    ensure!(!text.trim().is_empty(), "the file is empty");
    let episodes: Vec<Recorded> = serde_json::from_str(&text).map_err(|error| {
        anyhow!("it is not a list of [observations, actions] pairs, or is cut off ({error})")
    })?;
    ensure!(episodes.len() <= MAX_EPISODES, "it has more than {MAX_EPISODES} episodes");
    let mut clips = Vec::new();
    for (index, episode) in episodes.iter().enumerate() {
        let of_episode = clips_of(episode, behavior, order);
        clips.extend(of_episode.with_context(|| format!("episode {}", index + 1))?);
    }
    ensure!(!clips.is_empty(), "it holds no decision");
    Ok(clips)
}

fn clips_of((seen, done): &Recorded, behavior: &Behavior, order: &[String]) -> Result<Vec<Clip>> {
    let (space, width) = (&behavior.spaces.action, behavior.spaces.observation.size());
    ensure!(
        seen.len() == done.len() + 1 || (seen.is_empty() && done.is_empty()),
        "it has {} observations for {} actions, and should have one more",
        seen.len(),
        done.len()
    );
    let mut observations = Vec::new();
    for Numbers(values) in seen {
        let found = values.len();
        ensure!(found == width, "an observation has {found} values, and the scene's has {width}");
        observations.extend_from_slice(values);
    }
    // The first row is the action before the episode.
    let (parts, mut actions) = (in_order(space, order)?, vec![0.0; space.size()]);
    for (step, Numbers(flat)) in done.iter().enumerate() {
        actions.resize((step + 2) * space.size(), 0.0);
        write_action(&parts, flat, &mut actions[(step + 1) * space.size()..])
            .with_context(|| format!("step {}", step + 1))?;
    }

    let episode = Id::of(bytemuck::cast_slice(&[&observations[..], &actions].concat()));
    let clip = |first: usize| {
        let steps = MAX_STEPS.min(done.len() - first);
        let rows = |table: &[f32], width| table[first * width..][..(steps + 1) * width].to_vec();
        let info = ClipInfo {
            behavior: behavior.clone(),
            steps,
            seconds: steps as f32 * behavior.decision_period as f32 / behavior.tick_rate as f32,
            episode,
            first_step: first as u64,
            ending: if first + steps == done.len() { Ending::Ended } else { Ending::Continues },
            source: Source::Manual,
            policy_steps: 0,
            has_actions: true,
            // There is nothing to watch, so it is never offered for comparison.
            is_remainder: true,
            // Importing a file again then gives the same clips, not copies.
            recorded_at: 0,
            channels: Vec::new(),
            stage: None,
        };
        Clip {
            info,
            observations: rows(&observations, width),
            actions: rows(&actions, space.size()),
            masks: vec![true; steps * space.mask_size()],
            rewards: Vec::new(),
            tracks: Vec::new(),
            motion: Default::default(),
        }
    };
    Ok((0..done.len()).step_by(MAX_STEPS).map(clip).collect())
}
