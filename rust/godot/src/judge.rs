//! Asks a `KnackJudge` for its verdicts.

use anyhow::{Context, Result, anyhow, ensure};
use godot::classes::{ResourceLoader, Script, node::InternalMode};
use godot::prelude::*;
use knack_data::clip::{Clip, Id};
use knack_data::labels::{Judge, Label, MAX_TEXT_BYTES};
use knack_data::library::{Library, LibraryFolder};
use knack_data::preferences::judges::{ScriptedJudge, Temper};
use knack_infer::random::generator;
use knack_play::script_errors::call_hook;
use knack_play::training_nodes::{KnackClip, KnackJudge};

/// Where a command keeps its judge.
pub struct JudgeScript {
    node: Gd<KnackJudge>,
    name: String,
    /// Present for a judge that scores steps.
    rule: Option<ScriptedJudge>,
}

impl JudgeScript {
    pub fn new(path: &str, temper: Temper, seed: u64) -> Result<Self> {
        ensure!(
            ResourceLoader::singleton().exists(path),
            "there is no such script; give a res:// path"
        );
        let script = try_load::<Script>(path)
            .ok()
            .filter(|script| script.can_instantiate())
            .context("it is not a script that compiles")?;
        ensure!(script.get_instance_base_type() == "KnackJudge", "it must extend KnackJudge");
        let mut root = knack_play::engine::root().context("there is no scene tree")?;
        let node = KnackJudge::new_alloc();
        let mut base = node.clone().upcast::<Node>();
        base.set_script(&script);
        root.add_child_ex(&base).internal(InternalMode::FRONT).done();
        let scores = base.has_method("_score_step");
        ensure!(
            scores || base.has_method("_compare"),
            "it needs the hook _score_step() or _compare()"
        );
        let rule = scores.then(|| ScriptedJudge::new(temper, generator(seed, "judge")));
        Ok(Self { node, name: GString::from(path).get_file().to_string(), rule })
    }

    pub fn has_rule(&self) -> bool {
        self.rule.is_some()
    }

    /// The rule's score for each step.
    pub fn scores(&self, folder: &LibraryFolder, id: Id) -> Result<Vec<f32>> {
        self.scores_from(load(folder, id)?, 0)
    }

    /// The rule's score for each step of a whole episode, which it sees in clips of `clip_steps`.
    pub fn episode_scores(&self, episode: &Clip, clip_steps: usize) -> Result<Vec<f32>> {
        let (steps, mut scores) = (episode.info.steps, Vec::new());
        for start in (0..steps).step_by(clip_steps) {
            let clip = episode.excerpt(start..steps.min(start + clip_steps));
            scores.extend(self.scores_from(unstored(clip), 0)?);
        }
        Ok(scores)
    }

    /// The rule's score for a clip's last step.
    pub fn last_score(&self, clip: Clip) -> Result<Option<f32>> {
        let last = clip.info.steps.saturating_sub(1);
        Ok(self.scores_from(unstored(clip), last)?.pop())
    }

    fn scores_from(&self, clip: Gd<KnackClip>, first: usize) -> Result<Vec<f32>> {
        let steps = clip.bind().clip()?.info.steps as i64;
        let read = |score: &Variant| {
            score
                .try_to_relaxed::<f32>()
                .ok()
                .filter(|x| x.is_finite())
                .with_context(|| format!("it returned {score}, not a finite number"))
        };
        (first as i64..steps)
            .map(|step| self.call("_score_step", &[clip.to_variant(), step.to_variant()], read))
            .collect()
    }

    pub fn ask(&mut self, folder: &LibraryFolder, pairs: &[(Id, Id)]) -> Result<()> {
        for &(a, b) in pairs {
            if !self.has_rule() {
                self.call(
                    "_compare",
                    &[load(folder, a)?.to_variant(), load(folder, b)?.to_variant()],
                    |_| Ok(()),
                )?;
                continue;
            }
            let (of_a, of_b) = (self.scores(folder, a)?, self.scores(folder, b)?);
            if let Some((choice, reason)) = self.rule.as_mut().map(|rule| rule.judge(&of_a, &of_b))
            {
                self.node()?.bind_mut().verdicts.push([
                    a.to_string(),
                    b.to_string(),
                    choice.name().into(),
                    reason,
                ]);
            }
        }
        Ok(())
    }

    /// The verdicts that have come in since the last call.
    pub fn take_verdicts(&mut self) -> Result<Vec<Label>> {
        let mut node = self.node()?;
        let (verdicts, is_model) = {
            let mut judge = node.bind_mut();
            (std::mem::take(&mut judge.verdicts), judge.verdicts_come_from_model)
        };
        let label = |[a, b, choice, reason]: &[String; 4]| {
            let answered = Label::answering(Id::parse(a)?, Id::parse(b)?, choice, &self.name)
                .with_context(|| format!("judge {}: give_verdict", self.name))?;
            Ok(Label {
                judge: if is_model { Judge::Model } else { Judge::Script },
                reason: reason[..reason.floor_char_boundary(MAX_TEXT_BYTES)].into(),
                ..answered
            })
        };
        verdicts.iter().map(label).collect()
    }

    /// Stores the verdicts that have come in, and says whether there were any.
    pub fn store_verdicts(&mut self, library: &mut Library) -> Result<bool> {
        let verdicts = self.take_verdicts()?;
        let has_any = !verdicts.is_empty();
        for verdict in verdicts {
            library.add_label(verdict)?;
        }
        Ok(has_any)
    }

    fn node(&self) -> Result<Gd<KnackJudge>> {
        ensure!(self.node.is_instance_valid(), "judge {}: it was freed", self.name);
        Ok(self.node.clone())
    }

    fn call<T>(
        &self,
        hook: &str,
        arguments: &[Variant],
        read: impl FnOnce(&Variant) -> Result<T>,
    ) -> Result<T> {
        call_hook(&self.node()?.upcast(), &hook.into(), arguments, read)
            .with_context(|| format!("judge {}", self.name))
    }
}

fn unstored(clip: Clip) -> Gd<KnackClip> {
    KnackClip::new(String::new(), Ok(clip), Err(anyhow!("it has no pictures")))
}

fn load(folder: &LibraryFolder, id: Id) -> Result<Gd<KnackClip>> {
    let clip = folder.read_clip(id)?;
    // A judge may replay the clip, to show it to a model.
    let stage = clip
        .info
        .stage
        .ok_or_else(|| anyhow!("it was recorded without pictures"))
        .and_then(|stage| folder.read_stage(stage));
    Ok(KnackClip::new(id.to_string(), Ok(clip), stage.map(Into::into)))
}
