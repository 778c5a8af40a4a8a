//! Making one decision, and closing the transition of the one before.

use super::{Agent, State};
use crate::director::{self, Driver, Finale, Seat};
use anyhow::{Context, Result};
use knack_core::episode::Episode;
use knack_core::policy::Batch;
use knack_core::random::generator;
use knack_core::rollout::{Outcome, Transition};
use knack_core::variety::Manner;
use std::rc::Rc;

#[derive(Default)]
pub(super) struct Decision {
    /// `None` before an episode's first decision.
    pub seat: Option<Rc<Seat>>,
    input: Vec<f32>,
    pub mask: Vec<bool>,
    sample: Vec<f32>,
    log_probability: f32,
    /// What the game got; empty for a manual agent that its game moves by itself.
    pub action: Vec<f32>,
}

impl Agent {
    /// Gathers all that the decision needs, and gives who is to make it.
    pub fn prepare_decision(&self) -> Result<Rc<Seat>> {
        let (wiring, hooks) = (self.wiring(), self.hooks()?);
        let known = self.state.borrow().seat.clone();
        let seat = director::with(|director| {
            match known.filter(|seat| director.still_holds(seat, &wiring)) {
                Some(seat) => Ok(seat),
                None => director.seat(self, wiring).map(Rc::new),
            }
        })?;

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
        (state.next, state.seat) = (next, Some(seat.clone()));
        Ok(seat)
    }

    pub fn join_batch(&self, batch: &mut Batch) {
        let next = &self.state.borrow().next;
        batch.push(&next.input, &next.mask);
    }

    pub fn take_sample(&self, batch: &Batch, row: usize) -> Result<()> {
        let space = &self.hooks()?.actions.space;
        let State { next, manner, seat, .. } = &mut *self.state.borrow_mut();
        batch.samples[row * space.size()..][..space.size()].clone_into(&mut next.sample);
        if let Some(Seat { driver: Driver::Fixed(policy), variety: Some(seed), .. }) =
            seat.as_deref()
        {
            let new = || Manner::new(space, generator(*seed, &format!("manner of {}", self.id)));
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
        action.map_or(Ok(()), |action| hooks.act(action, seat.driver == Driver::Manual))?;
        if is_claim {
            self.end(Outcome::Ended, false);
        }
        Ok(())
    }
}

impl Decision {
    /// The input that `seat`'s policy gets for `observation`, when this decision came before it.
    fn input_after(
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
        let lane = seat.learning_lane();
        match self.last.seat.as_ref().map(|before| before.learning_lane()) {
            None => {
                self.is_learned_whole = lane.is_some();
                self.is_counted =
                    seat.is_evaluated && director::with(|director| director.claim_episode(agent));
            }
            Some(before) if before == lane => self.record(agent, Outcome::Continued, None),
            // For the learner, a pause or a change of driver cuts the episode here.
            Some(_) => {
                self.is_learned_whole = false;
                self.record(agent, Outcome::Truncated, None);
            }
        }
        if self.is_counted {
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
        self.record(agent, outcome, self.is_learned_whole.then(|| episode.clone()));
        self.awaits_trainer = false;
        if self.last.seat.as_ref().is_some_and(|seat| seat.driver == Driver::Remote) {
            let (observation, episode) = (self.observation.clone(), episode.clone());
            let finale = Finale { observation, reward: self.reward, episode };
            director::with(|it| it.serving().map(|serving| serving.finales.insert(agent, finale)));
        }
        if let Some(seat) = self.last.seat.take()
            && std::mem::take(&mut self.is_counted)
        {
            director::with(|director| director.count_episode(&seat, episode.clone()));
        }
        self.last_reward = std::mem::take(&mut self.reward);
        self.ledger.clear_decision();
    }

    /// Gives the last decision's transition to its learner, if it has one.
    fn record(&mut self, agent: u64, outcome: Outcome, finished: Option<Episode>) {
        let (last, ruling) = (&self.last, self.pursuit.ruling.take());
        let Some((seat, lane)) =
            last.seat.as_ref().and_then(|seat| Some((seat, seat.learning_lane()?)))
        else {
            return;
        };
        let mut final_input = Vec::new();
        if outcome != Outcome::Continued {
            last.input_after(seat, &self.observation, last.action.len(), &mut final_input);
        }
        let transition = Transition {
            stream: agent,
            input: &last.input,
            mask: &last.mask,
            sample: &last.sample,
            log_probability: last.log_probability,
            reward: self.reward as f32,
            payments: &self.ledger.payments(&seat.channels),
            next_mask: &last.mask,
            next_input: if outcome == Outcome::Continued { &self.next.input } else { &final_input },
            outcome,
            ruling: ruling.as_ref(),
        };
        director::with(|director| director.record(lane, transition, finished));
    }
}
