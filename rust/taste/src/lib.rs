//! What a designer may like about a way of playing, and how few answers tell which.
//!
//! A [`signal`] is something that can be measured at each step. A [`term`] makes a reward of one or
//! two signals. The [`catalogue`] lists many terms, and the [`posterior`] says which sums of a few of
//! them explain the [`answers`]. A [`study`] keeps all that together while the answers come in.

pub mod answers;
pub mod catalogue;
pub mod formula;
pub mod guesses;
pub mod manner;
pub mod model;
pub mod pool;
pub mod posterior;
pub mod promise;
pub mod queries;
pub mod scorer;
pub mod signal;
pub mod stretch;
pub mod study;
pub mod term;
pub mod words;
