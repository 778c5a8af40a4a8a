//! Scores a behaviour's policies as a game would play them, during training and after it.
//!
//! During training, an agent now and then plays a whole episode for the evaluator, and the learner
//! never sees it. After training all agents play: first to choose, and then, on other episodes, to
//! give the chosen policy its figure.

mod budget;
mod noise;
mod round;
mod selection;
mod selector;
mod target;

pub use selection::{Selection, ShippedScore};

use budget::Budget;
use knack_data::evaluation::Lengths;
use knack_data::run_folder::metrics::Scalars;
use knack_data::settings::Settings;
use knack_infer::episode::Episode;
use knack_infer::policy::Policy;
use knack_infer::random::{Rng, generator};
use knack_learn::trainer::Status;
use noise::LEVELS;
use rand::seq::SliceRandom;
use round::{Candidate, EvaluationRound, Purpose};
use selection::PolicyRecord;
use selector::Selector;
use std::collections::BTreeMap;
use std::sync::Arc;

/// In a round, and for each of its policies and levels of noise.
const FEWEST_EPISODES: usize = 4;
const FEWEST_EPISODES_EACH: usize = 3;
const EPISODES_TO_TRY_ALL_LEVELS: usize = 6;
const FEWEST_ROUNDS: u64 = 12;
/// Early in a long run, a round comes when the steps have grown by a quarter, and by this many.
const FIRST_GAP: u64 = 4096;
/// Up to here, or an eighth of the run, PPO's policy is scored only with the noise that it trains
/// with. What it needs so early is soon outdated, and without noise it parks its agents in corners,
/// where they stay and teach the learner nothing.
const YOUTH_STEPS: u64 = 32_768;
/// An agent that has started no episode in this many of the longest loses its share.
const PATIENCE: u64 = 4;

/// What the evaluator must know of an agent.
#[derive(Clone, Copy)]
pub struct AgentLimits {
    /// Its `max_episode_steps`; 0 for none.
    pub episode_limit: u64,
    /// Whether its game is used to a restart in the middle of an episode.
    pub can_restart: bool,
}

pub struct Evaluator {
    settings: Settings,
    selector: Selector,
    agents: BTreeMap<u64, AgentLimits>,
    /// The longest that any of them has had.
    episode_limit: u64,
    /// With the status as it opened.
    round: Option<(EvaluationRound, Status)>,
    /// The behaviour's steps of training: so far, and as the last round opened.
    steps: u64,
    last_round_at: u64,
    /// Of all its agents in this process, whoever made them.
    decisions: u64,
    /// For the next try at the targets.
    episodes_to_confirm: usize,
    is_training: bool,
    /// Whether the run started from a policy, which is not young.
    has_head_start: bool,
    /// Whether the figure was begun before the end of training.
    has_made_last_call: bool,
    /// Whether the run's owner chooses the best policy.
    is_pinned: bool,
    /// Whether it plays no rounds at all.
    has_stood_down: bool,
    /// Whether the selection has changed since it was last saved.
    pub is_unsaved: bool,
    rng: Rng,
}

impl Evaluator {
    pub fn new(selection: Selection, status: &Status, settings: &Settings, seed: u64) -> Self {
        let steps = status.counters.steps;
        Self {
            settings: settings.clone(),
            has_head_start: steps == 0 && selection.best.is_some(),
            selector: Selector::new(selection, status, settings),
            agents: BTreeMap::new(),
            episode_limit: 0,
            round: None,
            steps,
            last_round_at: 0,
            decisions: 0,
            episodes_to_confirm: target::fewest_episodes(settings),
            is_training: true,
            has_made_last_call: false,
            is_pinned: false,
            has_stood_down: false,
            is_unsaved: true,
            rng: generator(seed, &format!("evaluation from {steps}")),
        }
    }

    pub fn selection(&self) -> &Selection {
        &self.selector.selection
    }

    /// Makes `policy` the best, until the next call, whatever is trained or scored meanwhile.
    pub fn pin(&mut self, policy: Arc<Policy>) {
        let selection = &mut self.selector.selection;
        selection.record.best = Some(PolicyRecord { steps: policy.steps, ..Default::default() });
        (selection.best, self.is_pinned, self.is_unsaved) = (Some(policy), true, true);
    }

    /// For a behaviour with a rival that learns, against which a score means nothing. The run's owner
    /// pins the best policy, and all play with this `noise`.
    pub fn stand_down(&mut self, noise: f32) {
        (self.has_stood_down, self.is_pinned, self.round) = (true, true, None);
        (self.selector.selection.noise, self.selector.latest_score) = (noise, None);
    }

    pub fn has_met_target(&self) -> bool {
        self.selector.has_met_target
    }

    pub fn best_score(&self) -> Option<&ShippedScore> {
        self.selector.best_score()
    }

    /// Unless its policy was less than half as old.
    pub fn latest_score(&self) -> Option<&ShippedScore> {
        self.selector.latest_score.as_ref().filter(|latest| latest.steps >= self.steps / 2)
    }

    pub fn notes(&self) -> &[String] {
        &self.selector.notes
    }

    pub fn has_round(&self) -> bool {
        self.round.is_some()
    }

    pub fn add_agent(&mut self, agent: u64, limits: AgentLimits) {
        self.episode_limit = self.episode_limit.max(limits.episode_limit);
        self.agents.insert(agent, limits);
    }

    pub fn has_agent(&self, agent: u64) -> bool {
        self.agents.contains_key(&agent)
    }

    pub fn remove_agent(&mut self, agent: u64) {
        self.agents.remove(&agent);
        self.withdraw(agent);
        self.round.iter_mut().for_each(|(round, _)| round.shares.remove_agent(agent));
    }

    /// The policy for the episode that `agent` now starts, if that is the evaluator's.
    pub fn claim(&mut self, agent: u64) -> Option<Arc<Policy>> {
        let has_budget = self.budget().left() > 0;
        self.round.as_mut().filter(|_| has_budget)?.0.claim(agent)
    }

    pub fn withdraw(&mut self, agent: u64) {
        self.round.iter_mut().for_each(|(round, _)| round.withdraw(agent));
    }

    /// Whether an episode that was claimed may have another decision, after `length` of them.
    pub fn may_go_on(&mut self, agent: u64, length: u64, earned: f64) -> bool {
        let Some((round, _)) = &mut self.round else { return false };
        let has_limit = self.agents.get(&agent).is_some_and(|limits| limits.episode_limit > 0);
        round.follow(agent, length, earned)
            && (has_limit || length < round.lengths.cut_at)
            && self.budget().left() > 0
    }

    pub fn note_decision(&mut self, is_claimed: bool) {
        self.decisions += 1;
        self.selector.selection.record.spent += u64::from(is_claimed || !self.is_training);
    }

    pub fn finish(&mut self, agent: u64, episode: Episode, was_cut: bool) {
        if let Some((round, _)) = &mut self.round {
            round.finish(agent, episode, was_cut);
        }
    }

    /// Call once per tick. It ends a round that is over.
    pub fn poll(&mut self) {
        let Some((round, _)) = &mut self.round else { return };
        let turns = (round.wanted + self.agents.len()) as u64;
        if self.decisions - round.opened_at > PATIENCE * turns * round.lengths.longest {
            round.shares.remove_all();
        }
        let is_out_of_budget = self.budget().left() == 0;
        if let Some((round, then)) = self.round.take_if(|(it, _)| it.is_over(is_out_of_budget)) {
            self.selector.conclude(&round, &then, &self.settings);
            if round.purpose == Purpose::Confirm {
                self.episodes_to_confirm = self.settings.score_window.min(2 * round.wanted);
            }
            self.is_unsaved = true;
        }
    }

    /// Call after each update. It opens a round if one is due and can be afforded.
    pub fn follow(&mut self, status: &Status, step_limit: u64, wants_figure: bool) {
        self.steps = status.counters.steps;
        if self.is_pinned {
            return;
        }
        if status.has_learned_reward && self.is_training && !self.has_met_target() {
            self.is_unsaved |= self.selector.selection.best.take().is_some();
        }
        let is_open = self.is_training && !self.has_met_target() && !self.has_made_last_call;
        let Some(lengths) = status.lengths.filter(|_| is_open) else { return };
        if wants_figure
            && !status.has_learned_reward
            && self.budget().is_last_call(lengths, self.can_restart(), step_limit)
        {
            return self.score_early(status, lengths);
        } else if self.round.is_some() {
            return;
        }
        let affordable = self.budget().round(lengths, step_limit).min(self.settings.score_window);
        let meets = |score| target::seems_met(&self.settings, score);
        let trains_well = status.score.as_ref().is_some_and(meets);
        // The latest round is trusted over training, whose episodes had noise and may end early.
        let seems_met = self.latest_score().map_or(trains_well, |latest| meets(&latest.score));
        let longest_gap = if step_limit > 0 { step_limit / FEWEST_ROUNDS } else { u64::MAX };
        let gap = FIRST_GAP.max(self.steps / 4).min(longest_gap);
        if seems_met && affordable >= self.episodes_to_confirm {
            let candidates = vec![self.candidate(status, self.selection().noise)];
            self.open(Purpose::Confirm, candidates, (self.episodes_to_confirm, lengths), status);
        } else if !seems_met && (trains_well || self.steps >= self.last_round_at + gap) {
            let is_young = self.steps
                < YOUTH_STEPS.min(if step_limit > 0 { step_limit / 8 } else { u64::MAX });
            let as_trained = is_young
                && !self.has_head_start
                && !self.settings.is_off_policy()
                && !self.settings.has_target();
            self.open_choice((affordable, lengths), as_trained, status);
        }
        // Where rounds are rare, the file of the best policy must not fall far behind.
        let best_at = self.selection().best.as_ref().map_or(u64::MAX, |best| best.steps);
        if self.round.is_none()
            && !self.selector.is_best_untried
            && self.steps.saturating_sub(best_at) > gap
        {
            self.selector.nominate(status);
            self.is_unsaved |= self.selection().best.as_ref().is_some_and(|it| it.steps != best_at);
        }
    }

    /// Gives the best policy so far its figure while the others go on training.
    fn score_early(&mut self, status: &Status, lengths: Lengths) {
        (self.round, self.has_made_last_call, self.is_unsaved) = (None, true, true);
        self.selector.nominate(status);
        let episodes = (self.budget().left() as f64 / lengths.mean) as usize;
        self.open_score((episodes.min(self.settings.score_window), lengths), status);
    }

    /// Training is over, so the episodes under way no longer count.
    pub fn end_training(&mut self, status: &Status) {
        (self.is_training, self.round, self.steps) = (false, None, status.counters.steps);
    }

    /// Opens the last choice, if that leaves as much for the figure. `copies` of the game trained,
    /// and this one alone plays now.
    pub fn choose_last(&mut self, status: &Status, copies: u64) {
        let (episodes, lengths) = self.affordable(self.budget().left() / 2, status, copies);
        let is_chosen = self.has_met_target()
            || self.has_made_last_call
            || status.has_learned_reward
            || self.has_stood_down;
        if self.steps > self.selector.first_step && !is_chosen {
            self.open_choice((episodes, lengths), false, status);
        }
    }

    /// Opens the round that gives the best policy its figure.
    pub fn score_best(&mut self, status: &Status, copies: u64) {
        self.end_training(status);
        if !self.is_pinned {
            self.selector.nominate(status);
        }
        if self.selector.is_best_untried
            || !self.best_score().is_some_and(|score| score.is_held_out)
        {
            self.open_score(self.affordable(self.budget().left(), status, copies), status);
        }
    }

    fn open_score(&mut self, size: (usize, Lengths), status: &Status) {
        if let Some(best) = self.selection().best.clone().filter(|_| size.0 >= 2) {
            self.open(Purpose::Score, vec![Candidate::new(best, false)], size, status);
        }
    }

    /// Drops any round under way, and chooses between the best policy and the latest.
    pub fn settle(&mut self, status: &Status) {
        self.end_training(status);
        if self.is_pinned {
            return;
        }
        self.selector.nominate(status);
        if !self.settings.is_off_policy() {
            self.selector.fall_back_on_training(status);
        }
        self.selector.note_old_score();
        self.is_unsaved = true;
    }

    /// Whether the round after training starts `agent`'s episode afresh.
    pub fn restarts(&self, agent: u64, status: &Status) -> bool {
        let is_endless = status.lengths.is_none();
        self.has_round() && self.agents.get(&agent).is_some_and(|it| it.can_restart || is_endless)
    }

    pub fn log(&self, scalars: &mut Scalars) {
        scalars.retain(|tag, _| !tag.starts_with("eval/"));
        let Some(ShippedScore { score, action_noise, .. }) = self.latest_score() else { return };
        let [low, high] = score.return_interval.unwrap_or([score.mean_return; 2]);
        let values = [
            ("mean_return", score.mean_return),
            ("mean_return_low", low),
            ("mean_return_high", high),
            ("success_rate", score.success_rate),
            ("success_rate_low", score.success_interval[0]),
            ("success_rate_high", score.success_interval[1]),
            ("episodes", score.episodes as f64),
            ("action_noise", f64::from(*action_noise)),
        ];
        scalars.extend(values.map(|(name, value)| (format!("eval/{name}"), value)));
    }

    fn budget(&self) -> Budget {
        let (steps, spent) = (self.steps, self.selection().record.spent);
        let agents = self.agents.len().max(1) as u64;
        Budget { steps, spent, agents, episode_limit: self.episode_limit }
    }

    fn can_restart(&self) -> bool {
        self.agents.values().all(|limits| limits.can_restart)
    }

    fn affordable(&self, decisions: u64, status: &Status, copies: u64) -> (usize, Lengths) {
        let budget = self.budget();
        let lengths = status.lengths.unwrap_or_else(|| budget.guess_lengths());
        let can_restart = status.lengths.is_none() || self.can_restart();
        let episodes = |decisions| budget.after_training(decisions, lengths, can_restart);
        let one_each = episodes(decisions).min(self.agents.len());
        let most = self.settings.score_window.max(one_each);
        (episodes(decisions / copies).clamp(one_each, most), lengths)
    }

    fn candidate(&self, status: &Status, noise: f32) -> Candidate {
        Candidate::new(Arc::new(status.policy.with_noise(noise)), false)
    }

    fn open_choice(
        &mut self,
        (episodes, lengths): (usize, Lengths),
        as_trained: bool,
        status: &Status,
    ) {
        let (noise, best) = (self.selection().noise, self.selection().best.clone());
        let replayed = best.filter(|_| self.selector.is_best_untried);
        let count = |levels: usize| levels + usize::from(replayed.is_some());
        let levels = match self.selector.chooses_noise(status) {
            true if as_trained => vec![1.0],
            true if episodes >= EPISODES_TO_TRY_ALL_LEVELS * count(LEVELS.len()) => LEVELS.to_vec(),
            true if noise > 0.0 => vec![0.0, noise],
            _ => vec![noise],
        };
        if episodes
            >= FEWEST_EPISODES
                .max(FEWEST_EPISODES_EACH * count(levels.len()))
                .min(self.settings.score_window)
        {
            if let [only] = levels[..] {
                self.selector.selection.noise = only;
            }
            let latest = levels.into_iter().map(|noise| self.candidate(status, noise));
            let candidates =
                latest.chain(replayed.map(|best| Candidate::new(best, true))).collect();
            self.open(Purpose::Choose, candidates, (episodes, lengths), status);
        }
    }

    fn open(
        &mut self,
        purpose: Purpose,
        candidates: Vec<Candidate>,
        (episodes, lengths): (usize, Lengths),
        status: &Status,
    ) {
        if self.has_stood_down {
            return;
        }
        // With fewer episodes than agents, it must not always be the same agents.
        let mut agents: Vec<_> = self.agents.keys().copied().collect();
        agents.shuffle(&mut self.rng);
        let size = (episodes.max(candidates.len()), lengths);
        let round = EvaluationRound::new(purpose, candidates, size, &agents, self.decisions);
        (self.round, self.last_round_at) = (Some((round, status.clone())), self.steps);
    }
}
