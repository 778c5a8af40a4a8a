mod defaults;
mod evaluation;
mod league;
#[path = "../../../infer/tests/infer/refusal.rs"]
mod refusal;
mod run;
mod warm_start;
mod workflows;
#[expect(dead_code, reason = "the tests of the learners use the rest")]
#[path = "../../../learn/tests/learn/world.rs"]
mod world;
