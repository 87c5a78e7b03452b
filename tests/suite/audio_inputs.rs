//! Directories, lists and wav.scp files, and the ids that they give.

use std::fs;
use std::path::{Component, Path, PathBuf};

use gmmvad::audio::*;
use proptest::prelude::*;
use tempfile::TempDir;

use crate::audio_support::{build_wav, decode_source};
use crate::common::create_proptest_config;

/// A directory with these names and contents.
fn create_files(files: &[(&str, &str)]) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    root
}

fn collect_ids(root: &Path, arguments: &[&str]) -> Result<Vec<String>, AudioError> {
    let arguments: Vec<PathBuf> =
        arguments.iter().map(|&arg| if arg == "-" { arg.into() } else { root.join(arg) }).collect();
    Ok(collect_inputs(&arguments)?.into_iter().map(|input| input.id).collect())
}

#[cfg(unix)]
#[test]
fn directories_are_searched_in_order_through_links_but_not_loops() {
    use std::os::unix::fs::symlink;

    let names = ["in/b.WAV", "in/a/c.flac", "in/._b.wav", "in/.git/d.wav", "in/e.lab", "far/f.mp3"];
    let root = create_files(&names.map(|name| (name, "")));
    for (target, link) in [("../far", "in/link"), (".", "in/loop"), ("gone", "in/z.wav")] {
        symlink(target, root.path().join(link)).unwrap();
    }
    assert_eq!(collect_ids(root.path(), &["in"]).unwrap(), ["c", "b", "f", "z"]);
}

#[test]
fn shared_stems_get_directories_then_extensions_then_numbers() {
    for (arguments, expected) in [
        (&["a/x.wav", "y.wav", "b/x.wav"][..], &["a-x", "y", "b-x"][..]),
        (&["a/d/x.wav", "b/d/x.wav"], &["a-d-x", "b-d-x"]),
        (&["a/x.wav", "a/x.mp3", "b/x.wav"], &["a-x-wav", "a-x-mp3", "b-x"]),
        (&["a/x.wav", "b/x.wav", "a-x.wav"], &["a-x-2", "b-x", "a-x"]),
        (&["x.wav", "a/../x.wav"], &["x", "x-2"]),
        (&["stdin.wav", "-"], &["stdin-2", "stdin"]),
    ] {
        assert_eq!(collect_ids(Path::new("/recordings"), arguments).unwrap(), expected);
    }
}

#[test]
fn lists_keep_their_order_and_their_missing_files() {
    let list = "\u{feff}# calls\r\n\r\n  b c.wav \r\n\"gone.wav\"\r\n#1.wav\r\nmore\r\n";
    let root = create_files(&[("all.TXT", list), ("b c.wav", ""), ("more/a.ogg", "")]);
    assert_eq!(collect_ids(root.path(), &["all.TXT"]).unwrap(), ["b c", "gone", "#1", "a"]);
    let first = collect_inputs(&[root.path().join("all.TXT")]).unwrap().remove(0);
    assert_eq!(first.source, Source::File(root.path().join("b c.wav")));
}

#[test]
fn a_wav_scp_holds_files_commands_and_archives() {
    let scp = "one\t/a b.wav\r\n../two sox x.sph -t wav - |\nthree all.ark:6\n";
    let root = create_files(&[("wav.scp", scp)]);
    let clip = build_wav(1, 1, 8000, 8, 2000, &[0xc0; 2000]);
    fs::write(root.path().join("all.ark"), [b"three ", &clip[..], b"four ", &clip].concat())
        .unwrap();
    let inputs = collect_inputs(&[root.path().to_owned()]).unwrap();
    assert_eq!(inputs[0], Input { id: "one".into(), source: Source::File("/a b.wav".into()) });
    assert_eq!(inputs[1].source, Source::Command("sox x.sph -t wav -".into()));
    assert_eq!(decode_source(&inputs[2].source, &Default::default()).unwrap().samples, [0.5; 2000]);
}

#[test]
fn unusable_lists_are_named_with_the_line() {
    let root = create_files(&[
        ("bare.scp", "a a.wav\n\nb.wav\n"),
        ("twice.scp", "a a.wav\na b.wav\n"),
        ("good.scp", "a a.wav\n"),
        ("docs/notes.md", ""),
    ]);
    for (arguments, expected) in [
        (&["bare.scp"][..], "bare.scp: line 3"),
        (&["twice.scp"], "twice.scp: line 2: line 1"),
        (&["good.scp", "good.scp"], "has the id a"),
        (&["docs"], "docs: no audio"),
        (&["gone.lst"], "gone.lst"),
    ] {
        let message = collect_ids(root.path(), arguments).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn file_names_differ_for_all_short_ids() {
    let mut ids = vec![String::new()];
    for _ in 0..6 {
        ids = ids
            .iter()
            .flat_map(|id| ["", "/", ".", "%", "2", "F"].map(|c| format!("{id}{c}")))
            .collect();
        ids.sort();
        ids.dedup();
    }
    let names: std::collections::HashSet<_> = ids.iter().map(|id| encode_file_name(id)).collect();
    assert_eq!(names.len(), ids.len());
}

proptest! {
    #![proptest_config(create_proptest_config(200))]

    #[test]
    fn a_file_name_stays_in_its_directory(id in "[./\\\\%2a\u{0}é]{1,3}|[./é]{90,300}") {
        let name = encode_file_name(&id);
        let parts: Vec<_> = Path::new(&name).components().collect();
        prop_assert_eq!(parts, [Component::Normal(name.as_ref())]);
        prop_assert!(name.len() < 220 && !name.contains('\0'));
    }
}
