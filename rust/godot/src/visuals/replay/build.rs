//! Makes objects from records, and refuses whatever is not allowed.

use crate::visuals::allowed;
use crate::visuals::format::{MAX_RESOURCE_DEPTH, Record, ResourceRecord};
use crate::visuals::limits::{self, Generated};
use anyhow::{Context, Result, ensure};
use godot::classes::{ClassDb, ResourceLoader};
use godot::prelude::*;
use std::time::{Duration, Instant};

const TIME_LIMIT: Duration = Duration::from_secs(20);

/// Resources by their number.
#[derive(Clone, Default)]
pub struct Resources {
    pub objects: Vec<Gd<Resource>>,
    /// The engine follows a chain of resources by recursion.
    depths: Vec<usize>,
}

pub struct Builder {
    pub resources: Resources,
    generated: Generated,
    deadline: Instant,
}

impl Builder {
    pub fn new(resources: Resources) -> Self {
        Self { resources, generated: Generated::default(), deadline: Instant::now() + TIME_LIMIT }
    }

    pub fn add_resources(&mut self, records: &[ResourceRecord]) -> Result<()> {
        for record in records {
            let mut depth = 0;
            let resource = match record {
                ResourceRecord::Asset(path) => {
                    check_asset(path)?;
                    load(path)?
                }
                ResourceRecord::Embedded(record) => {
                    let class = &record.class;
                    ensure!(allowed::is_resource_class(class), "a clip may not hold a {class}");
                    for (_, value) in &record.properties {
                        value.resources(&mut |index| {
                            depth =
                                depth.max(self.resources.depths.get(index).map_or(0, |it| it + 1));
                        });
                    }
                    ensure!(depth <= MAX_RESOURCE_DEPTH, "its resources are nested too deeply");
                    self.object(record)?
                }
            };
            self.resources.objects.push(resource);
            self.resources.depths.push(depth);
        }
        Ok(())
    }

    /// The caller must free it.
    pub fn node(&mut self, record: &Record) -> Result<Gd<Node>> {
        ensure!(allowed::is_node_class(&record.class), "a clip may not hold a {}", record.class);
        let mut node: Gd<Node> = self.object(record)?;
        if record.class == "TileMapLayer" {
            node.set("collision_enabled", &false.to_variant());
            node.set("navigation_enabled", &false.to_variant());
        }
        Ok(node)
    }

    fn object<T: Inherits<Object>>(&mut self, record: &Record) -> Result<Gd<T>> {
        let class = &record.class;
        let mut properties = Vec::with_capacity(record.properties.len());
        for (name, value) in &record.properties {
            let value = value.to_variant(&self.resources.objects)?;
            limits::check_property(class, name, &value)?;
            properties.push((name.as_str(), value));
        }
        self.generated.add(class, &properties)?;
        self.check_time()?;
        let object = ClassDb::singleton().instantiate(class).try_to::<Gd<T>>().ok();
        let object = object.with_context(|| format!("this build of Godot has no {class}"))?;
        let mut target = object.clone().upcast::<Object>();
        for (name, value) in &properties {
            // The next check of the time reports it, once the object has an owner.
            if Instant::now() < self.deadline {
                target.set(*name, value);
            }
        }
        Ok(object)
    }

    pub fn check_time(&self) -> Result<()> {
        ensure!(Instant::now() < self.deadline, "it takes too long to build");
        Ok(())
    }
}

pub fn check_asset(path: &str) -> Result<()> {
    allowed::check_asset(path)?;
    check_exists(path)
}

fn check_exists(path: &str) -> Result<()> {
    // `ResourceLoader.exists()` would also say yes to a file that is gone but still in memory.
    let is_there = ["", ".import", ".remap"].iter().enumerate().any(|(index, ending)| {
        // Only an exported game has its assets without their sources.
        (index == 0 || !godot::classes::Os::singleton().has_feature("editor"))
            && godot::classes::FileAccess::file_exists(&format!("{path}{ending}"))
    });
    ensure!(is_there, "the clip needs {path}, which is not in this project");
    ensure!(
        ResourceLoader::singleton().exists(path),
        "the clip needs {path}, which is not imported"
    );
    Ok(())
}

fn load(path: &str) -> Result<Gd<Resource>> {
    let resource = ResourceLoader::singleton().load(path);
    resource.with_context(|| format!("the clip needs {path}, which cannot be loaded"))
}

pub fn load_replay_scene(path: &str) -> Result<Gd<PackedScene>> {
    allowed::check_replay_scene(path)?;
    check_exists(path)?;
    load(path)?.try_cast().ok().with_context(|| format!("{path} is not a scene"))
}
