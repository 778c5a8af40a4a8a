//! The session's modes other than plain play.

mod audit_player;
mod evaluation;
mod feeding;
mod lineups;
mod round_robin;
mod serving;
mod takes;
mod training;
mod trial;

pub use audit_player::AuditPlayer;
pub use evaluation::{Evaluation, GivenPolicy};
pub use feeding::Feeding;
pub use round_robin::{Entrant, EntrantKind, RoundRobin};
pub use serving::{FinalStep, Serving};
pub use takes::Takes;
pub use training::{BehaviorReport, Summary, Training};
pub use trial::Trial;

use knack_play::session::{Mode, Session};
use std::any::Any;
use std::cell::RefMut;

/// Makes `mode` the session's, or in a training run, an interlude of that run.
pub fn begin(session: &Session, mode: impl Mode) {
    if let Some(mut training) = session.mode_as::<Training>() {
        return training.set_interlude(Some(Box::new(mode)));
    }
    session.set_mode(mode);
}

/// The session's mode or its run's interlude, if that is an `M`.
pub fn current<M: Mode>(session: &Session) -> Option<RefMut<'_, M>> {
    session.mode_as::<M>().or_else(|| {
        let training = session.mode_as::<Training>()?;
        RefMut::filter_map(training, |it| (it.interlude()? as &mut dyn Any).downcast_mut()).ok()
    })
}

/// Cuts the episodes of a behaviour short. A game with turns may be waiting for an answer, and plays on.
pub fn start_afresh(session: &Session, behavior: &str) {
    for agent in session.roster.commanded_agents() {
        let config = agent.config();
        if config.behavior == behavior && config.decision_period > 0 {
            Training::change(session, |training| training.cut_short.extend([agent.id]));
            agent.start_afresh();
        }
    }
}
