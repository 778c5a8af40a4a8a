//! Carries out the label schedule: record, ask, fit, train, and again.

use crate::command::ProgressLine;
use crate::command::jobs::label_collector::LabelCollector;
use crate::command::jobs::{JobContext, JobState};
use crate::modes::Training;
use crate::recording::ClipRequest;
use anyhow::Result;
use knack_data::clip::{Clip, Id};
use knack_data::preferences::Dataset;
use knack_data::run_folder::RunFolder;
use knack_data::settings::Settings;
use knack_infer::files;
use knack_infer::policy::Behavior;
use knack_run::workflows::fitted_model::FittedModel;
use knack_run::workflows::label_schedule::{LabelSchedule, Round, Task};

pub struct TuneLoop {
    pub behavior: Behavior,
    pub schedule: LabelSchedule,
    pub fitted: Option<FittedModel>,
    collector: LabelCollector,
    request: ClipRequest,
    folder: RunFolder,
    /// The clips of the last round, which the next one's are compared with too.
    last_round: Vec<(Id, Clip)>,
}

impl TuneLoop {
    pub fn new(
        collector: LabelCollector,
        behavior: Behavior,
        (settings, steps): (Settings, u64),
        request: ClipRequest,
        folder: RunFolder,
    ) -> Self {
        let schedule = LabelSchedule::new(settings, steps, collector.count_labels(&behavior));
        Self {
            behavior,
            schedule,
            fitted: None,
            collector,
            request,
            folder,
            last_round: Vec::new(),
        }
    }

    pub fn ask_no_more(&mut self) {
        self.schedule.ask_no_more();
        self.collector.withdraw();
    }

    /// A word for programs, and a sentence for people.
    pub fn state(&self, context: JobContext) -> (&'static str, String) {
        let missing = self.schedule.missing_labels();
        match self.schedule.recording() {
            Some(Round { clips, .. }) => ("recording", format!("Recording {clips} clips.")),
            None if self.schedule.must_wait(steps(context)) => {
                ("waiting", self.collector.waiting_for(missing))
            }
            None if missing > 0 => {
                ("training", format!("Training. {missing} more labels are wanted."))
            }
            None => ("training", "Training.".into()),
        }
    }

    pub fn tick(&mut self, context: JobContext, line: &mut ProgressLine) -> Result<JobState> {
        if self.collector.poll()? {
            self.schedule.labels = self.collector.count_labels(&self.behavior);
        }
        let steps = steps(context);
        match self.schedule.next_task(steps, || context.recording.saved_count()) {
            Some(Task::KeepRecording) => return Ok(JobState::Working(context.session.decisions())),
            Some(Task::StopRecording { pairs }) => {
                self.stop_recording_and_ask(context, pairs)?;
                return Ok(JobState::Working(context.session.decisions()));
            }
            Some(Task::StartRecording(round)) => self.start_recording(context, round, steps),
            Some(Task::Fit) => self.fit(context, steps, line)?,
            Some(Task::FitAndStartRecording(round)) => {
                self.fit(context, steps, line)?;
                self.start_recording(context, round, steps);
            }
            None => {}
        }

        let must_wait = self.schedule.must_wait(steps);
        Training::change(context.session, |training| {
            training.set_paused(must_wait || self.schedule.recording().is_some())
        });
        if must_wait && self.schedule.missing_labels() > 0 {
            line.show_when_changed(self.state(context).1);
            self.collector.rest();
            return Ok(JobState::Waiting);
        }
        Ok(JobState::Working(context.session.decisions()))
    }

    /// Clips to be labelled vary; those of a snapshot show the policy as a game would play it.
    fn start_recording(&self, context: JobContext, round: Round, steps: u64) {
        let seed = self.request.seed.wrapping_add(steps);
        Training::change(context.session, |training| {
            training.set_variety((round.pairs > 0).then_some(seed))
        });
        context.recording.request(Some(ClipRequest {
            clips: Some(round.clips),
            seed,
            ..self.request.clone()
        }));
    }

    fn stop_recording_and_ask(&mut self, context: JobContext, pairs: usize) -> Result<()> {
        let (ids, _) = context.recording.saved();
        context.recording.request(None);
        Training::change(context.session, |training| training.set_variety(None));
        if pairs == 0 {
            return Ok(());
        }
        let fresh = self.collector.read_clips(ids)?;
        let mut clips = std::mem::replace(&mut self.last_round, fresh.clone());
        self.collector.library.refresh();
        clips.retain(|(id, _)| self.collector.library.info(*id).is_some());
        clips.extend(fresh);
        let asked = self.collector.ask_about(
            &clips,
            pairs,
            self.fitted.as_ref(),
            &self.schedule.settings,
            self.request.seed,
        )?;
        anyhow::ensure!(
            asked > 0,
            "every clip is the same as another, so there is nothing to compare; vary the start in _reset()"
        );
        self.schedule.note_asked(asked);
        Ok(())
    }

    fn fit(&mut self, context: JobContext, steps: u64, line: &mut ProgressLine) -> Result<()> {
        self.collector.withdraw();
        let dataset = match Dataset::load(&self.collector.library, &self.behavior) {
            Err(error) if !self.schedule.has_all_labels() => {
                line.say(&format!("No model yet: {error:#}."));
                self.schedule.note_failed_fit();
                return Ok(());
            }
            dataset => dataset?,
        };
        let fitted = FittedModel::new(&dataset, &self.schedule.settings, self.request.seed)?;
        line.say(&format!("{} labels. {}", self.schedule.labels, fitted.in_words()));
        files::write_atomically(
            &self.folder.reward_model(&self.behavior.name),
            &fitted.model.to_bytes()?,
        )?;
        Training::change(context.session, |training| {
            for learner in training.run.learners_mut() {
                learner.reward_model = Some(fitted.model.clone());
                learner.scalars.insert("reward_model/labels".into(), self.schedule.labels as f64);
                learner.scalars.extend(
                    fitted
                        .accuracy
                        .held_out
                        .map(|accuracy| ("reward_model/val_accuracy".into(), accuracy.share)),
                );
            }
        });
        self.fitted = Some(fitted);
        self.schedule.note_fit(steps);
        Ok(())
    }
}

fn steps(context: JobContext) -> u64 {
    context.session.mode_as::<Training>().map_or(0, |training| training.run.steps())
}
