mod bad_input;
mod cases;
mod commands;
mod fixtures;
mod shipping;
