mod policy;
mod refusal;
mod support;
