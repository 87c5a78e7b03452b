//! The label formats of other programs and corpora.

use std::io::Write;

use flate2::write::GzEncoder;
use gmmvad::corpus::Dataset;
use gmmvad::labels::{self, Labels, ReadOptions, TimeUnit};

use crate::common::create_command;
use crate::eval_command::{run_expecting_failure, run_expecting_success};
use crate::labels_reading::create_directory;
use crate::sounds::{generate_noise, write_wav};

const EXPECTED: &str = "a,0.5,2,speech a,2.8,4.1,speech";

const WHISPER_TSV: &str =
    "start\tend\ttext\n500\t2000\t\"Good morning, 10 20.\n2800\t4100\tCome in.\n4100\t4200\t\n";
const WHISPER_JSON: &str = r#"{"text": " Hi. In.", "language": "en", "segments": [
{"id": 0, "seek": 0, "start": 0.5, "end": 2.0, "text": " Hi.", "tokens": [1, 2]},
{"id": 1, "seek": 0, "start": 2.8, "end": 4.1, "text": " In.", "speaker": "SPEAKER_00"}]}"#;
const SRT: &str = "1\n00:00:00,500 --> 00:00:02,000\n<i>At</i> 10:30 -->\nleft\n\n\
    2\n00:00:02,000 --> 00:00:02,500\n- [door slams] ♪\n\n3\n00:00:02,500 --> 00:00:02,800\n\n\
    4\n00:00:02,800 --> 00:00:04,100\n42\n";
const VTT: &str = "WEBVTT - title\nKind: captions\n\nSTYLE\n::cue { color: red }\n\n\
    intro\n00:00.500 --> 00:02.000 align:start\n<v Ann>Hello\n\n00:02.000 --> 00:02.800\n(music)\n\n\
    NOTE not spoken\n\n00:00:02.800 --> 00:00:04.100\nCome in.\n";
const WORDS: &str = "8000 32000 morning\n44800 65600 everyone\n";
const PHONES: &str = "0 8000 h#\n8000 32000 aa\n32000 44800 pau\n44800 65600 iy\n65600 70001 h#\n";
const SUPERVISIONS: &str = r#"{"id": "u1", "recording_id": "a", "start": 0.5, "duration": 1.5, "channel": 0, "text": "HI", "speaker": "7"}
{"id": "u2", "recording_id": "a", "start": 2.8, "duration": 1.3, "channel": 0}
"#;
const RECORDINGS: &str = r#"{"id": "a", "sources": [], "sampling_rate": 16000, "duration": 5.0}"#;
const RAVEN_HEADER: &str = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)";

fn format_segments(labels: &Labels) -> String {
    let rows = labels.iter().flat_map(|(id, segments)| {
        segments
            .iter()
            .map(move |segment| format!("{id},{},{},{}", segment.start, segment.end, segment.label))
    });
    rows.collect::<Vec<_>>().join(" ")
}

/// The segments of a file, or the error message.
fn read_file(name: &str, text: &str, options: &ReadOptions) -> String {
    labels::read_with(&create_directory(&[(name, text)]).path().join(name), options)
        .map_or_else(|error| error.to_string(), |labels| format_segments(&labels))
}

fn compress_gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

/// Files that each hold `EXPECTED`.
fn list_samples() -> Vec<(&'static str, String)> {
    let raven = format!(
        "{RAVEN_HEADER}\tAnnotation\n1\tWaveform 1\t1\t0.5\t2.0\tspeech\n\
         1\tSpectrogram 1\t1\t0.5\t2.0\tspeech\n2\tWaveform 1\t1\t2.8\t4.1\tspeech\n"
    );
    let samples = [
        (
            "x.json",
            r#"{"audio_filepath": "/d/a.wav", "offset": 0.5, "duration": 1.5, "label": "speech", "text": "_"}
{"audio_filepath": "/d/a.wav", "offset": 2.8, "duration": 1.3, "text": "come in"}
{"audio_filepath": "/d/a.wav", "duration": 0.4, "text": ""}"#,
        ),
        ("x.jsonl", SUPERVISIONS),
        (
            "x.jsonl",
            r#"{"id": "c1", "start": 0.25, "duration": 1, "supervisions": [{"id": "u1", "recording_id": "a", "start": 0.25, "duration": 1.5}], "type": "MonoCut"}
{"id": "c2", "start": 1.25, "duration": 3, "supervisions": [{"id": "u1", "recording_id": "a", "start": -0.75, "duration": 1.5}, {"id": "u2", "recording_id": "a", "start": 1.55, "duration": 1.3}], "recording": {"id": "a", "duration": 5}, "type": "MonoCut"}"#,
        ),
        ("a.tsv", WHISPER_TSV),
        (
            "a.csv",
            "start,end,text\n500,2000,\" Hi, you\"\n2000,2800,\" [BLANK_AUDIO]\"\n2800,4100,\" In\"\n",
        ),
        ("a.csv", ",text,start,end\n0,Hi.,500.0,2000.0\n1,In,2800.0,4100.0\n"),
        ("a.json", WHISPER_JSON),
        (
            "a.json",
            r#"{"transcription": [{"offsets": {"from": 500, "to": 2000}, "text": " Hi"}, {"offsets": {"from": 2800, "to": 4100}, "text": " In"}]}"#,
        ),
        (
            "a.json",
            r#"{"text": "", "chunks": [{"timestamp": [0.5, 2], "text": " Hi"}, {"timestamp": [2.8, 4.1], "text": " In"}]}"#,
        ),
        ("a.srt", SRT),
        ("a.vtt", VTT),
        ("a.PHN", PHONES),
        (
            "a.txt",
            "vad\t\t00:00:00.500\t0.5\t00:00:02.000\t2.0\t00:00:01.500\t1.5\tspeech\nvad\t\t00:00:02.800\t2.8\t00:00:04.100\t4.1\t00:00:01.300\t1.3\tspeech\n",
        ),
        (
            "a.txt",
            "\"#file:///d/a.wav -- offset: 0\"\n\nspeech\tAnn\t500\t2000\t1500\t\nvad\tAnn\t2800\t4100\t1300\tspeech\n",
        ),
        (
            "a.txt",
            "vad\t0.5\t500\t00:00:00:12\t2.0\t2000\t00:00:02:00\tspeech\nvad\t2.8\t2800\t00:00:02:20\t4.1\t4100\t00:00:04:02\tspeech\n",
        ),
        ("x.txt", "vad\t\t0.5\t2.0\tspeech\ta.eaf\nvad\t\t2.8\t4.1\tspeech\ta.eaf\n"),
        (
            "a.txt",
            "Begin Time - hh:mm:ss.ms\tBegin Time - msec\tEnd Time - hh:mm:ss.ms\tEnd Time - msec\tAnn\tBo\n00:00:00.500\t500\t00:00:02.000\t2000\tspeech\t\n00:00:02.800\t2800\t00:00:04.100\t4100\t\tspeech\n",
        ),
        ("a.Table.1.selections.txt", &raven),
        (
            "x.tsv",
            "t.xml\tset\ttest\tSAD\ta\t0\t0.5\tnon-speech\t0.9\nt.xml\tset\ttest\tSAD\ta\t0.5\t2\tspeech\t0.8\nt.xml\tset\ttest\tSAD\ta\t2.8\t4.1\tspeech\n",
        ),
        (
            "x.tsv",
            "a.flac\t1\t0.5\t2\tS\tmanual\t\t\na.flac\t1\t2\t2.8\tNS\tmanual\t\t\na.flac\t1\t2.8\t4.1\tS\tmanual\t\t\na.flac\t1\t4.1\t5\tNT\tmanual\t\t\n",
        ),
        (
            "a.TextGrid",
            "\"Praat chronological TextGrid text file\"\n0 5 ! Time domain.\n2 ! Number of tiers.\n\"TextTier\" \"marks\" 0 5\n\"IntervalTier\" \"vad\" 0 5\n\n! vad:\n2 0.5 2\n\"speech\"\n1 1\n\"beep\"\n2 2 2.8\n\"\"\n2 2.8 4.1\n\"speech\"\n",
        ),
    ];
    samples.map(|(name, text)| (name, text.to_owned())).into()
}

#[test]
fn every_format_tolerates_case_line_ends_and_blank_lines() {
    for (name, text) in list_samples().into_iter().chain([("a.wrd", WORDS.to_owned())]) {
        let variants = [
            text.clone(),
            format!("\u{feff}{}", text.replace('\n', "\r\n")),
            format!("\n\n{}\n", text.replace('\n', "\n\n").replace("\n\n\n\n", "\n\n\n")),
            text.to_lowercase(),
            text.to_uppercase(),
        ];
        // WebVTT keywords are case-sensitive: `note` starts a cue id.
        for variant in variants.iter().filter(|text| name != "a.vtt" || text.contains("NOTE")) {
            let actual = read_file(name, variant, &ReadOptions::default());
            assert_eq!(actual.to_lowercase(), EXPECTED, "{name}:\n{variant}");
        }
    }
}

#[test]
fn every_format_is_detected_on_standard_input() {
    let samples = list_samples().into_iter().map(|(_, text)| (text.into_bytes(), ""));
    for (bytes, option) in
        samples.chain([(compress_gzip(SUPERVISIONS), ""), (WORDS.into(), "--time-unit=16000")])
    {
        let mut command = create_command();
        command.args(["labels", "convert", "-"]).args(option.split_whitespace());
        let output = command.write_stdin(bytes.clone()).assert().success();
        let table = String::from_utf8_lossy(&output.get_output().stdout);
        let times: Vec<_> = table.lines().map(|row| row.split(',').skip(1).take(2)).collect();
        let times: Vec<_> = times.into_iter().skip(1).flatten().collect();
        assert_eq!(times, ["0.500", "2.000", "2.800", "4.100"], "{}", bytes.escape_ascii());
    }
}

#[test]
fn every_format_is_found_beside_audio() {
    let whisper_outputs = vec![
        ("a.txt", "Good morning, 10 20.\nCome in.\nSit down.\n"),
        ("a.json", WHISPER_JSON),
        ("a.tsv", WHISPER_TSV),
        ("a.srt", SRT),
        ("a.vtt", VTT),
    ];
    let timit =
        vec![("a.TXT", "0 70001 Morning, everyone.\n"), ("a.WRD", WORDS), ("a.PHN", PHONES)];
    let other_subtitles = "1\n00:00:00,000 --> 00:00:01,000\nHello\n";
    let track = vec![("a.txt", "0.5\t2\tspeech\n2.8\t4.1\tspeech\n"), ("a.srt", other_subtitles)];
    let samples = list_samples();
    let single_files = samples.iter().map(|(name, text)| vec![(*name, text.as_str())]);
    for files in single_files.chain([whisper_outputs, timit, track]) {
        let directory = create_directory(&files);
        write_wav(&directory.path().join("a.wav"), &generate_noise(160, 1));
        assert_eq!(
            format_segments(&labels::read(directory.path()).unwrap()),
            EXPECTED,
            "{files:?}"
        );
        let set = Dataset::open(directory.path()).unwrap();
        assert_eq!(format_segments(&set.to_labels()), EXPECTED, "{files:?}");
    }
}

#[test]
fn compressed_manifests_are_read_from_files_and_directories() {
    let directory = create_directory(&[]);
    let write_file = |name: &str, bytes: &[u8]| {
        std::fs::write(directory.path().join(name), bytes).unwrap();
        directory.path().join(name)
    };
    let members: Vec<u8> = SUPERVISIONS.split_inclusive('\n').flat_map(compress_gzip).collect();
    let supervisions = write_file("supervisions.jsonl.gz", &members);
    let recordings = write_file("recordings.jsonl.gz", &compress_gzip(RECORDINGS));
    assert_eq!(format_segments(&labels::read(&supervisions).unwrap()), EXPECTED);
    assert_eq!(format_segments(&labels::read(directory.path()).unwrap()), EXPECTED);
    write_file("supervisions.jsonl", SUPERVISIONS.as_bytes());
    assert_eq!(format_segments(&labels::read(directory.path()).unwrap()), EXPECTED);
    assert!(labels::read(&recordings).unwrap_err().to_string().contains("has no labels"));
    let truncated = write_file("truncated.jsonl.gz", &members[..members.len() - 20]);
    assert!(labels::read(&truncated).unwrap_err().to_string().contains("invalid gzip data"));
}

#[test]
fn raven_file_sequences_use_the_offset_in_each_file() {
    let table = format!(
        "{RAVEN_HEADER}\tBegin File\tFile Offset (s)\tSpecies\tNotes\n\
         1\tSpectrogram 1\t1\t0.5\t2.0\ta.wav\t0.5\towl\tfaint\n\
         2\tSpectrogram 1\t1\t61.0\t63.0\tb.wav\t1.0\twren\t\n"
    );
    assert_eq!(read_file("x.txt", &table, &ReadOptions::default()), "a,0.5,2,owl b,1,3,wren");
    let options = ReadOptions { tier: Some("Notes".into()), ..ReadOptions::default() };
    assert_eq!(read_file("x.txt", &table, &options), "a,0.5,2,faint b,1,3,unlabelled");
}

#[test]
fn tier_selects_one_elan_tier() {
    let export = "Ann\t\t0.5\t2.0\t1.5\t\"hi\nBo\t\t2.8\t4.1\t1.3\t7\n";
    let read_tier = |tier: &str| {
        read_file("a.txt", export, &ReadOptions { tier: Some(tier.into()), ..Default::default() })
    };
    assert_eq!(read_tier("Bo"), "a,2.8,4.1,7");
    assert_eq!(read_tier("Ann"), "a,0.5,2,\"hi");
    assert!(read_tier("Cy").contains("has no tier"));
}

#[test]
fn similar_tables_keep_their_classes_and_seconds() {
    for (name, text, expected) in [
        ("a.tsv", "start\tend\ttext\n0\t2\tmusic\n", "a,0,2,music"),
        ("a.tsv", "start\tend\ttext\n0.5\t200\tmusic\n", "a,0.5,200,music"),
        ("a.tsv", "start\tend\ttext\n0\t200\tMusic\n", "a,0,200,Music"),
        ("x.tsv", "a\t1\t0.5\t2.5\ts\n", "a,0.5,2.5,s"),
        ("x.tsv", "a\tstreet\t0.5\t2\tcar\n", "a,0.5,2,car"),
        ("a.txt", "0\t3600\tmusic\n3600\t7200\tnews\n", "a,0,3600,music a,3600,7200,news"),
        ("x.csv", "file,start,end,label\na,0,100000,music\n", "a,0,100000,music"),
        ("x.csv", "track,start,end,species\na.wav,0,1,owl\n", "a,0,1,owl"),
        ("a.wrd", "0.5 2 morning\n", "a,0.5,2,morning"),
        ("a.srt", "1\n00:00:00,500 --> 00:00:02,000\nmusic\n", "a,0.5,2,music"),
    ] {
        assert_eq!(read_file(name, text, &ReadOptions::default()), expected);
    }
}

#[test]
fn time_unit_decides_whether_single_words_are_classes_or_a_transcript() {
    let read_with_unit = |time_unit| {
        let options = ReadOptions { time_unit, ..Default::default() };
        read_file("a.csv", "start,end,text\n0,200,owl\n", &options)
    };
    assert!(read_with_unit(None).contains("pass --time-unit ms for a transcript"));
    assert_eq!(read_with_unit(Some(TimeUnit::SECONDS)), "a,0,200,owl");
    assert_eq!(read_with_unit(Some(TimeUnit::MILLISECONDS)), "a,0,0.2,speech");
    // Only the header row identifies Whisper's TSV.
    let text = "start,end,text\n0,200,owl\n# start\tend\ttext, before conversion\n";
    assert!(read_file("a.csv", text, &ReadOptions::default()).contains("pass --time-unit ms"));
}

#[test]
fn utt2class_with_other_utterance_ids_is_rejected() {
    let read_with_classes = |table| {
        let directory = create_directory(&[("segments", "a-1 a 0 1\n"), ("utt2class", table)]);
        labels::read(&directory.path().join("segments"))
            .map_or_else(|error| error.to_string(), |labels| format_segments(&labels))
    };
    assert_eq!(read_with_classes("a-1 music\nb-1 noise\n"), "a,0,1,music");
    assert!(read_with_classes("a_1 music\n").contains("utt2class: has no line for a-1"));
}

#[test]
fn time_unit_applies_to_integer_times_only() {
    let directory = create_directory(&[
        ("in/a.txt", "24000\t96000\tx\n"),
        ("in/b.json", r#"[{"start": 24000, "end": 96000}]"#),
        ("in/c.json", r#"[{"start": 0.5, "end": 2}]"#),
        ("in/d.csv", "0.5,2\n"),
        ("in/e.wrd", "24000 96000 word\n"),
        ("in/f.csv", "start_ms,end_ms\n500,2000\n"),
    ]);
    assert!(run_expecting_failure(directory.path(), "labels convert in").contains("--time-unit"));
    let (table, _) = run_expecting_success(directory.path(), "labels convert in --time-unit 48000");
    assert_eq!(table.matches(",0.500,2.000,").count(), 6, "{table}");
}

#[test]
fn ambiguous_or_invalid_files_fail_with_the_cause() {
    let build_raven = |names: &str, rows: [&str; 2]| {
        let [first, second] = rows;
        format!("{RAVEN_HEADER}\t{names}\n1\tW\t1\t1\t2\t{first}\n2\tW\t1\t61\t62\t{second}\n")
    };
    for (name, text, expected) in [
        ("a.txt", WORDS, "look like sample numbers or milliseconds"),
        ("a.csv", "start,end,label\n500,2000,x\n", "--time-unit"),
        ("a.phn", "0 5000000 sil\n", "samples or HTK"),
        ("a.TextGrid", "ooBinaryFile\x08TextGrid\0", "Save as text file"),
        (
            "a.TextGrid",
            "\"Praat chronological TextGrid text file\" 0 1 0\n2 0 1",
            "line 2: expected a tier",
        ),
        ("a.srt", "1\n00:00:01,000 -> 00:00:02,000\nHi\n", "line 2: expected `hh:mm:ss,mmm -->"),
        ("a.srt", "1\n00:00:03,000 --> 00:00:02,000\nHi\n", "line 2: the end 2 lies before"),
        ("a.srt", "Hello\n", "no cue timing"),
        ("a.tsv", "start\tend\ttext\n500\t2000\tHi\nx\t3000\tIn\n", "line 3: the start"),
        ("a.txt", "vad\t\t00:00:00:12\t00:00:02:00\tx\n", "SMPTE"),
        ("a.txt", "vad\t0.5\t2.0\t1.5\tx\n", "three time columns"),
        ("a.txt", "vad\t\t00:00:01.000\t1.0\t00:00:02.000\tn/a\tx\n", "three time columns"),
        ("a.csv", "tier,start,end,label\nvad,0,1,x\n", "the column \"tier\" is unknown"),
        ("a.csv", "start,end,species,notes\n0,1,owl,faint\n", "may hold the class"),
        ("a.txt", &build_raven("Begin File", ["a.wav", "b.wav"]), "\"File Offset (s)\""),
        ("a.txt", &build_raven("File Offset (s)", ["1", "1"]), "\"Begin File\""),
        ("a.txt", &build_raven("Begin File\tEnd File", ["a\ta", "a\tb"]), "line 3: the selection"),
        ("a.txt", &build_raven("Call\tSex", ["x\tf", "y\tm"]), "--tier"),
        ("x.tsv", "a\t1\t0\t1\tNS\na\t1\t1\t2\tZ\n", "line 2: expected the type"),
        ("x.json", r#"{"audio_filepath": "a.wav", "duration": null}"#, "duration is missing"),
        ("x.json", r#"{"audio_filepath": "a.wav", "duration": 1, "label": "infer"}"#, "inference"),
        ("x.json", r#"{"audio_filepath": "a.wav", "duration": 1, "label": "0 1"}"#, "frames"),
        ("x.json", r#"{"audio_filepath": "a.wav", "rttm_filepath": "a.rttm"}"#, "a.rttm"),
        ("x.json", r#"{"id": "m", "tracks": [], "type": "MixedCut"}"#, "MixedCut"),
    ] {
        let message = read_file(name, text, &ReadOptions::default());
        assert!(message.contains(name) && message.contains(expected), "{message}\n{text}");
    }
}
