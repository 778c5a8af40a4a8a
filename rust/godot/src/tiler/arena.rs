//! One arena of a tiled scene: the scene that the engine runs, or a copy in a world of its own.

use godot::classes::node::InternalMode;
use godot::classes::sub_viewport::UpdateMode;
use godot::classes::{SubViewport, Window, World2D};
use godot::prelude::*;
use knack_play::agent::Agent;
use knack_play::attached::{Link, ancestors};
use std::cell::Cell;
use std::rc::Rc;

const COPY: &str = knack_play::controls::Arena::COPY;

pub fn is_in_copy(node: &Gd<Node>) -> bool {
    ancestors(node).any(|above| above.has_meta(COPY))
}

#[derive(Default)]
pub struct Arena {
    /// The main scene, or a copy's viewport.
    pub top: Cell<Link>,
    /// The tick in which one of its agents last closed an episode.
    pub ended_at: Cell<Option<u64>>,
    /// Whether its scene is to start again.
    pub is_due: Cell<bool>,
}

impl Arena {
    pub fn around(top: Gd<Node>) -> Rc<Self> {
        Rc::new(Self { top: Link::to(Some(top)).into(), ..Self::default() })
    }

    /// An empty world, for a copy.
    pub fn in_new_world(root: &mut Gd<Window>, number: usize) -> Rc<Self> {
        let mut world = SubViewport::new_alloc();
        world.set_name(&format!("Arena{number}"));
        world.set_meta(COPY, &true.to_variant());
        world.set_use_own_world_3d(true);
        world.set_world_2d(&World2D::new_gd());
        world.set_update_mode(UpdateMode::DISABLED);
        world.set_size(root.get_visible_rect().size.to_vector2i());
        root.add_child_ex(&world).internal(InternalMode::FRONT).done();
        Self::around(world.upcast())
    }

    pub fn holds(&self, node: &Gd<Node>) -> bool {
        self.top.get().node().is_some_and(|top| top == *node || top.is_ancestor_of(node))
    }

    /// Puts a new scene into a copy's world.
    pub fn fill(&self, scene: &Gd<PackedScene>) {
        self.is_due.set(false);
        self.ended_at.set(None);
        if let Some(mut world) = self.top.get().node() {
            scene.instantiate().iter().for_each(|copy| world.add_child(copy));
        }
    }

    /// Takes all out of a copy's world at once, so that it plays no further tick. False if it was empty.
    pub fn empty(&self) -> bool {
        let Some(mut world) = self.top.get().node() else { return false };
        let children = Vec::from_iter(world.get_children().iter_shared().map(Some).map(Link::to));
        for mut child in children.iter().filter_map(|child| child.in_tree()) {
            child.queue_free();
            world.remove_child(&child);
        }
        !children.is_empty()
    }

    /// Keeps `ended_at` up to date with the episodes of `agent`.
    pub fn follow(self: &Rc<Self>, agent: &Rc<Agent>) {
        let (arena, known) = (Rc::downgrade(self), Rc::downgrade(agent));
        let note = Callable::from_fn("note_end", move |arguments: &[&Variant]| {
            let info = arguments.first().and_then(|info| info.try_to::<VarDictionary>().ok());
            let is_truncated =
                info.and_then(|it| it.get("truncated")).is_some_and(|it| it.booleanize());
            // The reload itself cuts the main scene's episode, which says nothing about who asked.
            let is_cut = is_truncated && known.upgrade().is_none_or(|agent| agent.is_gone());
            if let Some(arena) = arena.upgrade().filter(|_| !is_cut) {
                arena.ended_at.set(Some(knack_play::engine::now()));
            }
        });
        agent.node.clone().connect("episode_ended", &note);
    }
}
