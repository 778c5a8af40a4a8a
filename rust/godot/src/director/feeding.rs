//! Seats the agents of a worker, whose run is in another process.

use super::seat::{Driver, LaneId, Seat, SharedPolicy};
use super::training::settings_of;
use crate::agent::{Agent, Wiring};
use crate::workers::messages::{LaneOrders, Need, Report};
use crate::workers::uplink::Uplink;
use anyhow::{Context, Result};
use knack_data::rollout::Rollout;
use knack_data::settings::Settings;
use knack_infer::policy::{Batch, Policy};
use knack_infer::random::{Rng, generator};
use knack_learn::algorithms::explore;
use std::cell::RefCell;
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
    uplink: RefCell<Uplink>,
    /// Whether the seats given out lack a channel.
    is_stale: bool,
}

impl Feeding {
    pub fn new(seed: u64, uplink: Uplink) -> Self {
        let rng = generator(seed, "actions of a worker");
        Self { seed, lanes: Vec::new(), rng, uplink: uplink.into(), is_stale: false }
    }

    /// Call before each tick. Gives the orders to follow.
    pub fn tick(&mut self) -> Result<Vec<Vec<LaneOrders>>> {
        let rollouts = self.lanes.iter_mut().map(|lane| std::mem::take(&mut lane.rollout));
        let uplink = self.uplink.get_mut();
        uplink.tick(|| Report::Played(rollouts.collect()))?;
        Ok(std::mem::take(&mut uplink.unread))
    }

    /// Says whether the seats must be given out again.
    pub(super) fn follow(&mut self, all: Vec<LaneOrders>) -> Result<bool> {
        self.take_in(all)?;
        Ok(std::mem::take(&mut self.is_stale))
    }

    fn take_in(&mut self, all: Vec<LaneOrders>) -> Result<()> {
        for (index, mut orders) in all.into_iter().enumerate() {
            let read = |(bytes, settings): (Vec<u8>, _)| {
                anyhow::Ok((Arc::new(Policy::from_bytes(&bytes)?), settings))
            };
            let given = orders.policy.take().map(read).transpose()?;
            let Some(lane) = self.lanes.get_mut(index) else {
                let (policy, settings) = given.context("a new behavior came with no policy")?;
                self.lanes.push(FedLane { policy, settings, orders, rollout: Rollout::default() });
                continue;
            };
            self.is_stale |= lane.orders.channels != orders.channels;
            lane.orders = orders;
            given.into_iter().for_each(|given| (lane.policy, lane.settings) = given);
        }
        Ok(())
    }

    fn lane_of(&self, wiring: &Wiring) -> Option<usize> {
        self.lanes.iter().position(|lane| wiring.behavior == lane.policy.behavior.name.as_str())
    }

    /// The whole game waits: one that asks for a decision and gets no action never asks again.
    fn await_lane(&mut self, wiring: &Wiring) -> Result<usize> {
        loop {
            let unread = std::mem::take(&mut self.uplink.get_mut().unread);
            unread.into_iter().try_for_each(|lanes| self.take_in(lanes))?;
            match self.lane_of(wiring) {
                Some(index) => return Ok(index),
                None => self.uplink.get_mut().wait(Need::Policy(wiring.behavior.to_string()))?,
            }
        }
    }

    pub(super) fn seat(&mut self, agent: &Agent, seat: &mut Seat) -> Result<()> {
        let index = self.await_lane(&seat.wiring)?;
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

    /// `None` for an agent that does not train.
    pub(super) fn difficulty(&self, wiring: &Wiring) -> Option<f64> {
        let settings = || settings_of(wiring).ok().flatten().unwrap_or_default();
        match self.lane_of(wiring) {
            _ if !wiring.follows_command() => None,
            Some(index) => Some(self.lanes[index].orders.difficulty),
            None => {
                self.uplink.borrow_mut().difficulty(&wiring.behavior.to_string(), settings).ok()
            }
        }
    }
}
