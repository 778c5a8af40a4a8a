mod channels;
mod config;
mod exchange;
mod fuzz;
mod interop;
mod library;
mod preferences;
mod replay;
#[path = "../../../infer/tests/infer/support.rs"]
mod support;

use support::{assert_refused, seeded};
