//! Gives a headless command a renderer for its cameras.
//!
//! Godot cannot gain one once it runs. So the command starts again in a Godot whose window is never
//! drawn, on the machine's display or else on a virtual one.

use anyhow::{Context, Result};
use godot::classes::display_server::{WindowFlags, WindowMode};
use godot::classes::sub_viewport::UpdateMode;
use godot::classes::{DisplayServer, Os, SubViewport};
use godot::prelude::*;
use knack_play::engine;
use std::ffi::OsString;
use std::process::Command;

/// The engine's options that take the place of `--headless`.
pub const UNSEEN_OPTIONS: &[&str] =
    &["--windowed", "--disable-render-loop", "--audio-driver", "Dummy"];

/// Hands the command over to another Godot, and gives the exit code of that. Where this process can
/// become that Godot, it does, and whoever started it notices nothing.
pub fn start_again() -> Result<i32> {
    let mut command = Command::new(Os::singleton().get_executable_path().to_string());
    command.args(arguments_with_renderer(std::env::args_os().skip(1)));
    #[cfg(target_os = "linux")]
    if ["DISPLAY", "WAYLAND_DISPLAY"]
        .iter()
        .all(|name| std::env::var_os(name).is_none_or(|it| it.is_empty()))
    {
        command.env("DISPLAY", start_virtual_display()?);
    }
    hand_over(&mut command).context("cannot start a Godot with a renderer")
}

/// All else stays, such as the file that the editor reads the output from.
fn arguments_with_renderer(mut given: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut all = Vec::from_iter(UNSEEN_OPTIONS.iter().map(OsString::from));
    while let Some(argument) = given.next().filter(|it| it != "--" && it != "++") {
        match argument.to_str() {
            Some("--headless") => {}
            Some("--display-driver") => drop(given.next()),
            // Godot has made the project its working folder.
            Some("--path") => {
                all.extend([argument].into_iter().chain(given.next().map(|_| ".".into())))
            }
            _ => all.push(argument),
        }
    }
    all.extend(["--", engine::UNSEEN_OPTION].map(OsString::from));
    all.extend(given);
    all
}

#[cfg(unix)]
fn hand_over(command: &mut Command) -> std::io::Result<i32> {
    Err(std::os::unix::process::CommandExt::exec(command))
}

#[cfg(not(unix))]
fn hand_over(command: &mut Command) -> std::io::Result<i32> {
    Ok(command.status()?.code().unwrap_or(super::EXIT_FAILURE))
}

/// It ends by itself once its last window has been gone for a while. Godot opens and closes one as it starts.
#[cfg(target_os = "linux")]
fn start_virtual_display() -> Result<String> {
    use std::io::{BufRead, BufReader};
    use std::os::unix::process::CommandExt;
    use std::process::Stdio;

    const REMEDY: &str = "a camera needs a renderer, and there is no display. Install Xvfb and software OpenGL (on Debian and Ubuntu: apt install xvfb libgl1-mesa-dri), or set DISPLAY";
    let mut server = Command::new("Xvfb");
    server.args([
        "-displayfd",
        "1",
        "-nolisten",
        "tcp",
        "-screen",
        "0",
        "640x480x24",
        "-terminate",
        "10",
    ]);
    // Ctrl-C must leave it running until the run is saved.
    server.process_group(0).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let output = server.spawn().ok().and_then(|server| server.stdout);
    let number = output.and_then(|output| BufReader::new(output).lines().next()?.ok());
    Ok(format!(":{}", number.context(REMEDY)?))
}

/// Keeps the window out of the way, and a person's keys out of the game.
pub fn hide_window() {
    let mut display = DisplayServer::singleton();
    display.window_set_flag(WindowFlags::NO_FOCUS, true);
    display.window_set_mode(WindowMode::MINIMIZED);
}

/// A viewport that is drawn whenever its parent is would never be, since the screen is not.
pub fn keep_drawing(node: &Gd<Node>) {
    if let Ok(mut viewport) = node.clone().try_cast::<SubViewport>()
        && viewport.get_update_mode() == UpdateMode::WHEN_PARENT_VISIBLE
    {
        viewport.set_update_mode(UpdateMode::ALWAYS);
    }
}
