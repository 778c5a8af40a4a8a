//! What a run has to say about itself and its behaviours.

use super::joining::FirstAgent;
use knack_data::run_folder::RunFolder;
use knack_infer::model::InputRole;
use knack_infer::policy::Policy;
use knack_learn::carry::Changes;
use knack_learn::trainer::Status;
use knack_play::scripts::Scripts;
use knack_run::evaluation::{Selection, ShippedScore};
use knack_run::league::Standing;
use knack_run::run::{LearnerHandle, StopReason};
use std::collections::BTreeSet;
use std::ops::Range;
use std::time::Duration;

const STUCK_CURRICULUM: &str = "The curriculum cannot rise, since nothing in the scene reports a success; call end_episode(true), or add a KnackVerifier.";

/// How a run ended.
#[derive(Clone)]
pub struct Summary {
    pub reason: StopReason,
    pub folder: RunFolder,
    pub statuses: Vec<Status>,
    /// In the same order.
    pub reports: Vec<BehaviorReport>,
    pub waiting_time: Duration,
    pub is_off_policy: bool,
}

impl Summary {
    pub fn steps(&self) -> u64 {
        self.statuses.iter().map(|status| status.counters.steps).sum()
    }
}

/// What a run has found out about one behaviour, besides its learner's status.
#[derive(Clone)]
pub struct BehaviorReport {
    /// Of the best policy, and of the last one that was scored.
    pub best: Option<ShippedScore>,
    pub latest: Option<ShippedScore>,
    /// Present in place of those, if it has a rival that learns.
    pub standing: Option<Standing>,
    /// The steps and the action noise of the best policy.
    pub best_policy: Option<(u64, f32)>,
    /// Whether its game has a notion of success.
    pub can_succeed: bool,
    pub evaluation_steps: u64,
    /// Present if it went on from a policy.
    pub carried: Option<Changes>,
    pub notes: Vec<String>,
}

impl BehaviorReport {
    pub(super) fn of(
        learner: &LearnerHandle,
        first: &FirstAgent,
        scripts: &Scripts,
        is_over: bool,
    ) -> Self {
        let LearnerHandle { evaluator, status, settings, .. } = learner;
        let (best, latest) = (evaluator.best_score().cloned(), evaluator.latest_score().cloned());
        let shipped = best.iter().chain(&latest).map(|shipped| &shipped.score);
        let can_succeed = first.can_succeed
            || scripts.speak_of_success()
            || shipped.chain(&status.score).any(|score| score.success_rate > 0.0);
        let mut notes = Vec::from_iter(
            learner.carried.iter().map(|it| format!("From the starting policy. {it}")),
        );
        notes.extend_from_slice(evaluator.notes());
        let has_had_time = status.counters.episodes >= settings.score_window as u64;
        if status.difficulty == 0.0 && !can_succeed && (has_had_time || is_over) {
            notes.push(STUCK_CURRICULUM.into());
        }
        // Until its critic has warmed up, a policy that was started from ignores all that is new to it.
        let is_waiting =
            status.baseline.is_some() && status.counters.steps <= settings.critic_warmup_steps;
        if is_over && status.counters.updates > 0 && !is_waiting {
            notes.extend(name_ignored_inputs(&status.policy, &first.observed_parts));
        }
        let Selection { best: policy, record, .. } = evaluator.selection();
        let best_policy = policy.as_ref().map(|policy| (policy.steps, policy.play.noise));
        Self {
            best,
            latest,
            standing: learner.standing.clone(),
            best_policy,
            can_succeed,
            evaluation_steps: record.spent,
            carried: learner.carried.clone(),
            notes,
        }
    }
}

fn name_ignored_inputs(policy: &Policy, parts: &[(String, Range<usize>)]) -> Option<String> {
    const MOST_NAMED: usize = 6;
    let ignored = policy.ignored_columns();
    let name = |(part, columns): &(String, Range<usize>)| {
        let within = ignored.iter().filter(|column| columns.contains(column));
        if within.clone().count() == columns.len() {
            return Some(part.clone());
        }
        let index = |&column: &usize| match policy.model.role(column) {
            InputRole::Channel { channel, .. } => channel,
            _ => column - columns.start,
        };
        let indices = BTreeSet::from_iter(within.map(index));
        let indices: Vec<_> = indices.iter().map(usize::to_string).collect();
        let part = match policy.model.role(columns.start) {
            InputRole::Plain(_) => part.clone(),
            InputRole::Mark { .. } => format!("each item of {part}"),
            InputRole::Channel { .. } => format!("each cell of {part}"),
        };
        match indices.len() {
            0 => None,
            1 => Some(format!("value {} of {part}", indices[0])),
            2..=MOST_NAMED => Some(format!("values {} of {part}", indices.join(", "))),
            many => Some(format!("{many} values of {part}")),
        }
    };
    let mut names: Vec<_> = parts.iter().filter_map(name).collect();
    if names.len() > MOST_NAMED {
        let rest = format!("{} more", names.drain(MOST_NAMED..).count());
        names.push(rest);
    }
    let names = (!names.is_empty()).then(|| names.join("; "))?;
    Some(format!("These inputs never varied in training, so the policy ignores them: {names}."))
}
