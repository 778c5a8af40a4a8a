mod kinds;
mod policy;
mod refusal;
mod support;
