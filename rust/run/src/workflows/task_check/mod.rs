//! Finds the most styled of some policies that keeps the promise about the task.
//!
//! Each candidate first plays a few episodes, which rank it. The most styled one then plays fresh
//! episodes until they show, with a margin for chance, whether it keeps the promise. If it does not,
//! the next one tries.

mod report;

pub use report::{TaskReport, Trade};

use knack_data::clip::Clip;
use knack_data::settings::Settings;
use knack_infer::episode::Episode;
use knack_infer::normalizer::RunningMoments;
use knack_infer::policy::Policy;
use knack_taste::model::Taste;
use knack_taste::promise::{FEWEST_EPISODES, Measure, Promise, TaskFloor, Verdict};
use std::sync::Arc;

/// A trial has about this many decisions, in a multiple of this many episodes. Scenes tend to have a
/// power of two of agents, which then all play to the end.
const TRIAL_STEPS: f64 = 8000.0;
const TRIAL_EPISODES: usize = 16;
const MOST_TRIAL_EPISODES: usize = 400;
const IDLE_EPISODES: usize = 16;
/// The baseline, and each candidate, may play this share of the run's steps.
const SHARE_OF_STEPS: f64 = 0.3;
/// The baseline plays until its standard error is this share of the allowed loss.
const BASELINE_ERROR: f64 = 0.22;
const MOST_TRIES: usize = 3;
/// If those fail, policies this far from the baseline to the most styled one try.
const PART_WAYS: [f32; 3] = [0.75, 0.5, 0.25];
const DIAL_STOPS: [f32; 3] = [0.25, 0.5, 0.75];

/// Some episodes that are to be played as a game plays them.
#[derive(Clone)]
pub struct TrialOrder {
    pub policy: Arc<Policy>,
    /// It plays the rival teams that have the same behaviour.
    pub rival: Arc<Policy>,
    pub style: f32,
    /// Whether the agents do nothing instead.
    pub is_idle: bool,
    pub episodes: usize,
    /// For agents whose episodes might never end.
    pub episode_limit: u64,
}

impl TrialOrder {
    /// `baseline` is what `policy` is compared with, and may be the same.
    pub fn new(
        [policy, baseline]: [&Arc<Policy>; 2],
        episodes: usize,
        settings: &Settings,
    ) -> Self {
        Self {
            policy: policy.clone(),
            rival: baseline.clone(),
            style: 1.0,
            is_idle: false,
            episodes,
            episode_limit: episode_limit(settings),
        }
    }

    pub fn idle(self) -> Self {
        Self { is_idle: true, episodes: IDLE_EPISODES, ..self }
    }
}

fn episode_limit(settings: &Settings) -> u64 {
    if settings.steps == 0 { 1000 } else { (settings.steps / 200).clamp(50, 2000) }
}

#[derive(Default)]
pub struct Played {
    pub episodes: Vec<Episode>,
    pub clips: Vec<Clip>,
}

struct Candidate {
    policy: Arc<Policy>,
    /// Its mean learned reward, or with no reward model how far it is from the baseline.
    style: f32,
    /// Those that ranked it, and then those that gave it its verdict.
    episodes: Vec<Episode>,
    verdict: Verdict,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Resting,
    Baseline,
    Idling,
    Ranking,
    Verifying(usize),
    /// At this stop of the dial.
    Dial(usize),
}

pub struct TaskCheck {
    baseline: Arc<Policy>,
    settings: Settings,
    stage: Stage,
    of_baseline: Played,
    promise: Option<Promise>,
    caution: f64,
    candidates: Vec<Candidate>,
    /// Of the stage under way.
    episodes: Vec<Episode>,
    tries: usize,
    chosen: Option<usize>,
    dial_kept: Option<f64>,
}

impl TaskCheck {
    /// It first asks for the baseline's episodes.
    pub fn new(baseline: Arc<Policy>, settings: Settings) -> Self {
        let (of_baseline, promise, caution, candidates, episodes, tries, chosen, dial_kept) =
            Default::default();
        Self {
            baseline,
            settings,
            stage: Stage::Baseline,
            of_baseline,
            promise,
            caution,
            candidates,
            episodes,
            tries,
            chosen,
            dial_kept,
        }
    }

    pub fn stage(&self) -> Stage {
        self.stage
    }

    pub fn floor(&self) -> Option<TaskFloor> {
        self.promise.map(|promise| TaskFloor { promise, caution: self.caution })
    }

    /// They were trained for another taste.
    pub fn forget_candidates(&mut self) {
        (self.candidates, self.chosen, self.dial_kept) = (Vec::new(), None, None);
    }

    /// Call only at rest, as the next two.
    pub fn rank(&mut self, policy: &Policy) {
        self.offer(policy, 1.0);
        self.stage = Stage::Ranking;
    }

    /// Adds a candidate that needs no ranking.
    pub fn offer(&mut self, policy: &Policy, style: f32) {
        let policy = Arc::new(policy.with_dial(&self.baseline));
        self.candidates.push(Candidate {
            policy,
            style,
            episodes: Vec::new(),
            verdict: Verdict::Open,
        });
    }

    pub fn decide(&mut self, taste: Option<&Taste>) {
        self.tries = 0;
        self.try_next(taste);
    }

    /// The verified policy, or else the baseline.
    pub fn result(&self) -> Arc<Policy> {
        self.chosen.map_or(&self.baseline, |at| &self.candidates[at].policy).clone()
    }

    pub fn candidates(&self) -> impl Iterator<Item = &Arc<Policy>> {
        self.candidates.iter().map(|candidate| &candidate.policy)
    }

    /// `None` at rest.
    pub fn order(&self) -> Option<TrialOrder> {
        let of = |policy: &Arc<Policy>| {
            TrialOrder::new([policy, &self.baseline], self.trial_size(), &self.settings)
        };
        Some(match self.stage {
            Stage::Resting => return None,
            Stage::Baseline => of(&self.baseline),
            Stage::Idling => of(&self.baseline).idle(),
            Stage::Ranking => of(&self.candidates.last()?.policy),
            Stage::Verifying(at) => of(&self.candidates[at].policy),
            Stage::Dial(stop) => TrialOrder {
                style: DIAL_STOPS[stop],
                episodes: TRIAL_EPISODES.max(self.trial_size() / 2),
                ..of(&self.result())
            },
        })
    }

    /// Takes what the last order gave.
    pub fn take(&mut self, played: Played, taste: Option<&Taste>) {
        let style = taste.map(|taste| mean_reward(taste, &played.clips));
        self.episodes.extend(played.episodes);
        match (self.stage, self.promise) {
            (Stage::Baseline, _) => self.take_baseline(played.clips),
            (Stage::Idling, _) => {
                let idle = std::mem::take(&mut self.episodes);
                self.promise = Some(Promise::new(
                    &self.of_baseline.episodes,
                    &idle,
                    self.settings.task_tolerance,
                ));
                self.stage =
                    if self.is_baseline_known() { Stage::Resting } else { Stage::Baseline };
            }
            (Stage::Ranking, Some(promise)) => self.take_ranking(&promise, style),
            (Stage::Verifying(at), Some(promise)) => {
                let verdict = promise.verdict(&self.episodes, self.most_episodes());
                let candidate = &mut self.candidates[at];
                candidate.style = style.unwrap_or(candidate.style);
                if verdict != Verdict::Open {
                    (candidate.episodes, candidate.verdict) =
                        (std::mem::take(&mut self.episodes), verdict);
                    self.try_next(taste);
                }
            }
            (Stage::Dial(stop), _) if stop + 1 < DIAL_STOPS.len() => {
                self.stage = Stage::Dial(stop + 1)
            }
            (_, promise) => {
                let episodes = std::mem::take(&mut self.episodes);
                (self.dial_kept, self.stage) =
                    (promise.map(|it| it.share_kept(&episodes)), Stage::Resting);
            }
        }
    }

    fn take_baseline(&mut self, clips: Vec<Clip>) {
        let Played { episodes, clips: kept } = &mut self.of_baseline;
        episodes.append(&mut self.episodes);
        if kept.len() < FEWEST_EPISODES {
            kept.extend(clips);
        }
        match &mut self.promise {
            Some(promise) => promise.baseline = promise.measure.estimate(episodes),
            None if Measure::for_episodes(episodes) == Measure::Return => {
                return self.stage = Stage::Idling;
            }
            None => self.promise = Some(Promise::new(episodes, &[], self.settings.task_tolerance)),
        }
        if self.is_baseline_known() {
            self.stage = Stage::Resting;
        }
    }

    fn is_baseline_known(&self) -> bool {
        self.promise.is_some_and(|it| {
            let is_precise = it.baseline.error <= BASELINE_ERROR * it.allowed_loss().abs();
            (is_precise && it.baseline.episodes >= 2 * TRIAL_EPISODES)
                || it.baseline.episodes >= self.most_episodes()
        })
    }

    fn take_ranking(&mut self, promise: &Promise, style: Option<f32>) {
        let episodes = std::mem::take(&mut self.episodes);
        let loss = (1.0 - promise.share_kept(&episodes)) / promise.tolerance;
        self.caution = (self.caution + (0.3 * (loss - 0.3)).clamp(-0.3, 0.5)).clamp(-3.0, 4.0);
        if let Some(candidate) = self.candidates.last_mut() {
            (candidate.style, candidate.episodes) = (style.unwrap_or(candidate.style), episodes);
        }
        self.stage = Stage::Resting;
    }

    fn try_next(&mut self, taste: Option<&Taste>) {
        let Some(promise) = self.promise else { return };
        let (plain, least) = (self.plain_style(taste), self.least_style(taste));
        let most_styled = |is_wanted: &dyn Fn(&Candidate) -> bool| {
            let wanted = self
                .candidates
                .iter()
                .enumerate()
                .filter(|(_, it)| it.style > least && is_wanted(it));
            wanted.max_by(|a, b| a.1.style.total_cmp(&b.1.style)).map(|(at, _)| at)
        };
        // One that seemed worse at the task than the floor is not worth the episodes.
        let has_hope = |it: &Candidate| {
            it.episodes.is_empty() || promise.share_kept(&it.episodes) >= 1.0 - promise.tolerance
        };
        let may_try = self.tries < MOST_TRIES;
        let next = most_styled(&|it| {
            it.verdict == Verdict::Kept || (may_try && it.verdict == Verdict::Open && has_hope(it))
        });
        if let Some(at) = next.filter(|&at| self.candidates[at].verdict == Verdict::Kept) {
            (self.chosen, self.stage) =
                (Some(at), if promise.has_task() { Stage::Dial(0) } else { Stage::Resting });
        } else if let Some(at) = next {
            (self.tries, self.stage) = (self.tries + 1, Stage::Verifying(at));
        } else if let Some((at, &share)) =
            most_styled(&|_| true).zip(PART_WAYS.get(self.tries.saturating_sub(MOST_TRIES)))
        {
            let Candidate { policy, style, .. } = &self.candidates[at];
            self.offer(
                &policy.part_way_from(&self.baseline, share),
                plain + share * (style - plain),
            );
            (self.tries, self.stage) =
                (self.tries.max(MOST_TRIES) + 1, Stage::Verifying(self.candidates.len() - 1));
        } else {
            self.stage = Stage::Resting;
        }
    }

    fn plain_style(&self, taste: Option<&Taste>) -> f32 {
        taste.map_or(0.0, |taste| mean_reward(taste, &self.of_baseline.clips))
    }

    /// What a policy must beat, for its style to be more than chance.
    fn least_style(&self, taste: Option<&Taste>) -> f32 {
        let clips = &self.of_baseline.clips;
        let scores: Vec<_> =
            taste.iter().flat_map(|taste| clips.iter().map(|clip| taste.score(clip))).collect();
        let error =
            RunningMoments::of(&scores, 1).spread(0) * (2.0 / clips.len().max(1) as f32).sqrt();
        self.plain_style(taste) + error
    }

    fn mean_length(&self) -> Option<f64> {
        knack_infer::episode::Score::of(&self.of_baseline.episodes).map(|score| score.mean_length)
    }

    fn trial_size(&self) -> usize {
        let by_steps = self.mean_length().map_or(0, |length| (TRIAL_STEPS / length) as usize);
        let size =
            by_steps.min(self.most_episodes() / 2).clamp(TRIAL_EPISODES, MOST_TRIAL_EPISODES);
        size - size % TRIAL_EPISODES
    }

    fn most_episodes(&self) -> usize {
        let steps =
            if self.settings.steps == 0 { crate::run::TEACHING_STEPS } else { self.settings.steps };
        let by_steps = self
            .mean_length()
            .map_or(0, |length| (SHARE_OF_STEPS * steps as f64 / length) as usize);
        by_steps.clamp(2 * FEWEST_EPISODES, 10 * MOST_TRIAL_EPISODES)
    }
}

/// Over all steps.
fn mean_reward(taste: &Taste, clips: &[Clip]) -> f32 {
    let steps: usize = clips.iter().map(|clip| clip.info.steps).sum();
    clips.iter().map(|clip| taste.score(clip) * clip.info.steps as f32).sum::<f32>()
        / steps.max(1) as f32
}
