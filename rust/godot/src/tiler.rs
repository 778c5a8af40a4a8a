//! `KnackArenaTiler`.

use crate::attached::{Link, ancestors};
use crate::director;
use anyhow::{Context, Result, ensure};
use godot::classes::node::InternalMode;
use godot::classes::notify::NodeNotification;
use godot::classes::sub_viewport::UpdateMode;
use godot::classes::{DisplayServer, SubViewport, World2D};
use godot::prelude::*;
use std::cell::RefCell;

const MAX_ARENAS: i64 = 1024;
/// The name of the meta entry that marks the viewport of a copy.
const COPY: &str = "_knack_copy";

thread_local! {
    /// The tree takes no new branch while a scene is entering it.
    static WAITING: RefCell<Vec<Link>> = const { RefCell::new(Vec::new()) };
}

/// Runs many copies of its scene at once while Knack trains, so that experience comes sooner and is
/// more varied.
///
/// Add it anywhere in the scene. Each copy has a physics world of its own, at the same coordinates, so
/// none can touch or see another. Copies are hidden, and are made only in headless commands, such as
/// those of the Knack panel. They do share autoloads, groups, static variables and the InputMap.
#[derive(GodotClass)]
#[class(init, tool, base = Node)]
pub struct KnackArenaTiler {
    /// How many arenas run, this one included.
    #[export(range = (1.0, 64.0, or_greater))]
    #[init(val = 16)]
    arenas: i64,

    /// Whether the copies are made in the played game too, for training with `KnackTrainer`.
    #[export]
    tiles_in_game: bool,

    copies: Vec<Link>,
    base: Base<Node>,
}

#[godot_api]
impl INode for KnackArenaTiler {
    fn on_notification(&mut self, what: NodeNotification) {
        match what {
            _ if godot::init::is_editor_hint() || !crate::is_main_thread() => {}
            NodeNotification::ENTER_TREE => {
                let link = Link(Some(self.base().instance_id()));
                WAITING.with_borrow_mut(|waiting| waiting.push(link));
            }
            NodeNotification::EXIT_TREE => {
                self.copies.drain(..).filter_map(Link::node).for_each(|mut copy| copy.queue_free())
            }
            _ => {}
        }
    }

    fn get_configuration_warnings(&self) -> PackedStringArray {
        let scene = self.base().get_owner();
        let agents = scene.map(|it| it.find_children_ex("*").type_("RLAgent").done());
        let warning =
            "Its scene has no RLAgent; put it into the scene that holds the agent and its level.";
        agents.is_none_or(|it| it.is_empty()).then(|| warning.into()).into_iter().collect()
    }
}

/// Makes the copies of the tilers that have entered the tree.
pub fn tile_new_scenes() {
    for tiler in WAITING.take().into_iter().filter_map(Link::in_tree) {
        let path = tiler.get_path().to_string();
        if let Err(error) = tile(tiler) {
            director::with(|director| director.report_fault(Some(&path), &error));
        }
    }
}

fn tile(node: Gd<Node>) -> Result<()> {
    let mut tiler = node.clone().cast::<KnackArenaTiler>();
    let is_command =
        crate::command::is_given() && DisplayServer::singleton().get_name() == "headless";
    let (arenas, is_wanted) = (tiler.bind().arenas, tiler.bind().tiles_in_game || is_command);
    if !is_wanted
        || !tiler.bind().copies.is_empty()
        || ancestors(&node).any(|above| above.has_meta(COPY))
    {
        return Ok(());
    }
    ensure!(
        (1..=MAX_ARENAS).contains(&arenas),
        "arenas must be from 1 to {MAX_ARENAS}, not {arenas}"
    );
    let file =
        node.get_owner().map(|scene| scene.get_scene_file_path()).filter(|it| !it.is_empty());
    let file = file.context("it is not part of a saved scene, so there is nothing to copy")?;
    let scene =
        try_load::<PackedScene>(&file).ok().with_context(|| format!("cannot load {file}"))?;
    let mut root = node.get_tree().get_root().context("there is no scene tree")?;
    for number in 2..=arenas {
        let mut world = SubViewport::new_alloc();
        world.set_name(&format!("Arena{number}"));
        world.set_meta(COPY, &true.to_variant());
        world.set_use_own_world_3d(true);
        world.set_world_2d(&World2D::new_gd());
        world.set_update_mode(UpdateMode::DISABLED);
        world.set_size(root.get_visible_rect().size.to_vector2i());
        scene.instantiate().iter().for_each(|copy| world.add_child(copy));
        tiler.bind_mut().copies.push(Link(Some(world.instance_id())));
        root.add_child_ex(&world).internal(InternalMode::FRONT).done();
        ensure!(tiler.is_instance_valid(), "a copy of its scene freed it");
    }
    Ok(())
}
