//! Seats the agents of a worker, whose run is in another process.

use super::seat::{Driver, LaneId, Seat, SharedPolicy};
use crate::agent::{Agent, Wiring};
use crate::workers::messages::LaneOrders;
use anyhow::{Context, Result};
use knack_core::policy::{Batch, Policy};
use knack_core::random::{Rng, generator};
use knack_core::rollout::Rollout;
use knack_core::settings::Settings;
use knack_learn::run::explore;
use std::sync::Arc;

pub struct FedLane {
    policy: Arc<Policy>,
    pub settings: Settings,
    orders: LaneOrders,
    pub rollout: Rollout,
}

pub struct Feeding {
    pub seed: u64,
    pub lanes: Vec<FedLane>,
    rng: Rng,
}

impl Feeding {
    pub fn new(seed: u64) -> Self {
        Self { seed, lanes: Vec::new(), rng: generator(seed, "actions of a worker") }
    }

    /// Says whether the seats must be given out again.
    pub(super) fn follow(&mut self, all: Vec<LaneOrders>) -> Result<bool> {
        let mut has_changed = false;
        for (index, mut orders) in all.into_iter().enumerate() {
            let read = |(bytes, settings): (Vec<u8>, _)| {
                anyhow::Ok((Arc::new(Policy::from_bytes(&bytes)?), settings))
            };
            let given = orders.policy.take().map(read).transpose()?;
            let Some(lane) = self.lanes.get_mut(index) else {
                let (policy, settings) = given.context("a new behavior came with no policy")?;
                self.lanes.push(FedLane { policy, settings, orders, rollout: Rollout::default() });
                has_changed = true;
                continue;
            };
            has_changed |= lane.orders.channels != orders.channels;
            lane.orders = orders;
            given.into_iter().for_each(|given| (lane.policy, lane.settings) = given);
        }
        Ok(has_changed)
    }

    fn lane_of(&self, wiring: &Wiring) -> Option<usize> {
        self.lanes.iter().position(|lane| wiring.behavior == lane.policy.behavior.name.as_str())
    }

    /// An agent whose behaviour the run has not met yet is left manual.
    pub(super) fn seat(&self, agent: &Agent, seat: &mut Seat) -> Result<()> {
        let Some(index) = self.lane_of(&seat.wiring) else { return Ok(()) };
        let FedLane { policy, orders, .. } = &self.lanes[index];
        agent
            .spaces()?
            .check_matches(&policy.behavior.spaces, "the run's own copy of the scene")?;
        seat.channels = orders.channels.iter().map(|name| name.as_str().into()).collect();
        seat.layout = policy.layout;
        seat.driver = Driver::Learner(LaneId { run: 0, index }, SharedPolicy(policy.clone()));
        Ok(())
    }

    pub(super) fn explore(&mut self, lane: usize, batch: &mut Batch) -> Result<()> {
        let FedLane { policy, settings, orders, .. } = &self.lanes[lane];
        explore((policy, orders.random_action_rate), settings.algorithm, &mut self.rng, batch)
    }

    pub(super) fn difficulty(&self, wiring: &Wiring) -> Option<f64> {
        Some(self.lanes[self.lane_of(wiring)?].orders.difficulty)
    }
}
