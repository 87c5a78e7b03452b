//! Snapshots of the commands' options and of the preset keys.

use std::collections::BTreeSet;
use std::fs;

use gmmvad::train::{PRESETS, Preset};
use serde_json::Value;

use super::get_released_path;

/// Asserts that the snapshot `name` has exactly the lines `actual`.
fn assert_snapshot(name: &str, actual: &BTreeSet<String>) {
    let path = get_released_path(name);
    let mut expected: BTreeSet<String> =
        fs::read_to_string(&path).unwrap().lines().map(str::to_owned).collect();
    if std::env::var_os("GMMVAD_EXTEND_SNAPSHOTS").is_some() {
        expected.extend(actual.iter().cloned());
        fs::write(&path, expected.iter().flat_map(|line| [line, "\n"]).collect::<String>())
            .unwrap();
    }
    let removed: Vec<_> = expected.difference(actual).collect();
    assert!(removed.is_empty(), "{name}: released entries were removed or changed: {removed:#?}");
    let added: Vec<_> = actual.difference(&expected).collect();
    assert!(added.is_empty(), "{name}: run with GMMVAD_EXTEND_SNAPSHOTS=1 to add {added:#?}");
}

/// Adds a line for each argument of `command` and its subcommands, and for each possible value.
fn collect_options(command: &clap::Command, prefix: &str, lines: &mut BTreeSet<String>) {
    let prefix = format!("{prefix}{}", command.get_name());
    lines.insert(prefix.clone());
    for argument in command.get_arguments() {
        let name = match (argument.get_long(), argument.get_index()) {
            (Some("help"), _) => continue,
            (Some(long), _) => format!("{prefix} --{long}"),
            (None, index) => format!("{prefix} <{}>", index.unwrap()),
        };
        let mut line = name.clone();
        line.extend(argument.get_short().map(|short| format!(" -{short}")));
        line += &format!(" values={}", argument.get_num_args().unwrap());
        line.extend(argument.get_value_delimiter().map(|comma| format!(" delimiter={comma}")));
        if argument.get_action().takes_values() {
            let defaults = argument.get_default_values().iter();
            line.extend(defaults.map(|value| format!(" default={}", value.display())));
            let values = argument.get_possible_values();
            lines.extend(values.iter().map(|value| format!("{name}={}", value.get_name())));
        }
        lines.insert(line + if argument.is_required_set() { " required" } else { "" });
    }
    for subcommand in command.get_subcommands().filter(|child| child.get_name() != "help") {
        collect_options(subcommand, &format!("{prefix} "), lines);
    }
}

#[test]
fn options_match_the_snapshot() {
    let (mut command, mut lines) = (gmmvad::cli::build_command(), BTreeSet::new());
    command.build();
    collect_options(&command, "", &mut lines);
    assert_snapshot("options.txt", &lines);
}

fn collect_keys(value: &Value, prefix: &str, keys: &mut BTreeSet<String>) {
    match value {
        Value::Object(table) => {
            for (key, child) in table {
                let path = format!("{prefix}{key}");
                collect_keys(child, &format!("{path}."), keys);
                keys.insert(path);
            }
        }
        Value::Array(items) => items.iter().for_each(|item| collect_keys(item, prefix, keys)),
        _ => {}
    }
}

#[test]
fn preset_keys_match_the_snapshot() {
    let mut keys = BTreeSet::new();
    for name in PRESETS {
        // JSON, unlike TOML, keeps the keys whose value is unset.
        collect_keys(&serde_json::to_value(Preset::load(name).unwrap()).unwrap(), "", &mut keys);
    }
    assert_snapshot("preset-keys.txt", &keys);
}
