//! What the audit learns of a behaviour from its nodes and scripts, rather than from play.

use crate::modes::GivenPolicy;
use anyhow::{Context, Result, anyhow};
use knack_data::audit::Evidence;
use knack_data::channels::Channels;
use knack_data::config::Config;
use knack_data::settings::Settings;
use knack_infer::policy::Behavior;
use knack_play::agent::{Agent, AgentConfig};
use knack_play::session::Session;
use std::collections::BTreeMap;

pub struct AuditedBehavior {
    pub behavior: Behavior,
    /// With no attempts yet.
    pub evidence: Evidence,
    config: AgentConfig,
}

/// Adds each behaviour that is new, once one of its agents has observed.
pub fn gather(
    session: &Session,
    behaviors: &mut BTreeMap<String, AuditedBehavior>,
    config: &Config,
) -> Result<()> {
    let agents = session.roster.commanded_agents();
    for agent in &agents {
        let name = agent.config().behavior.to_string();
        if !behaviors.contains_key(&name) && agent.spaces().is_ok() {
            let mut kin =
                agents.iter().map(|it| it.config()).filter(|it| it.behavior == name.as_str());
            let settings = kin.find_map(|it| it.read_settings().transpose()).transpose();
            let audited = settings.and_then(|settings| {
                AuditedBehavior::of(
                    session,
                    agent,
                    config.apply(&name, &settings.unwrap_or_default())?,
                )
            });
            behaviors.insert(name, audited.with_context(|| agent.path.clone())?);
        }
    }
    Ok(())
}

impl AuditedBehavior {
    fn of(session: &Session, agent: &Agent, settings: Settings) -> Result<Self> {
        let config = agent.config();
        let (mut channels, mut wired_channels) = (Channels::default(), Vec::new());
        for (channel, is_paid_by_node) in agent.declared_channels()? {
            channels.declare(&channel)?;
            wired_channels.extend(is_paid_by_node.then_some(channel.name));
        }
        let behavior = agent.behavior()?;
        let evidence = Evidence {
            attempts: Vec::new(),
            channels,
            settings: settings.resolved(&behavior.spaces),
            wired_channels,
            can_succeed: agent.has_node_for_success() || session.scripts.speak_of_success(),
            has_rivals: false,
            is_on_team: agent.is_on_team(),
            observed: agent.observed_parts()?,
            achieved_goal: agent.achieved_columns(),
            censuses: Vec::new(),
        };
        Ok(Self { behavior, evidence, config })
    }

    pub fn is_off_policy(&self) -> bool {
        self.evidence.settings.is_off_policy()
    }

    pub fn own_policy(&self) -> Result<Option<GivenPolicy>> {
        let Some(resource) = &self.config.policy else { return Ok(None) };
        let source = format!("trained_policy {}", resource.get_path());
        let policy = resource.bind().policy().map_err(|problem| anyhow!("{source}: {problem}"))?;
        self.behavior.spaces.check_matches(&policy.behavior.spaces, &source)?;
        let behavior = self.behavior.name.clone();
        Ok(Some(GivenPolicy { policy, source, behavior, is_named: true, is_from_run: true }))
    }
}
