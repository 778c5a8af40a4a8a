//! An optional Dictionary parameter.

use godot::prelude::*;

/// A Dictionary that gdext accepts as a parameter with a default.
#[derive(Clone, Debug)]
pub struct Options(pub AnyDictionary);

impl Options {
    pub fn none() -> Self {
        Self(VarDictionary::new().into_read_only().upcast_any_dictionary())
    }
}

impl GodotConvert for Options {
    type Via = AnyDictionary;

    fn godot_shape() -> godot::meta::shape::GodotShape {
        AnyDictionary::godot_shape()
    }
}

impl ToGodot for Options {
    type Pass = godot::meta::conv::ByValue;

    fn to_godot(&self) -> AnyDictionary {
        self.0.clone()
    }
}

impl FromGodot for Options {
    fn try_from_godot(dictionary: AnyDictionary) -> Result<Self, ConvertError> {
        Ok(Self(dictionary))
    }
}

#[allow(unsafe_code)]
// SAFETY: the only default is `none()`, which is empty and read-only, so no caller can change it.
unsafe impl godot::meta::GodotImmutable for Options {}
