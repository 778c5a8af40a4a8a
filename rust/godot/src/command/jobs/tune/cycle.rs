//! Record, ask, fit, train, and again.
//!
//! Each fit earns training a share of the run's steps in line with its share of the labels. The
//! next round is asked for before that share is used up, so labelling and training overlap; then
//! training waits, rather than overfit to labels about a policy that is gone.

use super::DEFAULT_STEPS;
use crate::command::ProgressLine;
use crate::command::jobs::Step;
use crate::command::jobs::rounds::{Asker, Fitted};
use crate::recording::{self, Order};
use crate::{coordinator, director};
use anyhow::Result;
use knack_data::clip::{Clip, Id};
use knack_data::preferences::Dataset;
use knack_data::run_folder::RunFolder;
use knack_data::settings::Settings;
use knack_infer::files;
use knack_infer::policy::Behavior;

/// The share of the steps that is spread over the rounds; the rest follows the last label.
const SHARE_WHILE_LABELLING: f64 = 0.8;
const CLIPS_PER_LABEL: usize = 3;
const FEWEST_CLIPS: usize = 60;
const CLIPS_PER_SNAPSHOT: usize = 6;

struct Gathering {
    clips: usize,
    /// How many pairs to ask about then.
    pairs: usize,
}

pub struct Cycle {
    pub behavior: Behavior,
    pub settings: Settings,
    pub labels: usize,
    pub fitted: Option<Fitted>,
    asker: Asker,
    order: Order,
    folder: RunFolder,
    gathering: Option<Gathering>,
    /// The clips of the last round, which the next one's are compared with too.
    last_round: Vec<(Id, Clip)>,
    /// The count of labels that completes the round that was asked for.
    awaited: Option<usize>,
    fitted_labels: usize,
    /// The steps at which to ask again, and at which training must wait.
    ask_at: u64,
    wait_at: u64,
    next_snapshot: u64,
}

impl Cycle {
    pub fn new(
        asker: Asker,
        behavior: Behavior,
        settings: Settings,
        order: Order,
        folder: RunFolder,
    ) -> Self {
        let labels = asker.count_labels(&behavior);
        let has_enough = labels >= settings.first_round_labels.min(settings.labels);
        Self {
            next_snapshot: (steps() / settings.snapshot_steps + 1) * settings.snapshot_steps,
            behavior,
            settings,
            labels,
            fitted: None,
            asker,
            order,
            folder,
            gathering: None,
            last_round: Vec::new(),
            awaited: has_enough.then_some(labels),
            fitted_labels: 0,
            ask_at: 0,
            wait_at: 0,
        }
    }

    pub fn ask_no_more(&mut self) {
        self.settings.labels = self.labels;
        self.awaited = Some(self.labels);
        self.gathering.iter_mut().for_each(|gathering| gathering.pairs = 0);
        self.asker.withdraw();
    }

    /// A word for programs, and a sentence for people.
    pub fn state(&self) -> (&'static str, String) {
        let missing = self.awaited.map_or(0, |awaited| awaited.saturating_sub(self.labels));
        match &self.gathering {
            Some(Gathering { clips, .. }) => ("recording", format!("Recording {clips} clips.")),
            None if steps() >= self.wait_at => ("waiting", self.asker.waiting_for(missing)),
            None if missing > 0 => {
                ("training", format!("Training. {missing} more labels are wanted."))
            }
            None => ("training", "Training.".into()),
        }
    }

    pub fn tick(&mut self, line: &mut ProgressLine) -> Result<Step> {
        if self.asker.poll()? {
            self.labels = self.asker.count_labels(&self.behavior);
        }
        let steps = steps();
        if let Some(gathering) =
            self.gathering.take_if(|gathering| recording::saved_count() >= gathering.clips)
        {
            self.ask(gathering.pairs)?;
            return Ok(Step::Working(coordinator::decisions()));
        } else if self.gathering.is_some() {
            return Ok(Step::Working(coordinator::decisions()));
        }

        if self.awaited.is_none() && steps >= self.ask_at {
            let round = if self.fitted.is_some() {
                self.settings.round_labels
            } else {
                self.settings
                    .first_round_labels
                    .saturating_sub(self.labels)
                    .max(self.settings.round_labels)
            };
            match round.min(self.settings.labels.saturating_sub(self.labels)) {
                0 => self.awaited = Some(self.labels),
                pairs => self.gather(Gathering {
                    clips: (CLIPS_PER_LABEL * pairs).max(FEWEST_CLIPS),
                    pairs,
                }),
            }
        } else if steps >= self.wait_at
            && self.awaited.is_some_and(|awaited| self.labels >= awaited)
        {
            self.refit(line)?;
        } else if steps >= self.next_snapshot {
            self.next_snapshot += self.settings.snapshot_steps;
            // After the last round, this is when late labels and corrections are taken in.
            if self.wait_at == u64::MAX && self.labels != self.fitted_labels {
                self.refit(line)?;
            }
            self.gather(Gathering { clips: CLIPS_PER_SNAPSHOT, pairs: 0 });
        }

        let must_wait = self.gathering.is_none() && steps >= self.wait_at;
        director::with(|director| director.set_paused(must_wait || self.gathering.is_some()));
        if must_wait && self.awaited.is_some_and(|awaited| self.labels < awaited) {
            line.show_when_changed(self.state().1);
            self.asker.rest();
            return Ok(Step::Waiting);
        }
        Ok(Step::Working(coordinator::decisions()))
    }

    /// Clips to be labelled vary; those of a snapshot show the policy as a game would play it.
    fn gather(&mut self, gathering: Gathering) {
        let seed = self.order.seed.wrapping_add(steps());
        director::with(|director| director.set_variety((gathering.pairs > 0).then_some(seed)));
        recording::order(Some(Order { clips: Some(gathering.clips), seed, ..self.order.clone() }));
        self.gathering = Some(gathering);
    }

    fn ask(&mut self, pairs: usize) -> Result<()> {
        let (ids, _) = recording::saved();
        recording::order(None);
        director::with(|director| director.set_variety(None));
        if pairs == 0 {
            return Ok(());
        }
        let fresh = self.asker.read_clips(ids)?;
        let mut clips = std::mem::replace(&mut self.last_round, fresh.clone());
        self.asker.library.refresh();
        clips.retain(|(id, _)| self.asker.library.info(*id).is_some());
        clips.extend(fresh);
        let asked = self.asker.ask_about(
            &clips,
            pairs,
            self.fitted.as_ref(),
            &self.settings,
            self.order.seed,
        )?;
        anyhow::ensure!(
            asked > 0,
            "every clip is the same as another, so there is nothing to compare; vary the start in _reset()"
        );
        self.awaited = Some(self.labels + asked);
        Ok(())
    }

    fn refit(&mut self, line: &mut ProgressLine) -> Result<()> {
        self.awaited = None;
        self.asker.withdraw();
        let is_last = self.labels >= self.settings.labels;
        let dataset = match Dataset::load(&self.asker.library, &self.behavior) {
            Err(error) if !is_last => {
                line.say(&format!("No model yet: {error:#}."));
                self.ask_at = 0;
                return Ok(());
            }
            dataset => dataset?,
        };
        let fitted = Fitted::new(&dataset, &self.settings, self.order.seed)?;
        line.say(&format!("{} labels. {}", self.labels, fitted.in_words()));
        files::write_atomically(
            &self.folder.reward_model(&self.behavior.name),
            &fitted.model.to_bytes()?,
        )?;
        director::with(|director| {
            for lane in
                director.training_mut().into_iter().flat_map(|training| training.run.learners_mut())
            {
                lane.reward_model = Some(fitted.model.clone());
                lane.scalars.insert("reward_model/labels".into(), self.labels as f64);
                lane.scalars.extend(
                    fitted
                        .accuracy
                        .held_out
                        .map(|accuracy| ("reward_model/val_accuracy".into(), accuracy.share)),
                );
            }
        });
        (self.fitted, self.fitted_labels) = (Some(fitted), self.labels);

        let (now, total) =
            (steps(), if self.settings.steps == 0 { DEFAULT_STEPS } else { self.settings.steps });
        let earned = (SHARE_WHILE_LABELLING * total as f64 * self.labels as f64
            / self.settings.labels as f64) as u64;
        let allowance = earned.saturating_sub(now).max(self.settings.largest_delivery() as u64);
        (self.ask_at, self.wait_at) =
            if is_last { (u64::MAX, u64::MAX) } else { (now + allowance * 3 / 4, now + allowance) };
        Ok(())
    }
}

fn steps() -> u64 {
    director::with(|director| director.run().map_or(0, |run| run.steps()))
}
