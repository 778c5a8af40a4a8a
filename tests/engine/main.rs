mod bad_input;
mod cases;
mod commands;
mod fixtures;
mod goals;
mod record;
mod shipping;
mod teaching;
