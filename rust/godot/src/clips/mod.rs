//! Makes clips of what an agent does, for a library or for use in memory.

mod body;
mod builder;
mod tape;

pub use body::Body;
pub use builder::ClipBuilder;
pub use tape::Tape;
