//! What users of a release rely on: its files, options, preset keys and documented API.

mod documented_api;
mod snapshots;
mod version_1;

use std::path::{Path, PathBuf};

fn get_released_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released").join(name)
}
