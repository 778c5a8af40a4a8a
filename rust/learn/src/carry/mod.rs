//! Fits a policy to a scene whose observations or actions have been edited, so that it plays as before.
//!
//! Parts are matched by name. A new input has no effect yet, one that is gone counts as its mean, and
//! a new action is left at rest.

mod matching;
mod report;

pub use report::Changes;

use anyhow::{Result, ensure};
use knack_infer::model::{Encoder, InputRole, Model};
use knack_infer::network::Mlp;
use knack_infer::normalizer::Normalizer;
use knack_infer::part::PartKind;
use knack_infer::policy::{Arrangement, Behavior, HeadKind, History, Policy};
use knack_infer::random::generator;
use knack_infer::space::{ActionKind, ActionPart, ActionSpace};
use matching::Targets;
use std::collections::BTreeMap;

/// A new choice starts this far below the others' logits, so it is tried at one decision in twenty.
const RARELY: f32 = 3.0;
/// Among values, it only must not win.
const JUST_BELOW: f32 = 0.01;
const NEW_LOG_STD: f32 = -1.5;

/// `arrangements` are those of the scene's sensors now. With `gains_memory`, a policy that has none gets one.
pub fn carry(
    policy: &Policy,
    behavior: &Behavior,
    arrangements: &BTreeMap<String, Arrangement>,
    gains_memory: bool,
) -> Result<(Policy, Changes)> {
    let behavior = &behavior.encoded_like(&policy.behavior);
    let (old, new) = (&policy.behavior.spaces, &behavior.spaces);
    let mut changes = Changes::default();
    let observed = matching::observations(
        (&old.observation, &policy.history.arrangements),
        (&new.observation, arrangements),
        &mut changes,
    );
    let acted = matching::actions(
        (&old.action, &policy.history.arrangements),
        (&new.action, arrangements),
        &mut changes,
    );
    for (targets, noun) in [(&observed, "observation"), (&acted, "action")] {
        ensure!(
            targets.iter().any(Option::is_some),
            "no {noun} of the starting policy is in the scene with the same name and shape, so there is nothing to start from; train a new policy ({changes})"
        );
    }
    let periods = (policy.behavior.decision_period, behavior.decision_period);
    changes.decision_period = Some(periods).filter(|(before, now)| before != now);

    let (layout, width) = (policy.layout, new.observation.size());
    let shifted =
        |targets: &Targets, by: usize| Vec::from_iter(targets.iter().map(|it| Some((*it)? + by)));
    let mut inputs: Targets =
        (0..layout.observation_stack).flat_map(|age| shifted(&observed, age * width)).collect();
    if layout.previous_action {
        inputs.extend(shifted(&acted, layout.observation_stack * width));
    }
    let has_memory = policy.model.has_memory || gains_memory;
    changes.added.extend((has_memory && !policy.model.has_memory).then(|| "a memory".into()));
    let whole = Mlp { inputs: layout.size(new), ..policy.model.trunk };
    let model = Model::new(whole, (&new.observation, layout.observation_stack), has_memory);
    let mut rng = generator(0, "parts that a policy gains");
    let parameters = policy.model.parameters_for(&policy.parameters, (&model, &inputs), &mut rng);
    let (model, mut parameters) =
        model.with_outputs(&parameters, &outputs(&new.action, &acted, policy.head));
    let log_std = |column| source_of(&acted, column).map_or(NEW_LOG_STD, |at| policy.log_std()[at]);
    parameters.extend((0..new.action.continuous_size()).map(log_std));
    let carried = Policy {
        unstyled: None,
        behavior: behavior.clone(),
        normalizer: moved(&policy.normalizer, &inputs, &model),
        history: History { arrangements: arrangements.clone(), returns: policy.history.returns },
        model,
        parameters,
        ..*policy
    };
    Ok((carried, changes))
}

fn source_of(targets: &Targets, column: usize) -> Option<usize> {
    targets.iter().position(|&target| target == Some(column))
}

/// A spread of 1 and no weights mark an input whose scaling is still to be found.
fn moved(old: &Normalizer, targets: &Targets, model: &Model) -> Normalizer {
    let size = model.inputs();
    let mut new = Normalizer { mean: vec![0.0; size], std: vec![1.0; size], clip: old.clip };
    for (at, target) in targets.iter().enumerate().filter_map(|(at, it)| Some((at, (*it)?))) {
        (new.mean[target], new.std[target]) = (old.mean[at], old.std[at]);
    }
    // The slots that a list has gained are scaled like its first.
    for at in 0..size {
        if let InputRole::Channel { encoder, channel } = model.role(at)
            && let Encoder { kind: PartKind::List(_), columns, .. } = &model.encoders[encoder]
        {
            let first = columns.start + 1 + channel;
            (new.mean[at], new.std[at]) = (new.mean[first], new.std[first]);
        }
    }
    new
}

/// For each new output, the old ones whose mean it is, and what is added to that.
fn outputs(space: &ActionSpace, targets: &Targets, head: HeadKind) -> Vec<(Vec<usize>, f32)> {
    let below = if head == HeadKind::Values { JUST_BELOW } else { RARELY };
    let of_part = |part: &ActionPart| {
        let kept: Vec<_> = part.columns.clone().filter_map(|at| source_of(targets, at)).collect();
        let output = |column| match (source_of(targets, column), part.kind) {
            (Some(source), _) => (vec![source], 0.0),
            (None, ActionKind::Discrete(_)) if column > part.columns.start => {
                (kept.clone(), -below)
            }
            (None, _) => (Vec::new(), 0.0),
        };
        Vec::from_iter(part.columns.clone().map(output))
    };
    space.parts().iter().flat_map(of_part).collect()
}
