mod bad_input;
mod cases;
mod commands;
mod fixtures;
mod record;
mod shipping;
mod teaching;
