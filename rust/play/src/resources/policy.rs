//! `KnackPolicy`, and the loader that makes `.knack` files resources, which Godot then exports.

use crate::paths;
use anyhow::Result;
use godot::classes::{FileAccess, IResourceFormatLoader, IResourceFormatSaver};
use godot::classes::{ResourceLoader, ResourceSaver};
use godot::global::Error;
use godot::prelude::*;
use knack_infer::policy::{EXTENSION, FORMAT, Policy};
use std::cell::RefCell;
use std::sync::Arc;

const CLASS: &str = "KnackPolicy";

/// A damaged file still loads, so that its scene opens and the agent can name the cause.
type LoadedPolicy = Result<Arc<Policy>, Arc<str>>;

/// A trained behavior, stored in a `.knack` file.
///
/// Assign it to an `RLAgent`'s `trained_policy`. It is exported with the game like any other
/// resource, and `ResourceSaver.save()` writes it to a path that ends in `.knack`.
#[derive(GodotClass)]
#[class(tool, init, base = Resource)]
pub struct KnackPolicy {
    /// What the policy sees and does and how long it trained, or why it cannot be used.
    #[var(get, no_set, hint = MULTILINE_TEXT, usage_flags = [EDITOR, READ_ONLY])]
    summary: PhantomVar<GString>,

    /// The content of the `.knack` file.
    #[var(set, usage_flags = [STORAGE])]
    data: PackedByteArray,

    #[init(val = Err("it is empty; load a .knack file".into()))]
    policy: LoadedPolicy,
}

#[godot_api]
impl KnackPolicy {
    /// Why the policy cannot be used, or an empty string if it can.
    #[func]
    fn get_problem(&self) -> GString {
        self.policy.as_ref().err().map(|problem| GString::from(&**problem)).unwrap_or_default()
    }

    /// The name of the behavior that it was trained as, or an empty string if it cannot be used.
    #[func]
    fn get_behavior(&self) -> GString {
        self.policy.as_ref().map(|policy| GString::from(&policy.behavior.name)).unwrap_or_default()
    }

    #[func]
    fn get_summary(&self) -> GString {
        GString::from(&match &self.policy {
            Ok(policy) => summary(policy),
            Err(problem) => format!("Cannot be used: {problem}."),
        })
    }

    #[func]
    fn set_data(&mut self, data: PackedByteArray) {
        self.policy = loaded(Policy::from_bytes(data.as_slice()));
        self.data = data;
    }
}

impl KnackPolicy {
    pub fn from_bytes(bytes: Result<Vec<u8>>) -> Gd<Self> {
        let mut resource = Self::new_gd();
        match bytes {
            Ok(bytes) => resource.bind_mut().set_data(bytes.into()),
            Err(error) => resource.bind_mut().policy = loaded(Err(error)),
        }
        resource
    }

    pub fn policy(&self) -> LoadedPolicy {
        self.policy.clone()
    }
}

fn loaded(policy: Result<Policy>) -> LoadedPolicy {
    policy.map(Arc::new).map_err(|error| format!("{error:#}").into())
}

fn summary(policy: &Policy) -> String {
    let behavior = &policy.behavior;
    let observation = &behavior.spaces.observation;
    let sees = observation.parts().map(|(name, size)| match (name, observation.kind(name)) {
        ("", None) => format!("{size} values"),
        ("", Some(kind)) => kind.to_string(),
        (_, None) => format!("{name} ({size})"),
        (_, Some(kind)) => format!("{name} ({kind})"),
    });
    let does =
        behavior.spaces.action.parts().iter().map(|part| format!("{}: {}", part.name, part.kind));
    let decides = match behavior.decision_period {
        0 => "on request".to_owned(),
        period => format!("every {period} ticks at {} Hz", behavior.tick_rate),
    };
    format!(
        "{:?}, trained for {} steps\nDecides: {decides}\nAction noise: {}\nSees: {}\nDoes: {}{}",
        behavior.name,
        policy.steps,
        policy.play.noise,
        sees.collect::<Vec<_>>().join(", "),
        does.collect::<Vec<_>>().join(", "),
        if policy.model.has_memory { "\nIt has a memory." } else { "" },
    )
}

#[derive(GodotClass)]
#[class(tool, init, internal, base = ResourceFormatLoader)]
struct KnackPolicyLoader {}

#[godot_api]
impl IResourceFormatLoader for KnackPolicyLoader {
    fn get_recognized_extensions(&self) -> PackedStringArray {
        PackedStringArray::from([GString::from(EXTENSION)])
    }

    fn handles_type(&self, class: StringName) -> bool {
        class == CLASS || class == "Resource"
    }

    fn get_resource_type(&self, path: GString) -> GString {
        if path.get_extension().to_lower() == EXTENSION { CLASS.into() } else { GString::new() }
    }

    fn load(&self, path: GString, _original: GString, _sub_threads: bool, _cache: i32) -> Variant {
        if !FileAccess::file_exists(&path) {
            return Error::ERR_FILE_NOT_FOUND.to_variant();
        }
        KnackPolicy::from_bytes(paths::read_through_engine(&path.to_string(), FORMAT.max_bytes))
            .to_variant()
    }
}

#[derive(GodotClass)]
#[class(tool, init, internal, base = ResourceFormatSaver)]
struct KnackPolicySaver {}

#[godot_api]
impl IResourceFormatSaver for KnackPolicySaver {
    fn recognize(&self, resource: Option<Gd<Resource>>) -> bool {
        resource.is_some_and(|resource| resource.try_cast::<KnackPolicy>().is_ok())
    }

    fn get_recognized_extensions(&self, resource: Option<Gd<Resource>>) -> PackedStringArray {
        self.recognize(resource).then(|| GString::from(EXTENSION)).into_iter().collect()
    }

    fn save(&mut self, resource: Option<Gd<Resource>>, path: GString, _flags: u32) -> Error {
        let resource = resource.and_then(|resource| resource.try_cast::<KnackPolicy>().ok());
        let Some(resource) = resource.filter(|resource| resource.bind().policy.is_ok()) else {
            return Error::ERR_INVALID_DATA;
        };
        let path = godot::classes::ProjectSettings::singleton().globalize_path(&path).to_string();
        match knack_infer::files::write_atomically(path.as_ref(), resource.bind().data.as_slice()) {
            Ok(()) => Error::OK,
            Err(_) => Error::ERR_FILE_CANT_WRITE,
        }
    }
}

thread_local! {
    static FORMATS: RefCell<Option<(Gd<KnackPolicyLoader>, Gd<KnackPolicySaver>)>> = const { RefCell::new(None) };
}

pub fn register_formats() {
    let (loader, saver) = (KnackPolicyLoader::new_gd(), KnackPolicySaver::new_gd());
    ResourceLoader::singleton().add_resource_format_loader(&loader);
    ResourceSaver::singleton().add_resource_format_saver(&saver);
    FORMATS.set(Some((loader, saver)));
}

pub fn unregister_formats() {
    if let Some((loader, saver)) = FORMATS.take() {
        ResourceLoader::singleton().remove_resource_format_loader(&loader);
        ResourceSaver::singleton().remove_resource_format_saver(&saver);
    }
}
