//! `KnackAction`.

use super::input_map::{self, Presser};
use crate::attached::{Link, has_property, picked_or_body, property_names, suggest};
use crate::script_errors::call_hook;
use anyhow::{Context, Result, bail, ensure};
use godot::classes::notify::NodeNotification;
use godot::classes::{InputMap, ProjectSettings};
use godot::prelude::*;
use godot::register::info::{PropertyInfo, PropertyUsageFlags};
use knack_infer::names;
use knack_infer::space::{ActionKind, MAX_ACTION_SIZE};
use std::cell::{Cell, RefCell};

thread_local! {
    /// Of nodes that held a member as they left the tree, when their target may be leaving too.
    /// `None` once the game is closing.
    static LEFT: RefCell<Option<Vec<Binding>>> = const { RefCell::new(Some(Vec::new())) };
}

/// Call at the start of a tick.
pub fn let_go_for_those_that_left() {
    let left = LEFT.with_borrow_mut(|left| left.as_mut().map(std::mem::take));
    left.iter().flatten().for_each(Binding::let_go);
}

pub fn shut_down() {
    LEFT.take();
}

/// Gives its agent one action, with no code.
///
/// Put it under an `RLAgent`; the action is named after the node. At each decision it sets a property
/// of `target` or calls one of its methods. With `input_actions` and no `member` it presses those
/// instead, as a keyboard would, so that a player's script works unchanged; only one agent in each arena can press an action.
///
/// While the agent is manual, a person plays it through `input_actions`, and can be recorded.
#[derive(GodotClass)]
#[class(init, tool, base = Node)]
pub struct KnackAction {
    /// What the agent decides; see the constants.
    #[export(enum = (Axis = 0, Vector2 = 1, Vector3 = 2, Button = 3, Choice = 4))]
    #[init(val = KnackAction::KIND_VECTOR2)]
    kind: i64,

    /// For a Choice, how many there are.
    #[export(range = (2.0, 32.0, or_greater))]
    #[init(val = 3)]
    choices: i64,

    /// The node that is steered. If empty, the agent's body.
    #[export]
    target: Link,

    /// The property of `target` that is set, such as `linear_velocity` or `velocity:x`, or the
    /// method that is called with the value.
    #[export]
    member: GString,

    /// Multiplies an Axis or a vector, which run from -1 to 1, before `member` gets it.
    #[export]
    #[init(val = 1.0)]
    strength: f64,

    /// The InputMap actions that stand for it. An Axis has two, negative first; a Vector2 has left,
    /// right, up and down; a Vector3 six; a Button one; a Choice one for each choice from 1 on.
    #[export]
    input_actions: PackedStringArray,

    /// The node whose member it has set, unless it has let go since.
    held: Cell<Link>,
    base: Base<Node>,
}

#[godot_api]
impl KnackAction {
    /// A float.
    #[constant]
    const KIND_AXIS: i64 = 0;
    /// A Vector2. Given to a Vector3 property it sets X and Z, and leaves Y to gravity.
    #[constant]
    const KIND_VECTOR2: i64 = 1;
    /// A Vector3.
    #[constant]
    const KIND_VECTOR3: i64 = 2;
    /// A bool. A method is called with no argument, and only while the button is down.
    #[constant]
    const KIND_BUTTON: i64 = 3;
    /// An int, from 0 to one less than `choices`.
    #[constant]
    const KIND_CHOICE: i64 = 4;
}

attached_node!(
    KnackAction,
    |this, what| if what == NodeNotification::EXIT_TREE {
        input_map::release(this.base().instance_id());
        if !this.member.is_empty() && this.held.get().0.is_some() {
            LEFT.with_borrow_mut(|left| left.as_mut().map(|it| it.push(this.binding_to_let_go())));
        }
    },
    fn on_validate_property(&self, property: &mut PropertyInfo) {
        if property.property_name == "member"
            && let Some(target) = picked_or_body(self.target, &self.base())
        {
            suggest(property, &member_names(&target));
        }
        let unused = match self.kind {
            Self::KIND_CHOICE => &["strength"][..],
            Self::KIND_BUTTON => &["strength", "choices"],
            _ => &["choices"],
        };
        if unused.iter().any(|name| property.property_name == *name) {
            property.usage = PropertyUsageFlags::NO_EDITOR;
        }
    }
);

fn member_names(target: &Gd<Node>) -> Vec<String> {
    let methods =
        target.get_script().map(|script| script.get_script_method_list()).unwrap_or_default();
    let methods = methods.iter_shared().map(|method| method.at("name").to_string());
    methods.filter(|name| !name.starts_with(['_', '@'])).chain(property_names(target)).collect()
}

/// A node's properties at one moment, so that it is not bound while its target's script runs.
pub struct Binding {
    id: InstanceId,
    pub kind: ActionKind,
    is_button: bool,
    target: Option<Gd<Node>>,
    member: GString,
    strength: f32,
    pub inputs: Vec<StringName>,
}

impl KnackAction {
    pub fn binding(&self) -> Binding {
        let kind = match self.kind {
            Self::KIND_BUTTON => ActionKind::Discrete(2),
            Self::KIND_CHOICE => {
                ActionKind::Discrete(self.choices.clamp(2, MAX_ACTION_SIZE as i64) as usize)
            }
            kind => ActionKind::Continuous(kind.clamp(0, 2) as usize + 1),
        };
        Binding {
            id: self.base().instance_id(),
            kind,
            is_button: self.kind == Self::KIND_BUTTON,
            target: picked_or_body(self.target, &self.base()),
            member: self.member.clone(),
            strength: self.strength as f32,
            inputs: self.input_actions.as_slice().iter().map(StringName::from).collect(),
        }
    }

    pub fn binding_to_act(&self) -> Binding {
        let binding = self.binding();
        self.held.set(Link::to(binding.target.clone()));
        binding
    }

    pub fn binding_to_let_go(&self) -> Binding {
        Binding { target: self.held.take().node(), ..self.binding() }
    }

    pub fn problems(&self) -> Vec<String> {
        let binding = self.binding();
        let checks = [binding.check_inputs(), binding.check_member()];
        checks.into_iter().filter_map(|check| Some(check.err()?.to_string())).collect()
    }
}

impl Binding {
    pub fn has_inputs(&self) -> bool {
        !self.inputs.is_empty()
    }

    fn target(&self) -> Result<Gd<Node>> {
        self.target.clone().context("target is missing; pick the node to steer.")
    }

    fn check_inputs(&self) -> Result<()> {
        let (given, wanted) = (self.inputs.len(), input_map::count_for(self.kind));
        ensure!(
            given == 0 || given == wanted,
            "input_actions has {given} entries, and this kind of action needs {wanted}."
        );
        // The editor's InputMap holds the editor's own actions.
        let exists = |name: &&StringName| {
            InputMap::singleton().has_action(*name)
                || ProjectSettings::singleton().has_setting(&format!("input/{name}"))
        };
        match self.inputs.iter().find(|name| !exists(name)) {
            Some(name) => bail!("\"{name}\" is not in the Input Map; add it in Project Settings."),
            None => Ok(()),
        }
    }

    fn check_member(&self) -> Result<()> {
        if self.member.is_empty() {
            ensure!(self.has_inputs(), "It steers nothing; set member, or input_actions.");
            return Ok(());
        }
        let (target, member) = (self.target()?, &self.member);
        if target.has_method(&StringName::from(member)) {
            return Ok(());
        }
        if !has_property(&target, member) {
            let known = member_names(&target);
            let unknown =
                names::unknown("member", &member.to_string(), known.iter().map(String::as_str));
            bail!("member is no property or method of {}: {unknown}.", target.get_name());
        }
        let held = target.get_indexed(&NodePath::from(member));
        let (held, given) = (held.get_type(), self.value(&self.at_rest(), &held).get_type());
        let is_number =
            |kind| [VariantType::FLOAT, VariantType::INT, VariantType::BOOL].contains(&kind);
        ensure!(
            held == given || held == VariantType::NIL || (is_number(held) && is_number(given)),
            "{member} is of the type {}, which this kind of action does not give; change kind.",
            godot::global::type_string(held.ord().into())
        );
        Ok(())
    }

    /// In the form that `_act()` takes, as is `action` below.
    fn at_rest(&self) -> Variant {
        input_map::read(self.kind, &[])
    }

    /// What `member` gets for `action`, when it holds `held`.
    fn value(&self, action: &Variant, held: &Variant) -> Variant {
        if let ActionKind::Discrete(_) = self.kind {
            return if self.is_button { action.booleanize().to_variant() } else { action.clone() };
        }
        let values = action.to::<PackedFloat32Array>();
        let values: Vec<_> = values.as_slice().iter().map(|x| x * self.strength).collect();
        match (&values[..], held.try_to::<Vector3>()) {
            (&[x, z], Ok(held)) => Vector3::new(x, held.y, z).to_variant(),
            (&[x, y], _) => Vector2::new(x, y).to_variant(),
            (&[x, y, z], _) => Vector3::new(x, y, z).to_variant(),
            (values, _) => values.first().copied().unwrap_or(0.0).to_variant(),
        }
    }

    /// Presses its inputs, if it has no member.
    pub fn press(&self, action: &Variant, presser: Presser) -> Result<()> {
        match self.member.is_empty() {
            true => input_map::press((self.id, presser), self.kind, &self.inputs, action),
            false => Ok(()),
        }
    }

    pub fn release(&self) {
        input_map::release(self.id);
    }

    /// Gives the action to its member, if it has one.
    pub fn steer(&self, action: &Variant) -> Result<()> {
        if self.member.is_empty() {
            return Ok(());
        }
        let (mut target, method) = (self.target()?, StringName::from(&self.member));
        if !target.has_method(&method) {
            let path = NodePath::from(&self.member);
            let value = self.value(action, &target.get_indexed(&path));
            target.set_indexed(&path, &value);
            return Ok(());
        }
        let arguments = match self.is_button {
            true if !action.booleanize() => return Ok(()),
            true => Vec::new(),
            false => vec![self.value(action, &Variant::nil())],
        };
        call_hook(&target.upcast(), &method, &arguments, |_| Ok(()))
    }

    fn calls_method(&self) -> bool {
        self.target.as_ref().is_some_and(|it| it.has_method(&StringName::from(&self.member)))
    }

    /// Before an episode, clears what the last decision left held.
    pub fn rest(&self) -> Result<()> {
        self.release();
        if self.calls_method() { Ok(()) } else { self.steer(&self.at_rest()) }
    }

    /// Its agent has lost control. A method gets a value of zero, but no choice, which is a deed.
    pub fn let_go(&self) {
        self.release();
        // A target that is switched off keeps its state for later.
        let is_running =
            |it: &Gd<Node>| it.is_instance_valid() && it.is_inside_tree() && it.can_process();
        let is_choice = matches!(self.kind, ActionKind::Discrete(_));
        if self.target.as_ref().is_some_and(is_running) && !(is_choice && self.calls_method()) {
            // The engine has printed a script's error, and there is no decision to fail.
            drop(self.steer(&self.at_rest()));
        }
    }
}
