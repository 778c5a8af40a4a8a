//! What the editor says about an agent that cannot train or play as it is.

use crate::agent::{AgentConfig, DOES_NOTHING, SEES_NOTHING, control_mode};
use crate::attached::{Payer, nodes_of};
use crate::sensors::as_sensor;
use godot::prelude::*;

pub fn of(agent: &Gd<Node>, config: &AgentConfig) -> PackedStringArray {
    let nodes = nodes_of(agent);
    let has = |class: &str| nodes.iter().any(|node| node.is_class(class));
    let can_sense = has("HerGoalEnv")
        || has("KnackJoints")
        || nodes.iter().any(|node| as_sensor(node).is_some());
    let is_paid = nodes.iter().any(|node| node.clone().try_dynify::<dyn Payer>().is_ok());
    let has_own_actions = agent.has_method("_action_space");
    // A script may pay and end episodes in ways that cannot be seen from here.
    let is_all_nodes = agent.get_script().is_none() && config.follows_command();
    let policy_problem = config.policy.as_ref().and_then(|policy| policy.bind().policy().err());
    let warnings = [
        (!can_sense && !agent.has_method("_observe")).then(|| format!("It sees nothing; {SEES_NOTHING}.")),
        (!has_own_actions && !has("KnackAction") && !has("KnackJoints")).then(|| format!("It can do nothing; {DOES_NOTHING}.")),
        (has_own_actions && !agent.has_method("_act"))
            .then(|| "Its script has _action_space(), so it needs _act() too.".into()),
        (is_all_nodes && !is_paid).then(|| {
            "No node pays it; add a KnackVerifier, a KnackSignalReward or a HerGoalEnv under it.".into()
        }),
        (is_all_nodes && config.max_episode_steps == 0)
            .then(|| "An agent that is stuck would never start again; set max_episode_steps.".into()),
        (config.control_mode == control_mode::INFER && config.policy.is_none())
            .then(|| "control_mode is Infer, but trained_policy is empty; assign a .knack file.".into()),
        policy_problem.map(|problem| format!("trained_policy cannot be used: {problem}.")),
    ];
    warnings.iter().flatten().map(GString::from).collect()
}
