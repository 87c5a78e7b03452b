//! `gmmvad plot`, checked on the pixels that it draws.

use std::f32::consts::TAU;
use std::ops::Range;

use gmmvad::model::BUNDLED;

use crate::detect_support::{TestDirectory, write_wav};

/// The pixel columns of the panels at the default width.
const PANEL_COLUMNS: Range<usize> = 130..1310;
const SPECTROGRAM_ROWS: Range<usize> = 34..290;
const FIRST_TRACK_COLOR: [u8; 3] = [0x1f, 0x77, 0xb4];
const REFERENCE_COLOR: [u8; 3] = [70; 3];

fn read_pixels(directory: &TestDirectory, name: &str) -> Vec<Vec<[u8; 3]>> {
    let mut reader =
        png::Decoder::new(std::io::Cursor::new(directory.read_bytes(name))).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let width = reader.next_frame(&mut bytes).unwrap().width as usize;
    bytes.as_chunks().0.chunks(width).map(Vec::from).collect()
}

/// Checks the times at which the strip of `color` turns on or off, in a picture of `span`.
#[track_caller]
fn assert_edges(picture: &[Vec<[u8; 3]>], color: [u8; 3], span: Range<f64>, expected: &[f64]) {
    let row = picture
        .iter()
        .max_by_key(|row| row.iter().filter(|&&pixel| pixel == color).count())
        .unwrap();
    let step = (span.end - span.start) / PANEL_COLUMNS.len() as f64;
    let edges = PANEL_COLUMNS.filter(|&x| (row[x] == color) != (row[x - 1] == color));
    let times: Vec<f64> =
        edges.map(|x| span.start + (x - PANEL_COLUMNS.start) as f64 * step).collect();
    let is_near = |(time, expected): (&f64, &f64)| (time - expected).abs() <= 1.01 * step;
    assert!(times.len() == expected.len() && times.iter().zip(expected).all(is_near), "{times:?}");
}

#[test]
fn segments_and_labels_are_drawn_at_their_times() {
    let directory = TestDirectory::with_recordings(&["a.wav"]);
    directory.write_file("labels.txt", "0.3\t1.5\tspeech\n");
    directory
        .assert_success("gmmvad plot -m energy a.wav -o all.png --reference labels.txt --cepstra");
    let picture = read_pixels(&directory, "all.png");
    assert_edges(&picture, FIRST_TRACK_COLOR, 0.0..3.0, &[0.49, 1.26, 1.99, 2.51]);
    assert_edges(&picture, REFERENCE_COLOR, 0.0..3.0, &[0.3, 1.5]);
    directory.assert_success(
        "cat a.wav | gmmvad plot -m energy - -o part.png --start 0:01.5 --end 2.75",
    );
    assert_edges(&read_pixels(&directory, "part.png"), FIRST_TRACK_COLOR, 1.5..2.75, &[1.99, 2.51]);
}

#[test]
fn tone_is_drawn_at_its_frequency_and_time() {
    let directory = TestDirectory::with_recordings(&[]);
    let compute_sample = |index: u32| {
        0.5 * (TAU * (index % 8) as f32 / if index < 60 * 48_000 { 8.0 } else { 4.0 }).sin()
    };
    // A period of 8 samples is 6 kHz; one of 4 is above the model's Nyquist frequency.
    write_wav(
        &directory.get_path("a.wav"),
        48_000,
        1,
        16,
        &(0..80 * 48_000).map(compute_sample).collect::<Vec<_>>(),
    );
    directory.assert_success("gmmvad plot -m energy a.wav -o a.png");
    let picture = read_pixels(&directory, "a.png");
    let get_brightness = |x: usize, y: usize| {
        picture[y][x].iter().map(|&component| u32::from(component)).sum::<u32>()
    };
    let brightest = SPECTROGRAM_ROWS.max_by_key(|&y| get_brightness(500, y)).unwrap();
    assert!(
        brightest.abs_diff(SPECTROGRAM_ROWS.start + SPECTROGRAM_ROWS.len() / 4) <= 1,
        "{brightest}"
    );
    let end = PANEL_COLUMNS.clone().find(|&x| get_brightness(x, brightest) < 100).unwrap();
    assert!(end.abs_diff(PANEL_COLUMNS.start + PANEL_COLUMNS.len() * 3 / 4) <= 2, "{end}");
}

#[test]
fn every_model_draws_a_batch_with_an_empty_recording() {
    let directory = TestDirectory::with_recordings(&["in/a.wav"]);
    write_wav(&directory.get_path("in/empty.wav"), 16_000, 1, 16, &[]);
    for name in BUNDLED {
        directory
            .assert_success(&format!("gmmvad plot -m {name} in -o {name} --cepstra --width 800"));
        let [full, empty] =
            ["a", "empty"].map(|id| read_pixels(&directory, &format!("{name}/{id}.png")));
        assert!(full != empty && full.len() == empty.len() && full[0].len() == 800);
    }
}

#[test]
fn svg_escapes_names() {
    let directory = TestDirectory::with_recordings(&["<b>&.wav"]);
    directory.write_file("labels.txt", "0.3\t1.5\t<i>\n");
    directory.assert_success("gmmvad plot *.wav -o a.svg --reference labels.txt");
    let svg = directory.read_text("a.svg");
    assert!(svg.contains(">&lt;b&gt;&amp;</text>") && svg.contains(">&lt;i&gt;</text>"));
}

#[test]
fn data_directory_is_its_own_reference() {
    let directory = TestDirectory::with_recordings(&["a.wav"]);
    directory.write_file("wav.scp", "a a.wav\n");
    directory.write_file("segments", "a-1 a 0.5 2\n");
    directory.write_file("utt2class", "a-1 birdsong\n");
    directory.assert_success("gmmvad plot . -o a.svg --reference .");
    assert!(directory.read_text("a.svg").contains(">birdsong</text>"));
}

#[test]
fn invalid_arguments_are_rejected_with_their_cause() {
    let directory = TestDirectory::with_recordings(&["a.wav", "b.wav"]);
    directory.write_file("other.csv", "file,start,end,label\nb,0,1,speech\n");
    for (arguments, cause) in [
        ("-o a.wav", "also an input"),
        ("-o a.jpg", "expected a .png"),
        ("b.wav -o a.png", "give a directory"),
        ("-o a.png --start 5", "ends at 3.000 s"),
        ("-o a.png --start 2 --end 1", "after the start"),
        ("-o a.png --end soon", "expected seconds"),
        ("-o a.png --width 9999999", "width"),
        ("-o a.png --reference other.csv", "no labels for a"),
    ] {
        directory.assert_failure(&format!("gmmvad plot a.wav {arguments}"), cause);
    }
    assert!(!directory.get_path("a.png").exists());
}
