//! `RLAgent` as scripts and the inspector see it.

mod warnings;

use crate::agent::{Agent, AgentConfig, Controller, control_mode};
use crate::attached::{agent_node, refresh};
use crate::codec::{declare_continuous, declare_discrete};
use crate::engine::{self, is_main_thread};
use crate::resources::{KnackPolicy, KnackSettings};
use crate::session::Session;
use godot::classes::notify::NodeNotification;
use godot::prelude::*;
use knack_data::rollout::Outcome;
use std::rc::Rc;

/// A character that learns.
///
/// Add it under any 2D or 3D body. With no code, give it a `KnackAction`, sensors such as
/// `KnackRaySensor`, a `KnackReset` and reward nodes such as `KnackVerifier` as children. Or extend it
/// with a script, and write the hooks; the two ways mix.
///
/// ```gdscript
/// extends RLAgent
///
/// func _action_space() -> Dictionary:
///     return {"move": continuous(2), "weapon": discrete(5)}
///
/// func _observe() -> Array:
///     return [body.velocity, body.is_on_floor()]
///
/// func _act(action: Dictionary) -> void:
///     body.direction = Vector2(action.move[0], action.move[1])
///
/// func _reset() -> void:
///     body.position = start
/// ```
///
/// Call `add_reward()` when it does well, and `end_episode()` when an attempt is over. Knack steps
/// all agents at the start of each physics tick, before any `_physics_process()`.
#[derive(GodotClass)]
#[class(init, tool, base = Node)]
pub struct RLAgent {
    /// Agents with the same name share one policy, and must see and do the same things.
    #[export]
    #[init(val = "default".into())]
    behavior: GString,

    /// Who decides. With Auto that follows the command: the agent learns while training runs, and
    /// otherwise plays its `trained_policy`, or is manual if it has none.
    #[export(enum = (Auto = 0, Train = 1, Infer = 2, Manual = 3))]
    #[var(set)]
    control_mode: i64,

    /// The policy to play: a `.knack` file from a training run. Training starts from nothing, not
    /// from this policy.
    #[export]
    #[var(set)]
    trained_policy: Option<Gd<KnackPolicy>>,

    /// Physics ticks from one decision to the next. With 0 the agent decides only after
    /// `request_decision()`. A trained policy is played at the period that it learned with.
    #[export(range = (0.0, 60.0, or_greater))]
    #[init(val = 4)]
    decision_period: i64,

    /// An episode is truncated after this many decisions; 0 is unlimited.
    #[export(range = (0.0, 10000.0, or_greater))]
    max_episode_steps: i64,

    /// How this behavior is trained. Leave it empty for the defaults.
    #[export]
    settings: Option<Gd<KnackSettings>>,

    /// Present while the node is in the tree.
    agent: Option<Rc<Agent>>,
    controller: Option<Controller>,
    left_tree_at: Option<u64>,
    requested_outside_tree: bool,
    base: Base<Node>,
}

// The hooks are declared for the editor's help and completion. `Agent` calls them by name, since
// these wrappers panic on a call that fails.
#[allow(dead_code)]
#[godot_api]
impl RLAgent {
    /// Learns while training runs. Otherwise it plays `trained_policy`, or is manual without one.
    #[constant]
    pub const CONTROL_AUTO: i64 = control_mode::AUTO;
    /// Like `CONTROL_AUTO`, but starts live training when the scene is played.
    #[constant]
    pub const CONTROL_TRAIN: i64 = control_mode::TRAIN;
    /// Always plays `trained_policy`, even while others train.
    #[constant]
    pub const CONTROL_INFER: i64 = control_mode::INFER;
    /// No policy decides: `_manual_action()` does, or the game's own code.
    #[constant]
    pub const CONTROL_MANUAL: i64 = control_mode::MANUAL;

    /// Emitted when an episode is over, before `_reset()`. `info` has `return` (the sum of the
    /// rewards), `channels` (that sum by channel), `length` (decisions), `success`, `truncated` and
    /// `violations` (of its `KnackRule` nodes).
    #[signal]
    fn episode_ended(info: VarDictionary);

    /// Asked once, and required without a `KnackAction`. Returns the actions by name, each made with `continuous()` or
    /// `discrete()`.
    #[func(virtual, gd_self)]
    fn action_space(_this: Gd<Self>) -> Variant {
        Variant::nil()
    }

    /// Required without a sensor. Returns what the agent knows now: an Array, a packed array, or a Dictionary of
    /// named parts. Elements may be floats, ints, bools, vectors, Quaternions, Colors and arrays
    /// of these. The size must never change. Knack scales the values, so use the game's own units.
    #[func(virtual, gd_self)]
    fn observe(_this: Gd<Self>) -> Variant {
        Variant::nil()
    }

    /// Required with `_action_space()`. Carries out a decision. `action` has each name of `_action_space()`: a
    /// PackedFloat32Array with values from -1 to 1 if it is continuous, an int if it is discrete.
    #[func(virtual, gd_self)]
    fn act(_this: Gd<Self>, action: VarDictionary) {
        drop(action);
    }

    /// Optional. Sets up an episode, the first included. One tick passes before the first
    /// `_observe()`, so that physics catches up; clear any input that `_act()` left held. It may
    /// use `await`; the episode then starts when it has returned.
    #[func(virtual, gd_self)]
    fn reset(_this: Gd<Self>) {}

    /// Optional. Returns, for any discrete action by name, an array with one bool per choice. A
    /// choice that is false is never taken in this decision. At least one must be true.
    #[func(virtual, gd_self)]
    fn action_mask(_this: Gd<Self>) -> Variant {
        Variant::nil()
    }

    /// Optional. Returns a person's or a script's decision while the agent is manual, in the form
    /// that `_act()` takes. Without it a manual agent's `_act()` is not called.
    #[func(virtual, gd_self)]
    fn manual_action(_this: Gd<Self>) -> Variant {
        Variant::nil()
    }

    #[func]
    fn set_control_mode(&mut self, control_mode: i64) {
        self.control_mode = control_mode;
        self.note_change_of_driver();
    }

    #[func]
    pub fn set_trained_policy(&mut self, trained_policy: Option<Gd<KnackPolicy>>) {
        self.trained_policy = trained_policy;
        self.note_change_of_driver();
    }

    /// For `_action_space()`: an action of `size` numbers, each from -1 to 1.
    #[func]
    pub fn continuous(size: i64) -> VarDictionary {
        declare_continuous(size)
    }

    /// For `_action_space()`: a choice of one among `size`, counted from 0.
    #[func]
    pub fn discrete(size: i64) -> VarDictionary {
        declare_discrete(size)
    }

    /// Adds to the reward of the last action. Each `channel` is also summed and logged apart,
    /// and a `KnackRewardChannel` can weight it.
    /// Between two episodes it does nothing.
    #[func(gd_self)]
    fn add_reward(this: Gd<Self>, amount: f64, #[opt(default = "task")] channel: GString) {
        if let Some(agent) = Self::agent_or_defer(this, "add_reward", || {
            vec![amount.to_variant(), channel.to_variant()]
        }) {
            agent.add_reward(amount, channel);
        }
    }

    /// Ends the episode by the game's rules: nothing more can be earned. It calls `_observe()` at
    /// once for the final state. Rewards later in the same tick still count, and `_reset()`
    /// follows in the next. The first end wins, and an end beats a truncation.
    #[func(gd_self)]
    fn end_episode(this: Gd<Self>, #[opt(default = false)] success: bool) {
        if let Some(agent) =
            Self::agent_or_defer(this, "end_episode", || vec![success.to_variant()])
        {
            agent.end_by_game(Outcome::Ended, success);
        }
    }

    /// Cuts the episode short for a reason that the agent cannot see, such as a time limit. Unlike
    /// after `end_episode()`, it is credited with what it would have gone on to earn.
    #[func(gd_self)]
    fn truncate_episode(this: Gd<Self>) {
        if let Some(agent) = Self::agent_or_defer(this, "truncate_episode", Vec::new) {
            agent.end_by_game(Outcome::Truncated, false);
        }
    }

    /// How hard `_reset()` should make the next episode, from 0 to 1. While the agent trains with the
    /// setting `curriculum` on, this starts at 0 and rises with its success. Otherwise it is 1, as it
    /// is in the episodes that score the policy.
    #[func]
    fn get_curriculum_difficulty(&self) -> f64 {
        let agent = is_main_thread().then(|| self.agent.as_ref().map(|agent| agent.id)).flatten();
        let ask = |session: Rc<Session>| session.mode().difficulty(agent, &self.config());
        Session::current().and_then(ask).unwrap_or(1.0)
    }

    /// Asks for one decision at the next tick. With a `decision_period` of 0, call it whenever it
    /// is this agent's turn. Ending the episode withdraws a request that is still open.
    #[func(gd_self)]
    fn request_decision(mut this: Gd<Self>) {
        match Self::agent_or_defer(this.clone(), "request_decision", Vec::new) {
            Some(agent) => agent.request_decision(),
            None if is_main_thread() => this.bind_mut().requested_outside_tree = true,
            None => {}
        }
    }
}

#[godot_api]
impl INode for RLAgent {
    // A script replaces `enter_tree` and `exit_tree`, but not notifications.
    fn on_notification(&mut self, what: NodeNotification) {
        match what {
            NodeNotification::CHILD_ORDER_CHANGED | NodeNotification::EDITOR_PRE_SAVE => {
                refresh(self.to_gd().upcast(), false)
            }
            _ if godot::init::is_editor_hint() => {}
            NodeNotification::ENTER_TREE if let Some(session) = Session::current() => {
                // Back within the same tick, it was only given a new parent: leave it where it is.
                let moved = self.left_tree_at == Some(engine::now());
                let (node, controller) = (self.to_gd(), self.controller.clone());
                let agent = session.add_agent(&self.base(), |identity| {
                    let base = node.clone().upcast();
                    Agent::new(identity, base, move || node.bind().config(), controller, !moved)
                });
                if std::mem::take(&mut self.requested_outside_tree) {
                    agent.request_decision();
                }
                self.agent = Some(agent);
            }
            NodeNotification::EXIT_TREE => {
                let Some(agent) = self.agent.take() else { return };
                self.left_tree_at = agent.is_mid_episode().then(engine::now);
                // This guard lets handlers of `episode_ended` call back into the node.
                let _reentrant = self.base_mut();
                Session::current().inspect(|session| session.remove_agent(&agent));
            }
            _ => {}
        }
    }

    fn on_set(&mut self, _property: StringName, _value: Variant) -> bool {
        refresh(self.to_gd().upcast(), false);
        false
    }

    fn get_configuration_warnings(&self) -> PackedStringArray {
        warnings::of(&self.base(), &self.config())
    }
}

/// The agent that `node` is under.
pub(crate) fn agent_of(node: &Gd<Node>) -> Option<Rc<Agent>> {
    agent_node(node)?.try_cast::<RLAgent>().ok()?.bind().agent()
}

impl RLAgent {
    /// Agents live on the main thread, so a call from another is repeated there.
    fn agent_or_defer(
        this: Gd<Self>,
        method: &str,
        arguments: impl FnOnce() -> Vec<Variant>,
    ) -> Option<Rc<Agent>> {
        if is_main_thread() {
            return this.bind().agent();
        }
        this.upcast::<Object>().call_deferred(method, &arguments());
        None
    }

    pub(crate) fn standing_in_for(controller: Controller, config: AgentConfig) -> Gd<Self> {
        Gd::from_init_fn(|base| Self {
            behavior: config.behavior,
            control_mode: config.control_mode,
            trained_policy: config.policy,
            decision_period: config.decision_period,
            max_episode_steps: config.max_episode_steps,
            settings: config.settings,
            controller: Some(controller),
            agent: None,
            left_tree_at: None,
            requested_outside_tree: false,
            base,
        })
    }

    pub fn agent(&self) -> Option<Rc<Agent>> {
        self.agent.clone()
    }

    pub fn config(&self) -> AgentConfig {
        AgentConfig {
            behavior: self.behavior.clone(),
            control_mode: self.control_mode,
            policy: self.trained_policy.clone(),
            decision_period: self.decision_period,
            max_episode_steps: self.max_episode_steps,
            settings: self.settings.clone(),
        }
    }

    fn note_change_of_driver(&self) {
        self.agent.iter().for_each(|agent| agent.note_change_of_driver());
    }
}
