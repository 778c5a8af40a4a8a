//! Some steps of one agent, wherever they are stored.

use knack_data::clip::Clip;
use knack_infer::policy::Behavior;
use std::ops::Range;

/// Each table has a row for the start, and then one for each step: the action, and what it led to.
#[derive(Clone, Copy)]
pub struct Stretch<'a> {
    pub behavior: &'a Behavior,
    pub observations: &'a [f32],
    pub actions: &'a [f32],
    pub parts: &'a [String],
    pub poses: &'a [f32],
}

impl<'a> Stretch<'a> {
    pub fn of(clip: &'a Clip) -> Self {
        Self {
            behavior: &clip.info.behavior,
            observations: &clip.observations,
            actions: &clip.actions,
            parts: &clip.motion.parts,
            poses: &clip.motion.poses,
        }
    }

    pub fn rows(&self) -> usize {
        self.actions.len() / self.behavior.spaces.action.size()
    }

    pub fn observed_columns(&self, part: &str) -> Option<Range<usize>> {
        let mut start = 0;
        self.behavior.spaces.observation.parts().find_map(|(name, size)| {
            start += size;
            (name == part).then(|| start - size..start)
        })
    }
}

/// The seconds from one decision to the next. A turn counts as a quarter of a second.
pub fn step_seconds(behavior: &Behavior) -> f32 {
    match behavior.decision_period {
        0 => 0.25,
        ticks => ticks as f32 / behavior.tick_rate.max(1) as f32,
    }
}
