//! An agent's place in a team: what it shares of its rewards, and what a critic sees of its teammates.

use super::{Agent, EpisodeEnd};
use anyhow::Result;
use godot::prelude::*;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// What a team has earned that its members have not been paid yet.
#[derive(Default)]
pub struct TeamAccount {
    /// See `KnackTeam.shared_reward`.
    pub(crate) sharing: Cell<f64>,
    pub(crate) members: Cell<usize>,
    /// By channel: what each member gets that still plays, and each that is out.
    pub(crate) unpaid: RefCell<Vec<(GString, [f64; 2])>>,
}

impl TeamAccount {
    /// Gives the part of a member's reward that stays its own.
    fn take_share(&self, amount: f64, channel: &GString) -> f64 {
        let (shared, members) = (self.sharing.get() * amount, self.members.get());
        if members < 2 || shared == 0.0 {
            return amount;
        }
        self.unpaid.borrow_mut().push((channel.clone(), [shared / members as f64; 2]));
        amount - shared
    }

    /// For all members.
    pub(crate) fn add_reward(&self, amount: f64, channel: GString) {
        self.unpaid.borrow_mut().push((channel, [amount, self.sharing.get() * amount]));
    }
}

/// An agent's place in the match that is under way.
#[derive(Clone)]
pub struct Seat {
    pub match_id: u64,
    /// The index of its team among the match's.
    pub side: usize,
    /// The id of its team's first agent with its behaviour.
    pub captain: u64,
    /// Of the teams that have its behaviour: how many come before its own, and how many there are.
    pub(crate) rank: (usize, usize),
    pub(crate) account: Rc<TeamAccount>,
}

impl Seat {
    /// Where one team's play is tested or taught, whether that is its own. The others are its rivals.
    /// The teams of a behaviour take turns, from one match to the next.
    pub fn has_turn(&self) -> bool {
        self.match_id as usize % self.rank.1 == self.rank.0
    }

    /// Whether no earlier team has its behaviour.
    pub fn is_on_first_team(&self) -> bool {
        self.rank.0 == 0
    }
}

impl Agent {
    /// It has no seat while another team waits for its members.
    pub fn is_on_team(&self) -> bool {
        self.is_on_team.get()
    }

    pub(crate) fn set_on_team(&self, is_on_team: bool) {
        self.is_on_team.set(is_on_team);
    }

    pub fn seat(&self) -> Option<Seat> {
        self.seat.borrow().clone()
    }

    pub(crate) fn set_seat(&self, seat: Option<Seat>) {
        self.seat.replace(seat);
    }

    /// Pays a reward that its team may share.
    pub fn pay(&self, amount: f64, channel: GString) -> Result<()> {
        let is_shared = self.is_earning() && (amount as f32).is_finite();
        let seat = self.seat().filter(|_| is_shared);
        let own = seat.map_or(amount, |seat| seat.account.take_share(amount, &channel));
        self.pay_alone(own, 0.0, channel)
    }

    /// For the decision that is being prepared.
    pub(crate) fn set_teammates(&self, fill: impl FnOnce(&mut Vec<f32>)) {
        let mut seen = std::mem::take(&mut self.state.borrow_mut().next.teammates);
        fill(&mut seen);
        self.state.borrow_mut().next.teammates = seen;
    }

    /// Lets the last step of a teammate that is out lead to the decision that it has prepared.
    pub(crate) fn take_over_from(&self, end: &mut EpisodeEnd) {
        let transition = end.transition.as_mut().filter(|_| !self.has_goal());
        transition.into_iter().for_each(|it| it.hand_over(&self.state.borrow().next));
    }

    /// Appends 1 and the plain values of its latest observation, or only zeros if it is out.
    pub(crate) fn show_to_teammate(&self, seen: &mut Vec<f32>) {
        let Some(columns) = self.plain_columns() else { return };
        let (state, is_in) = (self.state.borrow(), self.is_running());
        let value = |&at: &usize| state.observation.get(at).filter(|_| is_in).map_or(0.0, |it| *it);
        seen.push(is_in.into());
        seen.extend(columns.iter().map(value));
    }

    /// `None` before its first observation.
    fn plain_columns(&self) -> Option<&Vec<usize>> {
        if self.plain_columns.get().is_none() {
            let space = self.hooks.get()?.spaces().ok()?.observation;
            let plain = space.layout().filter(|(.., kind)| kind.is_none());
            self.plain_columns.get_or_init(|| plain.flat_map(|(_, columns, _)| columns).collect());
        }
        self.plain_columns.get()
    }
}
