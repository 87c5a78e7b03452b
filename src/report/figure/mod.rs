//! The drawing model of plots, charts and timelines: rectangles, bitmaps and text.
//!
//! A `Figure<usize>` is aligned to pixels, and is written as a PNG or SVG file. A `Figure<f64>` is
//! scalable, and is written as inline SVG for the HTML report.
//!
//! plotters does not fit: its SVG has no tooltips or accessible names, and embeds bitmaps only through
//! the `image` crate.

pub(super) mod axis;
mod raster;
mod svg;
mod text;

use std::ops::Add;

pub(super) use svg::{Line, format_legend};
pub(super) use text::{measure_text_width, truncate_text};

/// Red, green and blue.
pub(super) type Color = [u8; 3];

pub(super) const WHITE: Color = [255; 3];
pub(super) const FOREGROUND: Color = [34; 3];

/// Interpolates linearly from `from`, at a `fraction` of 0, to `to`.
pub(super) fn blend_colors(from: Color, to: Color, fraction: f32) -> Color {
    std::array::from_fn(|index| {
        (f32::from(from[index]) * (1.0 - fraction) + f32::from(to[index]) * fraction).round() as u8
    })
}

/// A rectangle. `x` and `y` are its top left corner, and `y` increases downwards.
#[derive(Debug, Clone, Copy)]
pub(super) struct Rect<T = usize> {
    pub x: T,
    pub y: T,
    pub width: T,
    pub height: T,
}

impl<T: Add<Output = T>> Rect<T> {
    pub fn new(x: T, y: T, width: T, height: T) -> Self {
        Self { x, y, width, height }
    }

    pub fn get_right(self) -> T {
        self.x + self.width
    }

    pub fn get_bottom(self) -> T {
        self.y + self.height
    }
}

/// Horizontal alignment relative to x.
#[derive(Debug, Clone, Copy)]
pub(super) enum Anchor {
    Start,
    Middle,
    End,
}

#[derive(Debug)]
enum Shape<T> {
    Rects(Vec<Rect<T>>, Color),
    Bitmap(Rect, Vec<Color>),
    Text { x: T, baseline: T, anchor: Anchor, text: String, css_class: Option<&'static str> },
}

/// Shapes in drawing order.
#[derive(Debug)]
pub(super) struct Figure<T = usize> {
    pub width: T,
    pub height: T,
    shapes: Vec<Shape<T>>,
}

impl<T: Add<Output = T> + From<u8> + PartialOrd> Figure<T> {
    pub fn new(width: T, height: T) -> Self {
        Self { width, height, shapes: Vec::new() }
    }

    pub fn fill_rects(&mut self, rects: impl IntoIterator<Item = Rect<T>>, color: Color) {
        let rects = rects.into_iter().filter(|rect| rect.height > T::from(0));
        self.shapes.push(Shape::Rects(rects.collect(), color));
    }

    /// Draws one line of text, centred vertically on `y`.
    pub fn draw_text(&mut self, x: T, y: T, anchor: Anchor, text: &str) {
        self.draw_styled_text(x, y, anchor, text, None);
    }

    /// As `draw_text`, with a class of `style.css`, which applies only in the HTML report.
    pub fn draw_styled_text(
        &mut self,
        x: T,
        y: T,
        anchor: Anchor,
        text: &str,
        css_class: Option<&'static str>,
    ) {
        let text = text.replace(char::is_control, " ");
        self.shapes.push(Shape::Text { x, baseline: y + T::from(5), anchor, text, css_class });
    }
}
