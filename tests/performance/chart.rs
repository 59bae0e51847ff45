//! Bar charts of ratios as SVG. Bars start at 1, on a logarithmic scale.

use askama::Template;
use clcgen::base::text::rendered;

pub struct Panel {
    pub title: String,
    pub bars: Vec<(String, f64)>,
}

const COLUMN: f64 = 300.0;
const ROW: f64 = 16.0;
/// Where in a column the bars start, and the length of a ratio of 2.
const AXIS: f64 = 105.0;
const OCTAVE: f64 = 50.0;

#[derive(Template)]
#[template(path = "../tests/performance/chart.svg", escape = "html")]
struct Chart<'a> {
    title: &'a str,
    width: f64,
    height: f64,
    panels: Vec<Placed<'a>>,
}

struct Placed<'a> {
    title: &'a str,
    left: f64,
    axis: f64,
    top: f64,
    bottom: f64,
    bars: Vec<Bar<'a>>,
}

struct Bar<'a> {
    label: &'a str,
    ratio: f64,
    colour: &'static str,
    y: f64,
    start: f64,
    end: f64,
}

pub fn draw(title: &str, columns: &[Vec<Panel>]) -> String {
    let mut panels = Vec::new();
    for (column, at) in columns.iter().zip(0..) {
        let mut top = 3.5 * ROW;
        for panel in column {
            let placed = place(panel, f64::from(at) * COLUMN, top);
            top = placed.bottom + 2.0 * ROW;
            panels.push(placed);
        }
    }
    rendered(&Chart {
        title,
        width: columns.len() as f64 * COLUMN,
        height: panels
            .iter()
            .map(|panel| panel.bottom + ROW)
            .fold(0.0, f64::max),
        panels,
    })
}

fn place(panel: &Panel, left: f64, top: f64) -> Placed<'_> {
    let axis = left + AXIS;
    let bars = panel.bars.iter().zip(1..).map(|((label, ratio), row)| Bar {
        label,
        ratio: *ratio,
        colour: if *ratio < 1.0 { "#c8553d" } else { "#2f6db5" },
        y: top + ROW * f64::from(row),
        start: axis + OCTAVE * ratio.log2().min(0.0),
        end: axis + OCTAVE * ratio.log2().max(0.0),
    });
    Placed {
        title: &panel.title,
        left,
        axis,
        top,
        bottom: top + ROW * (panel.bars.len() as f64 + 0.5),
        bars: bars.collect(),
    }
}
