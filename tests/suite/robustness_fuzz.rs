//! Seeded damage to model files and Kaldi's files, which must give a value or an error.

use std::panic::{AssertUnwindSafe, catch_unwind};

use gmmvad::Model;
use gmmvad::kaldi::read_ark;
use gmmvad::model::BUNDLED;
use serde_json::{Value, json};

use crate::detect_support::{Random, generate_varied_signal};

/// One to three changes: a byte, a 32-bit field, a cut or a repeat.
fn corrupt_bytes(original: &[u8], random: &mut Random) -> Vec<u8> {
    const FIELDS: [u32; 8] = [0, 1, 0xffff, 0x7fff_ffff, 0x7f7f_ffff, 0x7f80_0000, 0x7fc0_0000, !0];
    let mut bytes = original.to_vec();
    for _ in 0..=random.generate_below(3) {
        let offset = random.generate_below(bytes.len() + 1);
        let end = bytes.len().min(offset + 4);
        match random.generate_below(8) {
            0 => bytes.truncate(offset),
            1 => drop(bytes.drain(offset..end)),
            2 => drop(bytes.splice(offset..offset, bytes[offset..end].to_vec())),
            3..=5 => {
                drop(bytes.splice(offset..end, FIELDS[random.generate_below(8)].to_le_bytes()))
            }
            _ => bytes
                .iter_mut()
                .skip(offset)
                .take(1)
                .for_each(|byte| *byte = random.generate_below(256) as u8),
        }
    }
    bytes
}

/// Runs `is_accepted` on every case. It must not panic, and must both accept and refuse some.
fn run_cases(cases: impl Iterator<Item = (String, Vec<u8>)>, is_accepted: impl Fn(&[u8]) -> bool) {
    let (mut outcomes, mut panicked) = ([0, 0], Vec::new());
    for (name, bytes) in cases {
        match catch_unwind(AssertUnwindSafe(|| is_accepted(&bytes))) {
            Ok(accepted) => outcomes[usize::from(accepted)] += 1,
            Err(_) => panicked.push(name),
        }
    }
    assert!(panicked.is_empty() && !outcomes.contains(&0), "{outcomes:?}, panics: {panicked:#?}");
}

/// A model file with a right length and checksum, so that damage reaches the parser.
fn build_model_file(file: &[u8], header: &[u8], arrays: &[u8]) -> Vec<u8> {
    let mut bytes = [&file[..12], &(header.len() as u32).to_le_bytes(), header, arrays].concat();
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

fn split_model_file(file: &[u8]) -> (&[u8], &[u8]) {
    file[16..file.len() - 4]
        .split_at(u32::from_le_bytes(*file[12..].first_chunk().unwrap()) as usize)
}

fn loads_and_detects(bytes: &[u8]) -> bool {
    let Ok(model) = Model::from_bytes(bytes, "damaged") else { return false };
    let segments =
        model.detect(&generate_varied_signal(1, 16_000, 0.25, true), 16_000).unwrap_or_default();
    assert!(
        segments.iter().all(|segment| 0.0 <= segment.start
            && segment.start < segment.end
            && segment.end <= 0.25)
    );
    true
}

/// The JSON pointer of every value that holds no other.
fn list_leaf_pointers(value: &Value, path: &str) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(key, child)| (key.clone(), child)).collect(),
        Value::Array(items) => {
            items.iter().enumerate().map(|(offset, child)| (offset.to_string(), child)).collect()
        }
        _ => return vec![path.to_owned()],
    };
    children
        .iter()
        .flat_map(|(key, child)| list_leaf_pointers(child, &format!("{path}/{key}")))
        .collect()
}

#[test]
fn every_field_of_a_model_takes_extreme_values() {
    let extremes =
        json!([0, 1, 2, -1, 1e-30, 0.4, 999, 100_000, 1e38, u32::MAX, u64::MAX, null, true, ""]);
    for name in BUNDLED {
        let file = Model::load(name).unwrap().to_bytes();
        let (header, arrays) = split_model_file(&file);
        let header: Value = serde_json::from_slice(header).unwrap();
        let paths = list_leaf_pointers(&header, "");
        let changes = paths
            .iter()
            .flat_map(|path| extremes.as_array().unwrap().iter().map(move |value| (path, value)));
        let cases = changes.map(|(path, value)| {
            let mut changed = header.clone();
            *changed.pointer_mut(path).unwrap() = value.clone();
            (
                format!("{name} {path} = {value}"),
                build_model_file(&file, changed.to_string().as_bytes(), arrays),
            )
        });
        run_cases(cases, loads_and_detects);
    }
}

#[test]
fn damaged_models_do_not_panic() {
    for name in BUNDLED {
        let file = Model::load(name).unwrap().to_bytes();
        let (header, arrays) = split_model_file(&file);
        let cases = (0..600).map(|seed| {
            let bytes = match seed % 2 {
                0 => build_model_file(&file, &corrupt_bytes(header, &mut Random(seed)), arrays),
                _ => build_model_file(&file, header, &corrupt_bytes(arrays, &mut Random(seed))),
            };
            (format!("{name}, seed {seed}"), bytes)
        });
        run_cases(cases, loads_and_detects);
    }
}

fn fuzz_file(original: &[u8], is_readable: impl Fn(&std::path::Path) -> bool) {
    let directory = tempfile::tempdir().unwrap();
    let is_accepted = |bytes: &[u8]| {
        let file = tempfile::NamedTempFile::new_in(&directory).unwrap();
        std::io::Write::write_all(&mut file.as_file(), bytes).unwrap();
        is_readable(file.path())
    };
    assert!(is_accepted(original));
    run_cases(
        (0..4000).map(|seed| (format!("seed {seed}"), corrupt_bytes(original, &mut Random(seed)))),
        is_accepted,
    );
}

#[test]
fn damaged_arks_do_not_panic() {
    let binary = [
        &b"a \0BFM \x04\x02\0\0\0\x04\x02\0\0\0"[..],
        &[63; 16],
        b"b \0BDV \x04\x01\0\0\0",
        &[63; 8],
    ];
    for ark in [&binary.concat()[..], b"a  [\n  1 2.5\n  -3 4e2 ]\nb  [ 1 0 1 ]\n"] {
        fuzz_file(ark, |path| read_ark(path).is_ok());
    }
}

#[test]
#[cfg(feature = "train")]
fn damaged_ubms_do_not_panic() {
    use gmmvad::kaldi::{read_ubm, write_ubm};

    let text = b"<FullGMM> \n<WEIGHTS>  [ 0.25 0.75 ]\n<MEANS_INVCOVARS>  [\n  1 2\n  -1 0.5 ]\n\
        <INV_COVARS> [\n2 \n0.5 1 ]\n[\n1 \n0 3 ]\n</FullGMM> ";
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    write_ubm(file.path(), &read_ubm(file.path()).unwrap()).unwrap();
    for ubm in [&text[..], &std::fs::read(&file).unwrap()] {
        fuzz_file(ubm, |path| read_ubm(path).is_ok());
    }
}
