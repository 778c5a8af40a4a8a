//! `export` and `import`. Other tools' files have no names, so the scene's agent lends its own.

use super::{Job, JobContext, JobState, Report};
use crate::command::ProgressLine;
use crate::command::arguments::{Baseline, LibraryOption, new_file, scene_behavior};
use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use knack_data::interop::{demonstrations, onnx};
use knack_data::library::ClipStore;
use knack_infer::files;
use knack_play::agent::Agent;
use knack_play::paths;
use knack_play::session::{Manual, Session};
use serde_json::json;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Order {
    Declared,
    Sorted,
}

#[derive(Args)]
struct Layout {
    /// The order of the actions in the file: as the agent declares them, or by name
    #[arg(long, value_name = "ORDER", default_value = "declared")]
    action_order: Order,
}

/// An agent of the behaviour, once it has observed.
fn agent_of(session: &Session, behavior: Option<&str>) -> Result<Option<Rc<Agent>>> {
    if session.mode_as::<Manual>().is_none() {
        session.set_mode(Manual);
    }
    Ok(scene_behavior(session, behavior)?
        .map(|(_, agent)| agent)
        .filter(|agent| agent.spaces().is_ok()))
}

#[derive(Args)]
#[command(mut_arg("policy", |it| it.help("The policy to export [default: the agent's trained_policy]")))]
pub struct ExportArguments {
    #[command(flatten)]
    source: Baseline,
    /// The new .onnx file; an existing one is never overwritten
    #[arg(long, value_name = "FILE")]
    output: String,
    #[command(flatten)]
    layout: Layout,
}

impl Job for ExportArguments {
    fn tick(&mut self, context: JobContext, _line: &mut ProgressLine) -> Result<JobState> {
        let Some(agent) = agent_of(context.session, self.source.behavior.as_deref())? else {
            return Ok(JobState::Working(0));
        };
        let (path, policy) = (new_file(&self.output)?, self.source.load(Some(&agent))?);
        agent.spaces()?.check_matches(&policy.behavior.spaces, "the policy")?;
        let order = agent.action_order(self.layout.action_order == Order::Sorted)?;
        let model = onnx::export(&policy, &order, agent.is_adopted());
        files::write_atomically(&path, &model.context("the policy cannot be exported")?)?;
        let mut text = format!("Wrote {}, with the actions {}", path.display(), order.join(", "));
        if policy.play.noise > 0.0 {
            text += "\nThe policy plays with action noise, and the model has none. Check it with eval --action-noise 0.";
        }
        Ok(JobState::Done(Report {
            text,
            json: json!({"model": path.to_string_lossy(), "actions": order}),
        }))
    }
}

#[derive(Args)]
pub struct ImportArguments {
    /// A policy that Stable-Baselines3 or RLlib exported
    #[arg(
        long,
        value_name = "FILE",
        required_unless_present = "demonstrations",
        requires = "output"
    )]
    onnx: Option<String>,
    /// The new .knack file; an existing one is never overwritten
    #[arg(long, value_name = "FILE", requires = "onnx")]
    output: Option<String>,
    /// A JSON file of episodes that Godot RL Agents recorded, to add to the library
    #[arg(long, value_name = "FILE", conflicts_with = "onnx")]
    demonstrations: Option<String>,
    #[command(flatten)]
    library: LibraryOption,
    /// Which behavior, if there are several
    #[arg(long, value_name = "NAME")]
    behavior: Option<String>,
    #[command(flatten)]
    layout: Layout,
}

impl Job for ImportArguments {
    fn tick(&mut self, context: JobContext, _line: &mut ProgressLine) -> Result<JobState> {
        let Some(agent) = agent_of(context.session, self.behavior.as_deref())? else {
            return Ok(JobState::Working(0));
        };
        let order = agent.action_order(self.layout.action_order == Order::Sorted)?;
        let report = match (&self.onnx, &self.output, &self.demonstrations) {
            (Some(model), Some(output), _) => import_model(model, output, &agent, &order),
            (.., file) => {
                self.import_demonstrations(context, file.as_deref().unwrap_or(""), &agent, &order)
            }
        };
        report.map(JobState::Done)
    }
}

fn import_model(model: &str, output: &str, agent: &Agent, order: &[String]) -> Result<Report> {
    let path = new_file(output)?;
    ensure!(output.ends_with(".knack"), "--output must end in .knack, or Godot will not load it");
    let read = |path: &str| paths::read(path, onnx::MAX_BYTES);
    let sibling = |name: &str| read(&paths::beside(&paths::as_typed(model), name));
    let policy = onnx::import(&read(model)?, agent.behavior()?, order, &sibling);
    files::write_atomically(&path, &policy.with_context(|| model.to_owned())?.to_bytes()?)?;
    let text = format!("Wrote {}, with the actions {}", path.display(), order.join(", "));
    Ok(Report { text, json: json!({"policy": path.to_string_lossy(), "actions": order}) })
}

impl ImportArguments {
    fn import_demonstrations(
        &self,
        context: JobContext,
        file: &str,
        agent: &Agent,
        order: &[String],
    ) -> Result<Report> {
        let bytes = paths::read(file, demonstrations::MAX_BYTES)?;
        let clips = demonstrations::read(&bytes, &agent.behavior()?, order);
        let (clips, folder) =
            (clips.with_context(|| file.to_owned())?, self.library.open(context.recording).folder);
        let (count, steps) = (clips.len(), clips.iter().map(|it| it.info.steps).sum::<usize>());
        let mut store = ClipStore::open(folder.clone())?;
        clips.into_iter().try_for_each(|clip| store.add_for_good(clip))?;
        let library = folder.path().to_string_lossy();
        Ok(Report {
            text: format!("Added {steps} decisions in {count} clips to {library}"),
            json: json!({"clips": count, "steps": steps, "library": library}),
        })
    }
}
