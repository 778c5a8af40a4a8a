//! Bounds on the values that make the engine allocate, loop or index without checking.

use super::allowed;
use anyhow::{Context, Result, bail, ensure};
use godot::classes::RenderingServer;
use godot::classes::rendering_server::ArrayFormat;
use godot::prelude::*;

/// The most that a whole number may be, by a part of its property's name. The first match counts.
const MOST: [(&str, i64); 17] = [
    ("instance_count", 1_000_000),
    ("font_size", 1024),
    ("outline_size", 256),
    ("shadow_size", 1024),
    ("octaves", 16),
    ("precision", 64),
    ("corner_detail", 64),
    ("segments", 1024),
    ("rings", 1024),
    ("subdivide", 1024),
    ("sides", 512),
    ("count", 4096),
    ("resolution", 4096),
    ("frames", 16384),
    ("columns", 4096),
    ("width", 16384),
    ("height", 16384),
];

/// Vertices and pixels that the engine generates for one file, roughly.
const MAX_GENERATED: f64 = 40e6;

pub fn check_property(class: &str, name: &str, value: &Variant) -> Result<()> {
    ensure!(allowed::is_property(name), "a clip may not set {name}");
    if name.starts_with("shader_parameter/") {
        return Ok(());
    }
    check_numbers_in_name(class, name)?;
    check_value(class, name, value).with_context(|| format!("the {name} of a {class}"))
}

/// Setting `layer_9/name` first makes nine layers.
fn check_numbers_in_name(class: &str, name: &str) -> Result<()> {
    let most = match class {
        "MeshLibrary" | "TileSet" if !name.contains("layer_") => u64::from(u32::MAX),
        _ => 4096,
    };
    let layer =
        name.split_once("layer_").and_then(|(_, rest)| rest.split('/').next()?.parse().ok());
    ensure!(layer.is_none_or(|layer: u64| layer <= 64), "the index in {name} is too large");
    let mut numbers = name.split(|c: char| !c.is_ascii_digit()).filter(|part| !part.is_empty());
    ensure!(
        numbers.all(|number| number.parse().is_ok_and(|number: u64| number <= most)),
        "the index in {name} is too large"
    );
    Ok(())
}

fn check_value(class: &str, name: &str, value: &Variant) -> Result<()> {
    let most = MOST.iter().find(|(part, _)| name.contains(part)).map(|&(_, most)| most);
    let is_length =
        (name.ends_with("width") || name.ends_with("height")) && !is_detail(class, name);
    if let Some(most) = most.filter(|_| !is_length)
        && let Some(number) = as_number(value)
    {
        ensure!((-1.0..=most as f64).contains(&number), "{number} is not from 0 to {most}");
    }
    match value.get_type() {
        VariantType::FLOAT => ensure!(!value.to::<f64>().is_nan(), "it is not a number"),
        VariantType::NODE_PATH => {
            ensure!(!value.to::<NodePath>().is_absolute(), "it points outside the arena");
        }
        VariantType::STRING => {
            ensure!(value.to::<GString>().len() <= 100_000, "the text is too long");
        }
        _ => {}
    }
    match (class, name) {
        ("Shader", "code") => ensure!(
            allowed::is_shader_code(&value.stringify().to_string()),
            "a built-in shader may have no loop and no # directive; save it as a .gdshader file"
        ),
        ("ArrayMesh", "_surfaces") => {
            let Ok(surfaces) = value.try_to::<AnyArray>() else { bail!("it is not a list") };
            surfaces.iter_shared().try_for_each(|surface| check_surface(&surface))?;
        }
        // The form of Godot 3, which would get round the check above.
        ("ArrayMesh", _) => ensure!(!name.starts_with("surfaces"), "it is of an old format"),
        ("TileSetAtlasSource", _) if name.ends_with("size_in_atlas") => {
            let size = value.try_to::<Vector2i>().ok();
            ensure!(size.is_some_and(|size| size.x <= 256 && size.y <= 256), "it is too large");
        }
        _ => {}
    }
    Ok(())
}

/// The engine converts what it is given, so a bound must hold for the converted value too.
fn as_number(value: &Variant) -> Option<f64> {
    match value.get_type() {
        VariantType::INT => Some(value.to::<i64>() as f64),
        VariantType::FLOAT => Some(value.to::<f64>()),
        VariantType::STRING => Some(value.to::<GString>().to_int() as f64),
        _ => None,
    }
}

/// Release builds of the engine trust a surface's counts and indices.
fn check_surface(surface: &Variant) -> Result<()> {
    let Ok(surface) = surface.try_to::<VarDictionary>() else { bail!("a surface is damaged") };
    let number = |key: &str| match surface.get(key) {
        Some(number) => number.try_to::<i64>().ok().and_then(|number| u64::try_from(number).ok()),
        None => Some(0),
    };
    let data = |key: &str| -> PackedByteArray {
        surface.get(key).and_then(|data| data.try_to().ok()).unwrap_or_default()
    };
    let (Some(format), Some(vertices @ 0..=50_000_000), Some(indices)) =
        (number("format"), number("vertex_count"), number("index_count"))
    else {
        bail!("a surface's counts are damaged");
    };
    let server = RenderingServer::singleton();
    let (format, count) = (ArrayFormat::from_ord(format), vertices as i32);
    let strides = [
        (
            "vertex_data",
            server.mesh_surface_get_format_vertex_stride(format, count)
                + server.mesh_surface_get_format_normal_tangent_stride(format, count),
        ),
        ("attribute_data", server.mesh_surface_get_format_attribute_stride(format, count)),
        ("skin_data", server.mesh_surface_get_format_skin_stride(format, count)),
    ];
    for (key, stride) in strides {
        ensure!(data(key).len() as u64 >= vertices * u64::from(stride), "a surface lacks {key}");
    }
    let width = if vertices <= 1 << 16 { 2 } else { 4 };
    let are_in_range = |indices: &PackedByteArray| {
        indices.as_slice().chunks(width).all(|index| {
            index.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte)) < vertices
        })
    };
    let index_data = data("index_data");
    let lods = surface.get("lods").and_then(|lods| lods.try_to::<AnyArray>().ok());
    let mut lods = lods.iter().flat_map(AnyArray::iter_shared).skip(1).step_by(2);
    ensure!(
        (index_data.len() / width) as u64 >= indices
            && are_in_range(&index_data)
            && lods.all(|lod| lod.try_to().is_ok_and(|lod| are_in_range(&lod))),
        "a surface has an index past its vertices"
    );
    Ok(())
}

/// Adds up what a file asks the engine to generate: each number may be fair, and the sum not.
#[derive(Default)]
pub struct Generated(f64);

const DETAILS: &str = "radial_segments ring_segments rings sides ring_sides spin_sides \
    subdivide_width subdivide_height subdivide_depth instance_count";

fn is_detail(class: &str, name: &str) -> bool {
    DETAILS.split(' ').any(|detail| detail == name)
        || (class.contains("Texture") && matches!(name, "width" | "height"))
}

impl Generated {
    pub fn add(&mut self, class: &str, properties: &[(&str, Variant)]) -> Result<()> {
        let details = properties.iter().filter(|(name, _)| is_detail(class, name));
        let size: f64 =
            details.filter_map(|(_, value)| as_number(value)).map(|n| n.max(1.0)).product();
        // A vertex costs more than a pixel, and one that is cut by others far more.
        let weight = match class {
            _ if class.starts_with("CSG") => 200.0,
            _ if class.ends_with("Mesh") => 10.0,
            _ => 1.0,
        };
        self.0 += size * weight;
        ensure!(self.0 <= MAX_GENERATED, "its generated meshes and textures are too large");
        Ok(())
    }
}

/// What a track sets is not added up, so it may not be something that generates.
pub fn check_tracked(class: &str, name: &str) -> Result<()> {
    ensure!(!is_detail(class, name), "a clip may not change the {name} of a {class}");
    Ok(())
}
