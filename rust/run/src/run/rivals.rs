//! A run's self-play: when it takes snapshots, and how their ratings reach its learners and its files.

use super::{LearnerHandle, Run, Scoring};
use crate::league::averaging::WeightAverage;
use crate::league::matchmaking::{Contest, MatchResult, Matchmaker, Player, Role};
use crate::league::{League, Standing};
use crate::writer::WriteJob;
use knack_infer::policy::Policy;
use knack_infer::random::Rng;
use std::collections::BTreeMap;
use std::sync::Arc;

/// With none, a person would soon foresee every move. With all, it would blunder as it does to explore.
const ACTION_NOISE: f32 = 0.5;
/// A snapshot comes when the steps have grown by a sixth, or by this share of the whole run.
const LEAST_SNAPSHOTS: u64 = 40;
const SNAPSHOT_GAPS: std::ops::RangeInclusive<u64> = 2048..=250_000;
const SCHEDULES_PER_SNAPSHOT: u64 = 8;
/// The round after training takes this share of the sitting's steps, and no more matches than this.
const FINAL_SHARE: f64 = 0.15;
const MOST_FINAL_MATCHES: u64 = 8000;
const FINAL_MATCHES_PER_FIT: u64 = 50;

pub struct SelfPlay {
    pub matchmaker: Matchmaker,
    /// Goes up with each new schedule.
    pub revision: u64,
    /// Of the agents in matches, whoever made them.
    pub decisions: u64,
    pub(super) league: League,
    /// By behaviour.
    averages: BTreeMap<String, WeightAverage>,
    /// The steps as the schedule was last made.
    scheduled_at: u64,
    /// Whether the league knows of a contest or an opponent that the schedule does not.
    has_news: bool,
    /// The run's steps as this sitting's league began.
    began_at: Option<u64>,
    /// What is left of the round after training: its decisions and its matches.
    final_round: Option<(u64, u64)>,
    pub(super) is_unsaved: bool,
    pub notes: Vec<String>,
}

impl SelfPlay {
    pub(super) fn new(rng: Rng) -> Self {
        Self {
            matchmaker: Matchmaker::new(rng),
            revision: 0,
            decisions: 0,
            league: League::default(),
            averages: BTreeMap::new(),
            scheduled_at: 0,
            has_news: false,
            began_at: None,
            final_round: None,
            is_unsaved: false,
            notes: Vec::new(),
        }
    }

    pub fn declare(&mut self, contest: Contest) {
        self.has_news |= self.league.declare(contest);
    }

    pub fn has_rival(&self, behavior: &str) -> bool {
        self.league.behaviors().contains(behavior)
    }

    pub fn knows(&self, role: &Role, player: &Player) -> bool {
        self.league.knows(role, player)
    }

    pub fn add_opponent(&mut self, role: Role, player: Player, policies: Vec<Arc<Policy>>) {
        self.league.add_opponent(role, player, policies);
        self.has_news = true;
    }

    pub fn record(&mut self, result: MatchResult) {
        if let Some((_, matches)) = &mut self.final_round {
            *matches = matches.saturating_sub(1);
            self.has_news |= *matches % FINAL_MATCHES_PER_FIT == 0;
        }
        self.league.record(result);
    }

    /// Call for each decision of an agent in a match.
    pub fn note_decision(&mut self) {
        self.decisions += 1;
        self.final_round
            .iter_mut()
            .for_each(|(decisions, _)| *decisions = decisions.saturating_sub(1));
    }

    pub(super) fn has_round(&self) -> bool {
        self.final_round.is_some_and(|(decisions, matches)| decisions > 0 && matches > 0)
    }
}

impl Run {
    fn rivals(&self) -> impl Iterator<Item = &LearnerHandle> {
        self.learners.iter().filter(|learner| self.self_play.has_rival(learner.name()))
    }

    /// Call in each tick. `has_updates` says that a learner has a new policy.
    pub(super) fn follow_league(&mut self, has_updates: bool) {
        if !(has_updates || self.self_play.has_news) {
            return;
        }
        let behaviors = self.self_play.league.behaviors().len();
        if behaviors == 0 || self.rivals().count() < behaviors {
            return;
        }
        if self.self_play.began_at.is_none() {
            self.begin_league();
        }
        self.add_to_averages();
        let (steps, limit) = (self.learned_steps(), self.step_limit());
        let longest = if limit == 0 { u64::MAX } else { limit / LEAST_SNAPSHOTS };
        let gap = (steps / 6).min(longest).clamp(*SNAPSHOT_GAPS.start(), *SNAPSHOT_GAPS.end());
        // The last snapshot is to be the mean of many updates too.
        let is_near_end = (self.steps..self.steps + gap / 2).contains(&limit);
        let is_due = |newest| steps >= newest + gap && !is_near_end && self.stop_reason.is_none();
        if self.self_play.league.newest().is_none_or(is_due) {
            self.take_snapshot();
        }
        if self.self_play.has_news
            || steps >= self.self_play.scheduled_at + gap / SCHEDULES_PER_SNAPSHOT
        {
            self.self_play.scheduled_at = steps;
            self.publish_ratings();
        }
    }

    fn add_to_averages(&mut self) {
        for learner in self.learners.iter().filter(|it| it.standing.is_some()) {
            self.self_play
                .averages
                .entry(learner.name().into())
                .or_default()
                .add(&learner.status.policy);
        }
    }

    fn learned_steps(&self) -> u64 {
        self.rivals().map(|learner| learner.status.counters.steps).sum()
    }

    fn begin_league(&mut self) {
        let steps = self.learned_steps();
        let policies: Vec<_> = self.rivals().map(|it| it.status.policy.clone()).collect();
        let Self { self_play, learners, options, .. } = self;
        self_play.began_at = Some(steps);
        if options.resume {
            let behaviors: Vec<_> = policies.iter().map(|policy| &policy.behavior).collect();
            self_play.notes = self_play.league.load(&options.folder, steps, &behaviors);
        }
        for learner in learners.iter_mut().filter(|it| self_play.has_rival(it.name())) {
            learner.evaluator.stand_down(learner.settings.given_noise().unwrap_or(ACTION_NOISE));
        }
        if self.rivals().any(|learner| learner.settings.has_target()) {
            let note = "target_return and target_success_rate have no effect with a rival that learns, since that gets better too.";
            self.self_play.notes.push(note.into());
        }
    }

    fn take_snapshot(&mut self) {
        let (steps, latest) =
            (self.learned_steps(), Vec::from_iter(self.rivals().map(|it| it.latest_policy())));
        let averages = &mut self.self_play.averages;
        let averaged = |it: &Arc<Policy>| {
            Arc::new(averages.entry(it.behavior.name.clone()).or_default().take(it))
        };
        let policies = latest.iter().map(averaged).collect();
        let is_untrained = steps == 0 && self.rivals().all(|it| it.status.baseline.is_none());
        self.self_play.league.add_snapshot(steps, policies, is_untrained);
        (self.self_play.is_unsaved, self.self_play.has_news) = (true, true);
    }

    /// Gives the matchmaker a new schedule, and each learner its best policy.
    fn publish_ratings(&mut self) {
        let pool_share = self.rivals().map(|it| it.settings.pool_share).fold(0.0, f64::max);
        let Self { self_play, learners, .. } = self;
        self_play.league.rate();
        self_play.matchmaker.policies = self_play.league.policies();
        self_play.matchmaker.schedule = match self_play.final_round {
            Some(_) => self_play.league.final_schedule(),
            None => self_play.league.training_schedule(pool_share),
        };
        (self_play.revision, self_play.has_news) = (self_play.revision + 1, false);
        for learner in learners {
            if let Some(standing) = self_play.league.standing(learner.name()) {
                learner.take_standing(standing);
            }
        }
    }

    /// Call once the learners have ended. Their last policies join the pool, and all are rated further.
    pub(super) fn open_final_round(&mut self) {
        let Some(began_at) = self.self_play.began_at else { return };
        let steps = self.learned_steps();
        if self.self_play.league.newest() != Some(steps) {
            self.add_to_averages();
            self.take_snapshot();
        }
        let copies = if self.scoring == Scoring::AlsoAfter { self.copies } else { u64::MAX };
        let decisions = (FINAL_SHARE * (steps - began_at) as f64) as u64 / copies;
        self.self_play.final_round = Some((decisions, MOST_FINAL_MATCHES));
        self.publish_ratings();
    }

    pub(super) fn close_league(&mut self) {
        if self.self_play.began_at.is_some() {
            self.publish_ratings();
            self.self_play.is_unsaved = true;
        }
    }

    /// `None` if it has not changed since it was last saved.
    pub(super) fn league_to_save(&self) -> Option<WriteJob> {
        self.self_play.is_unsaved.then(|| WriteJob::League(Box::new(self.self_play.league.clone())))
    }
}

impl LearnerHandle {
    fn take_standing(&mut self, standing: Standing) {
        let chosen = self.evaluator.selection().best.as_ref();
        if !chosen.is_some_and(|chosen| Arc::ptr_eq(chosen, &standing.best.policy)) {
            self.evaluator.pin(standing.best.policy.clone());
        }
        if let Some(latest) = &standing.latest {
            let [low, high] = latest.rating.interval();
            let values = [("", latest.rating.elo), ("_low", low), ("_high", high)];
            self.scalars.extend(values.map(|(end, value)| (format!("league/rating{end}"), value)));
        }
        self.standing = Some(standing);
    }
}
