//! `KnackSettings`, generated from the one list of settings.

use anyhow::Result;
use godot::prelude::*;
use godot::register::info::{PropertyHint, PropertyInfo};
use knack_data::settings::{self, Allowed, DEFINITIONS, Settings};
use toml::Value;

/// The Godot type of each kind of setting.
#[allow(non_camel_case_types)]
mod kinds {
    pub type int = i64;
    pub type float = f64;
    pub type flag = bool;
    pub type choice = godot::builtin::GString;
}

macro_rules! define_resource {
    ($(
        $(#[export_group $group:tt])? $(#[doc = $help:tt])+
        $name:ident: $type:ty = $default:expr, $kind:ident($($bounds:expr),*);
    )*) => {
        /// How the agents of one behavior are trained.
        ///
        /// Assign it to an `RLAgent`'s `settings`. The defaults suit most scenes. Each setting has
        /// the same name in a TOML file and after `--set`, and those win over this resource.
        #[derive(GodotClass)]
        #[class(tool, base = Resource)]
        pub struct KnackSettings {
            $(
                $(#[doc = $help])+
                $(#[export_group $group])?
                #[export]
                $name: kinds::$kind,
            )*
        }

        impl KnackSettings {
            fn defaults() -> Self {
                let defaults = Settings::default().to_table();
                Self { $($name: to_variant(&defaults[stringify!($name)]).to(),)* }
            }

            fn values(&self) -> Vec<Variant> {
                vec![$(self.$name.to_variant(),)*]
            }
        }
    };
}
knack_data::with_settings!(define_resource);

#[godot_api]
impl IResource for KnackSettings {
    fn init(_base: Base<Resource>) -> Self {
        Self::defaults()
    }

    fn on_validate_property(&self, property: &mut PropertyInfo) {
        let Ok(definition) = settings::definition(&property.property_name.to_string()) else {
            return;
        };
        let (hint, text) = match definition.allowed {
            Allowed::Int(low, high) => (PropertyHint::RANGE, format!("{low},{high},1,hide_slider")),
            Allowed::Float(low, high) if high.is_finite() => {
                (PropertyHint::RANGE, format!("{low},{high},0.000001,hide_slider"))
            }
            Allowed::Choice(choices) => (PropertyHint::ENUM, choices.join(",")),
            Allowed::Float(..) | Allowed::Flag => return,
        };
        property.hint_info.hint = hint;
        property.hint_info.hint_string = GString::from(&text);
    }
}

impl KnackSettings {
    pub fn to_settings(&self) -> Result<Settings> {
        let names = DEFINITIONS.iter().map(|definition| definition.name.to_owned());
        Settings::default().with(&names.zip(self.values().iter().map(setting_value)).collect())
    }
}

pub fn setting_value(value: &Variant) -> Value {
    match value.get_type() {
        VariantType::BOOL => Value::Boolean(value.to()),
        VariantType::INT => Value::Integer(value.to()),
        VariantType::FLOAT => Value::Float(value.to()),
        _ => Value::String(value.to_string()),
    }
}

fn to_variant(value: &Value) -> Variant {
    match value {
        Value::Boolean(flag) => flag.to_variant(),
        Value::Integer(number) => number.to_variant(),
        Value::Float(number) => number.to_variant(),
        other => other.as_str().unwrap_or_default().to_variant(),
    }
}
