//! A line of Godot's expression language that reads the game's state.

use crate::attached::Link;
use anyhow::{Result, anyhow, ensure};
use godot::classes::Expression;
use godot::global::Error;
use godot::prelude::*;

#[derive(Clone)]
pub struct Condition {
    pub text: GString,
    expression: Gd<Expression>,
}

impl Condition {
    pub fn parse(text: &GString) -> Result<Self> {
        let (mut expression, inputs) =
            (Expression::new_gd(), PackedStringArray::from(["body".into()]));
        let parsed = expression.parse_ex(text).input_names(&inputs).done();
        ensure!(parsed == Error::OK, "condition cannot be read: {}", expression.get_error_text());
        Ok(Self { text: text.clone(), expression })
    }

    /// `known`, if that is still what `text` says. `None` for no text.
    pub fn kept(known: Option<Self>, text: &GString) -> Result<Option<Self>> {
        match known {
            _ if text.is_empty() => Ok(None),
            Some(known) if known.text == *text => Ok(Some(known)),
            _ => Self::parse(text).map(Some),
        }
    }

    pub fn problem(text: &GString) -> Option<String> {
        Self::kept(None, text).err().map(|error| error.to_string())
    }

    /// Nothing holds of a source that is gone.
    pub fn holds(&self, source: Link, body: Link) -> Result<bool> {
        let Some(source) = source.in_tree() else { return Ok(false) };
        let (mut expression, text) = (self.expression.clone(), &self.text);
        let inputs = varray![&body.in_tree().to_variant()];
        let value =
            expression.execute_ex().inputs(&inputs).base_instance(&source).show_error(false).done();
        ensure!(
            !expression.has_execute_failed(),
            "condition `{text}` failed: {}",
            expression.get_error_text()
        );
        value.try_to().map_err(|_| anyhow!("condition `{text}` must be true or false, not {value}"))
    }
}
