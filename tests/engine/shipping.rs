use knack_tests::{Launch, Sandbox};

#[test]
fn each_example_plays_well_with_the_policy_that_it_ships() {
    for (name, key, least) in [
        ("cartpole", "mean_return", 475.0),
        ("pendulum", "mean_return", -190.0),
        ("guard", "success_rate", 0.95),
        ("forager", "success_rate", 0.9),
        ("sentry", "success_rate", 0.9),
        ("first_agent", "success_rate", 0.9),
        ("shortcut", "lawful_success_rate", 0.9),
        ("reach", "success_rate", 0.85),
        ("bit_flip", "success_rate", 0.8),
        ("push", "success_rate", 0.8),
        ("pick_and_place", "success_rate", 0.7),
        ("slide", "success_rate", 0.5),
        ("quadruped", "success_rate", 0.8),
        ("door", "success_rate", 1.0),
    ] {
        let scene = format!("res://examples/{name}/{name}.tscn");
        let score = Sandbox::default()
            .godot("godot_project")
            .args([&scene, "--", "--knack", "eval", "--json"])
            .succeed()
            .json();
        assert!(score[key].as_f64().unwrap() >= least, "{name}: {score}");
    }
}
