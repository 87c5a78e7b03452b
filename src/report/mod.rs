//! Tables for the terminal and for papers, and the self-contained HTML report.

mod chart;
mod confusion;
mod evaluation;
mod figure;
mod page;
pub mod plot;
mod table;
mod timeline;

pub use confusion::ConfusionSet;
pub use evaluation::{build_evaluation_json, build_evaluation_table, format_evaluation_caption};
pub use page::Report;
pub use table::{Cell, Table, TableFormat};

/// Escapes `text` for HTML and SVG content and double-quoted attributes.
fn escape_html(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
