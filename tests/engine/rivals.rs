//! Self-play, teams and tournaments. `tests/project/cases/teams.gd` has the rules of a match.

use knack_data::run_folder::RunFolder;
use knack_tests::{Launch, Sandbox};
use serde_json::Value;

const QUICK: &str = "--set rollout_steps=256 --set minibatch_size=64";

fn train(sandbox: &Sandbox, scene: &str, options: &str) -> Value {
    sandbox.knack(scene, &format!("train {options} {QUICK} --json")).succeed().json()
}

fn tournament(sandbox: &Sandbox, scene: &str, options: &str) -> Value {
    sandbox.knack(scene, &format!("tournament {options} --json")).succeed().json()
}

fn against<'a>(table: &'a Value, player: &str, rival: &str) -> &'a Value {
    let mut rows = table["players"].as_array().unwrap().iter();
    &rows.find(|row| row["name"] == player).unwrap()["against"][rival]
}

fn score(table: &Value, player: &str, rival: &str) -> f64 {
    against(table, player, rival)["score"].as_f64().unwrap()
}

#[test]
fn self_play_beats_a_script_that_it_never_met_and_leaves_a_ladder() {
    for seed in 1..=2 {
        let sandbox = Sandbox::default();
        let run = train(&sandbox, "rivals", &format!("--run r --steps 40000 --seed {seed}"));
        let about = &run["behaviors"]["default"];
        assert!(
            about["rating"]["elo"].as_f64() > Some(200.0) && about["shipped"].is_null(),
            "{run}"
        );
        assert_eq!(sandbox.read("r/default.hard.knack"), sandbox.read("r/default.best.knack"));
        let last = sandbox.json_lines("r/metrics.jsonl").pop().unwrap();
        assert!(last["league/rating_low"].as_f64() < last["league/rating"].as_f64(), "{last}");

        let table = tournament(&sandbox, "rivals", "--run r --players script random --matches 400");
        for (stronger, weaker) in
            [("hard", "script"), ("hard", "easy"), ("medium", "easy"), ("easy", "random")]
        {
            assert!(score(&table, stronger, weaker) > 0.6, "seed {seed}, {stronger}: {table}");
        }
        assert_eq!(table["matches"], 4000);
        let by_team = &against(&table, "script", "random")["by_team"];
        let played =
            |team: &str| ["wins", "draws", "losses"].map(|it| by_team[team][it].as_u64().unwrap());
        assert_eq!([played("Blue"), played("Red")].map(|it| it.iter().sum::<u64>()), [200, 200]);
    }
}

#[test]
fn unlike_sides_with_a_memory_learn_with_workers_across_a_resume_and_repeat() {
    let sandbox = Sandbox::default();
    for run in ["a", "b"] {
        train(
            &sandbox,
            "rivals:unlike",
            &format!("--run {run} --steps 10000 --workers 2 --set seeker.memory=true"),
        );
        let pool = RunFolder::new(sandbox.path(run)).pool();
        train(
            &sandbox,
            "rivals:unlike",
            &format!("--run {run} --steps 30000 --workers 2 --resume"),
        );
        let later = RunFolder::new(sandbox.path(run)).pool();
        assert!(later.len() > pool.len() && later.starts_with(&pool), "{pool:?}, then {later:?}");
    }
    for file in ["league.json", "hider.best.knack", "seeker.last.knack"] {
        assert_eq!(
            sandbox.read(&format!("a/{file}")),
            sandbox.read(&format!("b/{file}")),
            "{file}"
        );
    }
    let table =
        tournament(&sandbox, "rivals:unlike", "--players a a/hider.best.knack --against random");
    assert!(score(&table, "a", "random") > 0.8, "{table}");
    let teams = against(&table, "a/hider.best.knack", "random")["by_team"].as_object().unwrap();
    assert_eq!(Vec::from_iter(teams.keys()), ["Blue"]);
    sandbox
        .knack("rivals:unlike", "tournament --players a/hider.best.knack a/hider.last.knack")
        .fail_with(&["has no match", "no other player can play its rivals"]);
    sandbox
        .knack("rivals", "tournament --players a/seeker.best.knack random")
        .fail_with(&["seeker.best.knack does not fit"]);
}

#[test]
fn a_resume_names_each_file_of_the_pool_that_it_goes_on_without() {
    let sandbox = Sandbox::default();
    train(&sandbox, "rivals", "--run r --steps 8000");
    let folder = RunFolder::new(sandbox.path("r"));
    let pool = folder.pool();
    std::fs::remove_file(folder.pooled(pool[1]).best_policy("default")).unwrap();
    std::fs::write(folder.pooled(pool[2]).best_policy("default"), "torn").unwrap();
    let advice =
        |options| train(&sandbox, "rivals", options)["behaviors"]["default"]["advice"].to_string();
    let said = advice("--run r --resume --steps 9000");
    for steps in &pool[1..3] {
        assert!(said.contains(&format!("without its snapshot of step {steps}")), "{said}");
    }
    assert_eq!(folder.pool()[..2], [0, pool[3]]);

    sandbox.write("r/league.json", "{\"version\":1,\"po");
    let said = advice("--run r --resume --steps 10000");
    assert!(said.contains("rated afresh") && said.contains("league.json"), "{said}");
    assert_eq!(folder.pool()[..2], [0, pool[3]]);
}

#[test]
fn given_opponents_are_played_and_rated() {
    let sandbox = Sandbox::default();
    train(&sandbox, "rivals", "--run first --steps 300 --set observation_stack=2");
    sandbox.copy_in(&sandbox.path("first/default.best.knack"), "given.knack");
    let run = train(&sandbox, "rivals:given", "--run r --steps 30000");
    let scores = run["behaviors"]["default"]["against_given"].as_object().unwrap();
    assert!(
        scores.len() == 2 && scores.values().all(|it| it["wins"].as_u64() > it["losses"].as_u64()),
        "{run}"
    );

    train(&sandbox, "volunteer", "--run other --steps 300");
    sandbox.copy_in(&sandbox.path("other/default.best.knack"), "given.knack");
    sandbox.knack("rivals:given", "train --run misfit").fail_with(&[
        "Red",
        "given.knack",
        "does not fit",
    ]);
}

#[test]
fn a_rival_that_never_learns_is_part_of_an_ordinary_task() {
    let sandbox = Sandbox::default();
    let run = train(&sandbox, "rivals:fixed", "--run r --steps 20000");
    let about = &run["behaviors"]["default"];
    assert!(
        about["rating"].is_null() && about["shipped"]["success_rate"].as_f64() > Some(0.7),
        "{run}"
    );
    sandbox.knack("rivals:fixed", "tournament --players r random").fail_with(&["Red", "use eval"]);
}

#[test]
fn controllers_of_godot_rl_agents_play_matches_by_their_rewards() {
    let sandbox = Sandbox::default();
    let run = train(&sandbox, "rivals:controllers", "--run r --steps 20000");
    assert!(run["behaviors"]["shared_policy"]["rating"]["elo"].as_f64() > Some(200.0), "{run}");
    let table = tournament(&sandbox, "rivals:controllers", "--players r random");
    assert!(score(&table, "r", "random") > 0.8, "{table}");
}

#[test]
fn rivals_with_no_teams_get_a_hint_and_others_do_not() {
    let sandbox = Sandbox::default();
    for (run, scene, is_hinted) in
        [("a", "rivals:no_teams", true), ("b", "rivals", false), ("c", "cued", false)]
    {
        let said = train(&sandbox, scene, &format!("--run {run} --steps 3000")).to_string();
        assert_eq!(said.contains("Add a KnackTeam for each side"), is_hinted, "{scene}: {said}");
    }
    sandbox
        .knack("rivals:no_teams", "tournament --players a random")
        .fail_with(&["add a KnackTeam"]);
    let audit = sandbox.knack("rivals", "audit --steps 512 --no-pictures").succeed().output;
    assert!(audit.contains("on teams") && !audit.contains("no_signal"), "{audit}");
    sandbox.knack("rivals:empty", "train --run e").fail_with(&["Red", "no match can begin"]);
    sandbox.knack("rivals", "train --run d --set advantages=grpo").fail_with(&["GRPO", "team"]);
}

#[test]
fn a_member_gives_itself_up_only_if_it_shares_in_the_win() {
    let sandbox = Sandbox::default();
    for (run, options) in [("shared", ""), ("freed", " --set memory=true"), ("selfish", "")] {
        let scene = format!("volunteer:{run}");
        train(&sandbox, &scene, &format!("--run {run} --steps 4000{options}"));
        train(&sandbox, &scene, &format!("--run {run} --steps 10000 --resume"));
        let eval = format!("eval --run {run} --episodes 200 --json");
        let rate = sandbox.knack(&scene, &eval).succeed().json()["success_rate"].as_f64().unwrap();
        assert!(if run == "selfish" { rate < 0.2 } else { rate > 0.9 }, "{run}: {rate}");
    }
}

#[test]
fn a_taste_is_checked_against_the_policy_that_it_started_from() {
    let sandbox = Sandbox::default();
    train(&sandbox, "rivals", "--run base --steps 20000");
    let (before, judged) =
        ("base/default.best.knack", "--judge res://judges/high.gd --clip-steps 2 --no-pictures");
    let compare = |after: &str| {
        let options = format!(
            "--before {before} --after {after} --library compared --pairs 1 --episodes 300"
        );
        sandbox.knack("rivals", &format!("compare {options} {judged} --json")).succeed().json()
    };
    let untrained = compare("base/pool/0/default.best.knack");
    assert!(untrained["after"]["success_rate"].as_f64() < Some(0.2), "{untrained}");

    let options =
        "--steps 10000 --set labels=20 --set critic_warmup_steps=1024 --set protect_task=false";
    let tune = format!("tune --policy {before} --run r --library clips {judged} {options} {QUICK}");
    sandbox.knack("rivals", &tune).succeed();
    let taught = compare("r/default.best.knack");
    assert!(
        taught["score_after"].as_f64() > taught["score_before"].as_f64().map(|it| it + 0.1),
        "{taught}"
    );
    let last = sandbox.json_lines("r/metrics.jsonl").pop().unwrap();
    assert!(last["rollout/success_rate"].as_f64() < Some(0.35), "it played itself: {last}");
}
