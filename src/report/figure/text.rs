//! Measuring and rasterising text in the embedded font.

use std::sync::LazyLock;

use ab_glyph::{Font, FontRef, PxScale, ScaleFont, point};

/// The font size in pixels per em.
pub(super) const FONT_SIZE: f32 = 13.0;

static FONT: LazyLock<FontRef> = LazyLock::new(|| {
    FontRef::try_from_slice(dejavu::sans::regular()).expect("the embedded font is valid")
});

fn get_scaled_font() -> impl ScaleFont<&'static FontRef<'static>> {
    let height_per_em = FONT.height_unscaled() / FONT.units_per_em().unwrap_or(2048.0);
    (&*FONT).into_scaled(PxScale::from(FONT_SIZE * height_per_em))
}

/// Returns the width of `text` in pixels.
pub fn measure_text_width(text: &str) -> usize {
    let font = get_scaled_font();
    let advances = text.chars().map(|character| font.h_advance(font.glyph_id(character)));
    advances.sum::<f32>().ceil() as usize
}

/// Returns `text`, or its longest prefix that fits `max_width` pixels with an ellipsis.
pub fn truncate_text(text: &str, max_width: usize) -> String {
    if measure_text_width(text) <= max_width {
        return text.to_owned();
    }
    let prefixes = text.char_indices().map(|(end, _)| format!("{}…", &text[..end]));
    prefixes.take_while(|prefix| measure_text_width(prefix) <= max_width).last().unwrap_or_default()
}

/// Calls `set_pixel` with the position and the coverage, from 0 to 1, of each pixel of `text`.
pub(super) fn rasterize_text(
    text: &str,
    left: usize,
    baseline: usize,
    mut set_pixel: impl FnMut((usize, usize), f32),
) {
    let (font, mut cursor_x) = (get_scaled_font(), left as f32);
    for character in text.chars() {
        let mut glyph = font.scaled_glyph(character);
        glyph.position = point(cursor_x, baseline as f32);
        cursor_x += font.h_advance(glyph.id);
        if let Some(outline) = font.outline_glyph(glyph) {
            let origin = outline.px_bounds().min;
            outline.draw(|x, y, coverage| {
                let position = ((origin.x + x as f32) as usize, (origin.y + y as f32) as usize);
                set_pixel(position, coverage);
            });
        }
    }
}
