use knack_infer::policy::Policy;
use knack_tests::{Launch, Sandbox};

const AGENT: &str = "/root/Faulty/Agent";

#[test]
fn a_fault_in_training_is_named_once_and_the_last_good_checkpoint_stays() {
    for (fault, words) in [
        ("nan", &["_observe", "\"velocity\"[1] is NaN"][..]),
        ("size", &["_observe", "\"velocity\" is size 3 here but size 2"]),
        ("new_part", &["_observe", "\"extra\" is not in"]),
        ("text", &["_observe", "\"velocity\"[0]", "String"]),
        ("cycle", &["_observe", "nested deeper"]),
        ("nan_reward", &["add_reward", "\"style\"", "NaN"]),
        ("error_in_act", &["_act", "script error", "faulty.gd:"]),
        ("error_in_observe", &["_observe", "script error", "faulty.gd:"]),
        ("all_masked", &["_action_mask", "\"weapon\"", "masked"]),
        ("short_mask", &["_action_mask", "\"weapon\" has 1 entries for 2"]),
        ("misspelt_mask", &["_action_mask", "wepon", "\"weapon\""]),
    ] {
        let sandbox = Sandbox::default();
        let options = "train --run r --set rollout_steps=64 --set policy_lag=0";
        sandbox.knack(&format!("faulty:{fault}"), options).fail_with(&[words, &[AGENT]].concat());
        assert_eq!(
            Policy::from_bytes(&sandbox.read("r/default.last.knack")).unwrap().steps,
            192,
            "{fault}"
        );
        sandbox.knack("faulty", "train --run r --resume --steps 256").succeed();
    }
}

#[test]
fn a_scene_that_cannot_train_is_refused_and_leaves_the_folder_free() {
    let sandbox = Sandbox::default();
    for (scene, words) in [
        ("faulty:no_act", &[AGENT, "lacks the hook _act()"][..]),
        ("faulty:no_script", &[AGENT, "no script"]),
        ("faulty:bad_space", &[AGENT, "_action_space", "\"weapon\""]),
        ("faulty:other_size", &["/root/Faulty/Agent2", "\"velocity\"", "shares its behavior"]),
        ("faulty:other_period", &["/root/Faulty/Agent2", "decision_period is 2 here but 1"]),
        ("faulty:other_settings", &["/root/Faulty/Agent2", "gamma is 0.5 here but 0.0"]),
        ("faulty:bad_setting", &[AGENT, "settings", "gamma must be"]),
        ("faulty:no_name", &[AGENT, "behavior", "empty"]),
        ("faulty:no_agent", &["faulty.tscn", "no agent"]),
        ("faulty:all_manual", &[AGENT, "control_mode"]),
        ("faulty:never_asks", &[AGENT, "request_decision"]),
    ] {
        sandbox.knack(scene, "train --run r").fail_with(words);
    }
    sandbox.knack("faulty", "train --run r --steps 10").succeed();
}

#[test]
fn only_errors_that_keep_coming_stop_a_run_from_outside_the_hooks() {
    let sandbox = Sandbox::default();
    sandbox.knack("faulty:stray_error", "train --steps 500").finish().expect(0, &["SCRIPT ERROR"]);
    sandbox
        .knack("faulty:endless_errors", "train")
        .finish()
        .expect(1, &["SCRIPT ERROR", "keep failing"]);
}

#[test]
fn misspelt_names_are_reported_before_training() {
    let sandbox = Sandbox::default();
    sandbox.write("bad.toml", "gama = 0.9");
    sandbox
        .knack("aim", "train --run r --set lerning_rate=1")
        .fail_with(&["lerning_rate", "\"learning_rate\""]);
    sandbox.knack("aim", "train --run r --config bad.toml").fail_with(&["bad.toml", "\"gamma\""]);
    sandbox
        .knack("aim", "train --run r --set defualt.gamma=1")
        .fail_with(&["defualt", "\"default\""]);
    assert!(!sandbox.path("r/metrics.jsonl").exists());
    sandbox
        .knack("faulty:misspelt_behavior", "train --steps 10")
        .finish()
        .expect(0, &["\"default\" and \"defualt\""]);
    assert!(
        sandbox.knack("aim", "train --stpes 5").finish().expect(2, &[]).output.contains("--steps")
    );
}

#[test]
fn a_damaged_or_mismatched_policy_is_refused() {
    let sandbox = Sandbox::default();
    sandbox.knack("faulty", "train --run r --steps 10").succeed();
    let policy = sandbox.read("r/default.best.knack");
    sandbox.write("torn.knack", &policy[..policy.len() / 2]);
    sandbox.knack("faulty", "eval --policy torn.knack").fail_with(&["torn.knack", "damaged"]);
    sandbox.knack("faulty", "eval --policy absent.knack").fail_with(&["absent.knack"]);
    sandbox.knack("faulty", "eval --run absent").fail_with(&["absent", "best.knack"]);
    sandbox.knack("faulty", "eval").fail_with(&[AGENT, "no policy"]);
    sandbox
        .knack("faulty", "eval --policy defualt=r/default.best.knack")
        .fail_with(&["defualt", "\"default\""]);
    sandbox
        .knack("faulty:other_size", "eval --run r")
        .fail_with(&["Agent2", "\"velocity\" is size 3 here but size 2 in the policy"]);
    sandbox.knack("faulty:quits", "eval --run r").fail_with(&["quit after"]);
    sandbox.knack("aim", "train --run r --resume").fail_with(&["default.checkpoint", "action"]);

    sandbox.write("r/default.checkpoint", "torn");
    sandbox.knack("faulty", "train --run r --resume").fail_with(&["default.checkpoint", "damaged"]);
    assert_eq!(sandbox.read("r/default.best.knack"), policy);
}

#[cfg(unix)]
#[test]
fn the_script_names_a_missing_scene_project_or_install() {
    let sandbox = Sandbox::default();
    sandbox.write("game/project.godot", "");
    sandbox.write("game/a.tscn", "");
    for (arguments, words) in [
        (&["train", "res://nowhere.tscn"][..], "no scene res://nowhere.tscn"),
        (&["install", "nowhere"], "no project.godot"),
        (&["train", "res://a.tscn", "--project", "game"], "not installed"),
    ] {
        assert!(sandbox.script(arguments).finish().expect(1, &[]).output.contains(words));
    }
}
