//! How fast the game's time runs. A speed-up multiplies the tick rate and the time scale alike, so
//! each physics step stays what it was and there are only more of them in a frame.

mod frames;

use godot::classes::{DisplayServer, Engine};
use godot::prelude::*;
use std::cell::Cell;

/// More gains nothing: by then a frame's own cost is small beside its ticks'.
const TICKS_PER_FRAME: u32 = 8;
const LONGEST_BETWEEN_LOOKS: u64 = 16_384;

thread_local! {
    static SPEED_UP: Cell<f64> = const { Cell::new(1.0) };
}

/// Physics ticks in a second of the game's own time.
pub fn tick_rate() -> u32 {
    let ticks = f64::from(Engine::singleton().get_physics_ticks_per_second());
    ((ticks / SPEED_UP.get()).round() as u32).max(1)
}

/// Takes the present time scale for a speed-up that a script has made.
pub fn accept_speed_up() {
    SPEED_UP.set(Some(Engine::singleton().get_time_scale()).filter(|&it| it > 0.0).unwrap_or(1.0));
}

pub fn speed_up() -> u32 {
    SPEED_UP.get().round() as u32
}

pub fn set_speed_up(factor: u32) {
    let (mut engine, rate) = (Engine::singleton(), tick_rate());
    let own_scale = engine.get_time_scale() / SPEED_UP.replace(factor.into());
    engine.set_physics_ticks_per_second((rate * factor) as i32);
    engine.set_time_scale(own_scale * f64::from(factor));
    // Past this many ticks the engine would drop the rest of a frame's time.
    let most = engine.get_max_physics_steps_per_frame();
    engine.set_max_physics_steps_per_frame(most.max((rate * factor).div_ceil(60) as i32));
}

/// Runs several ticks in each frame of headless training, for as long as the scene allows it.
#[derive(Default)]
pub struct Pacer {
    ticks: u64,
    /// What does not allow it.
    pub obstacle: Option<String>,
}

impl Pacer {
    /// Call once per tick, with the setting `ticks_per_frame`.
    pub fn tick(&mut self, wanted: usize) {
        self.ticks += 1;
        // A scene may spawn what it did not start with, and mostly does so early.
        let is_due =
            self.ticks.is_power_of_two() || self.ticks.is_multiple_of(LONGEST_BETWEEN_LOOKS);
        let is_headless = || DisplayServer::singleton().get_name() == "headless";
        if !is_due || self.obstacle.is_some() || !is_headless() {
            return;
        }
        self.obstacle = (wanted == 0).then(frames::find_dependence).flatten();
        let factor = match wanted {
            0 if self.obstacle.is_some() => 1,
            0 => TICKS_PER_FRAME,
            wanted => wanted as u32,
        };
        if factor != speed_up() {
            set_speed_up(factor);
        }
    }
}
