//! Bar charts of ratios as SVG. Bars start at 1, on a logarithmic scale.

use std::fmt::Write;

pub struct Panel {
    pub title: String,
    pub bars: Vec<(String, f64)>,
}

const COLUMN: f64 = 300.0;
const ROW: f64 = 16.0;
/// Where in a column the bars start, and the length of a ratio of 2.
const AXIS: f64 = 105.0;
const OCTAVE: f64 = 50.0;

pub fn draw(title: &str, columns: &[Vec<Panel>]) -> String {
    let mut body = String::new();
    let mut height = 0f64;
    for (panels, column) in columns.iter().zip(0..) {
        let left = f64::from(column) * COLUMN;
        let mut y = 3.5 * ROW;
        for panel in panels {
            y = panel.draw(&mut body, left, y).unwrap() + 2.0 * ROW;
        }
        height = height.max(y - ROW);
    }
    let width = columns.len() as f64 * COLUMN;
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="11">
<title>{title}</title>
<rect width="{width}" height="{height}" fill="#fff"/>
<text x="12" y="26" font-size="15" font-weight="bold">{title}</text>
{body}</svg>
"##
    )
}

impl Panel {
    /// Gives where it ends.
    fn draw(&self, out: &mut String, left: f64, top: f64) -> Result<f64, std::fmt::Error> {
        let axis = left + AXIS;
        let bottom = top + ROW * (self.bars.len() as f64 + 0.5);
        writeln!(
            out,
            r#"<text x="{}" y="{top}" font-weight="bold">{}</text>"#,
            left + 12.0,
            self.title
        )?;
        for ((label, ratio), row) in self.bars.iter().zip(1..) {
            let y = top + ROW * f64::from(row);
            let length = OCTAVE * ratio.log2();
            let colour = if *ratio < 1.0 { "#c8553d" } else { "#2f6db5" };
            let start = axis + length.min(0.0);
            let end = axis + length.max(0.0);
            writeln!(
                out,
                r#"<text x="{}" y="{y}" text-anchor="end">{label}</text>"#,
                axis - 12.0
            )?;
            writeln!(
                out,
                r#"<path d="M{start:.1} {}H{end:.1}" stroke="{colour}" stroke-width="11"/>"#,
                y - 4.0
            )?;
            writeln!(
                out,
                r##"<text x="{:.1}" y="{y}" fill="#555">{ratio:.2}</text>"##,
                end + 4.0
            )?;
        }
        writeln!(
            out,
            r##"<path d="M{axis} {}V{bottom}" stroke="#888"/>"##,
            top + 4.0
        )?;
        Ok(bottom)
    }
}
