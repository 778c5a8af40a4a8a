//! Paths as users give them: `res://`, `user://`, absolute or relative.

use anyhow::{Context, Result, bail};
use godot::classes::{DirAccess, FileAccess, ProjectSettings, file_access::ModeFlags};
use godot::global::Error;
use godot::prelude::*;
use knack_data::library::LibraryFolder;
use knack_infer::files;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

fn is_virtual(path: &str) -> bool {
    ["res://", "user://", "uid://"].iter().any(|scheme| path.starts_with(scheme))
}

/// Godot turns `%20` in its arguments into a space. This puts it back in each part of the path that
/// exists under the name that was typed. Any other keeps its space, which is how Godot's editor
/// passes one on.
pub fn as_typed(path: &str) -> String {
    let arguments: Vec<_> = std::env::args_os().filter_map(|it| it.into_string().ok()).collect();
    let values = arguments.iter().map(|argument| argument.trim()).flat_map(|argument| {
        argument.match_indices('=').map(|(at, _)| &argument[at + 1..]).chain([argument])
    });
    let spellings = values.filter(|value| value.replace("%20", " ") == path);
    let Some(typed) = spellings.min_by_key(|value| value.len()) else { return path.into() };
    typed.split_inclusive(['/', '\\']).fold(String::new(), |start, part| {
        let literal = format!("{start}{part}");
        let is_literal = !part.contains("%20") || is_there(&literal);
        if is_literal { literal } else { start + &part.replace("%20", " ") }
    })
}

fn is_there(path: &str) -> bool {
    match is_virtual(path) {
        true => FileAccess::file_exists(path) || DirAccess::dir_exists_absolute(path),
        false => locate(path).exists(),
    }
}

/// A path from the command line, where a relative one starts at the caller's folder.
pub fn from_caller(path: &str) -> PathBuf {
    locate(&as_typed(path))
}

fn locate(path: &str) -> PathBuf {
    if is_virtual(path) {
        return global(path);
    }
    // Godot has moved to the project's folder by now; only the shell's PWD still has the caller's.
    let caller = std::env::var_os("PWD").map(PathBuf::from).filter(|folder| folder.is_absolute());
    caller.or_else(|| std::env::current_dir().ok()).unwrap_or_default().join(path)
}

/// A path from a script, where a relative one starts at `user://`.
pub fn from_script(path: &str) -> PathBuf {
    if is_virtual(path) { global(path) } else { global("user://").join(path) }
}

/// Godot's own paths have forward slashes on Windows too, and scripts compare them as text.
pub fn for_script(path: &Path) -> GString {
    GString::from(&path.to_string_lossy().replace(MAIN_SEPARATOR, "/"))
}

fn global(path: &str) -> PathBuf {
    ProjectSettings::singleton().globalize_path(path).to_string().into()
}

/// Reads a file named on the command line.
pub fn read(path: &str, limit: u64) -> Result<Vec<u8>> {
    if !is_virtual(path) {
        return files::read(&from_caller(path), limit);
    }
    read_through_engine(&as_typed(path), limit).with_context(|| format!("cannot read {path}"))
}

/// An exported game's `res://` exists only for `FileAccess`.
pub fn read_through_engine(path: &str, limit: u64) -> Result<Vec<u8>> {
    let Some(mut file) = FileAccess::open(path, ModeFlags::READ) else {
        match FileAccess::get_open_error() {
            Error::ERR_FILE_NOT_FOUND => bail!("there is no such file"),
            other => bail!("{other:?}"),
        }
    };
    let length = file.get_length();
    files::check_size(length, limit)?;
    Ok(file.get_buffer(length as i64).to_vec())
}

/// The file `name` in the folder of `path`.
pub fn beside(path: &str, name: &str) -> String {
    format!("{}{name}", &path[..path.rfind(['/', '\\']).map_or(0, |slash| slash + 1)])
}

/// The running scene's file name without its extension, to name a run after.
pub fn scene_name() -> String {
    let scene = crate::engine::current_scene();
    let name = scene.map(|scene| scene.get_scene_file_path().get_file().get_basename().to_string());
    name.filter(|name| !name.is_empty()).unwrap_or_else(|| "scene".into())
}

pub fn exists(path: &str) -> bool {
    if is_virtual(path) {
        FileAccess::file_exists(&as_typed(path))
    } else {
        from_caller(path).exists()
    }
}

/// An exported game cannot write into its pack, so there `res://` is the executable's folder.
pub fn library(path: &str) -> LibraryFolder {
    let os = godot::classes::Os::singleton();
    LibraryFolder::new(match path.strip_prefix("res://") {
        Some(inside) if os.has_feature("template") => {
            PathBuf::from(os.get_executable_path().get_base_dir().to_string()).join(inside)
        }
        _ => from_script(path),
    })
}
