//! `play`.

use super::{Job, JobContext, JobState, Report};
use crate::command::ProgressLine;
use crate::command::arguments::{Policies, seed_parser, skill_parser, style_parser};
use crate::modes::{Evaluation, GivenPolicy};
use anyhow::Result;
use clap::Args;
use godot::classes::node::InternalMode;
use godot::prelude::*;
use knack_data::run_folder::RunFolder;
use knack_play::training_nodes::KnackOverlay;
use std::time::{Duration, Instant, SystemTime};

const LOOK_EVERY: Duration = Duration::from_secs(1);

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    policies: Policies,
    /// Play the run's latest policies, and take up newer ones as it saves them
    #[arg(long, requires = "run")]
    follow: bool,
    /// Show what an agent sees, does and earns; F3 hides it
    #[arg(long)]
    overlay: bool,
    /// Play at this skill, from 0 to 1 [default: each KnackGameplay's own]
    #[arg(long, value_name = "X", value_parser = skill_parser, allow_negative_numbers = true)]
    skill: Option<f32>,
    /// Play a taught policy at this style, from 0 to 1 [default: each KnackGameplay's own]
    #[arg(long, value_name = "X", value_parser = style_parser, allow_negative_numbers = true)]
    style: Option<f32>,
    /// Start with the episode that has this seed in the rows of eval
    #[arg(long, value_name = "N", value_parser = seed_parser(), conflicts_with = "follow")]
    seed: Option<u64>,
}

pub struct Play {
    arguments: Arguments,
    /// Of the policies in play.
    steps: Vec<u64>,
    looked_at: Instant,
    /// When the run last saved the policies in play.
    saved_at: Option<SystemTime>,
}

impl Arguments {
    pub fn start(self, context: JobContext) -> Result<Play> {
        self.policies.restore_parameters(context.session)?;
        if self.seed.is_some() {
            context.tilers.switch_off();
        }
        let mut play =
            Play { arguments: self, steps: Vec::new(), looked_at: Instant::now(), saved_at: None };
        play.take_up(context, play.load()?);
        Ok(play)
    }
}

impl Play {
    fn load(&self) -> Result<Vec<GivenPolicy>> {
        let Arguments { policies, follow, .. } = &self.arguments;
        policies.load_with(if *follow { RunFolder::last_policy } else { RunFolder::best_policy })
    }

    fn take_up(&mut self, context: JobContext, policies: Vec<GivenPolicy>) {
        let steps: Vec<_> = policies.iter().map(|given| given.policy.steps).collect();
        let Arguments { skill, style, seed, .. } = self.arguments;
        if steps != self.steps
            || (steps.is_empty() && (skill.or(style).is_some() || seed.is_some()))
        {
            self.steps = steps;
            let mut evaluation = Evaluation::uncounted(policies);
            (evaluation.skill, evaluation.style, evaluation.next_seed) = (skill, style, seed);
            context.session.set_mode(evaluation);
        }
    }
}

impl Job for Play {
    fn tick(&mut self, context: JobContext, line: &mut ProgressLine) -> Result<JobState> {
        if std::mem::take(&mut self.arguments.overlay) {
            add_overlay();
        }
        if self.arguments.follow && self.looked_at.elapsed() >= LOOK_EVERY {
            self.looked_at = Instant::now();
            let saved_at = self.arguments.policies.folder().and_then(|run| run.last_saved());
            // The run may be replacing its files just now.
            if saved_at != self.saved_at
                && let Ok(policies) = self.load()
            {
                self.saved_at = saved_at;
                self.take_up(context, policies);
            }
            let steps: u64 = self.steps.iter().sum();
            line.show_when_changed(format!("Playing the policy of step {steps}"));
        }
        Ok(JobState::Waiting)
    }

    fn cut_short(&mut self, _context: JobContext) -> Result<Report> {
        Ok(Report::empty())
    }
}

fn add_overlay() {
    if let Some(mut scene) = knack_play::engine::current_scene()
        && scene.find_children_ex("*").type_("KnackOverlay").done().is_empty()
    {
        scene.add_child_ex(&KnackOverlay::new_alloc()).internal(InternalMode::BACK).done();
    }
}
