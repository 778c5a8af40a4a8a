//! What commands print.

use crate::director::Summary;
use godot::prelude::*;
use knack_core::episode::Score;
use knack_core::evaluation::Evaluation;
use knack_learn::run::{Run, StopReason};
use serde_json::{Value, json};
use std::io::IsTerminal;
use std::time::{Duration, Instant};

/// One line that a terminal keeps rewriting, and a log gets every few seconds.
pub struct ProgressLine {
    is_terminal: bool,
    /// When the line was last shown, and at how many steps.
    shown: Option<(Instant, u64)>,
    width: usize,
    steps_per_second: f64,
}

impl ProgressLine {
    pub fn new() -> Self {
        Self {
            is_terminal: std::io::stdout().is_terminal(),
            shown: None,
            width: 0,
            steps_per_second: 0.0,
        }
    }

    /// The text to print, if it is time for it.
    pub fn update(&mut self, run: &Run) -> Option<String> {
        let Some((time, steps)) = self.shown else {
            let names: Vec<_> =
                run.lanes().iter().map(|lane| format!("{:?}", lane.name())).collect();
            self.shown = (!names.is_empty()).then(|| (Instant::now(), run.steps()));
            let folder = run.folder().path().display();
            return self.shown.map(|_| {
                format!("Training {} in {folder}. Ctrl-C stops and saves.\n", names.join(", "))
            });
        };
        let interval = Duration::from_millis(if self.is_terminal { 250 } else { 3000 });
        if time.elapsed() < interval {
            return None;
        }
        let rate = (run.steps() - steps) as f64 / time.elapsed().as_secs_f64();
        let smoothing = if self.is_terminal && self.steps_per_second > 0.0 { 0.8 } else { 0.0 };
        self.steps_per_second = smoothing * self.steps_per_second + (1.0 - smoothing) * rate;
        self.shown = Some((Instant::now(), run.steps()));

        let line = progress(run, self.steps_per_second);
        if !self.is_terminal {
            return Some(line + "\n");
        }
        self.width = self.width.max(line.chars().count());
        Some(format!("\r{line:0$}\r", self.width))
    }

    pub fn clear(&mut self) {
        if self.width > 0 {
            print_raw(&format!("\r{}\r", " ".repeat(std::mem::take(&mut self.width))));
        }
    }
}

/// Through Godot, so that it keeps its place among the game's own output.
pub fn print_raw(text: &str) {
    godot::global::printraw(&[text.to_variant()]);
}

fn progress(run: &Run, rate: f64) -> String {
    let (steps, limit) = (run.steps(), run.step_limit());
    let mut parts =
        vec![format!("{} steps", grouped(steps)), format!("{} steps/s", grouped(rate as u64))];
    if limit > 0 && rate > 0.0 {
        parts[0] += &format!(" ({}%)", steps * 100 / limit);
        parts.push(format!("{} left", duration(limit.saturating_sub(steps) as f64 / rate)));
    }
    for lane in run.lanes() {
        let name = if run.lanes().len() > 1 { format!("{} ", lane.name()) } else { String::new() };
        parts.push(name + &brief(lane.status.score.as_ref()));
    }
    if run.dropped_rollouts() > 0 {
        parts.push(format!("{} dropped", run.dropped_rollouts()));
    }
    parts.join(" | ")
}

fn brief(score: Option<&Score>) -> String {
    match score {
        None => "no return yet".into(),
        Some(score) if score.success_rate == 0.0 => format!("return {:.2}", score.mean_return),
        Some(score) => {
            format!("return {:.2}, {:.0}% success", score.mean_return, 100.0 * score.success_rate)
        }
    }
}

pub fn training(summary: &Summary, seconds: f64, as_json: bool) -> String {
    let ending = match summary.reason {
        StopReason::Steps => "Finished",
        StopReason::Target => "Reached the target",
        StopReason::Requested | StopReason::Failed => "Stopped",
    };
    let mut lines = vec![format!(
        "{ending} at {} steps, after {}.",
        grouped(summary.steps()),
        duration(seconds)
    )];
    let mut behaviors = serde_json::Map::new();
    for status in &summary.statuses {
        let name = &status.policy.behavior.name;
        let best = summary.folder.best_policy(name);
        lines.push(format!(
            "  {name}: {}; best policy: {}",
            brief(status.score.as_ref()),
            best.display()
        ));
        behaviors
            .insert(name.clone(), json!({"steps": status.counters.steps, "recent": status.score}));
    }
    if summary.reason == StopReason::Requested {
        lines.push("Add --resume to go on.".into());
    }
    if as_json {
        let (reason, run) = (summary.reason.name(), summary.folder.path().to_string_lossy());
        lines.push(json!({"reason": reason, "steps": summary.steps(), "seconds": seconds, "run": run, "behaviors": behaviors}).to_string());
    }
    lines.join("\n")
}

pub fn evaluation(tally: &Evaluation, as_json: bool) -> String {
    let by_behavior = tally.scores_by_behavior();
    let describe = |(name, score): (&&str, &Score)| {
        let Score { episodes, mean_return, std_return, mean_length, .. } = score;
        let success = 100.0 * score.success_rate;
        format!(
            "{name}: {episodes} episodes, return {mean_return:.2} (standard deviation {std_return:.2}), length {mean_length:.1}, {success:.0}% success"
        )
    };
    let mut lines: Vec<_> = by_behavior.iter().map(describe).collect();
    if let (true, Value::Object(mut total)) = (as_json, json!(tally.score())) {
        total.insert("behaviors".into(), json!(by_behavior));
        lines.push(Value::Object(total).to_string());
    }
    lines.join("\n")
}

fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

fn duration(seconds: f64) -> String {
    match seconds.round() as u64 {
        whole @ 0..60 => format!("{whole} s"),
        whole @ 60..3600 => format!("{} min {} s", whole / 60, whole % 60),
        whole => format!("{} h {} min", whole / 3600, whole % 3600 / 60),
    }
}
