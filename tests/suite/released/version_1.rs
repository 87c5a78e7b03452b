//! Files in format version 1 open, and give the outputs that their release gave.

use std::path::Path;
use std::process::Command;
use std::{env, fs, iter};

use super::get_released_path;

/// Covers the rounding differences between instruction sets, and the printed precision.
const TOLERANCE: f64 = 1e-3;

fn are_tokens_equal(expected: &str, actual: &str) -> bool {
    expected == actual
        || matches!((expected.parse::<f64>(), actual.parse::<f64>()), (Ok(expected), Ok(actual))
            if (expected - actual).abs() <= TOLERANCE * expected.abs().max(1.0))
}

fn assert_text_matches(name: &Path, expected: &str, actual: &str) {
    assert_eq!(expected.lines().count(), actual.lines().count(), "{}", name.display());
    for (expected_line, actual_line) in iter::zip(expected.lines(), actual.lines()) {
        let [expected, actual] =
            [expected_line, actual_line].map(|line| line.split([',', ' ']).collect::<Vec<_>>());
        assert!(
            expected.len() == actual.len()
                && iter::zip(expected, actual).all(|(a, b)| are_tokens_equal(a, b)),
            "{}: expected {expected_line:?}, got {actual_line:?}",
            name.display()
        );
    }
}

/// Whether `actual` has every value of `expected`. A later release may add keys.
fn contains_values(expected: &toml::Value, actual: &toml::Value) -> bool {
    match (expected, actual) {
        (toml::Value::Table(expected), toml::Value::Table(actual)) => expected
            .iter()
            .all(|(key, value)| actual.get(key).is_some_and(|other| contains_values(value, other))),
        (toml::Value::Array(expected), toml::Value::Array(actual)) => {
            expected.len() == actual.len()
                && iter::zip(expected, actual).all(|(a, b)| contains_values(a, b))
        }
        _ => expected == actual,
    }
}

#[test]
fn version_1_files_give_the_released_outputs() {
    let output_directory = tempfile::tempdir().unwrap();
    let binary_directory = Path::new(env!("CARGO_BIN_EXE_gmmvad")).parent().unwrap();
    let output = Command::new(get_released_path("v1/replay.sh"))
        .arg(output_directory.path())
        .env("PATH", format!("{}:{}", binary_directory.display(), env::var("PATH").unwrap()))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let expected_directory = get_released_path("v1/expected");
    let mut file_count = 0;
    for entry in walkdir::WalkDir::new(&expected_directory) {
        let path = entry.unwrap().into_path();
        if path.is_dir() {
            continue;
        }
        let name = path.strip_prefix(&expected_directory).unwrap();
        let [expected, actual] = [&path, &output_directory.path().join(name)]
            .map(|path| fs::read_to_string(path).unwrap());
        if path.extension().unwrap() == "toml" {
            let [expected, actual] = [expected, actual].map(|text| toml::from_str(&text).unwrap());
            assert!(contains_values(&expected, &actual), "{}: got {actual}", name.display());
        } else {
            assert_text_matches(name, &expected, &actual);
        }
        file_count += 1;
    }
    assert_eq!(file_count, 35);
}
