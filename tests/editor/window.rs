//! A Godot on the desktop. Controls are found in what `lookout/lookout.gd` reports, by the end of
//! their node path, such as "Answers/Tie". A node without a name goes by its class.

use crate::desktop::{Area, Desktop, Picture};
use knack_tests::{Finished, Launch, Running};
use serde_json::Value;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(90);
const ROW_HEIGHT: i64 = 17;
/// What Godot says about the virtual screen, and about the modules that its build for Wine lacks.
const HARMLESS: [&str; 4] = ["VK_KHR_surface", "err != OK", "Some locales", "Occlusion culling"];

pub struct Window<'a> {
    desktop: &'a Desktop,
    godot: Running,
    report: PathBuf,
}

impl<'a> Window<'a> {
    pub fn open(desktop: &'a Desktop, mut command: Command) -> Self {
        let report = command.get_current_dir().unwrap().join("lookout.json");
        drop(std::fs::remove_file(&report));
        command.env("DISPLAY", &desktop.display).env_remove("WAYLAND_DISPLAY");
        // Compiling shaders in software is most of a start, so all tests share the results.
        command.env("MESA_SHADER_CACHE_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/shaders"));
        command.env("KNACK_LOOKOUT", &report).args(["--single-window", "--audio-driver", "Dummy"]);
        Self { desktop, godot: command.start(), report }
    }

    fn read_report(&self) -> Value {
        let bytes = std::fs::read(&self.report).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    pub fn find(&self, name: &str) -> Option<Value> {
        let ending = format!("/{name}");
        let is_it = |control: &&Value| control["path"].as_str().unwrap().ends_with(&ending);
        self.read_report()["controls"].as_array()?.iter().find(is_it).cloned()
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, mut has_happened: impl FnMut() -> bool) {
        let started = Instant::now();
        while !has_happened() {
            if started.elapsed() > PATIENCE {
                let (screen, output) = (self.desktop.save_screen(), self.godot.output());
                panic!("gave up waiting for {what}; see {screen}\n{output}");
            }
            std::thread::sleep(Duration::from_millis(30));
        }
    }

    #[track_caller]
    pub fn wait_for(&self, name: &str, is_right: impl Fn(&Value) -> bool) -> Value {
        let mut found = None;
        self.wait_until(name, || {
            found = self.find(name).filter(&is_right);
            found.is_some()
        });
        found.unwrap()
    }

    #[track_caller]
    pub fn wait_for_text(&self, name: &str, text: &str) {
        self.wait_for(name, |control| control["text"].as_str().unwrap().contains(text));
    }

    #[track_caller]
    pub fn wait_for_focus(&self, name: &str) {
        self.wait_for(name, |control| control["has_focus"] == true);
    }

    /// Returns once Godot has handled and drawn all input so far.
    #[track_caller]
    pub fn settle(&self) {
        let number = || self.read_report()["number"].as_u64().unwrap_or(0);
        let before = number();
        self.wait_until("three more frames", || number() >= before + 3);
    }

    #[track_caller]
    pub fn area(&self, name: &str) -> Area {
        serde_json::from_value(self.wait_for(name, |_| true)["area"].take()).unwrap()
    }

    #[track_caller]
    pub fn click(&self, name: &str) {
        self.wait_for(name, |control| control["is_disabled"] == false);
        // A control that has just appeared may not be in its place yet.
        self.settle();
        let [x, y, width, height] = self.area(name);
        let (x, y) = ((x + width / 2).to_string(), (y + height / 2).to_string());
        self.input(&["mousemove", &x, &y, "click", "1"]);
    }

    /// In the Scene dock, with xdotool's number of a mouse button.
    #[track_caller]
    pub fn click_scene_row(&self, row: i64, button: &str) {
        self.click_scene_row_at(row, 0.5, button);
    }

    /// `across` is a share of the dock's width.
    #[track_caller]
    pub fn click_scene_row_at(&self, row: i64, across: f64, button: &str) {
        let [left, top, width, _] = self.area("SceneTreeEditor/Tree");
        let (x, y) =
            (left + (across * width as f64) as i64, top + ROW_HEIGHT * row + 2 * ROW_HEIGHT / 3);
        self.input(&["mousemove", &x.to_string(), &y.to_string(), "click", button]);
    }

    /// Of the Knack panel, which a restarted editor may have open already.
    #[track_caller]
    pub fn open_page(&self, title: &str) {
        if self.find("Knack").is_none() {
            self.click("Tab Knack");
        }
        self.click(&format!("Knack/HBoxContainer/{title}"));
    }

    #[track_caller]
    pub fn press(&self, key: &str) {
        self.input(&["key", key]);
    }

    /// Until the keyboard has repeated it a few times.
    #[track_caller]
    pub fn hold(&self, key: &str) {
        let repeats = || self.read_report()["repeated_keys"].as_u64().unwrap_or(0);
        let before = repeats();
        self.desktop.xdotool(&["keydown", key]);
        self.wait_until("the key to repeat", || repeats() >= before + 3);
        self.input(&["keyup", key]);
    }

    /// Replaces what a field holds, and leaves the keyboard in it.
    #[track_caller]
    pub fn fill(&self, name: &str, text: &str) {
        self.click(name);
        self.input(&["key", "ctrl+a", "type", text]);
    }

    /// Any command of xdotool.
    #[track_caller]
    pub fn input(&self, arguments: &[&str]) {
        self.desktop.xdotool(arguments);
        self.settle();
    }

    /// For the key that ends the process, after which nothing is reported.
    #[track_caller]
    pub fn quit_with(self, key: &str) {
        self.quit_after_errors(key, &[]);
    }

    /// Asserts that the process, and any that it started, logged exactly that trouble.
    #[track_caller]
    pub fn quit_after_errors(self, key: &str, expected: &[&str]) {
        self.desktop.xdotool(&["key", key]);
        let Finished { code, output } = self.godot.finish();
        let is_news = |line: &&str| !HARMLESS.iter().any(|text| line.contains(text));
        let output = output.lines().filter(is_news).collect::<Vec<_>>().join("\n");
        Finished { code, output }.expect(0, expected);
    }

    /// The picture in a clip view, without the corner that holds its letter.
    #[track_caller]
    pub fn picture(&self, view: &str) -> Picture {
        let [x, y, width, height] = self.area(&format!("{view}/Picture"));
        self.desktop.picture([x + 40, y + 2, width - 42, height - 4])
    }

    #[track_caller]
    pub fn expect_playing(&self, view: &str) {
        self.wait_until(&format!("{view} to draw"), || self.picture(view).shows_a_scene());
        let earlier = self.picture(view);
        self.wait_until(&format!("{view} to move"), || self.picture(view).differs_from(&earlier));
    }

    #[track_caller]
    pub fn expect_two_clips_playing(&self) {
        self.expect_playing("ViewA");
        self.expect_playing("ViewB");
        // Paused, or the time between the two pictures would make them differ.
        self.press("space");
        let left = self.picture("ViewA");
        assert!(left.differs_from(&self.picture("ViewB")), "both sides show the same");
        self.settle();
        assert!(!left.differs_from(&self.picture("ViewA")), "Space did not pause");
        self.press("space");
    }
}
