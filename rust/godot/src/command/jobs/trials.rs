//! Has the scene's agents play trials, for the commands that check a policy on its task.

use super::JobContext;
use crate::modes::{self, Trial};
use crate::recording::ClipRequest;
use knack_run::workflows::task_check::{Played, TrialOrder};

pub fn begin(context: JobContext, behavior: &str, order: TrialOrder) {
    context.recording.request(Some(ClipRequest::none()));
    modes::begin(context.session, Trial::new(behavior, order));
    modes::start_afresh(context.session, behavior);
}

/// `None` until the trial is over.
pub fn result(context: JobContext) -> Option<Played> {
    modes::current::<Trial>(context.session)?.take_result()
}

/// The episodes that are over, and how many are wanted.
pub fn progress(context: JobContext) -> (usize, usize) {
    modes::current::<Trial>(context.session).map(|trial| trial.progress()).unwrap_or_default()
}
