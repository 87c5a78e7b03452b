//! Reading label files in varied layouts, separators and encodings.

use gmmvad::labels::{self, LabTimes, LabelError, Labels, ReadOptions, Segment};
use proptest::prelude::*;

use crate::common::{create_proptest_config, get_shared_path};

/// Creates a temporary directory with `files`, each a name and its content.
pub fn create_directory(files: &[(&str, &str)]) -> tempfile::TempDir {
    let directory = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = directory.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    directory
}

fn read_file(name: &str, text: &str) -> Result<Labels, LabelError> {
    labels::read(&create_directory(&[(name, text)]).path().join(name))
}

fn get_spans(labels: &Labels, id: &str) -> Vec<(f64, f64)> {
    labels.get(id).unwrap().iter().map(|segment| (segment.start, segment.end)).collect()
}

#[test]
fn every_layout_gives_the_same_segments() {
    let files = [
        ("x.csv", "file,start,end,label\na,0.5,1.25,speech\na,2,3.5,speech\n"),
        (
            "x.CSV",
            "\u{feff}My labels\r\n\r\nFile;Start (s);End (s);Label;\r\na;0,5;1,25;speech;\r\n;;;;\r\na;2;3,5;speech;",
        ),
        (
            "x.csv",
            "sep=,\rlabel , end_time, start_time, filename\rspeech, 1.25, 0.5, dir/a.wav\rspeech, 3.5, 2, dir/a.wav\r",
        ),
        (
            "x.csv",
            ",event_label,onset,offset,filename\n0,speech,0.5,1.25,a.wav\n1,speech,2,3.5,a.wav\n",
        ),
        ("x.csv", "file,start,duration\na,0.5,0.75\nfile,start,duration\na,2,1.5\n"),
        ("x.csv", "file,start_ms,end_ms,label\na,500,1250,speech\n# checked\na,2000,3500,speech\n"),
        ("x.csv", "a,00:00.5,00:01.25,speech\na,0:00:02,0:00:03.5,speech\n"),
        ("x.txt", "audio/a.wav\tstreet\t0.5\t1.25\tspeech\naudio/a.wav\tstreet\t2\t3.5\tspeech\n"),
        ("a.csv", "labels\tstart\tstop\nspeech\t0.5\t1.25\nspeech\t2\t3.5\n"),
        ("a.csv", "id,start,end\n1,0.5,1.25\n2,2,3.5\n"),
        ("a.csv", "0.5,1.25\n2,3.5\n"),
        ("a.txt", "0.5\t1.25\tspeech\n\\\t100.0\t900.0\n2\t3.5\tspeech\n\\\t100.0\t900.0\n"),
        ("a.txt", "A title\n0.5   1.25 speech\n2\t3.5 speech\n"),
        ("a.lab", "5000000 12500000 speech\n12500000 20000000 sil\n20000000 35000000 speech\n"),
        (
            "x.rttm",
            ";; turns\nSPEAKER a 1 0.5 0.75 <NA> <NA> speech <NA>\nSPEAKER a 1 2 1.5 <NA> <NA> speech <NA>\n",
        ),
        ("segments", "u1 a 0.5 1.25\nu2 a 2 3.5\n"),
        ("a.json", r#"[{"start": 0.5, "end": 1.25}, {"start": 2, "end": 3.5}]"#),
        ("x.json", r#"{"a.wav": [{"start": 0.5, "end": 1.25}, {"start": 2, "end": 3.5}]}"#),
        (
            "x.jsonl",
            "{\"file\": \"a\", \"offset\": 0.5, \"duration\": 0.75}\n{\"file\": \"a\", \"start\": 2, \"end\": 3.5}",
        ),
        (
            "a.TextGrid",
            "File type = \"ooTextFile\"\nObject class = \"TextGrid\"\n0 4 <exists> 1 ! 1 tier\n\"IntervalTier\" \"t\" 0 4 3\n0.5 1.25 \"speech\" 1.25 2 \"\" 2 3.5 \"speech\"",
        ),
    ];
    for (name, text) in files {
        let mut actual = read_file(name, text).unwrap_or_else(|error| panic!("{error}\n{text}"));
        actual.rename_classes(|class| (class != "sil").then(|| class.to_owned()));
        let expected = [Segment::new(0.5, 1.25, "speech"), Segment::new(2.0, 3.5, "speech")];
        assert_eq!(actual.iter().collect::<Vec<_>>(), [("a", &expected[..])], "{text}");
    }
}

#[test]
fn numbers_may_name_recordings_and_classes() {
    assert_eq!(
        read_file("x.csv", "1001,0.5,1.5,speech\n").unwrap().get("1001").unwrap(),
        [Segment::new(0.5, 1.5, "speech")]
    );
    assert_eq!(
        read_file("a.txt", "1\t2\t7\n").unwrap().get("a").unwrap(),
        [Segment::new(1.0, 2.0, "7")]
    );
}

#[test]
fn errors_name_the_file_and_line() {
    let files = [
        (
            "x.csv",
            "file,start,end,label\r\n\r\na,1,2,x\r\na,n/a,2,x\r\n",
            "line 4: the start \"n/a\" is not a time",
        ),
        ("x.csv", "file,start,end,label\na,3,2,x\n", "line 2: the end 2 lies before the start 3"),
        ("x.csv", "file,start,end,label\na,-1,2,x\n", "line 2: the start -1 is negative"),
        ("x.csv", "file,start,end,label\na,1,5,2,5,x\n", "line 2: 6 cells under a header of 4"),
        ("x.csv", "file,start,end,label\na,1,2,\"x\na,3,4,x\n", "line 2: a quote opens"),
        ("x.csv", "file,start,end,label\na,1,2,x\na,3,4", "line 3: the label is missing"),
        ("x.csv", "file,start,end,label\na,1,1e300,x\n", "past the limit"),
        ("x.csv", "start_sample,end_sample\n1,2\n", "counts samples"),
        ("x.tsv", "start\tend\n0.5\t1,250\n", "line 2: \"1,250\" has a comma"),
        ("x.csv", "#DIV/0!,2,x\n3,4,x\n", "line 1: the start"),
        ("x.txt", "about 1\t2\tx\n3\t4\tx\n", "line 1: the start"),
        ("x.txt", "Dear reader,\nthese are no labels.\n", "line 1: found no start and end"),
        ("x.rttm", "SPEAKER a 1 0.5\n", "line 1: expected `SPEAKER"),
        ("x.json", r#"[{"start": 16000, "end": 48000}]"#, "look like sample numbers"),
        (
            "x.TextGrid",
            "\"ooTextFile\" \"TextGrid\" 0 4 <exists> 1\n\"IntervalTier\" \"t\" 0 4 1e18",
            "line 2: expected a time",
        ),
    ];
    for (name, text, expected) in files {
        let message = read_file(name, text).expect_err(text).to_string();
        assert!(message.contains(name) && message.contains(expected), "{message}");
    }
}

const ENDS: &str = "0 1 a\n1 3 b\n3 7 a\n";
const DURATIONS: &str = "# comment\n0 1 a\n1 2 b\n3 4 a\n";
const AMBIGUOUS: &str = "0 1 a\n1 6 b\n";

#[test]
fn lab_ends_and_durations_are_inferred() {
    for text in [ENDS, DURATIONS] {
        assert_eq!(
            get_spans(&read_file("a.lab", text).unwrap(), "a"),
            [(0.0, 1.0), (1.0, 3.0), (3.0, 7.0)]
        );
    }
    assert_eq!(
        get_spans(&read_file("a.lab", "1 1 a\n5 2 a\n").unwrap(), "a"),
        [(1.0, 2.0), (5.0, 7.0)]
    );
    assert_eq!(
        get_spans(&read_file("a.lab", "2 4 a\n5 6 a\n").unwrap(), "a"),
        [(2.0, 4.0), (5.0, 6.0)]
    );
    let mistyped =
        read_file("a.lab", "0 1 a\n1 3 b\n3 7 a\n7 0.8 b\n8 9 a\n").unwrap_err().to_string();
    assert!(mistyped.contains("line 4"), "{mistyped}");
}

#[test]
fn ambiguous_lab_file_uses_its_siblings_or_the_option() {
    assert!(read_file("a.lab", AMBIGUOUS).unwrap_err().to_string().contains("--lab-times"));
    for (sibling, lab_times, end) in
        [(ENDS, LabTimes::End, 6.0), (DURATIONS, LabTimes::Duration, 7.0)]
    {
        let directory = create_directory(&[("a.lab", AMBIGUOUS), ("b.lab", sibling)]);
        assert_eq!(get_spans(&labels::read(directory.path()).unwrap(), "a")[1], (1.0, end));
        let options = ReadOptions { lab_times: Some(lab_times), ..ReadOptions::default() };
        assert_eq!(
            get_spans(&labels::read_with(&directory.path().join("a.lab"), &options).unwrap(), "a")
                [1],
            (1.0, end)
        );
    }
    assert!(
        labels::read(
            create_directory(&[("a.lab", AMBIGUOUS), ("b.lab", ENDS), ("c.lab", DURATIONS)]).path()
        )
        .is_err()
    );
}

#[test]
fn directories_give_distinct_recording_ids() {
    let read_ids = |files: &[(&str, &str)]| -> Result<Vec<String>, LabelError> {
        Ok(labels::read(create_directory(files).path())?
            .iter()
            .map(|(id, _)| id.to_owned())
            .collect())
    };
    let audacity_text = "0\t1\tx\n";
    let files = [
        ("one/a.txt", audacity_text),
        ("two/a.txt", audacity_text),
        ("two/b.txt", ""),
        ("README.txt", "Hello"),
        ("b.wav", ""),
    ];
    assert_eq!(read_ids(&files).unwrap(), ["b", "one-a", "two-a"]);
    assert_eq!(
        read_ids(&[
            ("reference.csv", "p/a.wav,0,1,x\nq/a.wav,0,1,x\nc.wav,,,\n"),
            ("z.txt", audacity_text)
        ])
        .unwrap(),
        ["c", "p-a", "q-a"]
    );
    assert!(
        read_ids(&[("a.txt", audacity_text), ("a.csv", audacity_text)])
            .unwrap_err()
            .to_string()
            .contains("also labels")
    );
    assert!(read_ids(&[("a.wav", "")]).unwrap_err().to_string().contains("no label file"));
}

#[test]
fn frame_scores_are_distinguished_from_segments() {
    let is_score_file =
        |text| labels::has_frame_scores(create_directory(&[("a.csv", text)]).path());
    assert!(is_score_file("Speech;Music;Time (s)\n0,1;0,2;0\n"));
    assert!(!is_score_file("0,1,time\n1,2,x\n"));
    assert!(!is_score_file("Labels over time\nstart,end\n0,1\n"));
}

#[test]
fn missing_score_row_is_an_error() {
    let directory = create_directory(&[(
        "a.csv",
        "time,speech\n0,0.1\n0.01,0.1\n0.02,0.1\n0.04,0.1\n0.05,0.1\n",
    )]);
    let message = labels::read_frame_scores(directory.path()).unwrap_err().to_string();
    assert!(message.contains("line 5") && message.contains("evenly spaced"), "{message}");
}

proptest! {
    #![proptest_config(create_proptest_config(1500))]

    #[test]
    fn any_text_gives_valid_segments_or_an_error(
        name in prop::sample::select(&["a.csv", "a.txt", "a.lab", "a.rttm", "a.json", "a.TextGrid", "segments"][..]),
        tokens in prop::collection::vec(prop::sample::select(&[
            "0", "1", "2.5", "-1", "1e308", "nan", "1:2", "é", "%", "a.wav", "#", "\\", "\"", "[", "]", "{", "}", ":", "!",
            ",", ",", ";", "\t", " ", " ", "\n", "\n", "\r", "start", "end", "time", "file", "target", "1,2,x\n", "1 2 x\n",
            "SPEAKER a 1 ", "\"ooTextFile\" \"TextGrid\" 0 1 1 \"IntervalTier\" \"\" 0 1 ", "time,x\n", "k,eer\n",
        ][..]), 0..24),
    ) {
        let directory = create_directory(&[(name, &tokens.concat())]);
        let path = directory.path().join(name);
        if let Ok(actual) = labels::read(&path) {
            prop_assert!(actual.iter_segments().all(|segment| 0.0 <= segment.start && segment.start <= segment.end && segment.end.is_finite()));
        }
        if let Ok(scores) = labels::read_frame_scores(&path) {
            prop_assert!(scores.values().all(|frames| frames.frame_shift > 0.0));
        }
        let messages = [labels::read_regions(&path).err(), labels::read_trials(&path).err(), labels::read_sweep_results(&path).err()];
        prop_assert!(messages.iter().flatten().all(|error| error.to_string().contains(name)));
    }
}

#[test]
#[ignore = "needs ../shared"]
fn real_files_of_every_format_are_read() {
    let read_shared = |path: &str| labels::read(&get_shared_path(path)).unwrap();
    assert_eq!(
        read_shared("labels/formats/audacity").get("spinetail").unwrap()[1],
        Segment::new(0.506924, 3.041545, "CRER")
    );
    assert_eq!(
        read_shared("labels/formats/rttm").get("abjxc").unwrap()[1],
        Segment::new(8.68, 64.64, "spk00")
    );
    assert_eq!(
        get_spans(&read_shared("labels/formats/start-end.lab"), "start-end")[1],
        (0.465, 2.2)
    );
    assert_eq!(read_shared("labels/ava_speech_labels_v1.csv").iter_segments().count(), 39_874);
    assert_eq!(
        read_shared("labels/tut-street/street_fold1_reference.txt").get("b099").unwrap()[0].label,
        "car"
    );

    let radio = read_shared("audio/dev/radio/music");
    assert_eq!(radio.len(), 101);
    assert!(radio.iter().all(|(id, _)| (radio.get_min_duration(id) - 15.0).abs() < 0.02));

    let grids = read_shared("labels/formats/textgrid-encodings");
    let first = grids.iter().next().unwrap().1;
    assert!(
        grids.len() == 4
            && first[0].label == "ð"
            && grids.iter().all(|(_, segments)| segments == first)
    );
    let words = ReadOptions { tier: Some("word".into()), ..ReadOptions::default() };
    let mary = labels::read_with(&get_shared_path("labels/formats/textgrid/mary.TextGrid"), &words)
        .unwrap();
    assert_eq!(
        mary.iter_segments().map(|segment| segment.label.as_str()).collect::<Vec<_>>(),
        ["mary", "rolled", "the", "barrel"]
    );

    let regions =
        labels::read_regions(&get_shared_path("labels/formats/rttm-uem/test_load.uem")).unwrap();
    assert_eq!(
        regions.get("FILE1").unwrap().iter().collect::<Vec<_>>(),
        [(0.0, 15.0), (25.0, 30.4)]
    );
}
