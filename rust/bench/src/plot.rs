//! Draws accuracy against labels as an SVG.

use anyhow::Result;
use std::fmt::Write;
use std::path::Path;

const COLOURS: [&str; 2] = ["#3b6fc4", "#d9822b"];

pub struct Curve {
    pub name: &'static str,
    /// Labels, rising, and accuracy.
    pub points: Vec<(f64, f64)>,
}

pub fn draw(path: &Path, curves: &[Curve]) -> Result<()> {
    let sizes: Vec<_> = curves[0].points.iter().map(|(labels, _)| *labels).collect();
    let x = |labels: f64| {
        70.0 + 480.0 * (labels / sizes[0]).ln() / (sizes[sizes.len() - 1] / sizes[0]).ln()
    };
    let y = |accuracy: f64| 290.0 - 500.0 * (accuracy - 0.5);
    let mut svg = String::from(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="580" height="340" font-family="sans-serif" font-size="13">"#,
    );
    svg += r#"<rect width="580" height="340" fill="white"/><text x="70" y="22">Held-out accuracy (scripted labels, 10% wrong, so 90% is the most)</text>"#;
    for percent in (50..=100).step_by(10) {
        let y = y(f64::from(percent) / 100.0);
        write!(
            svg,
            r##"<path d="M70 {y:.0}H550" stroke="#ddd"/><text x="60" y="{:.0}" text-anchor="end">{percent}%</text>"##,
            y + 4.0
        )?;
    }
    for &labels in &sizes {
        write!(svg, r#"<text x="{:.0}" y="310" text-anchor="middle">{labels}</text>"#, x(labels))?;
    }
    svg += r#"<text x="310" y="330" text-anchor="middle">labels fitted on</text>"#;
    for (index, (curve, colour)) in curves.iter().zip(COLOURS).enumerate() {
        let points: Vec<_> = curve
            .points
            .iter()
            .map(|&(labels, accuracy)| format!("{:.1},{:.1}", x(labels), y(accuracy)))
            .collect();
        write!(
            svg,
            r#"<polyline points="{}" fill="none" stroke="{colour}" stroke-width="2.5"/>"#,
            points.join(" ")
        )?;
        write!(
            svg,
            r#"<text x="450" y="{}" fill="{colour}">{}</text>"#,
            260 + 18 * index,
            curve.name
        )?;
    }
    path.parent().map(std::fs::create_dir_all).transpose()?;
    Ok(std::fs::write(path, svg + "</svg>\n")?)
}
