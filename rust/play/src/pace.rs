//! How fast the game's time runs. A speed-up multiplies the tick rate and the time scale alike, so
//! each physics step stays what it was and there are only more of them in a frame.

use godot::classes::Engine;
use godot::prelude::*;
use std::cell::Cell;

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
