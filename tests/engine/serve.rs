//! The wire protocol, against a trainer that this file plays on a loopback port of its own.

use knack_tests::{Launch, Running, Sandbox};
use serde_json::{Value, json};
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;

struct Trainer {
    stream: TcpStream,
    game: Running,
}

impl Trainer {
    fn start(game: impl FnOnce(u16) -> Command) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let (mut game, mut stream) = (game(listener.local_addr().unwrap().port()).start(), None);
        game.wait_until("a connection", |_| {
            stream = listener.accept().ok();
            stream.is_some()
        });
        let mut trainer = Self { stream: stream.unwrap().0, game };
        trainer.stream.set_nonblocking(false).unwrap();
        trainer.send(&json!({"type": "handshake", "major_version": "0", "minor_version": "7"}));
        trainer
    }

    fn of(sandbox: &Sandbox, options: &str) -> Self {
        Self::start(|port| {
            sandbox.knack("counter", format!("serve --port {port} {options}").trim())
        })
    }

    fn send(&mut self, request: &Value) {
        self.stream.write_all(&frame(&request.to_string())).unwrap();
    }

    fn ask(&mut self, request: &Value) -> Value {
        self.send(request);
        let mut length = [0; 4];
        self.stream.read_exact(&mut length).unwrap_or_else(|_| panic!("{}", self.game.output()));
        let mut body = vec![0; u32::from_le_bytes(length) as usize];
        self.stream.read_exact(&mut body).unwrap();
        serde_json::from_slice(&body).unwrap()
    }
}

fn frame(text: &str) -> Vec<u8> {
    [&(text.len() as u32).to_le_bytes(), text.as_bytes()].concat()
}

#[test]
fn episodes_cross_the_wire_in_lockstep_at_any_period() {
    let sandbox = Sandbox::default();
    // The way that godot-rl starts a game.
    let launched = |port| {
        let mut game = sandbox.godot("tests/project");
        game.args(["res://scenes/counter.tscn", "--knack=serve", "--env_seed=3", "--speedup=8"]);
        game.args([&format!("--port={port}"), "--action_repeat=5", "--allow_call=introduce"]);
        game
    };
    for mut trainer in [Trainer::of(&sandbox, "--allow-call introduce"), Trainer::start(launched)] {
        let about = trainer.ask(&json!({"type": "env_info"}));
        assert_eq!(
            (&about["n_agents"], &about["agent_policy_names"][1]),
            (&2.into(), &"default".into())
        );
        assert_eq!(about["observation_space"][0], json!({"obs": {"size": [2], "space": "box"}}));
        assert!(about["action_space"][1].as_object().unwrap().keys().eq(["pay", "bonus"]));
        let called = trainer.ask(&json!({"type": "call", "method": "introduce"}));
        assert_eq!(called["returns"], json!([{"last_step": 2}, {"last_step": 0}]));

        let first = trainer.ask(&json!({"type": "reset"}));
        assert_eq!(first["obs"], json!([{"obs": [0.0, 1.0]}, {"obs": [0.0, 1.0]}]));
        let action = json!({"type": "action", "action": [{"pay": [0.5], "bonus": 1.0}, {"pay": [7], "bonus": 0}]});
        let steps: Vec<_> = (0..5).map(|_| trainer.ask(&action)).collect();
        let of = |agent: usize| -> Vec<_> {
            let line = |step: &Value| {
                json!([step["obs"][agent]["obs"], step["reward"][agent], step["done"][agent]])
            };
            steps.iter().map(|step| line(step).to_string().replace(".0", "")).collect()
        };
        let ended =
            ["[[1,1],10.5,false]", "[[2,1],10.5,false]", "[[0,2],0,true]", "[[1,2],10.5,false]"];
        let cut = ["[[1,1],1,false]", "[[2,1],1,false]", "[[3,1],1,false]", "[[0,2],0,true]"];
        assert_eq!([&of(0)[..4], &of(1)[..4]], [ended, cut]);
        assert_eq!(steps[1]["info"][0], json!({"idle": true, "terminated": true}));
        assert_eq!(steps[2]["info"][0]["is_success"], true);
        assert_eq!(steps[3]["info"][1]["TimeLimit.truncated"], true);
        trainer.send(&json!({"type": "close"}));
        trainer.game.finish().expect(0, &[]);
    }
}

#[test]
fn a_trainer_that_misbehaves_ends_the_game_with_a_message() {
    let sandbox = Sandbox::default();
    let action = |first: &str| {
        frame(&format!(r#"{{"type": "action", "action": [{first}, {{"pay": [0], "bonus": 0}}]}}"#))
    };
    for (bytes, words) in [
        (frame("{\"type\": "), "malformed"),
        (frame(r#"{"type": "dance"}"#), "unknown type \"dance\""),
        (u32::MAX.to_le_bytes().into(), "past the limit"),
        (frame("{}")[..5].into(), "middle of a frame"),
        (Vec::new(), "silent for 2 s"),
        (frame(r#"{"type": "call", "method": "free"}"#), "--allow-call"),
        (frame(r#"{"type": "action", "action": []}"#), "0 actions for 2 agents"),
        (action(r#"{"pay": [0], "bonus": 3}"#), "from 0 to 2"),
        (action(r#"{"pai": [0], "bonus": 0}"#), "nearest is \"pay\""),
    ] {
        // A short limit on the others would only let a busy machine fail them.
        let is_silence = words.contains("silent") || words.contains("middle");
        let mut trainer = Trainer::of(&sandbox, if is_silence { "--timeout 2" } else { "" });
        trainer.stream.write_all(&bytes).unwrap();
        trainer.game.finish().expect(1, &[words]);
    }
    let Trainer { stream, game } = Trainer::of(&sandbox, "");
    drop(stream);
    game.finish().expect(1, &["the trainer has gone"]);
}

#[test]
fn nothing_connects_unless_it_is_asked_for_and_a_mask_is_refused() {
    let (sandbox, listener) = (Sandbox::default(), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = listener.local_addr().unwrap().port();
    let arguments = ["res://scenes/aim.tscn", "--quit-after", "30", &format!("--port={port}")];
    sandbox.godot("tests/project").args(arguments).succeed();
    sandbox.knack("aim", &format!("serve --port {port}")).fail_with(&["_action_mask"]);
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
}
