//! Agents play the same situations several times, in different ways, for recorders to film.
//!
//! A situation is a seeded reset and a lead-in of the policy's own play, with seeded noise. A recorder
//! asks for its cue at each decision, and the take begins when the lead-in is over.

use anyhow::Result;
use knack_data::clip::Id;
use knack_data::groups::StartSeeds;
use knack_infer::policy::{Batch, Policy};
use knack_infer::random::{Rng, generator};
use knack_play::agent::{Agent, Assignment, Event};
use knack_play::session::{Intervention, Mode, Roster, Side};
use knack_taste::manner::Manner;
use rand::{RngExt, SeedableRng};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// The first is the policy's own way.
const TAKES_OF_A_SITUATION: usize = 8;
/// In lengths of a clip. Each take plays its lead-in again, so a long one is slow to record.
const LONGEST_LEAD_IN: u64 = 5;
const USUAL_CLIP_STEPS: u64 = 30;
/// A game with turns cannot be restarted at will, and its episodes might never end.
const MOST_TURNS: u64 = 200;

struct Take {
    seed: u64,
    lead_in: u64,
    policy: Arc<Policy>,
    manner: Option<Manner>,
    noise: Rng,
    is_rolling: bool,
}

pub struct Takes {
    behavior: String,
    /// Each situation has a take for each of these.
    policies: Vec<Arc<Policy>>,
    has_manners: bool,
    rng: Rng,
    /// The rest of the newest situation, the next one last.
    planned: Vec<Take>,
    playing: BTreeMap<u64, Take>,
    /// The agents that a recorder follows, and those of them that are to start again.
    filmed: BTreeSet<u64>,
    finished: BTreeSet<u64>,
    /// For each other agent of a match: the one that is filmed.
    filmed_with: BTreeMap<u64, u64>,
    clip_steps: u64,
    /// Shrinks when episodes turn out to end sooner.
    longest_lead_in: u64,
}

impl Takes {
    pub fn in_manners(behavior: &str, policy: Arc<Policy>, seed: u64) -> Self {
        let plain = Self::side_by_side(behavior, vec![policy; TAKES_OF_A_SITUATION], seed);
        Self { has_manners: true, longest_lead_in: u64::MAX, ..plain }
    }

    /// Each of the `policies`, which have the same inputs, from the start of the same episodes.
    pub fn side_by_side(behavior: &str, policies: Vec<Arc<Policy>>, seed: u64) -> Self {
        let (planned, playing, filmed, finished) = Default::default();
        Self {
            behavior: behavior.into(),
            policies,
            has_manners: false,
            rng: generator(seed, "takes"),
            planned,
            playing,
            filmed,
            finished,
            filmed_with: BTreeMap::new(),
            clip_steps: USUAL_CLIP_STEPS,
            longest_lead_in: 0,
        }
    }

    /// For a recorder that is cutting no clip. Gives the situation's name if one is to begin now.
    pub fn cue(&mut self, agent: &Agent, may_begin: bool, clip_steps: Option<usize>) -> Option<Id> {
        let config = Some(agent.config())
            .filter(|it| it.follows_command() && it.behavior == self.behavior.as_str())?;
        // Each take starts its match again, so one agent of a match is filmed, and the others just play.
        if agent.seat().is_some_and(|seat| !seat.is_on_first_team() || seat.captain != agent.id) {
            return None;
        }
        self.clip_steps = clip_steps.map_or(self.clip_steps, |steps| steps as u64);
        let (length, is_new) = (agent.view(|view| view.length), self.filmed.insert(agent.id));
        // A game that resets itself has planned no episode.
        if length == 0 && !is_new && !self.playing.contains_key(&agent.id) {
            self.hand_out(agent.id);
        }
        match self.playing.get_mut(&agent.id).filter(|take| !take.is_rolling) {
            Some(take) if length < take.lead_in => return None,
            Some(take) if may_begin => {
                take.is_rolling = true;
                return Some(Id::of(&take.seed.to_le_bytes()));
            }
            _ => self.playing.remove(&agent.id),
        };
        self.finished.extend((config.decision_period > 0).then_some(agent.id));
        None
    }

    fn hand_out(&mut self, agent: u64) -> Option<u64> {
        if self.planned.is_empty() {
            let seed = self.rng.random::<u32>().into();
            let lead_in = self
                .rng
                .random_range(0..=self.longest_lead_in.min(LONGEST_LEAD_IN * self.clip_steps));
            for (index, policy) in self.policies.iter().enumerate().rev() {
                let manner = (self.has_manners && index > 0)
                    .then(|| Manner::draw(policy, Rng::from_rng(&mut self.rng)));
                let noise = generator(seed, "noise of a take");
                self.planned.push(Take {
                    seed,
                    lead_in,
                    policy: policy.clone(),
                    manner,
                    noise,
                    is_rolling: false,
                });
            }
        }
        let take = self.planned.pop()?;
        let seed = take.seed;
        self.playing.insert(agent, take);
        Some(seed)
    }
}

impl Mode for Takes {
    fn plan_episode(&mut self, agent: &Agent) -> Option<StartSeeds> {
        self.finished.remove(&agent.id);
        let seed = match self.filmed_with.get(&agent.id) {
            // Any reset of a match may be the one that sets the arena up.
            Some(filmed) if *filmed < agent.id => self.playing.get(filmed)?.seed,
            _ => self.filmed.contains(&agent.id).then(|| self.hand_out(agent.id))??,
        };
        Some(StartSeeds { seed, reseed: generator(seed, "episode").random() })
    }

    fn begin_match(&mut self, _id: u64, sides: &[Side]) -> Result<()> {
        let agents = || sides.iter().flat_map(|side| &side.agents).map(|agent| agent.id);
        if let Some(filmed) = agents().find(|agent| self.filmed.contains(agent)) {
            self.filmed_with.extend(agents().filter(|&it| it != filmed).map(|it| (it, filmed)));
        }
        Ok(())
    }

    fn assign(&mut self, agent: &Agent, assignment: &mut Assignment, _: &Roster) -> Result<()> {
        if !assignment.config.follows_command()
            || assignment.config.behavior != self.behavior.as_str()
        {
            return assignment.take_own_policy(agent);
        }
        assignment.take_policy(agent, self.policies[0].clone(), "the policy")?;
        (assignment.skill, assignment.style) = (Some(1.0), Some(1.0));
        if assignment.decision_period == 0 && assignment.max_episode_steps == 0 {
            assignment.max_episode_steps = MOST_TURNS;
        }
        Ok(())
    }

    fn intervene(&mut self, agent: &Agent, _: &Assignment) -> Option<Intervention> {
        if self.finished.remove(&agent.id) {
            return Some(Intervention::Restart);
        }
        let take = self.playing.get(&agent.id).filter(|_| !self.has_manners)?;
        Some(Intervention::Play(take.policy.clone()))
    }

    fn vary(&mut self, agent: &Agent, policy: &Policy, batch: &mut Batch, row: usize) {
        let Some(take) = self.playing.get_mut(&agent.id) else { return };
        let (distribution, size) = (policy.distribution(batch, row), policy.model.outputs());
        let mut sample = vec![0.0; size];
        distribution.sample(None, &mut sample);
        policy.add_noise(distribution, policy.play.noise, &mut take.noise, &mut sample);
        if let Some(manner) = take.manner.as_mut().filter(|_| take.is_rolling) {
            let input = &batch.inputs[row * policy.model.inputs()..][..policy.model.inputs()];
            manner.apply(policy, distribution, input, &mut sample);
        }
        batch.samples[row * size..][..size].copy_from_slice(&sample);
    }

    fn handle(&mut self, agent: &Agent, event: &Event) {
        if let Event::EpisodeEnded(end) = event
            && let Some(take) = self.playing.remove(&agent.id)
            && take.lead_in > 0
            && end.episode.length < take.lead_in + self.clip_steps / 2
        {
            let fitting = end.episode.length.saturating_sub(self.clip_steps / 2);
            self.longest_lead_in = self.longest_lead_in.min(take.lead_in.midpoint(fitting));
            self.planned.retain(|other| other.seed != take.seed || take.is_rolling);
        }
    }
}
