//! Training, `eval` and the shipped game are one game.

use knack_infer::policy::Policy;
use knack_tests::{Launch, Sandbox, root};

/// Makes a policy explore with no effect, so that training takes the actions that a game does.
fn sharpened(policy: &[u8], gain: f32) -> Vec<u8> {
    let mut policy = Policy::from_bytes(policy).unwrap();
    let last = policy.model.trunk.layers().last().unwrap();
    let continuous = policy.behavior.spaces.action.continuous_size();
    for range in [last.weights, last.bias] {
        for (index, parameter) in policy.parameters[range].iter_mut().enumerate() {
            *parameter *= if index % last.outputs < continuous { gain } else { 2f32.powi(30) };
        }
    }
    policy.log_std_mut().fill(-30.0);
    // Noise takes its seed from the game's generator, which would move the later starts.
    policy.play.noise = 0.0;
    policy.to_bytes().unwrap()
}

fn trace(sandbox: &Sandbox, (project, scene): (&str, &str), command: &str) -> Vec<String> {
    let mut godot = sandbox.godot(project);
    godot
        .args(["--quit-after", "20000", "--script"])
        .arg(root().join("tests/engine/scripts/trace_arena.gd"));
    godot.args(["--", scene]).arg(sandbox.path("sharp.knack")).arg("7");
    if !command.is_empty() {
        godot.arg("--knack").args(command.split(' ')).args(["--seed", "7"]);
    }
    godot.succeed().lines_after("tick: ").into_iter().map(String::from).collect()
}

/// Long enough for three episodes of four agents.
const TRAIN: &str = "train --steps 400 --start-from sharp.knack --set learning_rate=0 --set curriculum=false \
--set warmup_steps=0 --set random_action_rate=0 --set updates_per_step=0.001 --set action_noise=0";

/// Gives the trace of the plain run.
fn assert_one_game(sandbox: &Sandbox, arena: (&str, &str)) -> Vec<String> {
    let played = trace(sandbox, arena, "");
    let different: std::collections::HashSet<_> = played.iter().collect();
    assert!(different.len() > 8, "{arena:?} hardly moves: {played:?}");
    for command in [TRAIN, "eval --episodes 16"] {
        let other = trace(sandbox, arena, command);
        let first = played.iter().zip(&other).enumerate().find(|(_, (a, b))| a != b);
        assert!(first.is_none() && played.len() == other.len(), "{arena:?}, {command}: {first:#?}");
    }
    played
}

#[test]
fn every_example_is_the_same_tick_for_tick() {
    for entry in std::fs::read_dir(root().join("godot_project/examples")).unwrap() {
        let (sandbox, folder) = (Sandbox::default(), entry.unwrap().path());
        let name = folder.file_name().unwrap().to_str().unwrap();
        let policy = std::fs::read(folder.join(format!("{name}.knack"))).unwrap();
        sandbox.write("sharp.knack", sharpened(&policy, 1.0));
        let arena = if folder.join("arena.tscn").exists() { "arena" } else { name };
        assert_one_game(
            &sandbox,
            ("godot_project", &format!("res://examples/{name}/{arena}.tscn")),
        );
    }
}

#[test]
fn timers_tweens_root_motion_late_spawns_and_every_sensor_are_the_same_tick_for_tick() {
    let (sandbox, arena) = (Sandbox::default(), ("tests/project", "res://scenes/lively.tscn"));
    sandbox.knack("lively", "train --run first --steps 200").succeed();
    sandbox.write("sharp.knack", sharpened(&sandbox.read("first/default.last.knack"), 20.0));
    let played = assert_one_game(&sandbox, arena);
    assert!(played.iter().any(|tick| tick.contains("\"hits\"")));
    assert_ne!(played, trace(&sandbox, arena, &format!("{TRAIN} --set ticks_per_frame=8")));
}

#[test]
fn what_goes_by_the_wall_clock_is_named() {
    let warnings = [
        "res://scenes/clocked.gd uses get_unix_time_from_system",
        "res://scenes/cooldown.gd uses get_ticks_msec",
        "the end of the sound \"Fanfare\"",
    ];
    Sandbox::default().knack("clocked", "train --steps 400").finish().expect(0, &warnings);
}
