//! The ray sensor against the same rays cast from GDScript.

use crate::engine::Engine;
use crate::figures::Figures;
use anyhow::{Result, ensure};

pub fn measure(seed: u64) -> Result<Figures> {
    let timings = Engine::new("first_agent", seed)?.script("time_rays.gd", &seed.to_string())?;
    let (mut figures, mut least) = (Figures::new(), f64::INFINITY);
    for space in ["2d", "3d"] {
        let number = |key: &str| timings.number(&format!("{key}_{space}"));
        ensure!(number("largest_gap")? < 1e-3, "the two saw different things in {space}");
        for key in ["sensor_us", "script_us", "hit_share"] {
            figures.insert(format!("{key}_{space}"), number(key)?);
        }
        let speedup = number("script_us")? / number("sensor_us")?;
        figures.insert(format!("sensor_speedup_{space}"), speedup);
        least = least.min(speedup);
    }
    figures.insert("worst_sensor_speedup".into(), least);
    Ok(figures)
}
