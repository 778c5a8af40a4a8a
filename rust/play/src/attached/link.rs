//! A property that names another node, which may be freed first.

use godot::meta::ClassId;
use godot::meta::shape::GodotShape;
use godot::prelude::*;
use godot::register::property::{Export, Var};

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Link(pub Option<InstanceId>);

impl Link {
    pub fn to(node: Option<Gd<Node>>) -> Self {
        Self(node.map(|node| node.instance_id()))
    }

    pub fn node(self) -> Option<Gd<Node>> {
        Gd::try_from_instance_id(self.0?).ok()
    }

    /// In the editor a deleted node lives on outside the tree, for undo.
    pub fn in_tree(self) -> Option<Gd<Node>> {
        self.node().filter(|node| node.is_inside_tree())
    }
}

impl GodotConvert for Link {
    type Via = Option<Gd<Node>>;

    fn godot_shape() -> GodotShape {
        Self::Via::godot_shape()
    }
}

impl Var for Link {
    type PubType = Self::Via;

    fn var_get(field: &Self) -> Self::Via {
        field.node()
    }

    fn var_set(field: &mut Self, node: Self::Via) {
        *field = Self::to(node);
    }

    fn var_pub_get(field: &Self) -> Self::Via {
        Self::var_get(field)
    }

    fn var_pub_set(field: &mut Self, node: Self::Via) {
        Self::var_set(field, node);
    }
}

impl Export for Link {
    fn as_node_class() -> Option<ClassId> {
        <Option<Gd<Node>> as Export>::as_node_class()
    }
}
