//! Looks over the scene of a command or a training run. It makes a game with no window behave as it
//! does in one, and warns of what cannot be made to.

mod differences;
mod on_screen;

use crate::modes::{Evaluation, Training};
use differences::Sounds;
use godot::classes::ProjectSettings;
use godot::classes::object::ConnectFlags;
use godot::prelude::*;
use knack_play::attached::Link;
use knack_play::session::{Callback, Session};
use knack_play::{diagnostics, engine};
use on_screen::Notifiers;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// Running fast, even a short sound lasts for hundreds.
const TICKS_BETWEEN_SOUND_CHECKS: u64 = 32;

#[derive(Default)]
pub struct Inspection {
    /// A game that is only played is not looked over.
    is_on: Cell<bool>,
    findings: Rc<Findings>,
}

#[derive(Default)]
struct Findings {
    /// The nodes that have not been looked at yet.
    newcomers: RefCell<Vec<Link>>,
    notifiers: Notifiers,
    sounds: Sounds,
}

impl Callback for Inspection {
    fn on_node_added(&self, _session: &Session, node: &Gd<Node>) {
        if self.is_on.get() {
            self.findings.newcomers.borrow_mut().push(Link::to(Some(node.clone())));
        }
    }

    fn before_step(&self, session: &Session) {
        if !self.is_on.get() && (session.is_commanded || session.mode_as::<Training>().is_some()) {
            self.is_on.set(true);
            let nodes = engine::root().map(|root| engine::descendants(&root)).unwrap_or_default();
            nodes.iter().for_each(|node| self.on_node_added(session, node));
        }
        self.findings.look_at_newcomers(session);
        if self.is_on.get() && session.clock.ticks().is_multiple_of(TICKS_BETWEEN_SOUND_CHECKS) {
            warn_if_scoring(session, self.findings.sounds.newly_awaited());
        }
    }

    fn after_frame(&self, session: &Session) {
        self.findings.look_at_newcomers(session);
        let mut tree = self.findings.notifiers.are_any().then(engine::scene_tree).flatten();
        // Deferred from a timer, it comes after the frame's tweens, where drawing does.
        if let Some(mut timer) = tree.as_mut().and_then(|tree| tree.create_timer(0.0)) {
            let findings = self.findings.clone();
            let draw = Callable::from_fn("draw", move |_| {
                Session::current().inspect(|session| findings.look_at_newcomers(session));
                findings.notifiers.tell();
            });
            timer.connect_flags("timeout", &draw, ConnectFlags::DEFERRED);
        }
    }
}

impl Findings {
    fn look_at_newcomers(&self, session: &Session) {
        for node in self.newcomers.take().into_iter().filter_map(Link::in_tree) {
            let scripts = session.scripts.read_new(&node);
            if engine::is_headless() {
                self.notifiers.note(&node);
                self.sounds.note(&node);
                let found =
                    scripts.iter().flat_map(|it| differences::in_script(&it.name, &it.code));
                warn_if_scoring(session, found.collect());
            }
        }
    }
}

/// Other commands, such as `label`, do not care how the game plays.
fn warn_if_scoring(session: &Session, warnings: Vec<String>) {
    let is_training = session.mode_as::<Training>().is_some();
    if is_training || session.mode_as::<Evaluation>().is_some() {
        warnings.into_iter().for_each(|warning| diagnostics::warn(None, warning));
    }
}

/// Gives the root the size of the game's window, which decides what is on the screen. With no
/// window it would be 64 pixels square. Call it before the tree starts.
pub fn size_like_a_window() {
    let settings = ProjectSettings::singleton();
    let size = |name: &str| settings.get_setting(&format!("display/window/size/{name}")).try_to();
    let [width, height] = ["width", "height"].map(|side| {
        let overridden = size(&format!("window_{side}_override")).ok().filter(|&it: &i32| it > 0);
        overridden.or(size(&format!("viewport_{side}")).ok()).unwrap_or(0)
    });
    if let Some(mut root) = engine::root() {
        // It takes the display's size as it enters the tree, just before the scene does.
        let resize = root.callable("set_size").bind(vslice![Vector2i::new(width, height)]);
        root.connect_flags("tree_entered", &resize, ConnectFlags::ONE_SHOT);
    }
}
