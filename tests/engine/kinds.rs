//! Lists, grids and images, with each kind of learner.

use knack_infer::policy::Policy;
use knack_tests::{Launch, Sandbox};

const PPO: &str = "--steps 4096 --set rollout_steps=256 --set minibatch_size=64";
const OFF_POLICY: &str =
    "--steps 700 --set warmup_steps=200 --set minibatch_size=32 --set algorithm";

fn success(sandbox: &Sandbox, scene: &str) -> f64 {
    let eval = "eval --policy r/default.last.knack --episodes 200 --json";
    sandbox.knack(scene, eval).succeed().json()["success_rate"].as_f64().unwrap()
}

#[test]
fn every_learner_reads_every_kind_with_an_encoder() {
    for options in [PPO.into(), format!("{OFF_POLICY}=sac"), format!("{OFF_POLICY}=dqn")] {
        for variant in ["list:3", "grid", "image", "grid_sensor", "nearest_sensor"] {
            let (sandbox, scene) = (Sandbox::default(), format!("sights:{variant}"));
            sandbox
                .knack(&scene, &format!("train --run r {options} --set curiosity_weight=0.001"))
                .succeed();
            let policy = Policy::from_bytes(&sandbox.read("r/default.last.knack")).unwrap();
            assert_eq!(policy.model.encoders.len(), 1, "{variant}");
            let rate = success(&sandbox, &scene);
            assert!(rate > 0.9, "{variant}, {options}: {rate}");
        }
    }
}

#[test]
fn a_policy_that_learned_among_five_works_among_thirty_and_one_more_is_refused() {
    for seed in 1..=2 {
        let sandbox = Sandbox::default();
        sandbox.knack("sights:list:5", &format!("train --run r {PPO} --seed {seed}")).succeed();
        assert!(success(&sandbox, "sights:list:30") > 0.9, "seed {seed}");
        sandbox
            .knack("sights:list:31", "eval --run r")
            .fail_with(&["\"things\" has 31 items", "limit of 30"]);
    }
}
