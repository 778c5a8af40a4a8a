//! Windows, as far as Wine is Windows.

use crate::desktop::Desktop;
use crate::game::{Game, HEADLESS, PLAYING, expect_good_patrol};
use crate::project::{Project, commands_on};
use knack_data::run_folder::RunFolder;
use knack_learn::checkpoint;
use knack_tests::{Launch, from_script, wait_until};
use std::fs;
use std::process::Command;

const SCENE: &str = "res://examples/first_agent/first_agent.tscn";

fn wine(game: &Game, program: &str) -> Command {
    let mut wine = game.sandbox.command("wine");
    wine.arg(program);
    wine
}

/// A path of the sandbox as Wine's programs know it.
fn on_drive(game: &Game, name: &str) -> String {
    format!("Z:{}", game.sandbox.path(name).display())
}

fn exported(game: &Game, options: &str) -> impl Fn() -> Command {
    let options = format!("application/modify_resources=false\n{options}");
    game.export("Windows Desktop", "GODOT_WINDOWS_TEMPLATE", &options, "out/game.exe").succeed();
    || {
        let mut wine = wine(game, "out/game.exe");
        wine.args(HEADLESS);
        wine
    }
}

#[test]
fn the_playing_library_acts_the_same_and_the_guards_patrol() {
    let game = Game::new();
    let wine = exported(&game, PLAYING);
    game.expect_size("out/knack_playing.windows.x86_64.dll", 6);
    game.expect_same_actions("Wine, playing library", &wine().args(["--", "actions"]).succeed());
    expect_good_patrol("Wine", &wine().args(["--", "patrol"]).succeed());
}

#[test]
fn the_full_library_acts_the_same_and_an_exported_game_trains_with_workers() {
    let game = Game::new();
    let wine = exported(&game, "");
    game.expect_same_actions("Wine, full library", &wine().args(["--", "actions"]).succeed());
    let train =
        "-- --knack train --workers 2 --steps 4096 --json --set score_window=4 --run".split(' ');
    assert_eq!(wine().args(train).arg(on_drive(&game, "r")).succeed().json()["steps"], 4096);
}

#[test]
fn ctrl_c_saves_a_run_under_the_console_wrapper() {
    let game = Game::new();
    let wrapper = from_script("GODOT_WINDOWS").replace(".exe", ".console.exe");
    let mut command = wine(&game, &wrapper);
    command.args(HEADLESS).args(["--path", "game", SCENE]);
    command.args(
        "-- --knack train --steps 0 --workers 2 --set autosave_seconds=9999 --run".split(' '),
    );
    let mut training = command.arg(on_drive(&game, "r")).start();
    let run = RunFolder::new(game.sandbox.path("r"));
    let rows = || fs::read_to_string(run.metrics()).unwrap_or_default().lines().count();
    training.wait_until("some updates", |_| rows() > 3);
    // Wine turns this signal into Ctrl-C.
    training.signal("INT");
    wait_until("the engine to end", || commands_on(&game.project).is_empty());
    let saved = checkpoint::peek(&game.sandbox.read("r/default.checkpoint")).unwrap().1.steps;
    assert_eq!(game.sandbox.json_lines("r/metrics.jsonl").pop().unwrap()["step"], saved);
}

#[test]
fn the_editor_charts_a_live_run_and_audits() {
    let project = Project::unzip_addon();
    project.write_untrained_level();
    let desktop = Desktop::start(&project.sandbox);
    // A Wine that is still up from another test has no screen.
    project.sandbox.command("wineserver").arg("--wait").succeed();
    let mut wine = project.sandbox.command("wine");
    wine.arg(from_script("GODOT_WINDOWS"));
    let editor = project.open_editor_with(wine, &desktop, "res://level.tscn");
    editor.open_page("Train");
    editor.fill("Steps", "900000000");
    editor.click("TrainRun");
    editor.wait_for_text("SuccessChart/HBoxContainer/Latest", "100%");
    editor.click("StopRun");
    editor.wait_for_text("Progress", "Stopped");
    editor.click("UseThisPolicyRun");
    editor.wait_for_text("Status/Message", "1 agent");
    editor.press("ctrl+s");
    editor.wait_until("the save", || project.read("level.tscn").contains("level.knack"));

    editor.open_page("Audit");
    editor.click("AuditScene");
    editor.wait_for_text("Notice/Heading", "found no flaw");
    editor.quit_with("ctrl+q");
}
