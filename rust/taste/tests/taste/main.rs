mod files;
mod model;
mod promise;
#[path = "../../../data/tests/data/spoiling.rs"]
mod spoiling;
mod study;
mod world;
