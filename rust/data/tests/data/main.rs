mod channels;
mod config;
mod exchange;
mod fuzz;
mod interop;
mod library;
mod preferences;
#[path = "../../../infer/tests/infer/refusal.rs"]
mod refusal;
mod replay;
mod spoiling;
#[path = "../../../infer/tests/infer/support.rs"]
#[allow(dead_code)]
mod support;

use refusal::assert_refused;
use support::seeded;
