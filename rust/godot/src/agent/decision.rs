//! Making one decision.

use super::{Agent, State};
use crate::controls::Presser;
use crate::director::{self, Driver, Finale, Seat};
use anyhow::{Context, Result};
use knack_data::rollout::Outcome;
use knack_data::variety::CorrelatedNoise;
use knack_infer::episode::Episode;
use knack_infer::policy::Batch;
use knack_infer::random::generator;
use std::rc::Rc;

#[derive(Clone, Default)]
pub(super) struct Decision {
    /// `None` before an episode's first decision.
    pub seat: Option<Rc<Seat>>,
    pub input: Vec<f32>,
    pub mask: Vec<bool>,
    pub sample: Vec<f32>,
    pub log_probability: f32,
    /// What the game got; empty for a manual agent that its game moves by itself.
    pub action: Vec<f32>,
}

impl Agent {
    /// Its seat outside a trial.
    pub(super) fn current_seat(&self) -> Result<Rc<Seat>> {
        let (known, wiring) = (self.state.borrow().seat.clone(), self.wiring());
        let seat = director::with(|director| {
            match known.filter(|seat| director.still_holds(seat, &wiring)) {
                Some(seat) => Ok(seat),
                None => director.seat(self, wiring).map(Rc::new),
            }
        })?;
        self.state.borrow_mut().seat = Some(seat.clone());
        Ok(seat)
    }

    /// Gathers all that the decision needs, and gives who is to make it.
    pub fn prepare_decision(&self) -> Result<Rc<Seat>> {
        let (hooks, seat) = (self.hooks()?, self.seat_in_trial(self.current_seat()?));
        let mut next = std::mem::take(&mut self.state.borrow_mut().next);
        hooks.action_mask(&mut next.mask)?;
        self.controller.iter().try_for_each(|controller| controller.hand_to(&seat.driver))?;
        match (&seat.driver, self.controller.as_ref().filter(|it| it.is_demonstrating())) {
            (Driver::Manual, Some(it)) => hooks
                .actions
                .read_flat(&it.demonstrate()?, &mut next.action)
                .context("get_action")?,
            (Driver::Manual, None) => hooks.manual_action(&mut next.action)?,
            _ => {}
        }
        let state = &mut *self.state.borrow_mut();
        state.awaits_trainer = matches!(seat.driver, Driver::Remote);
        if let Driver::Scripted = seat.driver {
            let actions = (&hooks.actions.space, hooks.actions.done_action());
            let previous: &[f32] = if state.length > 0 { &state.last.action } else { &[] };
            next.action = director::with(|director| {
                let (script, rng) =
                    director.rehearsal()?.script(&seat.wiring.behavior.to_string())?;
                Some(script.act(actions, previous, &next.mask, rng))
            })
            .unwrap_or_default();
        }
        state.last.input_after(
            &seat,
            &state.observation,
            hooks.actions.space.size(),
            &mut next.input,
        );
        next.seat = Some(seat.clone());
        state.next = next;
        Ok(seat)
    }

    pub fn join_batch(&self, batch: &mut Batch) {
        let next = &self.state.borrow().next;
        batch.push(&next.input, &next.mask);
    }

    pub fn take_sample(&self, batch: &Batch, row: usize) -> Result<()> {
        let space = &self.hooks()?.actions.space;
        let State { next, manner, .. } = &mut *self.state.borrow_mut();
        let seat = next.seat.clone();
        batch.samples[row * space.size()..][..space.size()].clone_into(&mut next.sample);
        if let Some(Seat { driver: Driver::Fixed(policy, _), variety: Some(seed), .. }) =
            seat.as_deref()
        {
            let new =
                || CorrelatedNoise::new(space, generator(*seed, &format!("manner of {}", self.id)));
            manner.get_or_insert_with(new).sample(
                policy.0.distribution(batch, row),
                policy.0.head,
                &mut next.sample,
            );
        }
        next.log_probability = batch.log_probabilities.get(row).copied().unwrap_or(0.0);
        next.action.clone_from(&next.sample);
        let squash = seat.as_ref().map(|seat| seat.driver.squash()).unwrap_or_default();
        squash.apply(space, &mut next.action);
        Ok(())
    }

    /// Carries the decision out, unless a hook has ended the episode since it was prepared.
    pub fn act(&self, seat: &Seat) -> Result<()> {
        if !self.is_running() {
            return Ok(());
        }
        let hooks = self.hooks()?;
        let (action, is_claim) = {
            let state = &mut *self.state.borrow_mut();
            state.begin_decision(self.id, seat);
            state.pursuit.desired =
                hooks.goals().map(|(_, columns)| state.observation[columns.desired()].to_vec());
            let action = &state.last.action;
            let is_claim = hooks.actions.says_done(action);
            // A demonstrating controller has carried its own action out.
            let is_done_already = self.is_adopted() && seat.driver == Driver::Manual;
            (
                (!action.is_empty() && !is_done_already)
                    .then(|| hooks.actions.to_dictionary(action)),
                is_claim,
            )
        };
        if is_claim {
            self.hear_claim()?;
        }
        let presser = match seat.driver.policy() {
            Some(policy) if policy.play.presses_at_once => Some(Presser::OldPolicy),
            _ => (seat.driver != Driver::Manual).then_some(Presser::Policy),
        };
        if let Some(action) = action {
            self.is_holding.set(hooks.holds_controls());
            self.has_faulted.set(false);
            hooks.act(action, presser)?;
        }
        if is_claim {
            self.end(Outcome::Ended, false);
        }
        Ok(())
    }
}

impl Decision {
    /// The input that `seat`'s policy gets for `observation`, when this decision came before it.
    pub(super) fn input_after(
        &self,
        seat: &Seat,
        observation: &[f32],
        action_size: usize,
        out: &mut Vec<f32>,
    ) {
        let same_layout = self.seat.as_ref().is_some_and(|before| before.layout == seat.layout);
        let previous: &[f32] = if same_layout { &self.input } else { &[] };
        if self.seat.is_some() && !self.action.is_empty() {
            seat.layout.advance(previous, observation, &self.action, out);
        } else {
            seat.layout.advance(previous, observation, &vec![0.0; action_size], out);
        }
    }
}

impl State {
    fn begin_decision(&mut self, agent: u64, seat: &Seat) {
        let (lane, is_the_games) = (seat.learning_lane(), !seat.wiring.follows_command());
        match self.open_lane() {
            _ if is_the_games => self.interrupt(),
            Some(open) if Some(open) == lane => {
                self.close_transition(agent, (Outcome::Continued, true), None)
            }
            // For the learner, a pause or a change of driver cuts the episode here.
            open => {
                self.is_shared |= open.is_some() || lane.is_none();
                self.close_transition(agent, (Outcome::Truncated, true), None);
            }
        }
        if seat.is_evaluated && self.is_counted.is_none() {
            self.is_counted = Some(director::with(|director| director.claim_episode(agent)));
        }
        if self.is_counted == Some(true) {
            director::with(|director| director.note_evaluated_decision());
        }
        std::mem::swap(&mut self.last, &mut self.next);
        self.last_reward = std::mem::take(&mut self.reward);
        self.ledger.clear_decision();
        self.length += 1;
        self.is_requested = false;
        self.ticks_to_decision = seat.decision_period;
    }

    pub(super) fn finish_episode(&mut self, agent: u64, outcome: Outcome, episode: &Episode) {
        let finished = (!std::mem::take(&mut self.is_shared)).then(|| episode.clone());
        self.close_transition(agent, (outcome, false), finished);
        self.final_mask = None;
        self.awaits_trainer = false;
        if self.last.seat.as_ref().is_some_and(|seat| seat.driver == Driver::Remote) {
            let (observation, episode) = (self.observation.clone(), episode.clone());
            let finale = Finale { observation, reward: self.reward, episode };
            director::with(|it| it.serving().map(|serving| serving.finales.insert(agent, finale)));
        }
        if let (Some(seat), Some(true)) = (self.last.seat.take(), self.is_counted.take()) {
            director::with(|director| director.count_episode(&seat, episode.clone()));
        }
        self.last_reward = std::mem::take(&mut self.reward);
        self.ledger.clear_decision();
    }
}
