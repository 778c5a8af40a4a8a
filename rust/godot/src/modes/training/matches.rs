//! The matches of teams in a training run.

use super::Training;
use crate::modes::lineups;
use anyhow::{Context, Result, anyhow, ensure};
use godot::prelude::*;
use knack_infer::policy::Policy;
use knack_play::agent::{Agent, Assignment};
use knack_play::resources::KnackPolicy;
use knack_play::session::{Intervention, Side};
use knack_run::league::matchmaking::{Entry, Player, contest_of};
use std::sync::Arc;

impl Training {
    pub(super) fn draw_lineup(&mut self, id: u64, sides: &[Side]) -> Result<()> {
        // A taste is taught against the policy that it starts from, which shows what it costs.
        if self.run.has_taste() || (self.is_paused && self.is_running()) {
            return Ok(());
        }
        let entries = lineups::entries(sides, |config| self.trains(config));
        for (at, (side, entry)) in sides.iter().zip(&entries).enumerate() {
            let Some(contest) = contest_of(&entries, at) else { continue };
            self.run.self_play.declare(contest);
            self.add_opponents(side, entry).with_context(|| side.path.clone())?;
        }
        self.run.self_play.matchmaker.begin(id, &entries);
        Ok(())
    }

    /// Makes those that a team gives known to the league, once its agents have shown their spaces.
    fn add_opponents(&mut self, side: &Side, Entry { role, has_script }: &Entry) -> Result<()> {
        let self_play = &mut self.run.self_play;
        if *has_script && !self_play.knows(role, &Player::Script) {
            let can_play = |agent: &&std::rc::Rc<Agent>| agent.node.has_method("_manual_action");
            if let Some(agent) =
                side.agents.iter().find(|it| !can_play(it) && it.config().follows_command())
            {
                anyhow::bail!("scripted_player is on, but {} has no _manual_action()", agent.path);
            }
            self_play.add_opponent(role.clone(), Player::Script, Vec::new());
        }
        let resources = side.config().map(|config| config.frozen_players).unwrap_or_default();
        for (number, resource) in resources.iter().enumerate() {
            let path = Some(resource.get_path().to_string()).filter(|path| !path.is_empty());
            let name =
                path.unwrap_or_else(|| format!("frozen player {} of {}", number + 1, side.name));
            let player = Player::Frozen(name.clone());
            if !self.run.self_play.knows(role, &player)
                && let Some(policies) = self.fit_to_role(resource, role).context(name)?
            {
                self.run.self_play.add_opponent(role.clone(), player, policies);
            }
        }
        Ok(())
    }

    /// A copy for each behaviour of the role that it can play. `None` until all have their learners.
    fn fit_to_role(
        &self,
        resource: &Gd<KnackPolicy>,
        role: &[String],
    ) -> Result<Option<Vec<Arc<Policy>>>> {
        let policy = resource.bind().policy().map_err(|problem| anyhow!("{problem}"))?;
        let learners =
            self.run.learners().iter().filter(|it| role.iter().any(|name| name == it.name()));
        let behaviors: Vec<_> = learners.map(|learner| &learner.status.policy.behavior).collect();
        if behaviors.len() < role.len() {
            return Ok(None);
        }
        let (mut copies, mut misfit) = (Vec::new(), String::new());
        for behavior in behaviors {
            match behavior.spaces.check_matches(&policy.behavior.spaces, "the policy") {
                Ok(()) => {
                    let mut copy = Policy::clone(&policy);
                    copy.behavior.name.clone_from(&behavior.name);
                    copies.push(Arc::new(copy));
                }
                Err(error) => misfit = format!("{error:#}"),
            }
        }
        ensure!(!copies.is_empty(), "this frozen player does not fit: {misfit}");
        Ok(Some(copies))
    }

    /// Who decides for an agent of a team, if not its learner or its evaluator.
    pub(super) fn stand_in(
        &mut self,
        agent: &Agent,
        assignment: &Assignment,
    ) -> Option<Intervention> {
        let (seat, learner) = agent.seat().zip(assignment.learner.as_ref())?;
        self.run.self_play.note_decision();
        if !seat.has_turn() && self.run.has_taste() {
            let baseline = self.run.learners()[learner.id.index].status.baseline.clone();
            return baseline.map(Intervention::Play);
        }
        let drawn = lineups::stand_in(&self.run.self_play.matchmaker, agent, assignment);
        drawn.or_else(|| (seat.captain != agent.id).then(|| self.follow_captain(seat.captain))?)
    }
}
