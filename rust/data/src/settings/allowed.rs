//! Reads a value as people type it, and holds it to what its setting takes.

use anyhow::{Result, bail};
use toml::Value;

/// The values that a setting takes; bounds are inclusive.
#[derive(Clone, Copy, Debug)]
pub enum Allowed {
    Int(i64, i64),
    Float(f64, f64),
    Choice(&'static [&'static str]),
    Flag,
}

impl Allowed {
    pub fn check(self, name: &str, value: &Value) -> Result<Value> {
        let text = match value {
            Value::String(text) => text.trim().trim_matches(['"', '\'']).to_lowercase(),
            other => other.to_string(),
        };
        let number = text.replace('_', "").parse::<f64>().ok();
        let shown = format!("{:.40}", value.to_string());
        Ok(match self {
            Self::Int(low, high) => match number {
                Some(n) if n.fract() == 0.0 && (low as f64..=high as f64).contains(&n) => {
                    Value::Integer(n as i64)
                }
                _ => {
                    bail!("setting {name} must be a whole number from {low} to {high}, not {shown}")
                }
            },
            Self::Float(low, high) => match number {
                Some(n) if (low..=high).contains(&n) => Value::Float(n),
                _ => bail!("setting {name} must be a number from {low} to {high}, not {shown}"),
            },
            Self::Choice(choices) if choices.contains(&text.as_str()) => Value::String(text),
            Self::Choice(choices) => {
                bail!("setting {name} must be {}, not {shown}", choices.join(" or "))
            }
            Self::Flag => match text.as_str() {
                "true" | "on" | "yes" | "1" => Value::Boolean(true),
                "false" | "off" | "no" | "0" => Value::Boolean(false),
                _ => bail!("setting {name} must be true or false, not {shown}"),
            },
        })
    }
}
