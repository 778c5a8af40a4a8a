//! `KnackRunFolder`.

use godot::prelude::*;
use knack_data::run_folder::{RunFolder, curves};
use knack_play::paths;
use std::path::Path;

/// Reads the folder of a training run, which may be under way in another process.
///
/// The editor's Train page is built on it.
#[derive(GodotClass)]
#[class(init, tool)]
pub struct KnackRunFolder {}

fn folder(path: &GString) -> RunFolder {
    RunFolder::new(paths::from_script(&path.to_string()))
}

/// A folder is taken as soon as it exists, since the panel's log is there before any checkpoint.
fn series(base: &str) -> VarDictionary {
    let (taken, next) = RunFolder::series(Path::new(base), |folder| folder.path().is_dir());
    let text = |folder: &RunFolder| paths::for_script(folder.path());
    let taken: PackedStringArray = taken.iter().map(text).collect();
    vdict! { "taken" => &taken, "next" => &text(&next) }
}

#[godot_api]
impl IRefCounted for KnackRunFolder {
    // Only the panel calls `_series`. As a `#[func]` it would be public, and could never change.
    fn on_get(&self, property: StringName) -> Option<Variant> {
        let call = |arguments: &[&Variant]| {
            arguments.first().map(|base| series(&base.to_string())).unwrap_or_default()
        };
        (property == "_series").then(|| Callable::from_fn("series", call).to_variant())
    }
}

#[godot_api]
impl KnackRunFolder {
    /// Whether a process is training in the folder now.
    #[func]
    fn is_training(path: GString) -> bool {
        folder(&path).is_locked()
    }

    /// The run's metrics: for each behavior a Dictionary, which has for each metric a
    /// PackedVector2Array of steps and values. A long log is thinned to some hundred rows, so this is
    /// quick whatever its size.
    #[func]
    fn read_curves(path: GString) -> VarDictionary {
        let mut all = VarDictionary::new();
        for (behavior, curves) in curves::read(&folder(&path).metrics()) {
            let mut by_tag = VarDictionary::new();
            for (tag, points) in curves {
                let points =
                    points.iter().map(|&(step, value)| Vector2::new(step as f32, value as f32));
                by_tag.set(tag.as_str(), &points.collect::<PackedVector2Array>());
            }
            all.set(behavior.as_str(), &by_tag);
        }
        all
    }
}
