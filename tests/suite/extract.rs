//! `gmmvad extract`, with its outputs read back by hound.

use gmmvad::Model;
use gmmvad::audio::{ReadOptions, Source};
use gmmvad::extract::Selection;

use crate::detect_support::{
    TestDirectory, generate_bursts, generate_varied_signal, parse_rows, write_wav,
};

const EXTRACT: &str = "gmmvad extract --model energy";

/// A WAV file's header, and the bits of each frame's samples.
fn read_frames(directory: &TestDirectory, name: &str) -> (hound::WavSpec, Vec<Vec<i32>>) {
    let mut reader = hound::WavReader::open(directory.get_path(name)).unwrap();
    let spec = reader.spec();
    let samples: Vec<i32> = match spec.sample_format {
        hound::SampleFormat::Int => reader.samples().map(Result::unwrap).collect(),
        _ => reader.samples::<f32>().map(|sample| sample.unwrap().to_bits() as i32).collect(),
    };
    (spec, samples.chunks(spec.channels.into()).map(Vec::from).collect())
}

#[test]
fn each_mode_writes_the_source_samples_at_the_detected_times() {
    for (rate, channels, bits) in [(8_000, 1, 8), (16_000, 1, 16), (22_050, 3, 32), (44_100, 2, 24)]
    {
        let directory = TestDirectory::with_recordings(&[]);
        write_wav(
            &directory.get_path("a.wav"),
            rate,
            channels,
            bits,
            &generate_bursts(rate, channels),
        );
        let (spec, source) = read_frames(&directory, "a.wav");
        let rules = "--pad 0.013 --max-segment 0.6";
        let parse_range = |start: &str, end: &str| {
            let index =
                |time: &str| (time.parse::<f64>().unwrap() * f64::from(rate)).round() as usize;
            index(start)..index(end)
        };
        let detected = directory.assert_success(&format!("gmmvad detect -m energy a.wav {rules}"));
        let pieces: Vec<_> =
            parse_rows(&detected).iter().map(|row| parse_range(row[1], row[2])).collect();
        assert!(pieces.len() >= 3);

        for output in ["-o joined.wav", "--mute -o muted.wav", "--split -o pieces"] {
            let map = directory.assert_success(&format!("{EXTRACT} a.wav {rules} {output}"));
            assert_eq!(parse_rows(&map).len(), pieces.len());
            for (row, piece) in parse_rows(&map).iter().zip(&pieces) {
                let (written_spec, written) = read_frames(&directory, row[3]);
                assert_eq!((written_spec, &parse_range(row[1], row[2])), (spec, piece));
                assert!(written[parse_range(row[4], row[5])] == source[piece.clone()], "{output}");
                assert!(!output.contains("split") || written.len() == piece.len());
            }
        }
        assert_eq!(
            read_frames(&directory, "joined.wav").1.len(),
            pieces.iter().map(|piece| piece.len()).sum::<usize>()
        );
        let muted = read_frames(&directory, "muted.wav").1;
        let is_silent = |index: usize| muted[index].iter().all(|&sample| sample == 0);
        assert_eq!(muted.len(), source.len());
        assert!(
            (0..muted.len())
                .all(|index| is_silent(index) || pieces.iter().any(|piece| piece.contains(&index)))
        );
    }
}

#[test]
fn pipes_and_commands_give_what_the_file_gives() {
    let directory = TestDirectory::with_recordings(&[]);
    write_wav(&directory.get_path("a.wav"), 48_000, 2, 24, &generate_bursts(48_000, 2));
    directory.write_file("wav.scp", "one cat a.wav |\n../two a.wav\n");
    directory.assert_success(&format!(
        "{EXTRACT} a.wav -o file.wav && cat a.wav | {EXTRACT} - -o pipe.wav"
    ));
    directory.assert_success(&format!("{EXTRACT} wav.scp --allow-commands -o out --map map.csv"));
    directory.assert_success(&format!(
        "{EXTRACT} a.wav -o - > redirected.wav; {EXTRACT} a.wav -o /dev/stdout | cat > piped.wav"
    ));
    let expected = directory.read_bytes("file.wav");
    for name in ["pipe.wav", "out/one.wav", "out/%2E.%2Ftwo.wav", "redirected.wav", "piped.wav"] {
        assert!(directory.read_bytes(name) == expected, "{name}");
    }
    assert_eq!(parse_rows(&directory.read_text("map.csv")).len(), 4);
    directory.assert_success(&format!("({EXTRACT} a.wav -o -; echo $? > status) | head -c 10"));
    assert_eq!(directory.read_text("status"), "0\n");
    directory.assert_failure(&format!("{EXTRACT} wav.scp -o other"), "--allow-commands");
}

#[test]
fn tracks_that_overlap_are_written_once() {
    let directory = TestDirectory::with_recordings(&[]);
    write_wav(
        &directory.get_path("a.wav"),
        16_000,
        1,
        16,
        &generate_varied_signal(2, 16_000, 2.0, false),
    );
    let all = "--keep speech,Music,noise --threshold 0 --pad 2";
    directory.assert_success(&format!("gmmvad extract -m musan a.wav {all} -o all.wav"));
    assert!(read_frames(&directory, "all.wav") == read_frames(&directory, "a.wav"));
}

#[test]
fn no_speech_is_a_success() {
    let directory = TestDirectory::with_recordings(&[]);
    write_wav(&directory.get_path("a.wav"), 44_100, 2, 16, &[0.0; 8820]);
    for (output, len) in [("-o out.wav", 0), ("--mute -o out.wav", 4410)] {
        let map = directory.assert_success(&format!("gmmvad extract a.wav {output}"));
        assert_eq!(map, "file,start,end,output,output_start,output_end\n");
        assert_eq!(read_frames(&directory, "out.wav").1.len(), len);
    }
    assert!(
        parse_rows(&directory.assert_success("gmmvad extract a.wav --split -o pieces")).is_empty()
    );
}

#[test]
fn invalid_arguments_are_rejected_before_anything_is_written() {
    let directory = TestDirectory::with_recordings(&["a.wav", "b.wav", "a-00001990-00002510.wav"]);
    directory.write_file("wav.scp", "a cat 'a.wav' |\n");
    let before = directory.assert_success("cksum *; ls -A");
    for (arguments, cause) in [
        ("a.wav -o a.wav", "also an input"),
        ("a.wav b.wav -o .", "also an input"),
        ("- -o a.wav < a.wav", "also an input"),
        ("wav.scp --allow-commands -o .", "also an input"),
        ("a.wav -o out.wav --map a.wav", "also an input"),
        ("a.wav -o out.wav --map ./out.wav", "two outputs"),
        ("a.wav b.wav -o out.wav", "give a directory"),
        ("a.wav --split -o out.wav", "give a directory"),
        ("a.wav -o out.mp3", "expected a .wav"),
        ("a.wav -o - --map -", "cannot share"),
        ("a.wav -o out.wav --keep birds", "it has speech"),
    ] {
        directory.assert_failure(&format!("{EXTRACT} {arguments}"), cause);
    }
    assert_eq!(directory.assert_success("cksum *; ls -A"), before);
    directory.assert_failure(&format!("{EXTRACT} a.wav a-0*.wav --split -o ."), "also an input");
}

#[test]
fn a_file_that_shrinks_between_the_passes_is_an_error() {
    let (directory, model) =
        (TestDirectory::with_recordings(&["a.wav"]), Model::load("energy").unwrap());
    let source = Source::File(directory.get_path("a.wav"));
    let mut selection =
        Selection::find(&model, &["speech"], &source, &ReadOptions::default()).unwrap();
    write_wav(&directory.get_path("a.wav"), 16_000, 1, 16, &[0.0; 16_000]);
    let error = selection.value.write_joined(&directory.get_path("out.wav")).unwrap_err();
    assert!(error.to_string().contains("changed") && !directory.get_path("out.wav").exists());
}
