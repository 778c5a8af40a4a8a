//! Turns recorded clips into transitions for a replay buffer.

use knack_core::clip::{Clip, Ending};
use knack_core::distribution::Squash;
use knack_core::goal::{self, Ruling};
use knack_core::input::InputLayout;
use knack_core::rollout::{Outcome, Rollout, Transition};

/// The buffer joins clips of one episode where one starts in the state in which the last stopped.
pub fn rollout(clips: &[Clip], layout: InputLayout, has_goals: bool, is_scripted: bool) -> Rollout {
    let mut clips: Vec<_> = clips.iter().collect();
    clips.sort_by_key(|clip| (clip.info.episode, clip.info.first_step));
    let (mut rollout, mut last_input) = (Rollout::default(), Vec::new());
    for clip in clips {
        let (info, inputs, samples) = (&clip.info, clip.inputs(layout), clip.samples(Squash::Tanh));
        let (space, width) = (&info.behavior.spaces.action, inputs.len() / info.steps);
        let last = info.steps - 1;
        layout.advance(
            &inputs[last * width..],
            clip.observation(info.steps),
            clip.action(last),
            &mut last_input,
        );
        let ending = match info.ending {
            Ending::Continues => Outcome::Continued,
            Ending::Truncated => Outcome::Truncated,
            // Whether reaching a goal ends the episode is worked out again for each goal.
            Ending::Succeeded if has_goals => Outcome::Truncated,
            Ending::Succeeded | Ending::Ended => Outcome::Ended,
        };
        let of_goal = info.channels.iter().position(|name| has_goals && name == goal::CHANNEL);
        for step in 0..info.steps {
            let rewards = clip.rewards(step);
            let for_goal = of_goal.map_or(0.0, |channel| rewards[channel]);
            let ruling =
                Ruling { is_reached: for_goal == goal::reward(true), hindsight: Vec::new() };
            rollout.push(Transition {
                stream: 0,
                input: &inputs[step * width..][..width],
                mask: &clip.masks[step * space.mask_size()..][..space.mask_size()],
                sample: &samples[step * space.size()..][..space.size()],
                log_probability: 0.0,
                reward: rewards.iter().sum::<f32>() - for_goal,
                payments: &[],
                next_mask: &clip.masks[last.min(step + 1) * space.mask_size()..]
                    [..space.mask_size()],
                next_input: if step == last {
                    &last_input
                } else {
                    &inputs[(step + 1) * width..][..width]
                },
                outcome: if step == last { ending } else { Outcome::Continued },
                ruling: is_scripted.then_some(&ruling),
            });
        }
    }
    rollout
}
