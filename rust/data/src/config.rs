//! Changes to settings from one source (a TOML file, `--set`, a script), for all behaviours or one.

use crate::parameters::{self, Parameters};
use crate::settings::{self, Allowed, Settings};
use anyhow::{Context, Result, bail};
use knack_infer::files;
use knack_infer::names;
use knack_infer::tensor_file;
use std::collections::BTreeMap;
use toml::{Table, Value};

const VERSION: u32 = 1;
pub const MAX_BYTES: u64 = 1 << 20;
/// Whole numbers up to here pass through TOML, JSON and GDScript unchanged.
pub const MAX_SEED: i64 = (1 << 53) - 1;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Config {
    pub seed: Option<u64>,
    pub parameters: Parameters,
    shared: Table,
    by_behavior: BTreeMap<String, Table>,
}

impl Config {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        files::check_size(bytes.len() as u64, MAX_BYTES)?;
        let text = files::decode_text(bytes)?;
        files::check_no_conflict(&text)?;
        // The parser's own message would quote the whole line, however long.
        let table = text.parse().map_err(|error: toml::de::Error| {
            let before = text.bytes().take(error.span().map_or(0, |span| span.start));
            let index = before.filter(|&byte| byte == b'\n').count();
            let line = text.lines().nth(index).unwrap_or_default();
            anyhow::anyhow!("line {} is not TOML ({}): {line:.60}", index + 1, error.message())
        });
        let mut table = in_lower_case(table?)?;
        if let Some(version) = table.remove("version") {
            let version = version.try_into().context("version must be a whole number")?;
            tensor_file::check_version("settings", version, VERSION)?;
        }
        let mut config = Self::default();
        for (key, value) in table {
            match value {
                Value::Table(behaviors) if key == "behavior" => {
                    for (behavior, changes) in behaviors {
                        config.set_section(&behavior, &changes)?;
                    }
                }
                Value::Table(given) if key == "parameters" => {
                    let given = in_lower_case(given)?;
                    let read = given.iter().map(|(name, value)| parameters::read(name, value));
                    config.parameters = read.collect::<Result<_>>()?;
                }
                Value::Table(_) => bail!(
                    "unknown section [{key}]; put settings at the top or under [behavior.NAME], and game parameters under [parameters]"
                ),
                value => config.set(None, &key, &value)?,
            }
        }
        Ok(config)
    }

    fn set_section(&mut self, behavior: &str, changes: &Value) -> Result<()> {
        let Value::Table(changes) = changes else {
            bail!(
                "behavior.{behavior} must be a section; write [behavior.NAME] above its settings"
            );
        };
        let changes = in_lower_case(changes.clone())?;
        changes.iter().try_for_each(|(name, value)| self.set(Some(behavior), name, value))
    }

    /// Takes `NAME=VALUE` or `BEHAVIOR.NAME=VALUE`.
    pub fn assign(&mut self, assignment: &str) -> Result<()> {
        let (key, value) = assignment.rsplit_once('=').context("expected KEY=VALUE")?;
        self.set_key(key.trim(), &value.into())
    }

    /// Takes `NAME` or `BEHAVIOR.NAME`.
    pub fn set_key(&mut self, key: &str, value: &Value) -> Result<()> {
        match key.rsplit_once('.') {
            Some((behavior, name)) => self.set(Some(behavior), name, value),
            None => self.set(None, key, value),
        }
    }

    fn set(&mut self, behavior: Option<&str>, name: &str, value: &Value) -> Result<()> {
        let name = &name.to_ascii_lowercase();
        if name == "seed" && behavior.is_none() {
            self.seed = Some(Allowed::Int(0, MAX_SEED).check(name, value)?.try_into()?);
            return Ok(());
        }
        let value = settings::check(name, value)?;
        let table = match behavior {
            Some(behavior) => self.by_behavior.entry(behavior.to_owned()).or_default(),
            None => &mut self.shared,
        };
        table.insert(name.to_owned(), value);
        Ok(())
    }

    /// Lays `later` over this, so that whatever it sets wins.
    pub fn merge(&mut self, later: Self) {
        self.seed = later.seed.or(self.seed);
        self.parameters.extend(later.parameters);
        for table in self.by_behavior.values_mut() {
            table.retain(|name, _| !later.shared.contains_key(name));
        }
        self.shared.extend(later.shared);
        for (behavior, changes) in later.by_behavior {
            self.by_behavior.entry(behavior).or_default().extend(changes);
        }
    }

    pub fn apply(&self, behavior: &str, base: &Settings) -> Result<Settings> {
        let settings = base.with(&self.shared)?;
        self.by_behavior.get(behavior).map_or(Ok(settings.clone()), |own| settings.with(own))
    }

    /// Changes only those settings that `base` has at their defaults.
    pub fn suggest(&self, base: &Settings) -> Result<Settings> {
        let (given, usual) = (base.to_table(), Settings::default().to_table());
        let mut open = self.shared.clone();
        open.retain(|name, _| given.get(name) == usual.get(name));
        base.with(&open)
    }

    /// Fixes every setting of `behavior`, as a run's `config.toml` does.
    pub fn pin(&mut self, behavior: &str, settings: &Settings) {
        self.by_behavior.insert(behavior.to_owned(), settings.to_table());
    }

    pub fn behaviors(&self) -> impl Iterator<Item = &str> {
        self.by_behavior.keys().map(String::as_str)
    }

    pub fn check_behaviors(&self, known: &[&str]) -> Result<()> {
        match self.behaviors().find(|name| !known.contains(name)) {
            Some(name) => Err(names::unknown("behavior", name, known.iter().copied())),
            None => Ok(()),
        }
    }

    pub fn to_toml(&self) -> String {
        let mut table = Table::from_iter([("version".into(), VERSION.into())]);
        table.extend(self.seed.map(|seed| ("seed".into(), Value::Integer(seed as i64))));
        table.extend(self.shared.clone());
        if !self.parameters.is_empty() {
            let texts =
                self.parameters.iter().map(|(name, it)| (name.clone(), it.to_string().into()));
            table.insert("parameters".into(), Value::Table(texts.collect()));
        }
        table.insert("behavior".into(), self.by_behavior.clone().into());
        table.to_string()
    }
}

fn in_lower_case(table: Table) -> Result<Table> {
    let mut lower = Table::new();
    for (key, value) in table {
        let key = key.to_ascii_lowercase();
        if lower.insert(key.clone(), value).is_some() {
            bail!("{key:.60} is set twice");
        }
    }
    Ok(lower)
}
