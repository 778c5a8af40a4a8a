//! Draws shares against a count as an SVG.

use anyhow::Result;
use std::fmt::Write;
use std::path::Path;

const COLOURS: [&str; 2] = ["#3b6fc4", "#d9822b"];

pub struct Chart {
    pub title: &'static str,
    /// What is counted.
    pub across: &'static str,
    pub is_logarithmic: bool,
    pub lowest_percent: u32,
}

/// Curves of one name share a colour.
pub struct Curve {
    pub name: &'static str,
    /// Counts, rising, and shares.
    pub points: Vec<(f64, f64)>,
}

impl Chart {
    pub fn draw(&self, path: &Path, curves: &[Curve]) -> Result<()> {
        let longest = curves.iter().map(|curve| &curve.points).max_by_key(|points| points.len());
        let counts: Vec<_> = longest.into_iter().flatten().map(|(count, _)| *count).collect();
        let (first, last) = (counts[0], counts[counts.len() - 1]);
        let x = |count: f64| {
            70.0 + 470.0
                * if self.is_logarithmic {
                    (count / first).ln() / (last / first).ln()
                } else {
                    count / last
                }
        };
        let lowest = f64::from(self.lowest_percent) / 100.0;
        let y = |share: f64| 290.0 - 250.0 * (share - lowest) / (1.0 - lowest);

        let Self { title, across, .. } = self;
        let mut svg = format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="580" height="340" font-family="sans-serif" font-size="13"><rect width="580" height="340" fill="white"/><text x="70" y="22">{title}</text><text x="70" y="332">{across}</text>"#
        );
        for percent in (self.lowest_percent..=100).step_by(10) {
            let y = y(f64::from(percent) / 100.0);
            write!(
                svg,
                r##"<path d="M70 {y:.0}H540" stroke="#ddd"/><text x="60" y="{:.0}" text-anchor="end">{percent}%</text>"##,
                y + 4.0
            )?;
        }
        for &count in counts.iter().rev().step_by(counts.len().div_ceil(6)) {
            write!(
                svg,
                r#"<text x="{:.0}" y="310" text-anchor="middle">{count}</text>"#,
                x(count)
            )?;
        }
        let mut names: Vec<&&str> = Vec::new();
        for Curve { name, points } in curves {
            let known = names.iter().position(|known| *known == name);
            let colour = COLOURS[known.unwrap_or(names.len()) % COLOURS.len()];
            if known.is_none() {
                write!(
                    svg,
                    r#"<text x="{}" y="332" fill="{colour}">{name}</text>"#,
                    320 + 120 * names.len()
                )?;
                names.push(name);
            }
            let points: Vec<_> = points
                .iter()
                .map(|&(count, share)| format!("{:.1},{:.1}", x(count), y(share)))
                .collect();
            write!(
                svg,
                r#"<polyline points="{}" fill="none" stroke="{colour}" stroke-width="2"/>"#,
                points.join(" ")
            )?;
        }
        path.parent().map(std::fs::create_dir_all).transpose()?;
        Ok(std::fs::write(path, svg + "</svg>\n")?)
    }
}
