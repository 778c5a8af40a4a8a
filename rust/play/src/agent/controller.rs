//! Calls into a controller of Godot RL Agents, a node of the group `AGENT`. Its getters may have side effects.

use super::assignment::Driver;
use crate::attached::Link;
use crate::codec::{name_of, numbers};
use crate::script_errors::call_hook;
use anyhow::{Context, Result, anyhow, ensure};
use godot::prelude::*;
use std::cell::Cell;

/// A controller's `control_mode`.
#[derive(Clone, Copy, PartialEq)]
pub enum ControllerMode {
    Inherit,
    Human,
    Training,
    Onnx,
    Demonstrating,
}

impl ControllerMode {
    pub fn of(node: &Gd<Node>) -> Self {
        let all = [Self::Inherit, Self::Human, Self::Training, Self::Onnx, Self::Demonstrating];
        let number = node.get("control_mode").try_to::<i64>().unwrap_or(0);
        all.into_iter().find(|&mode| mode as i64 == number).unwrap_or(Self::Inherit)
    }

    /// Takes away a mode for which `Sync` would look for Python or .NET, or write a file.
    pub fn hide(mut node: Gd<Node>) -> Option<Self> {
        let mode = Some(Self::of(&node)).filter(|it| !matches!(it, Self::Inherit | Self::Human))?;
        node.set("control_mode", &(Self::Inherit as i64).to_variant());
        Some(mode)
    }
}

#[derive(Clone)]
pub struct Controller {
    link: Link,
    mode: ControllerMode,
    /// The mode that the game was last told.
    shown_mode: Cell<Option<ControllerMode>>,
    /// Copies from before `get_info()` read the reward and `done` first, and then observe.
    pub is_newer: bool,
    /// Older copies lack some of these.
    methods: [Option<StringName>; 4],
}

impl Controller {
    pub fn new(node: Gd<Node>, mode: ControllerMode) -> Self {
        let method = |name: &str| node.has_method(name).then(|| StringName::from(name));
        Self {
            methods: ["get_reward", "zero_reward", "get_done", "set_done_false"].map(method),
            is_newer: node.has_method("get_info"),
            link: Link::to(Some(node)),
            mode,
            shown_mode: Cell::new(None),
        }
    }

    pub fn link(&self) -> Link {
        self.link
    }

    pub fn node(&self) -> Result<Gd<Object>> {
        self.link.node().map(Gd::upcast).context("it was freed")
    }

    pub fn is_demonstrating(&self) -> bool {
        self.mode == ControllerMode::Demonstrating
    }

    fn call<T>(&self, name: &str, with: &[Variant], read: fn(&Variant) -> Result<T>) -> Result<T> {
        ensure!(self.node()?.has_method(name), "its script lacks {name}()");
        call_hook(&self.node()?, &name.into(), with, read)
    }

    pub fn action_space(&self) -> Result<Variant> {
        self.call("get_action_space", &[], |space| Ok(space.clone()))
    }

    /// The sizes along each axis of each part of the observation, where it says so.
    pub fn observation_shapes(&self) -> Result<Vec<(String, Vec<f32>)>> {
        if !self.node()?.has_method("get_obs_space") {
            return Ok(Vec::new());
        }
        self.call("get_obs_space", &[], |space| {
            let parts =
                space.try_to::<AnyDictionary>().map_err(|_| anyhow!("it is no Dictionary"))?;
            parts.iter_shared().map(|(key, part)| Ok((name_of(&key)?, shape_of(&part)))).collect()
        })
    }

    pub fn take_reward(&self) -> Result<f64> {
        let [get, zero, ..] = &self.methods;
        let get = get.as_ref().context("its script lacks get_reward()")?;
        let reward = call_hook(&self.node()?, get, &[], |reward| {
            reward.try_to_relaxed::<f64>().map_err(|_| anyhow!("it must return a number"))
        })?;
        zero.iter().try_for_each(|zero| call_hook(&self.node()?, zero, &[], |_| Ok(())))?;
        Ok(reward)
    }

    pub fn take_done(&self) -> Result<bool> {
        let [.., get, clear] = &self.methods;
        let is_done = match get {
            Some(get) => call_hook(&self.node()?, get, &[], |done| Ok(done.booleanize()))?,
            None => self.node()?.get("done").booleanize(),
        };
        match clear {
            Some(clear) if is_done => call_hook(&self.node()?, clear, &[], |_| Ok(()))?,
            None if is_done => self.node()?.set("done", &false.to_variant()),
            _ => {}
        }
        Ok(is_done)
    }

    pub fn reports_success(&self) -> Result<bool> {
        let read = |info: &Variant| {
            let info = info.try_to::<AnyDictionary>().ok();
            Ok(info.and_then(|info| info.get("is_success")).is_some_and(|it| it.booleanize()))
        };
        if self.is_newer { self.call("get_info", &[], read) } else { Ok(false) }
    }

    pub fn ask_for_reset(&self) -> Result<()> {
        self.node().map(|mut node| node.set("needs_reset", &true.to_variant()))
    }

    /// Tells the game who plays; it ignores actions until it hears of a model.
    pub fn hand_to(&self, driver: &Driver, is_commanded: bool) -> Result<()> {
        let (mode, heuristic) = match driver {
            Driver::Manual if self.is_demonstrating() => {
                (ControllerMode::Demonstrating, "demo_record")
            }
            Driver::Manual => (ControllerMode::Human, "human"),
            Driver::Fixed(..) if self.mode == ControllerMode::Onnx || !is_commanded => {
                (ControllerMode::Onnx, "model")
            }
            _ => (ControllerMode::Training, "model"),
        };
        if self.shown_mode.replace(Some(mode)) == Some(mode) {
            return Ok(());
        }
        self.node()?.set("control_mode", &(mode as i64).to_variant());
        match self.node()?.has_method("set_heuristic") {
            true => self.call("set_heuristic", &[heuristic.to_variant()], |_| Ok(())),
            false => Ok(()),
        }
    }

    /// Lets a demonstrating controller read the person's input, and gives that as flat numbers.
    pub fn demonstrate(&self) -> Result<Vec<f32>> {
        self.call("set_action", &[], |_| Ok(()))?;
        self.call("get_action", &[], |action| numbers(action, "action"))
    }

    /// The ONNX file that the game would have run for it. `shared` is that of its `Sync`.
    pub fn model(&self, shared: Option<String>) -> Option<String> {
        let own = self.node().ok()?.get("onnx_model_path").try_to::<String>().ok();
        let runs_one = self.mode == ControllerMode::Onnx
            || (self.mode == ControllerMode::Inherit && shared.is_some());
        own.filter(|path| !path.is_empty()).or(shared).filter(|_| runs_one)
    }
}

fn shape_of(part: &Variant) -> Vec<f32> {
    let part = part.try_to::<AnyDictionary>().ok();
    let field = |field: &str| part.as_ref().and_then(|part| part.get(field)).unwrap_or_default();
    let is_choice = field("space").to_string() == "discrete";
    if is_choice { vec![1.0] } else { numbers(&field("size"), "size").unwrap_or_default() }
}
