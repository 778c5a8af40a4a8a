mod model;
mod promise;
mod study;
mod world;
