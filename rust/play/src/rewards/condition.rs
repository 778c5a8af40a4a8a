//! A line of Godot's expression language that reads the game's state.

use crate::attached::Link;
use crate::autoloads;
use anyhow::{Result, anyhow, ensure};
use godot::classes::Expression;
use godot::global::Error;
use godot::prelude::*;

#[derive(Clone)]
pub struct Condition {
    pub text: GString,
    expression: Gd<Expression>,
    /// Those that it names.
    autoloads: Vec<String>,
}

impl Condition {
    pub fn parse(text: &GString) -> Result<Self> {
        let (mut expression, words) = (Expression::new_gd(), text.to_string());
        let words = words.split(|it: char| !it.is_alphanumeric() && it != '_');
        let autoloads: Vec<_> =
            words.filter(|it| autoloads::exists(it)).map(str::to_owned).collect();
        let inputs = ["body"]
            .into_iter()
            .chain(autoloads.iter().map(String::as_str))
            .map(GString::from)
            .collect();
        let parsed = expression.parse_ex(text).input_names(&inputs).done();
        ensure!(parsed == Error::OK, "condition cannot be read: {}", expression.get_error_text());
        Ok(Self { text: text.clone(), expression, autoloads })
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
        let nodes =
            [body].into_iter().chain(self.autoloads.iter().map(|name| autoloads::node(name)));
        let inputs: VarArray = nodes.map(|node| node.in_tree().to_variant()).collect();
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
