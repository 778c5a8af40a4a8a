//! Carries out the label schedule: record, ask, fit, train, check the task, and again.

use super::rule_reward::RuleReward;
use crate::command::ProgressLine;
use crate::command::jobs::label_collector::LabelCollector;
use crate::command::jobs::{JobContext, JobState, trials};
use crate::modes::{self, Takes, Training};
use crate::recording::ClipRequest;
use anyhow::{Result, ensure};
use knack_data::clip::{Id, MAX_STEPS};
use knack_data::run_folder::RunFolder;
use knack_infer::files;
use knack_infer::policy::Policy;
use knack_run::run::{LearnerHandle, StopReason, teaching_steps};
use knack_run::workflows::fitted_model::{FittedModel, explanation};
use knack_run::workflows::label_schedule::{LabelSchedule, Task};
use knack_run::workflows::ranking::best_score;
use knack_run::workflows::task_check::{TaskCheck, TaskReport};
use knack_taste::guesses::{Guess, Struck};
use knack_taste::model::Taste;
use knack_taste::stretch::step_seconds;
use knack_taste::study::Study;
use std::sync::Arc;
use std::time::{Duration, Instant};

const CLIPS_TO_ASK_ABOUT: usize = 160;
const CLIPS_OF_A_SNAPSHOT: usize = 6;
const PREVIEW_SECONDS: f32 = 10.0;
const LOOK_FOR_STRIKES_EVERY: Duration = Duration::from_millis(250);

/// What the agents are doing.
#[derive(Clone, Copy, PartialEq)]
pub enum Activity {
    Waiting,
    Training,
    /// With the number of clips.
    Recording(Purpose, usize),
    Trial,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Questions,
    Snapshot,
    Preview,
}

/// What a run starts with.
pub struct Setup {
    pub collector: LabelCollector,
    pub rule: Option<RuleReward>,
    pub request: ClipRequest,
    pub folder: RunFolder,
    /// With the inputs that it has in training. `None` from scratch.
    pub baseline: Option<Arc<Policy>>,
    /// An earlier sitting's verified result.
    pub earlier_result: Option<Arc<Policy>>,
    pub keeps_promise: bool,
    /// If not, a copy of the project resumes with its own.
    pub has_given_library: bool,
}

pub struct TuneLoop {
    pub setup: Setup,
    pub study: Study,
    pub schedule: LabelSchedule,
    pub activity: Activity,
    pub fitted: Option<FittedModel>,
    pub explanation: (String, Vec<Guess>),
    /// Present from the first training under a promise on.
    pub check: Option<TaskCheck>,
    /// Present while the result is that of the last decision.
    pub task_report: Option<TaskReport>,
    /// The baseline and the result, from the same start.
    pub preview: Vec<Id>,
    taste: Option<Arc<Taste>>,
    /// Whether there is a taste to train on.
    pub may_train: bool,
    is_deciding: bool,
    recordings: u64,
    looked_for_strikes_at: Instant,
}

impl TuneLoop {
    pub fn new(setup: Setup, study: Study, mut schedule: LabelSchedule) -> Self {
        if setup.rule.is_some() {
            schedule.ask_no_more();
        }
        Self {
            setup,
            study,
            schedule,
            activity: Activity::Waiting,
            fitted: None,
            explanation: Default::default(),
            check: None,
            task_report: None,
            preview: Vec::new(),
            taste: None,
            may_train: false,
            is_deciding: false,
            recordings: 0,
            looked_for_strikes_at: Instant::now(),
        }
    }

    pub fn ask_no_more(&mut self) -> Result<()> {
        self.schedule.ask_no_more();
        self.ask()
    }

    pub fn tick(&mut self, context: JobContext, line: &mut ProgressLine) -> Result<JobState> {
        self.follow_library()?;
        let is_busy = match self.activity {
            Activity::Recording(purpose, clips) => {
                !self.finish_recording(context, purpose, clips)?
            }
            Activity::Trial => !self.finish_trial(context)?,
            Activity::Waiting | Activity::Training => false,
        };
        if !is_busy {
            self.begin_next(context, line)?;
        }
        if self.activity != Activity::Waiting {
            return Ok(JobState::Working(context.session.decisions()));
        }
        Ok(JobState::Waiting)
    }

    /// Takes in new labels and struck guesses, and chooses the next pairs by them.
    fn follow_library(&mut self) -> Result<()> {
        let collector = &mut self.setup.collector;
        let mut has_news = collector.poll()?;
        if self.looked_for_strikes_at.elapsed() >= LOOK_FOR_STRIKES_EVERY {
            self.looked_for_strikes_at = Instant::now();
            has_news |= Struck::read(&collector.library.folder)? != self.study.struck;
        }
        if !has_news || self.setup.rule.is_some() {
            return Ok(());
        }
        let before = self.study.fingerprint();
        let has_new_strikes = self.study.read_library(&collector.library)?;
        let labels = collector.count_labels(&self.study.behavior);
        if !has_new_strikes
            && self.study.fingerprint() == before
            && labels == self.schedule.labels()
        {
            return Ok(());
        }
        self.schedule.note_labels(labels);
        if has_new_strikes {
            self.study.reconsider()
        } else {
            self.study.weigh()
        }
        self.ask()
    }

    fn ask(&mut self) -> Result<()> {
        self.explanation = explanation(&self.study, self.fitted.as_ref());
        let collector = &mut self.setup.collector;
        let wanted = self.schedule.pairs_wanted(collector.judge.is_some());
        let open = collector.keep_asking(&self.study, wanted, &self.schedule.settings)?;
        ensure!(
            open > 0 || wanted == 0 || self.study.pool.clips.is_empty(),
            "every clip is the same as another, so there is nothing to compare; vary the start in _reset()"
        );
        Ok(())
    }

    fn begin_next(&mut self, context: JobContext, line: &mut ProgressLine) -> Result<()> {
        if let Some(order) = self.check.as_ref().and_then(TaskCheck::order) {
            self.activity = Activity::Trial;
            trials::begin(context, &self.study.behavior.name, order);
            return Ok(());
        }
        if std::mem::take(&mut self.is_deciding) {
            return self.hand_over(context);
        }
        let steps =
            context.session.mode_as::<Training>().map_or(0, |training| training.run.steps());
        match self.schedule.next_task(steps) {
            Task::Record if self.setup.rule.is_none() => {
                self.record(context, Purpose::Questions, steps)
            }
            Task::Snapshot if self.setup.request.has_footage => {
                self.record(context, Purpose::Snapshot, steps)
            }
            Task::Record | Task::Snapshot => {}
            Task::Wait
                if self.activity == Activity::Waiting && self.setup.collector.is_asking() =>
            {
                self.setup.collector.rest()
            }
            Task::Wait => {
                self.switch_to(context, Activity::Waiting);
                self.ask()?;
            }
            Task::Fit => self.fit(context, steps, line)?,
            Task::Train => self.switch_to(context, Activity::Training),
            Task::Check if !self.may_train => {}
            Task::Check => {
                let latest = with_learner(context, |learner| learner.latest_policy());
                self.check.iter_mut().zip(latest).for_each(|(check, latest)| check.rank(&latest));
            }
            Task::Decide => {
                if let Some(check) = self.check.as_mut().filter(|_| self.may_train) {
                    check.decide(self.taste.as_deref());
                }
                self.is_deciding = true;
            }
            Task::Finish => {
                self.switch_to(context, Activity::Waiting);
                let reason = if steps >= self.schedule.settings.steps {
                    StopReason::Steps
                } else {
                    StopReason::NoPattern
                };
                Training::change(context.session, |training| training.run.stop(reason));
            }
        }
        Ok(())
    }

    /// For waiting and for training.
    fn switch_to(&mut self, context: JobContext, activity: Activity) {
        if std::mem::replace(&mut self.activity, activity) == activity {
            return;
        }
        let is_training = activity == Activity::Training;
        context.recording.request((!is_training).then(ClipRequest::none));
        Training::change(context.session, |training| {
            training.set_interlude(None);
            training.set_paused(!is_training);
        });
        if is_training {
            // An episode that another driver began would not count in training's score.
            modes::start_afresh(context.session, &self.study.behavior.name);
        }
    }

    fn record(&mut self, context: JobContext, purpose: Purpose, steps: u64) {
        let Some(latest) = with_learner(context, |learner| learner.latest_policy()) else { return };
        self.recordings += 1;
        let mut request = self.setup.request.clone();
        let labels = self.schedule.labels() as u64;
        let (name, seed) = (
            &self.study.behavior.name,
            request.seed ^ (steps << 20) ^ (labels << 10) ^ self.recordings,
        );
        let (takes, clips) = match purpose {
            Purpose::Questions => (Takes::in_manners(name, latest, seed), CLIPS_TO_ASK_ABOUT),
            Purpose::Snapshot => {
                (Takes::side_by_side(name, vec![latest], seed), CLIPS_OF_A_SNAPSHOT)
            }
            Purpose::Preview => {
                let result =
                    with_learner(context, |it| it.evaluator.selection().best.clone()).flatten();
                let both = self.setup.baseline.iter().cloned().chain(result).collect();
                request.clip_steps = Some(
                    ((PREVIEW_SECONDS / step_seconds(&self.study.behavior)) as usize)
                        .clamp(1, MAX_STEPS),
                );
                (Takes::side_by_side(name, both, seed), 2)
            }
        };
        context.recording.request(Some(ClipRequest { clips: Some(clips), ..request }));
        modes::begin(context.session, takes);
        self.activity = Activity::Recording(purpose, clips);
    }

    /// Says whether it is over.
    fn finish_recording(
        &mut self,
        context: JobContext,
        purpose: Purpose,
        clips: usize,
    ) -> Result<bool> {
        if context.recording.saved_count() < clips {
            return Ok(false);
        }
        let (mut ids, _) = context.recording.saved();
        self.switch_to(context, Activity::Waiting);
        let library = &mut self.setup.collector.library;
        library.refresh();
        if purpose == Purpose::Preview {
            let plain = self.setup.baseline.as_ref().map(|baseline| baseline.steps);
            ids.sort_by_key(|&id| library.info(id).map(|info| info.policy_steps) != plain);
            self.preview = ids;
        } else if purpose == Purpose::Questions {
            self.study.add_clips(library, &ids);
            self.study.read_library(library)?;
            self.study.reconsider();
            self.ask()?;
        }
        Ok(true)
    }

    /// Says whether it is over.
    fn finish_trial(&mut self, context: JobContext) -> Result<bool> {
        let Some((mut played, check)) = trials::result(context).zip(self.check.as_mut()) else {
            return Ok(false);
        };
        if let Some(rule) = &self.setup.rule {
            played.clips.iter_mut().try_for_each(|clip| rule.annotate(clip))?;
        }
        check.take(played, self.taste.as_deref());
        if let Some(earlier) = self.setup.earlier_result.take_if(|_| check.order().is_none()) {
            check.rank(&earlier);
        }
        with_learner(context, |learner| learner.task_floor = check.floor());
        self.switch_to(context, Activity::Waiting);
        Ok(true)
    }

    fn fit(&mut self, context: JobContext, steps: u64, line: &mut ProgressLine) -> Result<()> {
        let (settings, labels) = (self.schedule.settings.clone(), self.schedule.labels());
        let taste = if self.setup.rule.is_some() {
            Arc::new(Taste::of_rule(self.study.behavior.spaces.clone()))
        } else {
            self.study.reconsider();
            let fitted = match FittedModel::new(
                &self.study,
                &self.setup.collector.library,
                &settings,
                self.setup.request.seed,
            ) {
                Err(error) if !self.schedule.has_all_labels() => {
                    line.say(&format!("No model yet: {error:#}."));
                    self.schedule.note_fit(steps, false);
                    return Ok(());
                }
                fitted => self.fitted.insert(fitted?),
            };
            self.explanation = explanation(&self.study, Some(fitted));
            line.say(&format!("{labels} labels. {}", self.explanation.0));
            files::write_atomically(
                &self.setup.folder.reward_model(&self.study.behavior.name),
                &fitted.taste.to_bytes()?,
            )?;
            fitted.taste.clone()
        };
        let accuracy = self.fitted.as_ref().and_then(|fitted| fitted.accuracy.held_out);
        with_learner(context, |learner| {
            learner.reward_model = Some(taste.clone());
            learner.scalars.insert("reward_model/labels".into(), labels as f64);
            learner
                .scalars
                .extend(accuracy.map(|it| ("reward_model/val_accuracy".into(), it.share)));
        });
        // With no baseline, or no task, there is nothing better to do than to train.
        let may_doubt = settings.doubt_weak_model && settings.task_reward_weight > 0.0;
        self.may_train = taste.trust > 0.0 || !may_doubt || self.setup.baseline.is_none();
        (self.taste, self.task_report) = (Some(taste), None);
        // Steps that were asked for are taken, though they cannot change the result.
        let has_given_steps =
            self.schedule.has_all_labels() && settings.steps != teaching_steps(&settings);
        self.schedule.note_fit(steps, self.may_train || has_given_steps);
        self.check.iter_mut().for_each(TaskCheck::forget_candidates);
        if let Some(baseline) =
            self.setup.baseline.clone().filter(|_| self.may_train && self.setup.keeps_promise)
        {
            self.check.get_or_insert_with(|| TaskCheck::new(baseline, settings));
        }
        Ok(())
    }

    /// Makes the chosen policy the run's best, and films it beside the baseline.
    fn hand_over(&mut self, context: JobContext) -> Result<()> {
        let latest = with_learner(context, |it| (it.latest_policy(), it.status.is_held_back));
        let Some((baseline, (latest, is_held_back))) = self.setup.baseline.clone().zip(latest)
        else {
            return Ok(());
        };
        let result = match &self.check {
            _ if !self.may_train => baseline,
            None => Arc::new(latest.with_dial(&baseline)),
            Some(check) => {
                let taste = self.taste.as_deref();
                let best = taste.filter(|_| is_held_back).map(|it| best_score(&self.study, it));
                self.task_report = check.report(taste, best);
                for (number, policy) in check.candidates().enumerate() {
                    let path = self.setup.folder.candidate(&self.study.behavior.name, number);
                    path.parent().map(files::create_ignored_folder).transpose()?;
                    files::write_atomically(&path, &policy.to_bytes()?)?;
                }
                check.result()
            }
        };
        with_learner(context, |learner| learner.evaluator.pin(result.clone()));
        if result.unstyled.is_some() && self.setup.request.has_footage {
            self.record(context, Purpose::Preview, result.steps);
        }
        Ok(())
    }
}

fn with_learner<T>(context: JobContext, use_it: impl FnOnce(&mut LearnerHandle) -> T) -> Option<T> {
    context.session.mode_as::<Training>()?.run.learners_mut().first_mut().map(use_it)
}
