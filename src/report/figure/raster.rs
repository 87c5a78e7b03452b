//! Bitmaps, and PNG output.

use super::text::{measure_text_width, rasterize_text};
use super::{Color, FOREGROUND, Figure, Rect, Shape, WHITE, blend_colors};

/// Iterates in row-major order.
fn iter_positions(rect: Rect) -> impl Iterator<Item = (usize, usize)> {
    (rect.y..rect.get_bottom()).flat_map(move |y| (rect.x..rect.get_right()).map(move |x| (x, y)))
}

impl Figure {
    /// `get_color` takes x and y relative to the top left corner of `rect`.
    pub fn draw_bitmap(&mut self, rect: Rect, get_color: impl Fn(usize, usize) -> Color) {
        let pixels = iter_positions(rect).map(|(x, y)| get_color(x - rect.x, y - rect.y));
        self.shapes.push(Shape::Bitmap(rect, pixels.collect()));
    }

    pub fn to_png(&self) -> Vec<u8> {
        let mut canvas = vec![WHITE; self.width * self.height];
        let mut set_pixel = |(x, y): (usize, usize), color: Color, opacity: f32| {
            if x < self.width && y < self.height {
                let pixel = &mut canvas[y * self.width + x];
                *pixel = if opacity < 1.0 { blend_colors(*pixel, color, opacity) } else { color };
            }
        };
        for shape in &self.shapes {
            match shape {
                Shape::Rects(rects, color) => {
                    let positions = rects.iter().copied().flat_map(iter_positions);
                    positions.for_each(|position| set_pixel(position, *color, 1.0));
                }
                Shape::Bitmap(rect, pixels) => {
                    let pixels = iter_positions(*rect).zip(pixels);
                    pixels.for_each(|(position, &color)| set_pixel(position, color, 1.0));
                }
                Shape::Text { x, baseline, anchor, text, .. } => {
                    let left = x.saturating_sub(measure_text_width(text) * *anchor as usize / 2);
                    rasterize_text(text, left, *baseline, |position, coverage| {
                        set_pixel(position, FOREGROUND, coverage);
                    });
                }
            }
        }
        encode_png(self.width, self.height, &canvas)
    }
}

pub(super) fn encode_png(width: usize, height: usize, pixels: &[Color]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width as u32, height as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    encoder
        .write_header()
        .and_then(|mut writer| writer.write_image_data(pixels.as_flattened()))
        .expect("there are width x height pixels, and writing to memory cannot fail");
    bytes
}
