//! What a stage may hold. Capture leaves everything else out, and replay refuses it.

use anyhow::{Result, ensure};
use godot::classes::{ClassDb, FileAccess};
use godot::prelude::*;

/// Classes that only draw. None runs code, loads by path, collides, plays or reaches other nodes.
const NODES: &str = "Node Node2D Node3D CanvasLayer CanvasGroup CanvasModulate \
    Sprite2D AnimatedSprite2D Polygon2D Line2D MeshInstance2D MultiMeshInstance2D TileMapLayer \
    TileMap Skeleton2D Bone2D PointLight2D DirectionalLight2D LightOccluder2D \
    Control ColorRect TextureRect NinePatchRect Panel Label ProgressBar TextureProgressBar \
    MeshInstance3D MultiMeshInstance3D Sprite3D AnimatedSprite3D Label3D Decal GridMap Skeleton3D \
    DirectionalLight3D OmniLight3D SpotLight3D \
    CSGBox3D CSGCombiner3D CSGCylinder3D CSGMesh3D CSGPolygon3D CSGSphere3D CSGTorus3D";

const RESOURCES: &str = "ArrayMesh BoxMesh CapsuleMesh CylinderMesh PlaneMesh PointMesh PrismMesh \
    QuadMesh SphereMesh TextMesh TorusMesh MultiMesh MeshLibrary Skin \
    StandardMaterial3D ORMMaterial3D CanvasItemMaterial ShaderMaterial Shader \
    Image ImageTexture AtlasTexture CanvasTexture GradientTexture1D GradientTexture2D CurveTexture \
    NoiseTexture2D PlaceholderTexture2D FastNoiseLite Gradient Curve \
    SpriteFrames TileSet TileSetAtlasSource OccluderPolygon2D \
    Environment Sky ProceduralSkyMaterial PanoramaSkyMaterial PhysicalSkyMaterial \
    LabelSettings FontVariation SystemFont Theme \
    StyleBoxEmpty StyleBoxFlat StyleBoxLine StyleBoxTexture";

const ASSET_EXTENSIONS: &str =
    "png jpg jpeg webp svg bmp tga exr hdr dds ktx obj ttf otf woff woff2 fnt gdshader";

/// Godot's shader editor marks the caret with it, and the preprocessor passes over it.
const CURSOR: char = '\u{ffff}';

const REPLAY_SCENE_ENDING: &str = ".replay.tscn";

/// Those of `Object`, `Node` and `Resource`, and those that would make a node act by itself.
const BARRED_NAMES: &str = "script owner multiplayer scene_file_path unique_name_in_owner name \
    editor_description _import_path load_path autoplay material_path path_node custom_viewport \
    visibility_parent shortcut_context modification_stack animate_physical_bones";
const BARRED_STARTS: &str = "metadata/ resource_ process_ focus_ accessibility_ pattern_";
const BARRED_PARTS: &str = "collision navigation physics_ terrain custom_data_ /shapes /preview";

fn lists(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

pub fn is_node_class(class: &str) -> bool {
    lists(NODES, class)
}

pub fn is_resource_class(class: &str) -> bool {
    lists(RESOURCES, class)
}

/// The nearest allowed class that a node's class inherits from.
pub fn nearest_class(class: &str) -> String {
    let mut class = class.to_owned();
    while !class.is_empty() && !is_node_class(&class) {
        class = ClassDb::singleton().get_parent_class(&class).to_string();
    }
    class
}

pub fn is_property(name: &str) -> bool {
    // A shader's parameters are its author's words, and reach nothing but the shader.
    name.starts_with("shader_parameter/")
        || !(lists(BARRED_NAMES, name)
            || BARRED_STARTS.split(' ').any(|start| name.starts_with(start))
            || BARRED_PARTS.split(' ').any(|part| name.contains(part)))
}

/// An include loads any file, and a loop can hang the graphics card.
pub fn is_shader_code(code: &str) -> bool {
    let is_harmless = |code: String| {
        let outside_strings = code.split('"').step_by(2);
        let mut words = outside_strings
            .flat_map(|it| {
                it.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
            })
            .map(|word| word.trim_start_matches(|letter: char| letter.is_ascii_digit()));
        !code.contains(['#', '\\', CURSOR]) && !words.any(|word| lists("for while do", word))
    };
    // Godot's preprocessor joins what a comment divides. If it fails, the parser keeps that apart.
    ["", " "].iter().all(|gap| without_comments(code, gap).is_some_and(is_harmless))
}

/// `None` if a comment is never closed.
fn without_comments(mut code: &str, gap: &str) -> Option<String> {
    let (mut kept, mut is_in_string) = (String::new(), false);
    while let Some(letter) = code.chars().next() {
        code = if !is_in_string && code.starts_with("//") {
            code.find('\n').map_or("", |end| &code[end..])
        } else if !is_in_string && code.starts_with("/*") {
            kept += gap;
            code[2..].split_once("*/")?.1
        } else {
            is_in_string ^= letter == '"';
            kept.push(letter);
            &code[letter.len_utf8()..]
        };
    }
    Some(kept)
}

pub fn check_asset(path: &str) -> Result<()> {
    let extension = path.rsplit('.').next().unwrap_or_default().to_lowercase();
    ensure!(lists(ASSET_EXTENSIONS, &extension), "{path} is not an image, mesh, font or shader");
    check_in_project(path)
}

/// The file's name is how a project says that clips may run this scene's scripts.
pub fn check_replay_scene(path: &str) -> Result<()> {
    ensure!(
        path.ends_with(REPLAY_SCENE_ENDING),
        "the replay scene \"{path}\" must be saved under a name that ends in \
         {REPLAY_SCENE_ENDING}, which allows its scripts to run when a clip is shown"
    );
    check_in_project(path)
}

/// A library may lie under res://, in a folder that Godot ignores, and hold anybody's files.
fn check_in_project(path: &str) -> Result<()> {
    let is_ordinary = |part: &str| !part.is_empty() && !part.starts_with('.');
    let is_inside = path
        .strip_prefix("res://")
        .is_some_and(|rest| !rest.contains([':', '\\']) && rest.split('/').all(is_ordinary));
    ensure!(is_inside, "{path} is not a file of this project");
    for (slash, _) in path.match_indices('/').skip(2) {
        let marker = format!("{}/.gdignore", &path[..slash]);
        ensure!(!FileAccess::file_exists(&marker), "{path} is in a folder that Godot ignores");
    }
    Ok(())
}
