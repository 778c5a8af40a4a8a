//! A single-threaded web export in headless Chromium, from a plain static server on loopback.

use crate::game::{Game, expect_good_patrol, report};
use knack_tests::{Finished, Launch, Running};
use serde_json::json;
use std::os::unix::fs::MetadataExt;
use std::process::Command;

const OPTIONS: &str = "variant/extensions_support=true\nvariant/thread_support=false";
const CHROMIUM: &str = "--headless --enable-logging=stderr --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --disable-quic --enable-unsafe-swiftshader --window-size=640,360";

fn export(game: &Game, options: &str) -> Command {
    game.export("Web", "GODOT_WEB_TEMPLATE", options, "out/index.html")
}

struct Site {
    game: Game,
    port: u16,
    _server: Running,
}

impl Site {
    fn new() -> Self {
        let game = Game::new();
        export(&game, OPTIONS).succeed();
        let serve = "-u -m http.server --bind 127.0.0.1 --directory out 0".split(' ');
        let mut server = game.sandbox.command("python3").args(serve).start();
        let port = |server: &Running| {
            server.output().split_once(" port ")?.1.split_once(' ')?.0.parse().ok()
        };
        server.wait_until("its port", |server| port(server).is_some());
        Self { game, port: port(&server).unwrap(), _server: server }
    }

    /// What the page printed, up to the trial's end.
    fn open(&self, page: &str) -> Finished {
        let sandbox = &self.game.sandbox;
        let mut chromium = sandbox.command("chromium");
        chromium.args(CHROMIUM.split_whitespace()).arg(format!("--user-data-dir=profile-{page}"));
        if sandbox.path("").metadata().unwrap().uid() == 0 {
            chromium.arg("--no-sandbox");
        }
        let mut browser =
            chromium.arg(format!("http://127.0.0.1:{}/{page}.html", self.port)).start();
        let is_over = |output: String| {
            ["trial done", "ERROR: ", "Uncaught"].iter().any(|it| console(&output).contains(it))
        };
        browser.wait_until("the trial", |browser| is_over(browser.output()));
        browser.signal("TERM");
        let output = console(&browser.finish().output);
        assert!(output.contains("trial done"), "{output}");
        Finished { code: Some(0), output }.expect(0, &[])
    }

    /// A copy of the page gives the engine its arguments. Each frame then has 60 ticks.
    fn trial(&self, name: &str) -> Finished {
        let page = String::from_utf8(self.game.sandbox.read("out/index.html")).unwrap();
        let arguments = format!("\"args\":{}", json!(["--fixed-fps", "1", "--", name]));
        self.game
            .sandbox
            .write(&format!("out/{name}.html"), page.replace("\"args\":[]", &arguments));
        self.open(name)
    }
}

/// The page's messages among Chromium's own.
fn console(log: &str) -> String {
    let message = |line: &str| {
        let text = line.split_once(":CONSOLE")?.1.split_once("] \"")?.1;
        Some(format!("{}\n", text.rsplit_once("\", source: ").map_or(text, |(text, _)| text)))
    };
    log.lines().filter_map(message).collect()
}

#[test]
fn the_export_plays_as_it_is_and_acts_the_same() {
    let site = Site::new();
    site.game.expect_size("out/knack_playing.web.wasm32.wasm", 4);
    site.open("index");
    site.game.expect_same_actions("Chromium", &site.trial("actions"));
}

#[test]
fn the_guards_patrol() {
    let site = Site::new();
    expect_good_patrol("Chromium", &site.trial("patrol"));
    let crowd = report(&site.trial("crowd"), "crowd");
    println!("Chromium: {crowd}");
    assert!(crowd["guards"] == 100 && crowd["inference_ms"][4].as_f64() > Some(0.0));
}

#[test]
fn an_export_that_could_not_load_the_library_fails() {
    let game = Game::new();
    for options in ["", &OPTIONS.replace("false", "true")] {
        let finished = export(&game, options).finish();
        let is_told = finished.output.contains("Extensions Support on and Thread Support off");
        assert!(finished.code == Some(1) && is_told, "{}", finished.output);
    }
}
