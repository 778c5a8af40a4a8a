//! Training with reward nodes, and the audit.

use knack_data::clip::Id;
use knack_data::library::LibraryFolder;
use knack_tests::{Launch, Sandbox, root};
use serde_json::Value;

fn number(value: &Value, key: &str) -> f64 {
    value[key].as_f64().unwrap_or_else(|| panic!("no {key} in {value}"))
}

fn findings(report: &Value) -> Vec<(&str, &str)> {
    let all = report["findings"].as_array().unwrap().iter();
    all.map(|it| (it["kind"].as_str().unwrap(), it["channel"].as_str().unwrap())).collect()
}

fn audit(sandbox: &Sandbox, variant: &str, options: &str) -> Value {
    let command = format!("audit --json --steps 12288 {options}");
    sandbox.knack(&format!("flawed:{variant}"), command.trim()).succeed().json()
}

#[test]
fn the_audit_finds_each_kind_of_flaw_and_keeps_a_clip_of_it() {
    const DISAGREES: &str = "reward_disagrees_with_success";
    // The finding, words of its evidence, and the only other kinds that follow from the same flaw.
    for (variant, wanted, words, related) in [
        ("unpaid", ("no_signal", ""), "earned 0", &[][..]),
        ("start_only", ("no_signal", "task"), "start alone", &[]),
        ("walled", ("unreachable", "flag"), "never paid", &[]),
        ("idling_wins", ("idling_wins", "effort"), "Doing nothing is worth 0,", &[DISAGREES]),
        ("idling_in_the_middle", ("idling_wins", "effort"), "is worth 0,", &[DISAGREES]),
        ("ending_pays", ("ending_pays", "time"), "learned to fail", &[DISAGREES]),
        ("farmable", ("farmable", "checkpoint"), "same state", &[DISAGREES]),
        ("drowned", ("path_drowns_outcome", "mud"), "pays at most 1.", &[]),
        ("wrong_sign", (DISAGREES, "flag"), "succeeded are worth -", &["idling_wins"]),
        ("lenient", ("verifier_suspect", ""), "idle play, 100%", &[]),
        ("constant_observation", ("constant_observation", ""), "Observation \"ray\" never", &[]),
    ] {
        // The optimisation must have levelled off before it is given up on.
        let steps = if variant == "walled" { 40_000 } else { 12_288 };
        let command = format!("audit --json --no-pictures --steps {steps}");
        let report =
            Sandbox::default().knack(&format!("flawed:{variant}"), &command).succeed().json();
        let found = findings(&report);
        let at = found.iter().position(|finding| *finding == wanted);
        let message = at.and_then(|at| report["findings"][at]["message"].as_str());
        assert!(message.is_some_and(|it| it.contains(words)), "{variant}: {}", report["findings"]);
        let is_explained =
            |finding: (&str, &str)| finding == wanted || related.contains(&finding.0);
        assert!(found.into_iter().all(is_explained), "{variant}: {}", report["findings"]);
    }

    let sandbox = Sandbox::default();
    let report = audit(&sandbox, "ending_pays", "--output out");
    assert_eq!(sandbox.json_lines("out/audit.json"), std::slice::from_ref(&report));
    let id = Id::parse(report["findings"][0]["clip"].as_str().unwrap()).unwrap();
    let library = LibraryFolder::new(sandbox.path("out"));
    let clip = library.read_clip(id).unwrap();
    assert!(clip.info.steps < 10 && clip.observation(clip.info.steps)[1] <= -3.0);
    assert!(!library.read_stage(clip.info.stage.unwrap()).unwrap().is_empty());
    let left = knack_infer::files::names_in(&sandbox.path("out"));
    assert!(!left.iter().any(|name| name.starts_with("optimising")), "{left:?}");
}

#[test]
fn the_audit_passes_healthy_scenes_and_a_rule_of_any_size() {
    let sandbox = Sandbox::default();
    for variant in ["healthy", "sparse", "ruled", "claims"] {
        let report = audit(&sandbox, variant, "--no-pictures");
        assert_eq!(findings(&report), [], "{variant}: {report}");
    }
    let unscaled = audit(&sandbox, "ruled", "--no-pictures --set scale_path=false");
    assert!(findings(&unscaled).contains(&("path_drowns_outcome", "mud")), "{unscaled}");
    // Agents that die with each episode, two behaviours, and turns.
    for (scene, behaviors) in [("aim:mortal", 1), ("aim:two", 2), ("nim", 1)] {
        let report = sandbox.knack(scene, "audit --json --steps 4096").succeed().json();
        // Each player of nim does have a size of pile that it never sees.
        let is_true = |(kind, _): &(&str, &str)| scene == "nim" && *kind == "constant_observation";
        assert!(findings(&report).iter().all(is_true), "{scene}: {report}");
        assert!(report["plays"].as_array().unwrap().len() >= 5 * behaviors, "{scene}: {report}");
    }
}

#[test]
fn the_audit_raises_no_alarm_on_any_example() {
    let examples = root().join("godot_project/examples");
    for name in knack_infer::files::names_in(&examples) {
        if !examples.join(&name).join(format!("{name}.tscn")).exists() {
            continue;
        }
        let report = Sandbox::default()
            .godot("godot_project")
            .arg(format!("res://examples/{name}/{name}.tscn"))
            .args(
                "-- --knack audit --json --no-pictures --untrained --episodes 16 --steps 0"
                    .split(' '),
            )
            .succeed()
            .json();
        assert_eq!(findings(&report), [], "{name}: {report}");
    }
}

#[test]
fn the_audit_examines_given_policies_and_demonstrations() {
    let sandbox = Sandbox::default();
    sandbox.knack("flawed:sparse", "train --run r --steps 12288").succeed();
    let record = "record --manual --clips 12 --clip-steps 3 --library shown --no-pictures --seed 1";
    sandbox.knack("flawed:sparse", record).succeed();
    let options = "audit --json --steps 0 --run r --demonstrations shown";
    let report = sandbox.knack("flawed:sparse", options).succeed().json();
    for play in ["trained", "demonstrated"] {
        let row = report["plays"].as_array().unwrap().iter().find(|row| row["play"] == play);
        let row = row.unwrap_or_else(|| panic!("no {play} play in {report}"));
        assert!(number(row, "success_rate") == 1.0 && number(row, "mean_return") == 1.0, "{row}");
    }
    sandbox.knack("aim", "audit --run r").fail_with(&["does not fit"]);
    sandbox.knack("aim", "audit --demonstrations nowhere").fail_with(&["no folder nowhere"]);
    sandbox.knack("faulty:no_agent", "audit").fail_with(&["no agent"]);
    sandbox.knack("faulty:nan_reward", "audit").fail_with(&["/root/Faulty/Agent", "\"style\""]);
}

#[test]
fn channels_are_weighted_scheduled_and_logged_apart_and_a_huge_rule_drowns_nothing() {
    let sandbox = Sandbox::default();
    sandbox.knack("flawed:ruled", "train --run r --steps 16384 --set rollout_steps=2048").succeed();
    let rows = sandbox.json_lines("r/metrics.jsonl");
    let weights: Vec<_> = rows.iter().map(|row| number(row, "reward_weight/approach")).collect();
    assert!(
        weights[0] == 2.0 && (weights[2] - 1.0).abs() < 0.01 && weights[4] == 0.0,
        "{weights:?}"
    );
    assert!(number(&rows[0], "reward/mud") < -1000.0 && number(&rows[0], "violations/mud") > 0.5);
    assert!(rows.iter().all(|row| number(row, "reward_weight/mud") < 1e-3));
    let score = sandbox.knack("flawed:ruled", "eval --run r --json").succeed().json();
    assert!(
        number(&score, "success_rate") == 1.0 && number(&score, "mean_violations") < 0.2,
        "{score}"
    );
}

#[test]
fn an_agent_learns_when_to_say_that_it_is_done() {
    let sandbox = Sandbox::default();
    sandbox.knack("flawed:claims", "train --run r --steps 30000").succeed();
    let first = &sandbox.json_lines("r/metrics.jsonl")[0];
    let score = sandbox.knack("flawed:claims", "eval --run r --json").succeed().json();
    assert!(
        number(first, "rollout/success_rate") < 0.5 && number(&score, "success_rate") > 0.9,
        "{score}"
    );
}

#[test]
fn grpo_learns_without_a_critic_and_skips_groups_with_no_spread() {
    let sandbox = Sandbox::default();
    let grpo = "--set advantages=grpo --set rollout_steps=1024 --json";
    for seed in 1..=3 {
        let train = format!("train --run r{seed} --steps 20000 --seed {seed} {grpo}");
        assert_eq!(sandbox.knack("flawed:sparse", &train).succeed().json()["steps"], 20000);
        let rows = sandbox.json_lines(&format!("r{seed}/metrics.jsonl"));
        assert!(rows.iter().all(|row| row.get("train/critic_loss").is_none()));
        assert!(number(&rows[0], "rollout/success_rate") < 0.3);
        assert!(rows.iter().any(|row| number(row, "grpo/skipped_groups") > 0.0));
        let score = sandbox.knack("flawed:sparse", &format!("eval --run r{seed} --json")).succeed();
        assert!(number(&score.json(), "success_rate") > 0.9, "seed {seed}: {}", score.output);
    }
    sandbox.knack("steady:cut", &format!("train --run flat --steps 4096 {grpo}")).succeed();
    for row in sandbox.json_lines("flat/metrics.jsonl") {
        assert_eq!(row["grpo/groups"], row["grpo/skipped_groups"]);
    }
    let off_policy = format!("train --set algorithm=sac {grpo}");
    sandbox.knack("flawed:sparse", &off_policy).fail_with(&["GRPO", "sac"]);
}
