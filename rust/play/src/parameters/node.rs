//! `KnackParameter`.

use crate::attached::{Link, body_of, has_property, property_names, suggest};
use anyhow::{Context, Result, bail, ensure};
use godot::prelude::*;
use godot::register::info::{PropertyInfo, PropertyUsageFlags};
use knack_data::parameters::Schedule;
use knack_infer::names;

/// A number of the game that training can vary, such as an enemy's speed or the width of a gap.
///
/// Put it under an `RLAgent`; the parameter is named after the node, in snake case. It sets a
/// `property`, or a script reads its `value`. It changes just before each reset. A command's
/// `--param NAME=VALUE` wins over what is set here.
#[derive(GodotClass)]
#[class(init, tool, base = Node)]
pub struct KnackParameter {
    /// What it is in the shipped game. In training, what it is in the present episode.
    #[export]
    pub(super) value: f64,

    /// How training varies it; see the constants.
    #[export(enum = (Never = 0, EachEpisode = 1, WithCurriculum = 2))]
    varies: i64,

    /// One end of its range. With the curriculum, the easy one.
    #[export]
    from: f64,

    /// The other end of its range. With the curriculum, the hard one.
    #[export]
    #[init(val = 1.0)]
    to: f64,

    /// Whether it is always a whole number.
    #[export]
    is_whole: bool,

    /// The node whose property is set. If empty, the agent's body.
    #[export]
    target: Link,

    /// The property that gets the value, such as `speed` or `position:x`. It may be empty.
    #[export]
    #[var(set)]
    property: GString,

    /// What `value` was, while training has replaced that.
    own_value: Option<f64>,
    base: Base<Node>,
}

#[godot_api]
impl KnackParameter {
    /// It keeps its `value`, unless a command gives another.
    #[constant]
    const VARIES_NEVER: i64 = 0;
    /// It is drawn between `from` and `to` for each episode.
    #[constant]
    const VARIES_EACH_EPISODE: i64 = 1;
    /// It moves from `from` to `to` as the agent succeeds. This turns the setting `curriculum` on.
    #[constant]
    const VARIES_WITH_CURRICULUM: i64 = 2;

    #[func]
    fn set_property(&mut self, property: GString) {
        // Picking it in the inspector must not set that property of the shipped game to 0.
        if godot::init::is_editor_hint()
            && self.base().is_inside_tree()
            && self.value == 0.0
            && let Some(target) = self.target()
        {
            self.value =
                target.get_indexed(&NodePath::from(&property)).try_to_relaxed().unwrap_or(0.0);
        }
        self.property = property;
    }
}

attached_node!(
    KnackParameter,
    fn on_validate_property(&self, property: &mut PropertyInfo) {
        if property.property_name == "property"
            && let Some(target) = self.target()
        {
            suggest(property, &property_names(&target));
        }
        if self.varies == Self::VARIES_NEVER
            && ["from", "to"].iter().any(|it| property.property_name == *it)
        {
            property.usage = PropertyUsageFlags::NO_EDITOR;
        }
    }
);

impl KnackParameter {
    /// It may still be on its way into the tree.
    fn target(&self) -> Option<Gd<Node>> {
        if self.target.0.is_some() { self.target.node() } else { body_of(&self.base()) }
    }

    fn check(&self) -> Result<()> {
        ensure!(
            [self.value, self.from, self.to].iter().all(|it| it.is_finite()),
            "Its numbers must be finite."
        );
        if self.property.is_empty() {
            return Ok(());
        }
        let target = self.target().context("target is missing; pick the node to set.")?;
        if !has_property(&target, &self.property) {
            let known = property_names(&target);
            let unknown = names::unknown(
                "property",
                &self.property.to_string(),
                known.iter().map(String::as_str),
            );
            bail!("property is not one of {}: {unknown}.", target.get_name());
        }
        let held = target.get_indexed(&NodePath::from(&self.property)).get_type();
        let numbers = [VariantType::FLOAT, VariantType::INT, VariantType::BOOL, VariantType::NIL];
        ensure!(
            numbers.contains(&held),
            "{0} is not a number; name a part of it, as in {0}:x.",
            self.property
        );
        Ok(())
    }

    pub(crate) fn problems(&self) -> Vec<String> {
        Vec::from_iter(self.check().err().map(|error| error.to_string()))
    }

    /// Whether `value` looks forgotten.
    pub(crate) fn doubt(&self) -> Option<String> {
        let Self { from, to, .. } = *self;
        (self.varies != Self::VARIES_NEVER && self.own_value.unwrap_or(self.value) == 0.0 && from * to > 0.0)
            .then(|| format!("it varies from {from} to {to} in training, but the shipped game uses its value, which is 0"))
    }

    pub(super) fn schedule(&self) -> Schedule {
        match self.varies {
            Self::VARIES_EACH_EPISODE => Schedule::Drawn(self.from, self.to),
            Self::VARIES_WITH_CURRICULUM => Schedule::Curriculum(self.from, self.to),
            _ => Schedule::Fixed(self.own_value.unwrap_or(self.value)),
        }
    }

    /// Gives it the value of a new episode. With no schedule, that is the shipped game's.
    pub(crate) fn take_value(mut this: Gd<Self>, schedule: Option<(Schedule, f64)>) {
        // A setter is a script, so the node is not bound while one runs.
        let (target, path, value) = {
            let own = &mut *this.bind_mut();
            let shipped = own.own_value.take().unwrap_or(own.value);
            let path = NodePath::from(&own.property);
            let target = own.target().filter(|_| !own.property.is_empty());
            let held = target.as_ref().map(|it| it.get_indexed(&path).get_type());
            let is_whole =
                own.is_whole || matches!(held, Some(VariantType::INT | VariantType::BOOL));
            // From Godot's generator, so that a seed repeats it.
            let draw = godot::global::randf;
            own.value =
                schedule.map_or(shipped, |(it, difficulty)| it.value(is_whole, difficulty, draw));
            own.own_value = Some(shipped).filter(|&it| it != own.value);
            let value = match held {
                Some(VariantType::INT) => (own.value.round() as i64).to_variant(),
                Some(VariantType::BOOL) => (own.value != 0.0).to_variant(),
                _ => own.value.to_variant(),
            };
            (target, path, value)
        };
        target.into_iter().for_each(|mut target| target.set_indexed(&path, &value));
    }
}
