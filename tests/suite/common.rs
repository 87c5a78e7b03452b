//! Helpers that the integration tests share.

use std::path::{Path, PathBuf};

/// A path inside the `shared` directory beside the repository. Tests that use it are `#[ignore]`.
pub fn get_shared_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared").join(path)
}

/// The built `gmmvad` command.
#[cfg(feature = "cli")]
pub fn create_command() -> assert_cmd::Command {
    assert_cmd::Command::new(env!("CARGO_BIN_EXE_gmmvad"))
}

/// Property test settings: a fixed seed, and no files left behind.
pub fn create_proptest_config(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
