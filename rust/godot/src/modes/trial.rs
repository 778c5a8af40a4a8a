//! The agents of one behaviour play a number of whole episodes, which are kept as clips in memory.

use crate::clips::Tape;
use anyhow::Result;
use knack_data::audit::Script;
use knack_infer::random::{Rng, generator};
use knack_play::agent::{Agent, Assignment, Driver, Event};
use knack_play::session::{Intervention, Mode, Roster};
use knack_run::workflows::task_check::{Played, TrialOrder};
use std::collections::BTreeMap;

pub struct Trial {
    behavior: String,
    order: TrialOrder,
    /// Of the episodes that count. Each is played to its end, or short ones would count more often.
    tapes: BTreeMap<u64, Tape>,
    played: Played,
    /// Idling draws nothing from it.
    rng: Rng,
}

impl Trial {
    pub fn new(behavior: &str, order: TrialOrder) -> Self {
        let (tapes, played) = Default::default();
        Self { behavior: behavior.into(), order, tapes, played, rng: generator(0, "idling") }
    }

    /// The episodes that are over, and how many are wanted.
    pub fn progress(&self) -> (usize, usize) {
        (self.played.episodes.len(), self.order.episodes)
    }

    /// `None` until it is over.
    pub fn take_result(&mut self) -> Option<Played> {
        (self.played.episodes.len() >= self.order.episodes)
            .then(|| std::mem::take(&mut self.played))
    }

    fn is_about(&self, assignment: &Assignment) -> bool {
        assignment.config.follows_command() && assignment.config.behavior == self.behavior.as_str()
    }
}

fn is_rival(agent: &Agent) -> bool {
    agent.seat().is_some_and(|seat| !seat.has_turn())
}

impl Mode for Trial {
    fn assign(&mut self, agent: &Agent, assignment: &mut Assignment, _: &Roster) -> Result<()> {
        if !self.is_about(assignment) {
            return assignment.take_own_policy(agent);
        }
        assignment.take_policy(agent, self.order.policy.clone(), "the policy")?;
        (assignment.skill, assignment.style) = (Some(1.0), Some(self.order.style));
        if self.order.is_idle {
            assignment.driver = Driver::Scripted;
        }
        if assignment.max_episode_steps == 0 {
            assignment.max_episode_steps = self.order.episode_limit;
        }
        Ok(())
    }

    fn intervene(&mut self, agent: &Agent, assignment: &Assignment) -> Option<Intervention> {
        (is_rival(agent) && self.is_about(assignment))
            .then(|| Intervention::Play(self.order.rival.clone()))
    }

    fn decide_by_script(&mut self, agent: &Agent, _: &Assignment) {
        agent.follow_script(&Script::Idle(Vec::new()), &mut self.rng);
    }

    fn handle(&mut self, agent: &Agent, event: &Event) {
        match (event, self.tapes.get_mut(&agent.id)) {
            (Event::Decided(_), Some(tape)) => tape.note_decision(agent),
            (Event::Decided(_), None) => {
                let is_start = agent.view(|view| {
                    view.length == 1 && view.assignment.is_some_and(|it| self.is_about(it))
                });
                if is_start
                    && !is_rival(agent)
                    && self.tapes.len() + self.played.episodes.len() < self.order.episodes
                {
                    self.tapes.insert(agent.id, Tape::begin(agent));
                }
            }
            (Event::EpisodeEnded(end), Some(tape)) => {
                tape.note_end(agent, &end.episode);
                self.played.episodes.push(end.episode.clone());
                self.played.clips.extend(
                    self.tapes.remove(&agent.id).map(|it| it.finish(&self.order.policy.behavior)),
                );
            }
            (Event::Left, _) => drop(self.tapes.remove(&agent.id)),
            _ => {}
        }
    }
}
