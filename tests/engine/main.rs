mod any_game;
mod bad_input;
#[cfg(target_os = "linux")]
mod cameras;
mod carrying_on;
mod cases;
mod commands;
mod evaluating;
mod examples;
#[cfg(target_os = "linux")]
mod exports;
mod faults;
mod fixtures;
mod goals;
mod kinds;
mod launcher;
mod learners;
#[cfg(target_os = "linux")]
mod limits;
mod listing;
mod memory;
mod playing_library;
mod promise;
mod record;
mod rewards;
mod rivals;
mod same_game;
mod scores;
mod scriptless;
mod serve;
mod shipping;
mod speed;
mod takeover;
mod teaching;
