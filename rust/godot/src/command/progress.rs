//! What a command prints while it works.

use super::figures::{self, duration, grouped};
use crate::modes::Training;
use godot::prelude::*;
use knack_play::session::Session;
use std::io::IsTerminal;
use std::time::{Duration, Instant};

/// One line that a terminal keeps rewriting, and a log gets every few seconds.
pub struct ProgressLine {
    is_terminal: bool,
    shown_at: Instant,
    /// The run's steps at that time.
    steps: Option<u64>,
    pub steps_per_second: f64,
    line: String,
    width: usize,
    /// Printing can call a script's logger, so it waits for [`Self::flush`].
    unprinted: String,
}

impl ProgressLine {
    pub fn new() -> Self {
        let is_terminal = std::io::stdout().is_terminal();
        Self {
            is_terminal,
            shown_at: Instant::now(),
            steps: None,
            steps_per_second: 0.0,
            line: String::new(),
            width: 0,
            unprinted: String::new(),
        }
    }

    fn is_due(&self) -> bool {
        self.shown_at.elapsed() >= Duration::from_millis(if self.is_terminal { 250 } else { 2000 })
    }

    /// Shows the line, if it is time to.
    pub fn show(&mut self, line: impl FnOnce() -> String) {
        if !self.is_due() {
            return;
        }
        self.shown_at = Instant::now();
        self.replace(line());
    }

    /// For a line that may stay the same for hours.
    pub fn show_when_changed(&mut self, line: String) {
        if line != self.line {
            self.replace(line);
        }
    }

    fn replace(&mut self, line: String) {
        self.line.clone_from(&line);
        if self.is_terminal {
            self.width = self.width.max(line.chars().count());
            self.unprinted += &format!("\r{line:0$}\r", self.width);
        } else {
            self.say(&line);
        }
    }

    pub fn show_training(&mut self, session: &Session, training: &Training) {
        let run = &training.run;
        match self.steps {
            None if run.learners().is_empty() => return,
            None => {
                let names: Vec<_> =
                    run.learners().iter().map(|learner| format!("{:?}", learner.name())).collect();
                self.say(&format!(
                    "Training {} in {}. Ctrl-C stops and saves.",
                    names.join(", "),
                    run.folder().path().display()
                ));
                self.shown_at = Instant::now();
            }
            Some(_) if !self.is_due() => return,
            Some(steps) => {
                let latest = (run.steps() - steps) as f64 / self.shown_at.elapsed().as_secs_f64();
                let smoothing =
                    if self.is_terminal && self.steps_per_second > 0.0 { 0.8 } else { 0.0 };
                let rate = smoothing * self.steps_per_second + (1.0 - smoothing) * latest;
                self.steps_per_second = rate;
                self.show(|| progress(session, training, rate));
            }
        }
        self.steps = Some(run.steps());
    }

    /// A line that stays.
    pub fn say(&mut self, text: &str) {
        self.clear();
        self.unprinted += &format!("{text}\n");
    }

    pub fn clear(&mut self) {
        if self.width > 0 {
            self.unprinted += &format!("\r{}\r", " ".repeat(std::mem::take(&mut self.width)));
        }
    }

    /// Prints through Godot, so that it keeps its place among the game's own output.
    pub fn flush(&mut self) {
        if !self.unprinted.is_empty() {
            godot::global::printraw(&[std::mem::take(&mut self.unprinted).to_variant()]);
        }
    }
}

fn progress(session: &Session, training: &Training, rate: f64) -> String {
    let run = &training.run;
    let (steps, limit) = (run.steps(), run.step_limit());
    let mut parts =
        vec![format!("{} steps", grouped(steps)), format!("{} steps/s", grouped(rate as u64))];
    if limit > 0 && rate > 0.0 {
        parts[0] += &format!(" ({}%)", steps * 100 / limit);
        parts.push(format!("{} left", duration(limit.saturating_sub(steps) as f64 / rate)));
    }
    for (learner, report) in run.learners().iter().zip(training.reports(session)) {
        let name =
            if run.learners().len() > 1 { format!("{} ", learner.name()) } else { String::new() };
        parts.push(name + &figures::so_far(learner.status.score.as_ref(), &report));
    }
    if run.dropped_rollouts() > 0 {
        parts.push(format!("{} dropped", run.dropped_rollouts()));
    }
    parts.join(" | ")
}
