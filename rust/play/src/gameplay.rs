//! `KnackGameplay`.

use crate::agent::Gameplay;
use crate::attached::{NO_AGENT, agent_node, nodes_of};
use crate::rl_agent::agent_of;
use crate::{diagnostics, engine};
use godot::classes::notify::NodeNotification;
use godot::prelude::*;
use knack_infer::skill::Clumsiness;
use std::rc::Rc;

/// Lets a trained agent live in your game: with dials for skill and style, stuns, and no resets.
///
/// Put it under an `RLAgent`. Use it on the main thread.
///
/// ```gdscript
/// $Agent/Gameplay.skill = 0.5
/// $Agent/Gameplay.suspend()
/// await $StunTimer.timeout
/// $Agent/Gameplay.resume()
/// ```
#[derive(GodotClass)]
#[class(init, tool, base = Node)]
pub struct KnackGameplay {
    /// How well the policy plays, from 0 for clumsy to 1 for its best. A weaker player reacts later
    /// and judges less exactly. It can change at any time, and has no effect while the agent learns.
    #[export(range = (0.0, 1.0, 0.01))]
    #[var(get, set)]
    skill: PhantomVar<f64>,

    /// How much of a taught taste the policy shows, from 0 for how it played before teaching to 1
    /// for all of it. It can change at any time. It has no effect on a policy that was never taught.
    #[export(range = (0.0, 1.0, 0.01))]
    #[var(get, set)]
    style: PhantomVar<f64>,

    /// How late the agent sees the game at a skill of 0, in seconds. Lower it for a game of balance.
    #[export(range = (0.0, 2.0, 0.01))]
    #[var(get, set)]
    worst_delay: PhantomVar<f32>,

    /// How far off each value that it sees is at a skill of 0, as a share of that value's usual spread.
    #[export(range = (0.0, 2.0, 0.01))]
    #[var(get, set)]
    worst_error: PhantomVar<f32>,

    /// Whether `max_episode_steps`, `KnackReset`, `KnackRestart` and `_reset()` act in the shipped
    /// game too. If not, they act only in training and in Knack's commands.
    #[export]
    #[var(get, set)]
    resets_in_game: PhantomVar<bool>,

    /// The actions that the policy leaves to your script. A `KnackAction` of such a name does
    /// nothing, and `_act()` gets zeros or the first choice, until `set_action()` gives a value.
    #[export]
    #[var(get, set)]
    scripted_actions: PhantomVar<PackedStringArray>,

    /// As they were typed, empty ones included.
    listed: PackedStringArray,
    shared: Rc<Gameplay>,
    base: Base<Node>,
}

#[godot_api]
impl KnackGameplay {
    /// Stops the agent's decisions until `resume()`, and lets go of its `KnackAction` nodes. The
    /// episode goes on, and what it earns meanwhile counts for its last decision.
    #[func]
    fn suspend(&self) {
        self.shared.is_suspended.set(true);
    }

    /// Lets the agent decide again, from the next tick on.
    #[func]
    fn resume(&self) {
        self.shared.is_suspended.set(false);
    }

    /// Whether it is between `suspend()` and `resume()`.
    #[func]
    fn is_suspended(&self) -> bool {
        self.shared.is_suspended.get()
    }

    /// From the next decision on, this action has `value` in place of the policy's: a number, a
    /// vector or an array if it is continuous, an int or a bool if it is discrete.
    #[func]
    fn set_action(&self, action: GString, value: Variant) {
        self.shared.scripted.borrow_mut().insert(action.to_string(), Some(value));
    }

    /// Undoes `set_action()`.
    #[func]
    fn release_action(&self, action: GString) {
        let mut scripted = self.shared.scripted.borrow_mut();
        match self.listed.contains(&action) {
            true => scripted.insert(action.to_string(), None),
            false => scripted.remove(&action.to_string()),
        };
    }

    #[func]
    fn get_skill(&self) -> f64 {
        self.shared.skill.get()
    }

    #[func]
    fn set_skill(&self, skill: f64) {
        match (0.0..=1.0).contains(&skill) {
            true => self.shared.skill.set(skill),
            false => godot_error!("Knack: skill must be from 0 to 1, not {skill}"),
        }
    }

    #[func]
    fn get_style(&self) -> f64 {
        self.shared.style.get()
    }

    #[func]
    fn set_style(&self, style: f64) {
        match (0.0..=1.0).contains(&style) {
            true => self.shared.style.set(style),
            false => godot_error!("Knack: style must be from 0 to 1, not {style}"),
        }
    }

    #[func]
    fn get_worst_delay(&self) -> f32 {
        self.shared.clumsiness.get().delay
    }

    #[func]
    fn set_worst_delay(&self, delay: f32) {
        self.set_clumsiness(Clumsiness { delay, ..self.shared.clumsiness.get() });
    }

    #[func]
    fn get_worst_error(&self) -> f32 {
        self.shared.clumsiness.get().error
    }

    #[func]
    fn set_worst_error(&self, error: f32) {
        self.set_clumsiness(Clumsiness { error, ..self.shared.clumsiness.get() });
    }

    #[func]
    fn get_resets_in_game(&self) -> bool {
        self.shared.resets_in_game.get()
    }

    #[func]
    fn set_resets_in_game(&self, resets_in_game: bool) {
        self.shared.resets_in_game.set(resets_in_game);
    }

    #[func]
    fn get_scripted_actions(&self) -> PackedStringArray {
        self.listed.clone()
    }

    #[func]
    fn set_scripted_actions(&mut self, scripted_actions: PackedStringArray) {
        self.listed = scripted_actions;
        let mut scripted = self.shared.scripted.borrow_mut();
        scripted.retain(|_, value| value.is_some());
        for name in self.listed.as_slice().iter().filter(|name| !name.is_empty()) {
            scripted.entry(name.to_string()).or_default();
        }
    }
}

attached_node!(KnackGameplay, |this, what| match what {
    NodeNotification::ENTER_TREE => this.attach(this.shared.clone()),
    NodeNotification::EXIT_TREE => this.detach(),
    _ => {}
});

impl KnackGameplay {
    fn set_clumsiness(&self, clumsiness: Clumsiness) {
        match [clumsiness.delay, clumsiness.error].iter().all(|it| (0.0..=2.0).contains(it)) {
            true => self.shared.clumsiness.set(clumsiness),
            false => godot_error!("Knack: worst_delay and worst_error must be from 0 to 2"),
        }
    }

    fn attach(&self, gameplay: Rc<Gameplay>) {
        match engine::is_main_thread().then(|| agent_of(&self.base())) {
            Some(Some(agent)) => agent.set_gameplay(gameplay),
            Some(None) => {
                diagnostics::warn(Some(&self.base().get_path().to_string()), NO_AGENT.into())
            }
            None => {}
        }
    }

    /// It leaves before its agent does, which must still know then whether it has resets.
    fn detach(&self) {
        let resets_in_game = self.shared.resets_in_game.clone();
        self.attach(Rc::new(Gameplay { resets_in_game, ..Gameplay::default() }));
    }

    fn problems(&self) -> Vec<String> {
        let nodes = agent_node(&self.base()).map(|agent| nodes_of(&agent)).unwrap_or_default();
        let count = nodes.iter().filter(|node| node.is_class("KnackGameplay")).count();
        Vec::from_iter((count > 1).then(|| "Its agent has another KnackGameplay; keep one.".into()))
    }
}
