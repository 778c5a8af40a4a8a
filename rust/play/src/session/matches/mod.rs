//! Plays the matches of `KnackTeam` nodes. The episodes of a match start together, and are reported
//! together: that of a member which is out is held back, and takes in what its team earns meanwhile.

mod referee;
mod sides;

pub use referee::Verdict;
pub use sides::Side;

use super::Session;
use crate::agent::{Agent, Assignment, EpisodeEnd, Event};
use crate::attached::Link;
use crate::team::{KnackTeam, NO_RIVAL};
use crate::{diagnostics, pace};
use anyhow::{Context, Result, bail, ensure};
use godot::prelude::*;
use referee::Match;
use sides::Rivals;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

const NOBODY: &str = "it has had no agent for five seconds, so no match can begin. Pick its members, or spawn them sooner; an opponent that your own code moves needs an RLAgent too, with control_mode Manual";
const PATIENCE_SECONDS: u32 = 5;
/// Bounds the inputs of a critic in a large team.
const MOST_SEEN_TEAMMATES: usize = 15;

#[derive(Default)]
pub(super) struct Matches {
    teams: RefCell<Vec<Link>>,
    /// The paths of those that have had their members checked.
    checked: RefCell<HashSet<NodePath>>,
    arenas: RefCell<Rc<[Rivals]>>,
    /// Whether a team or an agent has come or gone since `arenas` was made.
    is_outdated: Cell<bool>,
    /// By id. No script may run while it is borrowed.
    under_way: RefCell<BTreeMap<u64, Match>>,
    begun: Cell<u64>,
}

impl Matches {
    /// Call for each node that enters the tree.
    pub fn note(&self, node: &Gd<Node>) {
        if node.clone().try_cast::<KnackTeam>().is_ok() {
            let link = Link::to(Some(node.clone()));
            self.teams.borrow_mut().retain(|other| *other != link);
            self.teams.borrow_mut().push(link);
            self.note_change();
        }
    }

    pub fn note_change(&self) {
        self.is_outdated.set(true);
    }

    /// Takes the closed episode of a member, and gives that of any other agent back.
    pub fn hold(&self, agent: &Agent, end: EpisodeEnd, now: u64) -> Option<EpisodeEnd> {
        let mut under_way = self.under_way.borrow_mut();
        match agent.seat().and_then(|seat| under_way.get_mut(&seat.match_id)) {
            Some(its_match) => its_match.hold(agent.id, end, now),
            None => return Some(end),
        }
        None
    }

    /// Whether it is out, and waits for its match to end.
    pub fn keeps_waiting(&self, agent: &Agent) -> bool {
        let under_way = self.under_way.borrow();
        let its_match = agent.seat().and_then(|seat| under_way.get(&seat.match_id));
        its_match
            .is_some_and(|it| it.members().any(|it| it.agent.id == agent.id && it.end.is_some()))
    }

    /// Whether a match within `root` goes on, though a member has left the tree.
    pub fn outlasts_member_in(&self, root: &Gd<Node>) -> bool {
        let under_way = self.under_way.borrow();
        let bereft = under_way.values().filter(|it| it.members().any(|it| it.agent.is_gone()));
        let mut parents = bereft.filter_map(|it| Link(Some(it.parent)).in_tree());
        parents.any(|parent| parent == *root || root.is_ancestor_of(&parent))
    }

    /// Call once `agent` has prepared a decision. If its learner makes that, the critic gets to see its
    /// teammates, and the last steps of those that are out lead on to it.
    pub fn link_teammates(&self, agent: &Agent, assignment: &Assignment) {
        let Some((seat, learner)) = agent.seat().zip(assignment.driving_learner()) else { return };
        let mut under_way = self.under_way.borrow_mut();
        let Some(its_match) = under_way.get_mut(&seat.match_id) else { return };
        let members = &mut its_match.teams[seat.side].members;
        let others = members.iter().filter(|it| it.agent.id != agent.id && learner.sees_teammates);
        agent.set_teammates(|seen| {
            others.take(MOST_SEEN_TEAMMATES).for_each(|it| it.agent.show_to_teammate(seen))
        });
        // Only where all is shared is a teammate's future worth as much to them.
        if seat.account.sharing.get() == 1.0 {
            members
                .iter_mut()
                .filter_map(|it| it.end.as_mut())
                .for_each(|(end, _)| agent.take_over_from(end));
        }
    }

    pub fn shut_down(&self) {
        self.under_way.take();
        self.arenas.take();
    }

    fn arenas(&self, agents: impl FnOnce() -> Vec<Rc<Agent>>) -> Result<Rc<[Rivals]>> {
        let known = self.arenas.borrow().clone();
        let sides = known.iter().flat_map(|arena| &arena.sides);
        let has_new_members = sides.filter(|side| side.state.has_new_members.take()).count() > 0;
        if self.is_outdated.take() || has_new_members {
            self.teams.borrow_mut().retain(|link| link.in_tree().is_some());
            let teams = self.teams.borrow().clone();
            let teams: Vec<_> = teams.into_iter().filter_map(Link::node).map(Gd::cast).collect();
            let is_new = |team: &Gd<KnackTeam>| self.checked.borrow_mut().insert(team.get_path());
            self.arenas.take();
            self.arenas.replace(sides::arrange(&teams, &agents(), is_new)?.into());
        }
        Ok(self.arenas.borrow().clone())
    }
}

impl Session {
    /// Call once the episodes that have ended are closed, and before any reset.
    pub(super) fn referee_matches(&self, now: u64) {
        let ids: Vec<_> = self.matches.under_way.borrow().keys().copied().collect();
        for id in ids {
            let members = self.with_match(id, |it| {
                Vec::from_iter(
                    it.members().filter(|it| it.end.is_none()).map(|it| it.agent.clone()),
                )
            });
            // A game may switch a body off as it dies, and then nothing else closes its episode.
            for agent in members.iter().flatten().filter(|it| it.is_earning() && !it.is_active()) {
                if !agent.is_switched_on() {
                    agent.end_unobserved();
                }
                agent.close_if_over(now + 1).and_then(|end| self.matches.hold(agent, end, now));
            }
            let decided = self.with_match(id, |it| {
                it.pay_out(now);
                it.decide(now)
            });
            if let Some((playing, outcome)) = decided.flatten() {
                playing.iter().for_each(|agent| agent.end(outcome, false));
            }
            match self.with_match(id, |it| it.is_over()) {
                Some(true) => self.conclude_match(id, now),
                _ => self.rest_those_out(id),
            }
        }
    }

    fn with_match<T>(&self, id: u64, use_it: impl FnOnce(&mut Match) -> T) -> Option<T> {
        self.matches.under_way.borrow_mut().get_mut(&id).map(use_it)
    }

    fn rest_those_out(&self, id: u64) {
        let out = self.with_match(id, |it| {
            Vec::from_iter(it.members().filter(|it| it.end.is_some()).map(|it| it.agent.clone()))
        });
        for agent in out.iter().flatten() {
            agent.forget_own_reset();
            if agent.is_holding() {
                agent.let_go();
            }
        }
    }

    /// Reports all its episodes.
    pub(super) fn conclude_match(&self, id: u64, now: u64) {
        let Some(mut over) = self.matches.under_way.borrow_mut().remove(&id) else { return };
        over.pay_out(now);
        let verdict = over.conclude(now);
        over.members().for_each(|member| member.agent.set_seat(None));
        self.mode().end_match(id, verdict);
        for (index, team) in over.teams.into_iter().enumerate() {
            for (agent, (end, _)) in
                team.members.into_iter().filter_map(|it| Some((it.agent, it.end?)))
            {
                match agent.is_gone() {
                    true => {
                        self.mode().handle(&agent, &Event::EpisodeEnded(end));
                        if !self.restarts.is_replacing(&agent) {
                            self.report_departure(&agent);
                        }
                    }
                    false => self.report_end(&agent, end),
                }
            }
            if let Some(mut node) = team.side.node.in_tree().filter(|_| verdict != Verdict::Void) {
                node.emit_signal("match_ended", &[verdict.result_for(index).to_variant()]);
            }
        }
    }

    /// Call after the resets. Begins a match wherever an agent of a team plays with none.
    pub(super) fn seat_players(&self) {
        if self.matches.teams.borrow().is_empty() {
            return;
        }
        let seat_all = || {
            let needs_seat = |agent: &Rc<Agent>| {
                agent.is_mid_episode() && agent.seat().is_none() && agent.is_switched_on()
            };
            let arenas = self.matches.arenas(|| self.roster.agents())?;
            let mut open = arenas
                .iter()
                .filter(|it| it.sides.iter().flat_map(|it| &it.agents).any(needs_seat));
            open.try_for_each(|arena| self.seat(arena))
        };
        if let Err(error) = seat_all() {
            diagnostics::report_fault(None, &error);
        }
    }

    fn seat(&self, Rivals { parent, sides }: &Rivals) -> Result<()> {
        let mut under_way = self.matches.under_way.borrow_mut();
        if let Some(its_match) = under_way.values_mut().find(|it| it.parent == *parent) {
            its_match.admit(sides);
            return Ok(());
        }
        let checked = |side: &Side| {
            let config = side.config().context("it was freed")?;
            if let Some(problem) = config.problems().first() {
                bail!("{problem}");
            }
            ensure!(sides.len() > 1 || config.is_cooperative, NO_RIVAL);
            Ok((side.clone(), config))
        };
        let teams = sides.iter().map(|side| checked(side).with_context(|| side.path.clone()));
        let teams = teams.collect::<Result<_>>()?;
        if let Some(empty) = sides.iter().find(|it| !it.agents.iter().any(|it| it.is_switched_on()))
        {
            let ticks = empty.state.ticks_empty.get().saturating_add(1);
            empty.state.ticks_empty.set(ticks);
            // In a shipped game, a team may well stay empty.
            let is_needed = self.is_commanded || self.mode().is_training();
            ensure!(
                ticks < PATIENCE_SECONDS * pace::tick_rate() || !is_needed,
                "{}: {NOBODY}",
                empty.path
            );
            return Ok(());
        }
        sides.iter().for_each(|side| side.state.ticks_empty.set(0));
        let id = self.matches.begun.replace(self.matches.begun.get() + 1);
        under_way.entry(id).or_insert(Match::new(id, *parent, teams)).admit(sides);
        drop(under_way);
        self.mode().begin_match(id, sides)
    }
}
