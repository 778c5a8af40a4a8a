//! The nodes through which an agent with no script acts, and starts its episodes.

mod action;
mod copies;
mod devices;
mod globals;
mod input_map;
mod reset;
mod restart;

pub use action::{Binding, KnackAction, let_go_for_those_that_left};
pub use copies::give_own_input;
pub use input_map::{Presser, deliver as deliver_presses, read as read_inputs};
pub use reset::KnackReset;
pub use restart::{Arena, KnackRestart};

pub fn shut_down() {
    action::shut_down();
    copies::shut_down();
    globals::shut_down();
    input_map::shut_down();
}
