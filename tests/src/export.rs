//! Export presets.

use std::path::Path;

/// Gives the project one preset, named "Game". `options` are lines of `export_presets.cfg`.
pub fn write_preset(project: &Path, platform: &str, template: &str, options: &str) {
    let template = template.replace('\\', "/");
    let preset = format!(
        r#"[preset.0]
name="Game"
platform="{platform}"
runnable=true
export_filter="all_resources"
include_filter=""
exclude_filter=""
export_path=""
[preset.0.options]
custom_template/release="{template}"
{options}
"#
    );
    std::fs::write(project.join("export_presets.cfg"), preset).unwrap();
}
