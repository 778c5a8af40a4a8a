//! The classes through which a scene takes part in training and teaching. They are declared here, so that
//! the playing library loads any scene; what they ask for is carried out by the full library.

mod clip;
mod judge;
mod leave_out;
mod overlay;
mod recorder;
mod tiler;
mod viewer;

pub use clip::KnackClip;
pub use judge::KnackJudge;
pub use leave_out::LeavingOut;
pub use overlay::KnackOverlay;
pub use recorder::{RecorderConfig, TrajectoryRecorder};
pub use tiler::KnackArenaTiler;
