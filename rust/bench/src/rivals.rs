//! Self-play and teams, on the defaults. No scripted player is ever met in training.

use crate::demos::{Demo, open};
use crate::engine::project;
use crate::figures::{Figures, figures};
use crate::game::Game;
use crate::process::Outcome;
use anyhow::{Context, Result};
use knack_infer::policy::{Batch, Policy};
use knack_infer::random::generator;
use serde_json::Value;
use std::path::Path;

const DUEL: &str = "examples/duel/duel";
const TWO_ON_TWO: &str = "examples/two_on_two/two_on_two";
/// Both sides learn all the time, on the defaults of a scene with no teams. Its last policy is the result.
const NAIVE: &str =
    "--set pool_share=0 --set episode_entropy_bonus=0 --set critic_replay=0 --set gae_lambda=0.95";
const APART: &str = "--set team_critic=false";
/// A point may take two minutes, and the ball is faster than the paddles long before that.
const PONG: Demo = Demo::of("pong", &[("Left", 120, ""), ("Right", 120, "")]);

/// The matches of one player against another.
#[derive(Clone, Copy)]
struct Record {
    wins: f64,
    draws: f64,
    losses: f64,
}

impl Record {
    fn of(json: &Value) -> Result<Self> {
        let count = |key| json[key].as_f64().context("the tournament has no such pairing");
        Ok(Self { wins: count("wins")?, draws: count("draws")?, losses: count("losses")? })
    }

    fn matches(self) -> f64 {
        self.wins + self.draws + self.losses
    }

    /// A draw is no win.
    fn win_rate(self) -> f64 {
        self.wins / self.matches()
    }

    fn share_of_decided(self) -> f64 {
        self.wins / (self.wins + self.losses)
    }
}

struct Arena<'a> {
    game: &'a Game,
    scene: &'a str,
    seed: u64,
}

impl Arena<'_> {
    fn train(&self, run: &str, options: &str) -> Result<Outcome> {
        self.game.knack(self.scene, &format!("train --run {run} {options} --seed {}", self.seed))
    }

    /// By rival: how `player` does against the `others`.
    fn table(&self, player: &str, others: &str, matches: u32) -> Result<Value> {
        let options = format!("--against {player} --matches {matches} --seed {}", 1000 + self.seed);
        let table = self.game.knack(self.scene, &format!("tournament {others} {options}"))?.json;
        let mut rows = table["players"].as_array().into_iter().flatten();
        Ok(rows.find(|row| row["name"] == player).context("a player is missing")?["against"]
            .clone())
    }

    fn against(&self, player: &str, rival: &str, matches: u32) -> Result<Record> {
        Record::of(&self.table(player, &format!("--players {rival}"), matches)?[rival])
    }

    /// Against the snapshot of `run` that it does worst against. A draw counts half.
    fn worst_against_past(&self, player: &str, run: &str) -> Result<f64> {
        let table = self.table(player, &format!("--run {run} --pool"), 400)?;
        let scores =
            table.as_object().into_iter().flatten().filter_map(|(_, it)| it["score"].as_f64());
        Ok(scores.fold(f64::NAN, f64::min))
    }

    /// The examples ship those of seed 1.
    fn keep(&self, example: &str, rungs: &[&str]) -> Result<()> {
        std::fs::create_dir_all("runs")?;
        for rung in rungs {
            let file = self.game.path(&format!("run/default.{rung}.knack"));
            std::fs::copy(file, format!("runs/{example}-{rung}-{}.knack", self.seed))?;
        }
        Ok(())
    }
}

fn cost(training: &Outcome) -> Result<Figures> {
    Ok(figures([("seconds", training.seconds), ("steps", training.number("steps")?)]))
}

pub fn duel(seed: u64) -> Result<Figures> {
    let arena = Arena { game: &Game::with_knack(&project()?)?, scene: DUEL, seed };
    let mut all = cost(&arena.train("run", "")?)?;
    arena.keep("duel", &["easy", "medium", "hard"])?;
    arena.train("naive", NAIVE)?;
    let [easy, medium, hard] =
        ["easy", "medium", "hard"].map(|it| format!("run/default.{it}.knack"));
    let (best, naive) = ("run", "naive/default.last.knack");
    let win_rate = |player, rival| arena.against(player, rival, 1000).map(Record::win_rate);
    all.extend(figures([
        ("win_rate_against_script", win_rate(best, "script")?),
        ("win_rate_against_past", arena.worst_against_past(best, "run")?),
        ("win_rate_against_naive", win_rate(best, naive)?),
        ("naive_win_rate_against_script", win_rate(naive, "script")?),
        ("naive_win_rate_against_past", arena.worst_against_past(naive, "naive")?),
        ("script_win_rate_against_random", win_rate("script", "random")?),
        ("easy_win_rate_against_random", win_rate(&easy, "random")?),
        ("medium_win_rate_against_easy", win_rate(&medium, &easy)?),
        ("hard_win_rate_against_medium", win_rate(&hard, &medium)?),
    ]));
    Ok(all)
}

/// As "Make This Character Learn" sets the paddles up, with a team for each, and an end for a miss.
pub fn set_up_pong(game: &Game) -> Result<()> {
    PONG.set_up(game, "learning", "")?;
    let nodes = ["Left", "Right"].map(|side| {
        format!(
            r#"[node name="Miss" type="KnackSignalReward" parent="{side}/Agent" node_paths=PackedStringArray("source")]
source = NodePath("../../../{side}Wall")
signal_name = "area_entered"
amount = 0.0
ends_episode = 2

[node name="{side}Team" type="KnackTeam" parent="."]
members = Array[NodePath]([NodePath("../{side}")])

"#
        )
    });
    let script = "[ext_resource type=\"Script\" path=\"res://bench/ball_follower.gd\" id=\"follower\"]\n[ext_resource";
    let scripted = ["left", "right"].map(|name| format!("behavior = \"{name}\""));
    let with_script = scripted.clone().map(|line| line + "\nscript = ExtResource(\"follower\")");
    game.edit(
        "learning",
        "rivals",
        &[
            ("[connection", &(nodes.concat() + "[connection")),
            ("[ext_resource", script),
            (&scripted[0], &with_script[0]),
            (&scripted[1], &with_script[1]),
        ],
    )
}

pub fn pong(project: Option<&Path>, seed: u64) -> Result<Figures> {
    let game = open(project)?;
    set_up_pong(&game)?;
    let arena = Arena { game: &game, scene: "rivals", seed };
    let mut all = cost(&arena.train("run", "")?)?;
    all.extend(figures([
        ("points_against_script", arena.against("run", "script", 600)?.share_of_decided()),
        (
            "script_points_against_random",
            arena.against("script", "random", 200)?.share_of_decided(),
        ),
    ]));
    Ok(all)
}

pub fn tic_tac_toe(seed: u64) -> Result<Figures> {
    let arena = Arena { game: &Game::with_knack(&project()?)?, scene: "bench/tic_tac_toe", seed };
    let mut all = cost(&arena.train("run", "")?)?;
    for (prefix, player) in [("", "run"), ("random_", "random")] {
        let table = arena.table(player, "--players script", 10_000)?;
        for (key, team) in [("loss_rate_first", "X"), ("loss_rate_second", "O")] {
            let record = Record::of(&table["script"]["by_team"][team])?;
            all.insert(format!("{prefix}{key}"), record.losses / record.matches());
        }
    }
    Ok(all)
}

/// How far any hand's share is from a third: in the shipped policy, and in the pool's later half.
pub fn rock_paper_scissors(seed: u64) -> Result<Figures> {
    let game = &Game::with_knack(&project()?)?;
    let arena = Arena { game, scene: "bench/rock_paper_scissors", seed };
    let mut all = Figures::new();
    let naive = &*format!("{NAIVE} --steps 500000");
    for (prefix, options, result) in [("", "", "best"), ("naive_", naive, "last")] {
        let run = format!("{prefix}run");
        let training = arena.train(&run, options)?;
        let folder = knack_data::run_folder::RunFolder::new(game.path(&run));
        let later = folder
            .pool()
            .into_iter()
            .filter(|&steps| 2.0 * steps as f64 >= training.json["steps"].as_f64().unwrap_or(0.0));
        let biases = later.map(|steps| bias(&folder.pooled(steps).best_policy("default")));
        let worst = biases.collect::<Result<Vec<_>>>()?.into_iter().fold(f64::NAN, f64::max);
        all.insert(format!("{prefix}worst_later_bias"), worst);
        all.insert(
            format!("{prefix}bias"),
            bias(&game.path(&format!("{run}/default.{result}.knack")))?,
        );
        all.insert(format!("{prefix}seconds"), training.seconds);
    }
    Ok(all)
}

fn bias(file: &Path) -> Result<f64> {
    const THROWS: usize = 100_000;
    let (policy, mut batch) = (Policy::from_bytes(&std::fs::read(file)?)?, Batch::default());
    (0..THROWS).for_each(|_| batch.push(&[1.0], &[true; 3]));
    policy.act(&mut batch, policy.play.noise, &mut generator(0, "throws"))?;
    let share =
        |hand| batch.samples.iter().skip(hand).step_by(3).sum::<f32>() as f64 / THROWS as f64;
    Ok((0..3).map(|hand| (share(hand) - 1.0 / 3.0).abs()).fold(0.0, f64::max))
}

/// Independent learners have the same pool and steps, but each has its own reward and its own critic.
pub fn teams(seed: u64) -> Result<Figures> {
    let game = &Game::with_knack(&project()?)?;
    let arena = Arena { game, scene: TWO_ON_TWO, seed };
    let mut all = cost(&arena.train("run", "")?)?;
    arena.keep("two_on_two", &["best"])?;

    let members =
        ["Blue", "Red"].map(|side| format!("members = Array[NodePath]([NodePath(\"../{side}\")])"));
    let selfish = members.clone().map(|line| line + "\nshared_reward = 0.0");
    let changes = [0, 1].map(|at| (&*members[at], &*selfish[at]));
    game.edit("examples/two_on_two/arena", "selfish_arena", &changes)?;
    game.edit(TWO_ON_TWO, "selfish", &[("examples/two_on_two/arena", "selfish_arena")])?;
    Arena { scene: "selfish", ..arena }.train("independent", APART)?;
    all.extend(figures([
        (
            "share_against_independent",
            arena.against("run", "independent", 1000)?.share_of_decided(),
        ),
        ("win_rate_against_script", arena.against("run", "script", 1000)?.win_rate()),
        (
            "independent_win_rate_against_script",
            arena.against("independent", "script", 1000)?.win_rate(),
        ),
    ]));

    all.extend(sacrifice(seed)?);
    Ok(all)
}

pub fn sacrifice(seed: u64) -> Result<Figures> {
    let (game, mut all) = (Game::with_knack(&project()?)?, Figures::new());
    let alone = "cooperative = true\nshared_reward = 0.0";
    game.edit("bench/sacrifice", "selfish", &[("cooperative = true", alone)])?;
    for (scene, run) in
        [("bench/sacrifice", ("sacrifice_", "")), ("selfish", ("independent_sacrifice_", APART))]
    {
        let learned = game.learn(scene, run, "--episodes 2000", seed)?;
        all.extend(learned.into_iter().filter(|(key, _)| key.ends_with("success_rate")));
    }
    Ok(all)
}
