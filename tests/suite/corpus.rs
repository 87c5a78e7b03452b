//! Reading and splitting corpora. No audio is decoded, so the files are empty.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use gmmvad::corpus::{Dataset, Part};

use crate::common::get_shared_path;

fn create_directory(files: &[(&str, &str)]) -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| write_file(&root.path().join(name), text));
    root
}

fn write_file(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn list_ids(corpus: &Dataset) -> Vec<&str> {
    corpus.recordings.iter().map(|recording| recording.input.id.as_str()).collect()
}

#[test]
fn paper_subsets_follow_annotations_and_missing_entries_are_reported() {
    let root = create_directory(&[
        ("Speech/librivox/s1.wav", ""),
        ("Speech/us-gov/s2.wav", ""),
        (
            "music/fma/ANNOTATIONS",
            "\u{feff}m1 pop N Ann\r\n\r\nm2\tpop,rock\ty\tBo\r\ngone pop N Cy\r\n",
        ),
        ("music/fma/m1.wav", ""),
        ("music/fma/m2.WAV", ""),
        ("music/fma/m3.wav", ""),
        ("noise/free/ANNOTATIONS", "Background noises:\nn1\n"),
        ("noise/free/n1.wav", ""),
        ("noise/free/n2.wav", ""),
    ]);
    let mut corpus = Dataset::open_classes(root.path()).unwrap();
    assert_eq!(corpus.list_classes(), ["speech", "music", "noise"]);
    let notes: Vec<String> = corpus.diagnostics.drain(..).map(|note| note.message).collect();
    assert!(
        notes.len() == 2 && notes[0].ends_with("1 recordings are unannotated (m3)"),
        "{notes:?}"
    );
    assert!(notes[1].ends_with("1 annotated recordings are missing (gone)"));
    corpus.retain_paper_subsets();
    assert_eq!(list_ids(&corpus), ["m1", "n1", "n2", "s1"]);
    assert_eq!(corpus.diagnostics.len(), 3);

    write_file(&root.path().join("music/fma/ANNOTATIONS"), "m1 pop N Ann\nm2 pop maybe Bo\n");
    assert!(
        Dataset::open_classes(root.path()).unwrap_err().to_string().contains("ANNOTATIONS: line 2")
    );
}

#[test]
fn data_directory_provides_classes_speakers_and_spans() {
    let root = create_directory(&[
        ("wav.scp", "r1 a.wav\nr2 b.wav\n"),
        ("segments", "u2 r1 5 6\nu1 r1 0 2.5\nmusic-fma-1 r2 1 -1\n"),
        ("utt2class", "u1 speech\nu2 Speech\n"),
        ("utt2spk", "u1 ann\nu2 ann\nmusic-fma-1 music-fma-1\n"),
    ]);
    let corpus = Dataset::open_classes(root.path()).unwrap();
    let [speech, music] = &corpus.recordings[..] else { panic!("{corpus:?}") };
    assert_eq!((speech.get_class(), speech.group.as_deref()), ("speech", Some("ann")));
    assert_eq!(speech.list_spans(), [0.0..2.5, 5.0..6.0]);
    assert_eq!(
        (music.get_class(), music.group.as_deref(), music.list_spans()[0].end),
        ("music", None, f64::INFINITY)
    );

    fs::remove_file(root.path().join("utt2class")).unwrap();
    assert!(
        Dataset::open_classes(root.path()).unwrap_err().to_string().contains("u2 has no class")
    );
}

#[test]
#[ignore = "needs ../shared"]
fn musan_annotations_are_read_and_split_by_artist() {
    let root = tempfile::tempdir().unwrap();
    let mut instrumental_count = 0;
    for directory in [
        "music/fma",
        "music/fma-western-art",
        "music/hd-classical",
        "music/jamendo",
        "music/rfm",
        "speech/librivox",
        "noise/free-sound",
    ] {
        let text =
            fs::read_to_string(get_shared_path(&format!("musan-metadata/{directory}/ANNOTATIONS")))
                .unwrap();
        write_file(&root.path().join(directory).join("ANNOTATIONS"), &text);
        for line in text.lines().filter(|line| !line.ends_with(':')) {
            write_file(
                &root
                    .path()
                    .join(directory)
                    .join(line.split(' ').next().unwrap())
                    .with_extension("wav"),
                "",
            );
            instrumental_count += usize::from(line.contains(" N "));
        }
    }
    let mut corpus = Dataset::open_classes(root.path()).unwrap();
    assert_eq!(corpus.diagnostics, []);
    let [train, test] = [Part::Train, Part::Test].map(|part| corpus.select_part(part).unwrap());
    let list_artists = |part: &Dataset| {
        part.recordings
            .iter()
            .filter_map(|recording| recording.group.clone())
            .collect::<HashSet<_>>()
    };
    assert!(list_artists(&train).is_disjoint(&list_artists(&test)));
    assert_eq!(list_ids(&train).len() + list_ids(&test).len(), list_ids(&corpus).len());
    assert_eq!(
        (test.list_class_recordings("music").len(), test.list_class_recordings("speech").len()),
        (129, 34)
    );
    corpus.retain_paper_subsets();
    assert_eq!(corpus.list_class_recordings("music").len(), instrumental_count);
}

#[test]
fn class_with_one_speaker_cannot_be_split() {
    let credits = "Our corpus\nID\tGroup\na\tann\nb\tann\n";
    let root =
        create_directory(&[("speech/a.wav", ""), ("speech/b.wav", ""), ("CREDITS.tsv", credits)]);
    let error = Dataset::open_classes(root.path()).unwrap().select_part(Part::Test).unwrap_err();
    assert!(error.to_string().contains("speech has one speaker"));
}

#[test]
fn tables_that_would_leak_speakers_across_a_split_are_rejected() {
    let get_error = |files: &[(&str, &str)]| {
        Dataset::open_classes(create_directory(files).path()).unwrap_err().to_string()
    };
    let credits = "id\tgroup\tpart\tcredit\na\tann\ttrain\t\"Open\nb\tann\ttest\n";
    assert!(
        get_error(&[("speech/a.wav", ""), ("CREDITS.tsv", credits)])
            .contains("line 3: the group ann is in both")
    );
    let scp = ("wav.scp", "speech-1 a.wav\nspeech-2 b.wav\n");
    assert!(get_error(&[scp, ("utt2spk", "speech-1 ann\n")]).contains("no line for speech-2"));
    assert!(
        get_error(&[scp, ("utt2spk", "speech-1 ann\nspeech-1 bo\n")])
            .contains("line 2: an earlier line")
    );
}

#[test]
fn labels_of_a_data_directory_take_their_classes_from_utt2class() {
    let root =
        create_directory(&[("segments", "u1 r 0 1\nu2 r 1 2\n"), ("utt2class", "u2 music\n")]);
    let labels = gmmvad::labels::read(root.path()).unwrap();
    let classes: Vec<&str> =
        labels.get("r").unwrap().iter().map(|segment| segment.label.as_str()).collect();
    assert_eq!(classes, ["speech", "music"]);
}
