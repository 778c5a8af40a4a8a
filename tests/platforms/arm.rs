//! Linux on 64-bit ARM, under qemu-user.

use crate::game::{Game, HEADLESS, PLAYING};
use knack_tests::{Launch, from_script};
use std::process::Command;

fn exported(game: &Game, options: &str) -> impl Fn() -> Command {
    let options = format!("binary_format/architecture=\"arm64\"\n{options}");
    game.export("Linux", "GODOT_ARM_TEMPLATE", &options, "out/game").succeed();
    || {
        let mut qemu = game.sandbox.command("qemu-aarch64-static");
        qemu.args(["-cpu", "cortex-a72", "-L", &from_script("ARM_ROOT")])
            .arg(game.sandbox.path("out/game"))
            .args(HEADLESS);
        qemu
    }
}

#[test]
fn the_playing_library_acts_the_same() {
    let game = Game::new();
    let trial = exported(&game, PLAYING)().args(["--", "actions"]).succeed();
    game.expect_size("out/libknack_playing.linux.arm64.so", 6);
    game.expect_same_actions("ARM, playing library", &trial);
}

#[test]
fn the_full_library_acts_the_same_and_trains_a_run_that_resumes_here() {
    let game = Game::new();
    let qemu = exported(&game, "");
    game.expect_same_actions("ARM, full library", &qemu().args(["--", "actions"]).succeed());
    let train = |steps| {
        format!(
            "-- --knack train --run r --steps {steps} --json --set rollout_steps=512 --set score_window=1"
        )
    };
    assert_eq!(qemu().args(train(1024).split(' ')).succeed().json()["steps"], 1024);
    let resumed =
        game.sandbox.godot(&game.project).args(train(2048).split(' ')).arg("--resume").succeed();
    assert_eq!(resumed.json()["steps"], 2048);
}
