mod audit;
mod label_schedule;
mod ranking;
mod task_check;
mod win_rate;

use knack_data::clip::{Clip, ClipInfo, Ending, Id, Source};
use knack_infer::policy::Behavior;
use knack_infer::space::{ActionKind, ActionSpace, ObservationSpace, Spaces};

fn id(number: usize) -> Id {
    Id::parse(&format!("{number:032x}")).unwrap()
}

/// A whole episode of one step, in which the agent observes `number` and earns nothing.
fn clip(number: usize) -> Clip {
    let spaces = Spaces {
        observation: ObservationSpace::new([("place", 1)]).unwrap(),
        action: ActionSpace::new([("move", ActionKind::Continuous(1))]).unwrap(),
    };
    let info = ClipInfo {
        behavior: Behavior { name: "default".into(), spaces, decision_period: 4, tick_rate: 60 },
        steps: 1,
        seconds: 2.0,
        episode: Id::of(&number.to_le_bytes()),
        first_step: 0,
        ending: Ending::Truncated,
        source: Source::Policy,
        policy_steps: 0,
        has_actions: true,
        is_remainder: false,
        recorded_at: number as u64,
        channels: vec!["task".into()],
        stage: None,
    };
    Clip {
        info,
        observations: vec![number as f32; 2],
        actions: vec![0.0; 2],
        masks: Vec::new(),
        rewards: vec![0.0],
        tracks: Vec::new(),
        motion: Default::default(),
    }
}
