//! Recordings without sound, and inputs that must be refused within 1 GB of address space.

use gmmvad::Model;
use gmmvad::model::BUNDLED;

use crate::detect_support::{TestDirectory, generate_bursts, write_wav};

#[test]
fn digital_silence_is_an_empty_success() {
    let directory = TestDirectory::with_recordings(&[]);
    for rate in [8_000, 16_000, 44_100, 48_000] {
        let second = rate as usize;
        let silent_signals = [
            ("none", 0.0, 0),
            ("one", 0.5, 1),
            ("zeros", 0.0, second),
            ("dc", 0.25, second),
            ("low", -0.9, 2 * second + 7),
        ];
        for (name, value, len) in silent_signals {
            write_wav(
                &directory.get_path(&format!("in/{name}-{rate}.wav")),
                rate,
                1,
                16,
                &vec![value; len],
            );
        }
    }
    for name in BUNDLED {
        assert_eq!(
            directory.assert_success(&format!("gmmvad detect in -m {name}")),
            "file,start,end,label\n",
            "{name}"
        );
    }
}

#[test]
fn bad_input_is_rejected_under_a_memory_limit() {
    let directory = TestDirectory::with_recordings(&["good.wav"]);
    let mut samples = generate_bursts(16_000, 1);
    samples[24_000] = f32::NAN;
    write_wav(&directory.get_path("nan.wav"), 16_000, 1, 32, &samples);
    directory.write_file("text.wav", "These are words, and not a recording.\n".repeat(100));
    let write_patched = |name: &str, offset: usize, field: &[u8]| {
        let mut bytes = directory.read_bytes("good.wav");
        bytes[offset..][..field.len()].copy_from_slice(field);
        directory.write_file(name, bytes);
    };
    write_patched("fast.wav", 24, &u32::MAX.to_le_bytes());
    write_patched("slow.wav", 24, &1u32.to_le_bytes());
    write_patched("many.wav", 22, &u16::MAX.to_le_bytes());
    write_patched("none.wav", 22, &[0, 0]);
    let mut model = Model::load("default").unwrap().to_bytes();
    directory.write_file("cut.gmmvad", &model[..model.len() / 2]);
    model[12..16].fill(0xff);
    directory.write_file("flipped.gmmvad", model);

    let limited_command = "ulimit -v 1048576; timeout 60 gmmvad";
    for command in ["detect", "classify", "extract -o out.wav", "plot -o out.png"] {
        for (arguments, cause) in [
            ("nan.wav", "nan.wav: the sample at 1.500 s is NaN"),
            ("text.wav", "text.wav: "),
            ("fast.wav", "4294967295 Hz"),
            ("slow.wav", " 1 Hz"),
            ("many.wav", "65535"),
            ("none.wav", "channel"),
            ("good.wav -m cut.gmmvad", "cut.gmmvad: the file is damaged"),
            ("good.wav -m flipped.gmmvad", "flipped.gmmvad: the file is damaged"),
            ("good.wav -m good.wav", "not a gmmvad model"),
        ] {
            directory.assert_failure(&format!("{limited_command} {command} {arguments}"), cause);
        }
    }
    assert!(!directory.get_path("out.wav").exists() && !directory.get_path("out.png").exists());
    assert_eq!(
        directory
            .assert_success(&format!("{limited_command} classify good.wav good.wav"))
            .lines()
            .count(),
        3
    );
}
