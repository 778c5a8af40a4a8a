//! Draws the conclusions from each round: the noise, the best policy and the targets.

use super::noise::{LEVELS, NoiseEvidence, Trial, Trials};
use super::round::{Candidate, EvaluationRound, Purpose};
use super::selection::{PolicyRecord, Selection, ShippedScore};
use super::target;
use knack_data::evaluation::EpisodeSample;
use knack_data::settings::Settings;
use knack_infer::episode::Score;
use knack_learn::trainer::Status;
use std::sync::Arc;

/// The same policy must score this many standard errors and deviations apart, before the game
/// counts as changed. Its score in training had noise in it, and needs the wider gap.
const CHANGE_ERRORS: f64 = 4.0;
const CHANGE_DEVIATIONS: f64 = 0.5;
const CHANGE_DEVIATIONS_FROM_TRAINING: f64 = 4.0;
/// A policy with at most this share more steps is not expected to play much better.
const LITTLE_MORE: f64 = 0.125;
/// Held-out episodes overturn the choice of noise only if training leads by this many errors.
const VETO_ERRORS: f64 = 3.0;

pub struct Selector {
    pub selection: Selection,
    /// That of the latest round.
    pub latest_score: Option<ShippedScore>,
    pub has_met_target: bool,
    pub notes: Vec<String>,
    /// Whether the best policy is from an earlier sitting, and has not played since.
    pub is_best_untried: bool,
    /// Whether `latest_score` is from an earlier sitting.
    is_score_old: bool,
    /// Whether it beat the policy of the last round. One that has had no round then stays out too.
    has_defended: bool,
    /// The steps that this sitting started from.
    pub first_step: u64,
    /// What the settings ask for.
    given_noise: Option<f32>,
}

impl Selector {
    pub fn new(mut selection: Selection, status: &Status, settings: &Settings) -> Self {
        let (given_noise, first_step) = (settings.given_noise(), status.counters.steps);
        selection.noise = given_noise.unwrap_or(selection.noise);
        if let Some((best, noise)) = selection.best.as_mut().zip(given_noise)
            && best.play.noise != noise
        {
            *best = Arc::new(best.with_noise(noise));
            selection.record.best.iter_mut().for_each(|best| best.shipped = None);
        }
        if let Some(best) = selection.record.best.as_mut().filter(|it| it.in_training.is_none()) {
            best.in_training = status.sample;
        }
        let latest_score = selection.record.best.as_ref().and_then(|best| best.shipped.clone());
        Self {
            is_score_old: latest_score.is_some(),
            latest_score: latest_score.map(|(_, score)| score),
            is_best_untried: selection.best.is_some(),
            selection,
            has_met_target: false,
            has_defended: false,
            notes: Vec::new(),
            first_step,
            given_noise,
        }
    }

    /// Noise would spoil a taste, and the task's score cannot see that.
    pub fn chooses_noise(&self, status: &Status) -> bool {
        self.given_noise.is_none() && !status.has_learned_reward
    }

    pub fn best_score(&self) -> Option<&ShippedScore> {
        Some(&self.selection.record.best.as_ref()?.shipped.as_ref()?.1)
    }

    /// `then` is the status as the round opened.
    pub fn conclude(&mut self, round: &EvaluationRound, then: &Status, settings: &Settings) {
        let (replayed, latest): (Vec<_>, Vec<_>) =
            round.candidates.iter().partition(|candidate| candidate.is_replayed);
        replayed.into_iter().for_each(|candidate| self.judge_replay(candidate, then));
        if round.purpose == Purpose::Score {
            latest.into_iter().for_each(|candidate| self.give_figure(candidate, then));
        } else {
            self.judge_latest(round, &latest, then, settings);
        }
        self.check_earlier_figure();
    }

    fn judge_latest(
        &mut self,
        round: &EvaluationRound,
        latest: &[&Candidate],
        then: &Status,
        settings: &Settings,
    ) {
        if round.purpose == Purpose::Choose && self.chooses_noise(then) {
            self.choose_noise(latest, then);
        }
        let chosen = latest.iter().find(|it| it.policy.play.noise == self.selection.noise);
        let shipped = chosen.and_then(|candidate| score(candidate, then, false));
        if let Some((_, latest)) = &shipped {
            (self.latest_score, self.is_score_old) = (Some(latest.clone()), false);
            self.has_met_target |=
                round.purpose == Purpose::Confirm && target::is_met(settings, &latest.score);
        }
        let record = PolicyRecord { steps: then.policy.steps, shipped, in_training: then.sample };
        let was_scored = record.shipped.is_some();
        self.has_defended = !self.challenge(record, then, self.has_met_target) && was_scored;
    }

    /// Lets the latest policy take the best one's place, though it has had no round.
    pub fn nominate(&mut self, status: &Status) {
        let steps = status.policy.steps;
        let is_newer = self.selection.best.as_ref().is_none_or(|best| best.steps < steps);
        let is_untouched = self.is_best_untried && steps == self.first_step;
        let record = PolicyRecord { steps, shipped: None, in_training: status.sample };
        // A policy with a figure gives way only to one that clearly trains better.
        let is_known = |best: &PolicyRecord| {
            best.shipped.as_ref().is_some_and(|(_, score)| score.is_held_out)
                && !record.holds_against(best)
        };
        let stays =
            !self.is_best_untried && self.selection.record.best.as_ref().is_some_and(is_known);
        if is_newer && !is_untouched && !stays && !self.has_defended && !self.has_met_target {
            self.challenge(record, status, false);
        }
    }

    /// An on-policy learner's training shows how it plays with all its noise. So that is how a
    /// policy with no figure ships, unless the rounds really speak for less.
    pub fn fall_back_on_training(&mut self, status: &Status) {
        let Some(best) = self.selection.best.clone().filter(|_| self.best_score().is_none()) else {
            return;
        };
        if self.chooses_noise(status) && self.selection.record.noise.is_weak(best.steps) {
            self.selection.noise = 1.0;
            self.selection.best = Some(Arc::new(best.with_noise(1.0)));
        }
    }

    /// Says whether the newer policy has become the best.
    fn challenge(&mut self, newer: PolicyRecord, status: &Status, is_decided: bool) -> bool {
        let holds = |best: &PolicyRecord| {
            // The reward may have changed, so nothing speaks for it against what it grew into.
            let is_outgrown = self.is_best_untried && best.steps >= self.first_step;
            !is_outgrown && best.holds_against(&newer)
        };
        // The task's score would pick the policy with the least style.
        let is_decided = is_decided || status.has_learned_reward;
        let has_won = is_decided || !self.selection.record.best.as_ref().is_some_and(holds);
        if has_won {
            self.selection.best = Some(Arc::new(status.policy.with_noise(self.selection.noise)));
            let earlier = self.selection.record.best.replace(newer);
            self.retire_figure(earlier.and_then(|best| best.shipped));
        }
        has_won
    }

    fn choose_noise(&mut self, candidates: &[&Candidate], then: &Status) {
        let trials: Trials = LEVELS.map(|level| {
            trial(candidates.iter().find(|candidate| candidate.policy.play.noise == level)?, then)
        });
        let evidence = &mut self.selection.record.noise;
        if trials[0].is_some() {
            evidence.add(then.policy.steps, trials, then.latest_sample);
        }
        self.selection.noise = evidence.choice().unwrap_or(self.selection.noise);
    }

    fn judge_replay(&mut self, candidate: &Candidate, then: &Status) {
        let record = &mut self.selection.record;
        let Some((best, (sample, now))) = record.best.as_mut().zip(score(candidate, then, false))
        else {
            return;
        };
        let (before, deviations) = match &best.shipped {
            Some((before, _)) => (Some(*before), CHANGE_DEVIATIONS),
            None => (best.in_training, CHANGE_DEVIATIONS_FROM_TRAINING),
        };
        if before.is_some_and(|before| before.differs_from(sample, CHANGE_ERRORS, deviations)) {
            let before = best.shipped.as_ref().map(|(_, before)| before.score.mean_return);
            self.notes.push(format!(
                "The reward or the game has changed since this run stopped: its best policy now earns {:.2}{}. The best policy is chosen by today's reward.",
                now.score.mean_return,
                before.map_or(String::new(), |before| format!(", and earned {before:.2} then"))
            ));
            record.noise = NoiseEvidence::default();
        }
        // A change may also be too small to notice, so no old figure is kept.
        (self.latest_score, self.is_score_old) = (Some(now.clone()), false);
        (best.shipped, best.in_training) = (Some((sample, now)), None);
        self.is_best_untried = false;
    }

    fn give_figure(&mut self, candidate: &Candidate, then: &Status) {
        let is_latest = candidate.policy.steps == then.policy.steps;
        let is_stuck = |trial: Trial| {
            trial.has_stalled || then.sample.is_some_and(|it| it.beats(trial.sample, VETO_ERRORS))
        };
        let may_add_noise = is_latest && self.chooses_noise(then) && self.selection.noise == 0.0;
        if may_add_noise && trial(candidate, then).is_some_and(is_stuck) {
            // These episodes have now made a choice, and so they give no figure.
            self.choose_noise(&[candidate], then);
            if self.selection.noise > 0.0 {
                self.latest_score = None;
                let (steps, in_training) = (then.policy.steps, then.sample);
                self.challenge(PolicyRecord { steps, shipped: None, in_training }, then, true);
                return;
            }
        }
        let shipped = score(candidate, then, true).filter(|(sample, _)| sample.count >= 2.0);
        if let Some((best, shipped)) = self.selection.record.best.as_mut().zip(shipped) {
            (self.latest_score, self.is_score_old) = (Some(shipped.1.clone()), false);
            let earlier = best.shipped.replace(shipped);
            self.retire_figure(earlier);
        }
    }

    /// Takes a figure that has just been replaced, and keeps it if no replay has checked it.
    fn retire_figure(&mut self, earlier: Option<(EpisodeSample, ShippedScore)>) {
        if std::mem::take(&mut self.is_best_untried) && earlier.is_some() {
            self.selection.record.unchecked = earlier;
        }
    }

    /// A short sitting cannot afford a replay, so the next figure of the best policy stands in.
    fn check_earlier_figure(&mut self) {
        let record = &mut self.selection.record;
        let today = record.best.as_ref().and_then(|best| best.shipped.as_ref());
        let Some((sample, now)) = today.filter(|_| !self.is_best_untried) else { return };
        let Some((before, then)) = record.unchecked.take() else { return };
        let may_have_learned = now.steps as f64 > (1.0 + LITTLE_MORE) * then.steps as f64
            && sample.is_ahead_of(before);
        if self.notes.is_empty()
            && !may_have_learned
            && before.differs_from(*sample, CHANGE_ERRORS, CHANGE_DEVIATIONS)
        {
            self.notes.push(format!(
                "The reward or the game may have changed: the best policy earns {:.2}, and that of step {} earned {:.2} before a resume.",
                now.score.mean_return, then.steps, then.score.mean_return
            ));
        }
    }

    /// Call at the end of a sitting.
    pub fn note_old_score(&mut self) {
        if std::mem::take(&mut self.is_score_old) && self.latest_score.is_some() {
            self.notes.push("The score is from before the resume, which was too short to give a new one. If the reward or the game has changed since, run eval.".into());
        }
    }
}

fn score(
    candidate: &Candidate,
    status: &Status,
    is_held_out: bool,
) -> Option<(EpisodeSample, ShippedScore)> {
    let Candidate { policy, episodes, cut, .. } = candidate;
    let score = ShippedScore {
        steps: policy.steps,
        action_noise: policy.play.noise,
        is_held_out,
        cut_episodes: *cut,
        score: Score::of(episodes)?,
    };
    Some((EpisodeSample::of(episodes.iter().map(|episode| status.criterion.of(episode)))?, score))
}

fn trial(candidate: &Candidate, status: &Status) -> Option<Trial> {
    Some(Trial { sample: score(candidate, status, false)?.0, has_stalled: candidate.has_stalled })
}
