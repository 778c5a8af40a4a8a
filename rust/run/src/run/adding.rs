//! Starts the training of one behaviour: settles its settings, checks them, and gives it a learner.

use super::defaults::team_defaults;
use super::{LearnerHandle, Run, WarmStart, memory_limits, share};
use crate::evaluation::{Evaluator, Selection};
use crate::threads::LearnerThread;
use crate::writer::WriteJob;
use anyhow::{Context, Result, anyhow, bail, ensure};
use knack_data::groups::Groups;
use knack_data::preferences::demonstrations;
use knack_data::settings::{Advantages, Settings};
use knack_infer::files;
use knack_infer::goal::GoalRule;
use knack_infer::names;
use knack_infer::policy::Behavior;
use knack_infer::random::generator;
use knack_infer::space::Spaces;
use knack_learn::algorithms::{self};
use knack_learn::trainer::Trainer;
use knack_learn::{checkpoint, shape};
use knack_taste::model::{self, Taste};
use std::sync::Arc;

const MAX_BEHAVIORS: usize = 64;

impl Run {
    pub(super) fn settings_for(
        &self,
        behavior: &str,
        scene: &Settings,
        spaces: Option<&Spaces>,
    ) -> Result<Settings> {
        let warm_start = self.warm_starts.get(behavior).cloned().unwrap_or_default();
        let layers = [&warm_start.defaults, &self.resolved, &self.options.config];
        let over = |base: Settings| {
            let settings =
                layers.iter().try_fold(base, |settings, layer| layer.apply(behavior, &settings));
            settings.map(|settings| warm_start.shape(settings))
        };
        let scene = &match self.on_teams.contains(behavior) && !self.has_taste() {
            true => team_defaults(scene, spaces, self.self_play.has_rival(behavior))?,
            false => scene.clone(),
        };
        let has_steady_rewards = !self.on_teams.contains(behavior) && !self.has_taste();
        over(warm_start.base(scene, &over(scene.clone())?, spaces, has_steady_rewards)?)
    }

    /// Starts training a behaviour, and gives the index of its learner.
    pub fn add(
        &mut self,
        behavior: Behavior,
        scene_settings: &Settings,
        goal: Option<GoalRule>,
    ) -> Result<usize> {
        let name = behavior.name.clone();
        let arrangements = self.arrangements.remove(&name).unwrap_or_default();
        let asked =
            self.options.config.apply(&name, &self.resolved.apply(&name, scene_settings)?)?;
        let carried = self
            .warm_starts
            .get_mut(&name)
            .map(|it| it.carry(&behavior, &arrangements, asked.memory));
        let carried =
            carried.transpose()?.flatten().filter(|_| !self.resumed_at.contains_key(&name));
        let warm_start = self.warm_starts.get(&name).cloned().unwrap_or_default();
        let trained =
            self.resumed_behaviors.get(&name).or(warm_start.policy.as_ref().map(|it| &it.behavior));
        let behavior = trained.map_or(behavior.clone(), |trained| behavior.encoded_like(trained));
        let settings = self
            .settings_for(&name, scene_settings, Some(&behavior.spaces))?
            .resolved(&behavior.spaces);
        warm_start.check(&behavior, &settings)?;
        algorithms::check(&behavior, &settings, goal.as_ref())?;
        self.check_behavior(&behavior, &settings)?;
        let mut trainer =
            Trainer::with_goal(behavior.clone(), settings.clone(), goal.clone(), self.seed);
        trainer.arrangements = arrangements;
        trainer.notes.extend(warm_start.check_network(
            &name,
            scene_settings,
            &self.options.config,
        )?);
        memory_limits::check_replay(&trainer, self.memory_bytes)?;
        if let Some(library) = &warm_start.demonstrations {
            trainer.learner.add_demonstrations(&demonstrations(library, &behavior)?)?;
        }
        if let Some(policy) = warm_start.policy.clone() {
            trainer.learner.start_from(policy);
        }
        let noise = warm_start.policy.as_ref().map_or(0.0, |policy| policy.play.noise);
        let mut selection = Selection { noise, ..Selection::default() };
        if let Some(policy) = warm_start.policy.as_ref().filter(|_| carried.is_some()) {
            trainer.adapt(policy);
            selection = Selection::starting_with(trainer.policy().with_noise(noise));
        }
        if self.resumed_at.contains_key(&name) {
            let path = self.folder().checkpoint(&name);
            let bytes = files::read(&path, checkpoint::FORMAT.max_bytes)?;
            checkpoint::restore(&mut trainer, &bytes)
                .with_context(|| format!("cannot resume from {}", path.display()))?;
            selection = Selection::load(self.folder(), &name)?;
            trainer.notes.extend(shape::note_on_resume(scene_settings, &settings));
        }
        if let Some(policy) = selection.best.as_ref().or(warm_start.policy.as_ref()) {
            policy.history.check_order_of_actions(&trainer.arrangements).map_err(|error| {
                anyhow!(
                    "{error}; to go on after this edit, start a new run with train --start-from"
                )
            })?;
        }
        let reward_model = self.keep_reward_model(&trainer, &warm_start)?;
        self.resolved.pin(&name, &settings);
        files::write_atomically(&self.folder().config(), self.resolved.to_toml().as_bytes())?;

        let jobs = self.jobs.clone().context("the run is not under way")?;
        let status = trainer.status();
        let rng =
            generator(self.seed, &format!("actions of {name} from {}", status.counters.steps));
        let evaluator = Evaluator::new(selection, &status, &settings, self.seed);
        // Ahead of the learner's first save, which must not replace an earlier best policy.
        let _ = jobs.send(WriteJob::Select(name.clone(), Box::new(evaluator.selection().clone())));
        let thread =
            LearnerThread::spawn(trainer, jobs, self.signals.clone(), !self.options.lockstep)?;
        let progress = share(self.steps, self.step_limit().max(settings.steps));
        let mut learner = LearnerHandle::new(settings, (status, evaluator), rng, thread, progress);
        (learner.reward_model, learner.goal, learner.carried) = (reward_model, goal, carried);
        if learner.settings.advantages == Advantages::Grpo {
            let purpose = format!("starts of {name} from {}", learner.status.counters.steps);
            learner.groups =
                Some(Groups::new(learner.settings.group_size, generator(self.seed, &purpose)));
        }
        self.learners.push(learner);
        Ok(self.learners.len() - 1)
    }

    /// Stores the reward model that was given, or gives the one that a resumed run learned with.
    fn keep_reward_model(
        &self,
        trainer: &Trainer,
        warm_start: &WarmStart,
    ) -> Result<Option<Arc<Taste>>> {
        let path = self.folder().reward_model(&trainer.behavior.name);
        if let Some(model) = &warm_start.reward_model {
            files::write_atomically(&path, &model.to_bytes()?)?;
            return Ok(Some(model.clone()));
        }
        // `tune` fits a model of its own before it trains.
        if !trainer.has_learned_reward() || (self.is_teaching && !path.exists()) {
            return Ok(None);
        }
        let model = files::read(&path, model::FORMAT.max_bytes)
            .and_then(|bytes| Taste::from_bytes(&bytes))
            .context("the run learned with a reward model; give it again with --reward-model")?;
        model.check_fits(&trainer.behavior.spaces, "the run's reward model")?;
        Ok(Some(Arc::new(model)))
    }

    fn check_behavior(&self, behavior: &Behavior, settings: &Settings) -> Result<()> {
        let name = &behavior.name;
        names::check_behavior(name).context("behavior")?;
        ensure!(
            self.learners.len() < MAX_BEHAVIORS,
            "a run trains at most {MAX_BEHAVIORS} behaviors"
        );
        let mut others = self.learners.iter().map(LearnerHandle::name);
        if let Some(twin) = others.find(|other| other.to_lowercase() == name.to_lowercase()) {
            bail!(
                "the behaviors {twin:?} and {name:?} differ only in case, so their files would collide"
            );
        }
        memory_limits::check_network(behavior, settings)
    }
}
