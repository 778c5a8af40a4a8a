//! Draws the figures named `CURVE@COUNT` as an SVG: the median over the seeds, in a band of their range.

use crate::figures::Summaries;
use anyhow::Result;
use kuva::prelude::{Layout, LinePlot, Plot, TickFormat};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

const COLOURS: [&str; 2] = ["#3b6fc4", "#d9822b"];

pub struct Chart {
    pub title: &'static str,
    pub x_label: &'static str,
    /// Each `CURVE`, and its name in the legend.
    pub curves: [(&'static str, &'static str); 2],
}

impl Chart {
    pub fn draw(&self, path: &Path, summaries: &Summaries) -> Result<()> {
        let lines = self.curves.iter().zip(COLOURS).map(|(&(curve, legend), colour)| {
            let count = |key: &str| key.strip_prefix(curve)?.strip_prefix('@')?.parse().ok();
            let points: BTreeMap<u32, _> =
                summaries.iter().filter_map(|(key, it)| Some((count(key)?, it))).collect();
            let line = LinePlot::new().with_color(colour).with_legend(legend);
            line.with_data(points.iter().map(|(&count, share)| (count, share.median)))
                .with_band(points.values().map(|it| it.min), points.values().map(|it| it.max))
        });
        let plots: Vec<_> = lines.map(Plot::Line).collect();
        let layout = Layout::auto_from_plots(&plots)
            .with_title(self.title)
            .with_x_label(self.x_label)
            .with_x_tick_format(TickFormat::Integer)
            .with_y_label("median and range over the seeds")
            .with_y_axis_min(0.0)
            .with_y_axis_max(1.0)
            .with_y_tick_format(TickFormat::Custom(Arc::new(|it| format!("{:.0}%", 100.0 * it))));
        path.parent().map(std::fs::create_dir_all).transpose()?;
        Ok(std::fs::write(path, kuva::render_to_svg(plots, layout))?)
    }
}
