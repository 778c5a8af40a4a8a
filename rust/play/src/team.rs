//! `KnackTeam`.

use crate::agent::TeamAccount;
use crate::attached::refresh;
use crate::engine::{self, is_main_thread};
use crate::resources::KnackPolicy;
use godot::classes::notify::NodeNotification;
use godot::meta::Element;
use godot::prelude::*;
use std::cell::Cell;
use std::rc::Rc;

pub(crate) const NO_RIVAL: &str =
    "It has no rival. Add another KnackTeam with the same parent, or turn on cooperative.";

/// A team of one or more agents. Teams that have the same parent play matches against each other.
///
/// Add one for each side of an arena, and pick its `members`. Training then plays the learner against
/// its past selves, rates them, and ends with an easy, a medium and a hard opponent.
///
/// A team wins when a member calls `end_episode(true)`, or when all its rivals are out. A member is out
/// once it calls `end_episode(false)` or is freed. It then waits, and still gets what its team earns.
/// When the match is over, all agents reset together.
#[derive(GodotClass)]
#[class(init, tool, base = Node)]
pub struct KnackTeam {
    /// The team's agents, or nodes that hold them, such as their bodies. Agents that are under this
    /// node belong to it too.
    #[export]
    #[var(set)]
    members: Array<NodePath>,

    /// What each member is paid for a win, in the channel `match`. A defeat costs as much.
    #[export]
    #[init(val = 1.0)]
    win_reward: f64,

    /// How much of each member's rewards is divided evenly among the team. With 0, each plays for
    /// itself, and has lost once it is out.
    #[export(range = (0.0, 1.0, 0.05))]
    #[init(val = 1.0)]
    shared_reward: f64,

    /// Whether a match that nobody has won goes to the team that has earned most, as in a game that
    /// counts goals until its time is up. One team's setting holds for the match.
    #[export]
    wins_by_return: bool,

    /// Whether it plays against the level, and needs no rival.
    #[export]
    cooperative: bool,

    /// Policies that sometimes play this team in training, as opponents for the others.
    #[export]
    frozen_players: Array<Option<Gd<KnackPolicy>>>,

    /// Whether its members' `_manual_action()` sometimes plays this team in training, as an opponent
    /// for the others.
    #[export]
    scripted_player: bool,

    /// Shared with the session, since binding this node in every tick would be slow.
    pub(crate) state: Rc<TeamState>,
    base: Base<Node>,
}

#[derive(Default)]
pub(crate) struct TeamState {
    pub account: Rc<TeamAccount>,
    /// What a script has said of the present match.
    pub call: Cell<Option<Call>>,
    pub has_new_members: Cell<bool>,
    /// For how long its rivals have been waiting for it to have an agent.
    pub ticks_empty: Cell<u32>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Call {
    Win,
    Draw,
}

/// The properties of a `KnackTeam` at one moment.
#[derive(Clone)]
pub struct TeamConfig {
    pub(crate) win_reward: f64,
    pub(crate) shared_reward: f64,
    pub(crate) wins_by_return: bool,
    pub(crate) is_cooperative: bool,
    pub frozen_players: Vec<Gd<KnackPolicy>>,
    pub has_scripted_player: bool,
}

#[godot_api]
impl KnackTeam {
    /// Emitted when a match is over, before any `_reset()`. `result` is 1 if this team has won, -1 if
    /// another has, and otherwise 0.
    #[signal]
    fn match_ended(result: i64);

    /// Pays every member, also those that are out. Between two matches it does nothing.
    #[func(gd_self)]
    fn add_reward(this: Gd<Self>, amount: f64, #[opt(default = "team")] channel: GString) {
        if !(amount as f32).is_finite() {
            return godot_error!("Knack: a team's reward must be finite, not {amount}");
        }
        let arguments = || vec![amount.to_variant(), channel.to_variant()];
        if let Some(state) = Self::state_or_defer(this, "add_reward", arguments)
            && state.account.members.get() > 0
        {
            state.account.add_reward(amount, channel);
        }
    }

    /// Ends the match as a win for this team.
    #[func(gd_self)]
    fn win(this: Gd<Self>) {
        Self::state_or_defer(this, "win", Vec::new).inspect(|it| it.call.set(Some(Call::Win)));
    }

    /// Ends the match with no winner.
    #[func(gd_self)]
    fn end_in_draw(this: Gd<Self>) {
        let state = Self::state_or_defer(this, "end_in_draw", Vec::new);
        state.inspect(|it| it.call.set(it.call.get().or(Some(Call::Draw))));
    }

    #[func]
    fn set_members(&mut self, members: Array<NodePath>) {
        self.members = members;
        self.state.has_new_members.set(true);
    }
}

#[godot_api]
impl INode for KnackTeam {
    fn on_notification(&mut self, what: NodeNotification) {
        if what == NodeNotification::EDITOR_PRE_SAVE || what == NodeNotification::ENTER_TREE {
            self.refresh_warnings();
        }
    }

    // A script's array literal has no type, and the properties' own setters would refuse it.
    fn on_set(&mut self, property: StringName, value: Variant) -> bool {
        self.refresh_warnings();
        if property == "members"
            && let Some(members) = typed(&value)
        {
            self.set_members(members);
        } else if property == "frozen_players"
            && let Some(players) = typed(&value)
        {
            self.frozen_players = players;
        } else {
            return false;
        }
        true
    }

    fn get_configuration_warnings(&self) -> PackedStringArray {
        let mut problems = self.config().problems();
        let (nodes, missing) = self.member_nodes();
        problems.extend(missing.iter().map(no_node_at));
        let below =
            || nodes.iter().flat_map(|it| engine::descendants(it).into_iter().chain([it.clone()]));
        if self.members.is_empty() && !below().any(|node| node.is_class("RLAgent")) {
            problems
                .push("It has no members. Pick its agents, or the nodes that hold them.".into());
        }
        if self.teams_of_match().len() < 2 && !self.cooperative {
            problems.push(NO_RIVAL.into());
        }
        problems.iter().map(GString::from).collect()
    }
}

fn typed<T: Element>(array: &Variant) -> Option<Array<T>> {
    array.try_to::<VarArray>().ok()?.iter_shared().map(|it| it.try_to_relaxed().ok()).collect()
}

pub(crate) fn no_node_at(path: &NodePath) -> String {
    format!("There is no member at \"{path}\"; pick it again.")
}

impl KnackTeam {
    /// Matches are played on the main thread, so a call from another is repeated there.
    fn state_or_defer(
        this: Gd<Self>,
        method: &str,
        arguments: impl FnOnce() -> Vec<Variant>,
    ) -> Option<Rc<TeamState>> {
        if is_main_thread() {
            return Some(this.bind().state.clone());
        }
        this.upcast::<Object>().call_deferred(method, &arguments());
        None
    }

    fn teams_of_match(&self) -> Vec<Gd<Node>> {
        let siblings = self.base().get_parent().map(|it| it.get_children()).unwrap_or_default();
        siblings.iter_shared().filter(|node| node.is_class("KnackTeam")).collect()
    }

    /// A team that is added gives the others a rival.
    fn refresh_warnings(&self) {
        if godot::init::is_editor_hint() {
            self.teams_of_match().into_iter().for_each(|team| refresh(team, false));
        }
    }

    /// The nodes whose agents belong to it, and the paths that lead to no node.
    pub(crate) fn member_nodes(&self) -> (Vec<Gd<Node>>, Vec<NodePath>) {
        let (mut nodes, mut missing) = (vec![self.to_gd().upcast()], Vec::new());
        for path in self.members.iter_shared().filter(|path| !path.is_empty()) {
            match self.base().get_node_or_null(&path) {
                Some(node) => nodes.push(node),
                None => missing.push(path),
            }
        }
        (nodes, missing)
    }

    pub(crate) fn config(&self) -> TeamConfig {
        TeamConfig {
            win_reward: self.win_reward,
            shared_reward: self.shared_reward,
            wins_by_return: self.wins_by_return,
            is_cooperative: self.cooperative,
            frozen_players: self.frozen_players.iter_shared().flatten().collect(),
            has_scripted_player: self.scripted_player,
        }
    }
}

impl TeamConfig {
    pub(crate) fn problems(&self) -> Vec<String> {
        let Self { win_reward, shared_reward, .. } = *self;
        let checks = [
            ((0.0..=1e30).contains(&win_reward), "win_reward must be 0 or more", win_reward),
            (
                (0.0..=1.0).contains(&shared_reward),
                "shared_reward must be from 0 to 1",
                shared_reward,
            ),
        ];
        let broken = checks.iter().filter(|(holds, ..)| !holds);
        broken.map(|(_, rule, value)| format!("{rule}, not {value}")).collect()
    }
}
