//! Writing labels and frame scores, and reading them back.

use std::io::{self, Write};

use gmmvad::labels::{self, Format, ScoreWriter, Segment, Writer};
use proptest::prelude::*;

use crate::common::create_proptest_config;

const FORMATS: [Format; 6] =
    [Format::Csv, Format::Json, Format::Rttm, Format::Audacity, Format::TextGrid, Format::Segments];

fn format_labels(format: Format, id: &str, duration: f64, segments: &[Segment]) -> String {
    let mut writer = Writer::new(Vec::new(), format);
    writer.write(id, duration, segments).unwrap();
    String::from_utf8(writer.finish().unwrap()).unwrap()
}

fn write_and_read(format: Format, id: &str, duration: f64, segments: &[Segment]) -> Vec<Segment> {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join(format!(
        "{}.{}",
        gmmvad::audio::encode_file_name(id),
        format.get_extension()
    ));
    let text = format_labels(format, id, duration, segments);
    std::fs::write(&path, &text).unwrap();
    let actual = labels::read(&path).unwrap_or_else(|error| panic!("{error}\n{text}"));
    assert!(actual.iter().all(|(actual_id, _)| actual_id == id), "{actual:?} from\n{text}");
    actual.get(id).unwrap_or_default().to_vec()
}

#[test]
fn special_characters_round_trip_in_every_format() {
    let names = [
        "-5KQ66BBWC4",
        "=SUM(A1)",
        "+1",
        "@home",
        "-2+3",
        "'=x",
        "a,b",
        "a;b",
        "say \"hi\"",
        "\"open",
        "two words",
        "100%20",
        "#1 hit",
        "dir/take",
        "größe",
        "12",
        "Y00_350.000_360.000",
        "speech",
    ];
    for (format, name) in FORMATS.into_iter().flat_map(|format| names.map(|name| (format, name))) {
        let segments = [Segment::new(0.5, 1.25, name), Segment::new(2.0, 3.0, name)];
        assert_eq!(write_and_read(format, name, 4.0, &segments), segments, "{format:?}");
    }
}

#[test]
fn csv_keeps_formulas_as_text_and_plain_ids_as_they_are() {
    let segment = [Segment::new(0.0, 1.0, "@x")];
    assert_eq!(
        format_labels(Format::Csv, "=1+1", 1.0, &segment),
        "file,start,end,label\n'=1+1,0.000,1.000,'@x\n"
    );
    assert_eq!(labels::escape_csv_cell("-5KQ66BBWC4"), "-5KQ66BBWC4");
    assert_eq!(labels::escape_csv_cell("-2+cmd|x"), "'-2+cmd|x");
}

#[test]
fn each_format_writes_the_expected_lines() {
    let segments = [Segment::new(0.1, 0.3, "speech"), Segment::new(0.2, 9.0, "music")];
    let write_as = |format| format_labels(format, "a", 4.3509, &segments);
    assert_eq!(write_as(Format::Audacity), "0.100\t0.300\tspeech\n0.200\t4.350\tmusic\n");
    assert!(
        write_as(Format::Rttm).starts_with("SPEAKER a 1 0.100 0.200 <NA> <NA> speech <NA> <NA>\n")
    );
    assert_eq!(
        write_as(Format::Segments),
        "a-00000100-00000300 a 0.100 0.300\na-00000200-00004350-music a 0.200 4.350\n"
    );
    let json: serde_json::Value = serde_json::from_str(&write_as(Format::Json)).unwrap();
    assert_eq!(
        (&json[0]["duration"], &json[0]["segments"][1]["end"]),
        (&4.35.into(), &4.35.into())
    );
    assert_eq!(write_as(Format::TextGrid).matches("intervals [").count(), 5);
}

#[test]
fn empty_output_is_a_valid_file() {
    let write_empty = |format| Writer::new(Vec::new(), format).finish().unwrap();
    assert_eq!(write_empty(Format::Csv), b"file,start,end,label\n");
    assert_eq!(write_empty(Format::Json), b"[]\n");
    FORMATS.into_iter().for_each(|format| assert_eq!(write_and_read(format, "a", 0.0, &[]), []));
}

#[test]
fn single_recording_format_appends_but_rejects_a_second_id() {
    let mut writer = Writer::new(Vec::new(), Format::Audacity);
    writer.write("a", 1.0, &[Segment::new(0.0, 1.0, "x")]).unwrap();
    writer.write("a", 3.0, &[Segment::new(2.0, 3.0, "x")]).unwrap();
    assert_eq!(writer.write("b", 1.0, &[]).unwrap_err().kind(), io::ErrorKind::InvalidInput);
    assert_eq!(writer.finish().unwrap(), b"0.000\t1.000\tx\n2.000\t3.000\tx\n");
}

#[test]
fn broken_pipe_errors_are_propagated() {
    struct ClosedPipe;
    impl Write for ClosedPipe {
        fn write(&mut self, _: &[u8]) -> io::Result<usize> {
            Err(io::ErrorKind::BrokenPipe.into())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    for format in FORMATS {
        let mut writer = Writer::new(ClosedPipe, format);
        let result = writer.write("a", 1.0, &[Segment::new(0.0, 1.0, "x")]);
        let error = result.and_then(|()| writer.flush()).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::BrokenPipe);
    }
    let error = ScoreWriter::new(ClosedPipe, &["x".into()], 0.01).finish().err().unwrap();
    assert_eq!(error.kind(), io::ErrorKind::BrokenPipe);
}

#[test]
fn frames_are_sampled_at_their_centres() {
    let segments = [
        Segment::new(0.014, 0.036, "x"),
        Segment::new(0.055, 0.075, "x"),
        Segment::new(0.0, 9.0, "y"),
    ];
    let mask: Vec<u8> =
        labels::compute_frame_mask(&segments, "x", 8, 0.01).into_iter().map(u8::from).collect();
    assert_eq!(mask, [0, 1, 1, 1, 0, 1, 1, 0]);
    assert_eq!(labels::compute_frame_mask(&segments, "y", 2, 0.01), [true, true]);
}

proptest! {
    #![proptest_config(create_proptest_config(100))]

    #[test]
    fn printed_times_stay_in_order_and_within_the_recording(
        duration in 0.0..3.0f64,
        spans in prop::collection::vec((-0.1..3.1f64, prop_oneof![0.0..0.002f64, 0.0..2.0f64]), 0..6),
    ) {
        let segments: Vec<_> = spans.iter().map(|&(start, length)| Segment::new(start, start + length, "speech")).collect();
        let retained_count = segments.iter().filter(|segment| segment.end.min(duration) - segment.start.max(0.0) > 0.002).count();
        for format in FORMATS {
            let actual = write_and_read(format, "a", duration, &segments);
            prop_assert!(actual.iter().all(|segment| 0.0 <= segment.start && segment.start < segment.end && segment.end <= duration));
            let min_count = if format == Format::TextGrid { retained_count.min(1) } else { retained_count };
            prop_assert!(actual.len() >= min_count);
        }
    }
}
