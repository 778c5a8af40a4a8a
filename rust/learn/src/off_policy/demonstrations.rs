//! Turns recorded clips into transitions for a replay buffer.

use knack_data::clip::{Clip, Ending};
use knack_data::rollout::{Outcome, Rollout, Transition};
use knack_infer::distribution::Squash;
use knack_infer::goal::{self, GoalRule, Ruling};
use knack_infer::input::InputLayout;

/// The buffer joins clips of one episode where one starts in the state in which the last stopped.
pub fn rollout(clips: &[Clip], layout: InputLayout, rule: Option<&GoalRule>) -> Rollout {
    let (has_goals, is_scripted) = (rule.is_some(), rule.is_some_and(|rule| rule.is_scripted));
    let mut clips: Vec<_> = clips.iter().collect();
    clips.sort_by_key(|clip| (clip.info.episode, clip.info.first_step));
    let (mut rollout, mut last_input) = (Rollout::default(), Vec::new());
    let masks = || clips.iter().flat_map(|clip| (0..clip.info.steps).map(|step| mask(clip, step)));
    let masks_vary = masks().zip(masks().skip(1)).any(|(a, b)| a != b);
    for (index, clip) in clips.iter().enumerate() {
        let (info, samples) = (&clip.info, clip.samples(Squash::Tanh));
        let mut inputs = clip.inputs(layout);
        let (space, width) = (&info.behavior.spaces.action, inputs.len() / info.steps);
        let last = info.steps - 1;
        let observation = clip.observation(info.steps);
        layout.advance(&inputs[last * width..], observation, clip.action(last), &mut last_input);
        inputs.extend_from_slice(&last_input);
        let ending = match info.ending {
            Ending::Continues => Outcome::Continued,
            Ending::Truncated => Outcome::Truncated,
            // Whether reaching a goal ends the episode is worked out again for each goal.
            Ending::Succeeded if has_goals => Outcome::Truncated,
            Ending::Succeeded | Ending::Ended => Outcome::Ended,
        };
        let of_goal = info.channels.iter().position(|name| has_goals && name == goal::CHANNEL);
        // A clip lacks the mask of its last state. Where that cannot be told and the target would
        // rest on it, the last step is left out; but never a success, which is the point of the clip.
        let sequel = clips.get(index + 1).filter(|next| {
            info.ending == Ending::Continues && next.observation(0) == clip.observation(info.steps)
        });
        let last_mask = sequel.map_or(mask(clip, last), |next| mask(next, 0));
        let is_cut = matches!(info.ending, Ending::Continues | Ending::Truncated);
        for step in 0..info.steps - usize::from(is_cut && masks_vary && sequel.is_none()) {
            let rewards = clip.rewards(step);
            let for_goal = of_goal.map_or(0.0, |channel| rewards[channel]);
            let ruling =
                Ruling { is_reached: for_goal == goal::reward(true), hindsight: Vec::new() };
            rollout.push(Transition {
                stream: 0,
                input: &inputs[step * width..][..width],
                mask: mask(clip, step),
                sample: &samples[step * space.size()..][..space.size()],
                log_probability: 0.0,
                reward: rewards.iter().sum::<f32>() - for_goal,
                memory: &[],
                payments: &[],
                next_mask: if step == last { last_mask } else { mask(clip, step + 1) },
                next_input: &inputs[(step + 1) * width..][..width],
                outcome: if step == last { ending } else { Outcome::Continued },
                ruling: is_scripted.then_some(&ruling),
                poses: &[],
                teammates: [&[]; 2],
            });
        }
    }
    rollout
}

fn mask(clip: &Clip, step: usize) -> &[bool] {
    let size = clip.info.behavior.spaces.action.mask_size();
    &clip.masks[step * size..][..size]
}

#[cfg(test)]
mod tests {
    use super::*;
    use knack_data::clip::{ClipInfo, Id, Source};
    use knack_infer::policy::Behavior;
    use knack_infer::space::{ActionKind, ActionSpace, ObservationSpace, Spaces};

    /// Two steps of a walk, on which only even places allow the second choice.
    fn clip(first_step: u64, ending: Ending) -> Clip {
        let spaces = Spaces {
            observation: ObservationSpace::new([("", 1)]).unwrap(),
            action: ActionSpace::new([("go", ActionKind::Discrete(2))]).unwrap(),
        };
        let info = ClipInfo {
            behavior: Behavior {
                name: "default".into(),
                spaces,
                decision_period: 1,
                tick_rate: 60,
            },
            steps: 2,
            seconds: 1.0,
            episode: Id::of(&[]),
            first_step,
            ending,
            source: Source::Manual,
            policy_steps: 0,
            has_actions: true,
            is_remainder: false,
            recorded_at: 0,
            channels: Vec::new(),
            stage: None,
        };
        Clip {
            info,
            observations: (0..3).map(|step| (first_step + step) as f32).collect(),
            actions: [1.0, 0.0].repeat(3),
            masks: vec![true, true, true, false],
            rewards: Vec::new(),
            tracks: Vec::new(),
            motion: Default::default(),
        }
    }

    #[test]
    fn each_step_has_the_mask_of_its_next_state_or_is_left_out() {
        let steps = |clips: &[Clip]| rollout(clips, InputLayout::default(), None);
        let cut = steps(&[clip(0, Ending::Continues), clip(2, Ending::Truncated)]);
        assert_eq!(cut.next_inputs, [1.0, 2.0, 3.0]);
        assert_eq!(cut.next_masks, [true, false, true, true, true, false]);
        assert_eq!(steps(&[clip(0, Ending::Succeeded)]).len(), 2);
        assert_eq!(steps(&[Clip { masks: vec![true; 4], ..clip(0, Ending::Truncated) }]).len(), 2);
    }
}
