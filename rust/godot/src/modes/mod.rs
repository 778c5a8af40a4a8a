//! The session's modes other than plain play.

mod audit_player;
mod evaluation;
mod feeding;
mod serving;
mod training;

pub use audit_player::AuditPlayer;
pub use evaluation::{Evaluation, GivenPolicy};
pub use feeding::Feeding;
pub use serving::{FinalStep, Serving};
pub use training::{BehaviorReport, Summary, Training};
