//! SVG output, as a file or inline in the HTML report.

use std::fmt::Display;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::raster::encode_png;
use super::text::FONT_SIZE;
use super::{Color, FOREGROUND, Figure, Rect, Shape};
use crate::report::escape_html;

/// A polyline with a tooltip and a legend entry. Only the HTML report has lines.
pub struct Line<'a> {
    pub name: &'a str,
    pub color: Color,
    /// The value of `stroke-dasharray`.
    pub dash_array: &'static str,
    pub points: Vec<(f64, f64)>,
    pub has_markers: bool,
}

impl Line<'_> {
    fn format_stroke(&self) -> String {
        let (color, dash_array) = (format_color(self.color), self.dash_array);
        format!(r#"class="line" stroke="{color}" stroke-dasharray="{dash_array}""#)
    }

    fn to_svg(&self) -> String {
        let (stroke, name) = (self.format_stroke(), escape_html(self.name));
        let points: String = self.points.iter().map(|(x, y)| format!("{x:.1},{y:.1} ")).collect();
        let mut svg =
            format!("<polyline {stroke} points=\"{points}\"><title>{name}</title></polyline>\n");
        let color = format_color(self.color);
        for (x, y) in self.points.iter().filter(|_| self.has_markers) {
            svg += &format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="3.5" fill="{color}"/>"#);
        }
        svg
    }
}

impl Figure {
    pub fn to_svg(&self) -> String {
        let Self { width, height, .. } = self;
        let shapes: String = self.shapes.iter().map(format_shape).collect();
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" xmlns:xlink=\"http://www.w3.org/1999/xlink\" \
             width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" fill=\"{}\" \
             font-family=\"DejaVu Sans, Verdana, sans-serif\" font-size=\"{FONT_SIZE}\">\n\
             <rect width=\"{width}\" height=\"{height}\" fill=\"white\"/>\n{shapes}</svg>\n",
            format_color(FOREGROUND)
        )
    }
}

impl Figure<f64> {
    /// Returns a `<figure>` element. `label` is the accessible name of the image, and `lines` are
    /// drawn over the shapes, clipped to their rectangle.
    pub fn to_html(
        &self,
        caption_html: &str,
        label: &str,
        lines: Option<(Rect<f64>, &[Line])>,
    ) -> String {
        let mut content: String = self.shapes.iter().map(format_shape).collect();
        let mut legend = String::new();
        if let Some((Rect { x, y, width, height }, lines)) = lines {
            content += &format!(
                "<svg x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" \
                 viewBox=\"{x} {y} {width} {height}\">\n{}</svg>",
                lines.iter().map(Line::to_svg).collect::<String>()
            );
            legend =
                format_stroke_legend(lines.iter().map(|line| (line.name, line.format_stroke())));
        }
        let (width, height, label) = (self.width, self.height, escape_html(label));
        format!(
            "<figure><figcaption>{caption_html}</figcaption>\n\
             <svg viewBox=\"0 0 {width} {height}\" role=\"img\" aria-label=\"{label}\">\n\
             {content}</svg>\n{legend}</figure>\n"
        )
    }
}

/// Returns an HTML legend with a solid swatch for each name and color.
pub fn format_legend(entries: &[(&str, Color)]) -> String {
    let format_stroke = |color| format!(r#"stroke="{}" stroke-width="8""#, format_color(color));
    format_stroke_legend(entries.iter().map(|&(name, color)| (name, format_stroke(color))))
}

/// Each entry is a name and the stroke attributes of its swatch.
fn format_stroke_legend<'a>(entries: impl Iterator<Item = (&'a str, String)>) -> String {
    let items = entries.map(|(name, stroke)| {
        let name = escape_html(name);
        format!(r#"<li><svg viewBox="0 0 24 8"><path {stroke} d="M0 4H24"/></svg>{name}</li>"#)
    });
    format!("<ul class=\"legend\">{}</ul>", items.collect::<String>())
}

fn format_color([red, green, blue]: Color) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

fn format_shape<T: Display>(shape: &Shape<T>) -> String {
    match shape {
        Shape::Rects(rects, color) => {
            let format_outline = |Rect { x, y, width, height }: &Rect<T>| {
                format!("M{x} {y}h{width}v{height}h-{width}z")
            };
            let path: String = rects.iter().map(format_outline).collect();
            format!("<path fill=\"{}\" d=\"{path}\"/>\n", format_color(*color))
        }
        Shape::Bitmap(Rect { x, y, width, height }, pixels) => format!(
            "<image x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" \
             xlink:href=\"data:image/png;base64,{}\"/>\n",
            BASE64_STANDARD.encode(encode_png(*width, *height, pixels))
        ),
        Shape::Text { x, baseline, anchor, text, css_class } => format!(
            "<text{} x=\"{x}\" y=\"{baseline}\" text-anchor=\"{}\">{}</text>\n",
            css_class.map_or_default(|name| format!(" class=\"{name}\"")),
            ["start", "middle", "end"][*anchor as usize],
            escape_html(text)
        ),
    }
}
