//! Signals and listeners for the tests of detection.

use std::path::Path;

pub use crate::signals::{Random, generate_varied_signal};
pub use crate::stream_output::StreamOutput;

/// The loud stretches of [`bursts`], in seconds.
#[cfg(feature = "cli")]
pub const BURSTS: [std::ops::Range<f64>; 2] = [0.5..1.25, 2.0..2.5];

/// Three seconds of faint hiss with two loud stretches, which the `energy` model finds.
#[cfg(feature = "cli")]
pub fn generate_bursts(rate: u32, channels: u16) -> Vec<f32> {
    let mut random = Random(7);
    let sample = |index: u32| {
        let time = f64::from(index / u32::from(channels)) / f64::from(rate);
        random.generate_sample()
            * if BURSTS.iter().any(|loud| loud.contains(&time)) { 0.5 } else { 2e-4 }
    };
    (0..3 * rate * u32::from(channels)).map(sample).collect()
}

/// Writes integers of `bits`, or floats if that is 32.
pub fn write_wav(path: &Path, rate: u32, channels: u16, bits: u16, samples: &[f32]) {
    use hound::SampleFormat::{Float, Int};
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    let sample_format = if bits == 32 { Float } else { Int };
    let spec = hound::WavSpec { channels, sample_rate: rate, bits_per_sample: bits, sample_format };
    let mut writer = hound::WavWriter::create(path, spec).unwrap();
    for &sample in samples {
        match sample_format {
            Float => writer.write_sample(sample).unwrap(),
            Int => writer.write_sample((sample * (1 << (bits - 1)) as f32) as i32).unwrap(),
        }
    }
    writer.finalize().unwrap();
}

/// The time between rows of scores.
#[cfg(feature = "cli")]
pub fn score_shift(model: &gmmvad::Model) -> f64 {
    model.get_frame_shift()
}

/// A temporary directory to run commands in.
#[cfg(feature = "cli")]
pub struct TestDirectory(tempfile::TempDir);

#[cfg(feature = "cli")]
impl TestDirectory {
    /// With [`bursts`] under each of `names`.
    pub fn with_recordings(names: &[&str]) -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        names.iter().for_each(|name| {
            write_wav(&desk.get_path(name), 16_000, 1, 16, &generate_bursts(16_000, 1))
        });
        desk
    }

    pub fn get_path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    pub fn read_bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.get_path(name)).unwrap()
    }

    pub fn read_text(&self, name: &str) -> String {
        String::from_utf8(self.read_bytes(name)).unwrap()
    }

    pub fn write_file(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.get_path(name), content).unwrap();
    }

    /// Runs a line of `sh`, with the built `gmmvad` on the path: its status, output and messages.
    pub fn run_shell(&self, line: &str) -> (Option<i32>, String, String) {
        let directory = Path::new(env!("CARGO_BIN_EXE_gmmvad")).parent().unwrap();
        let path = format!("{}:{}", directory.display(), std::env::var("PATH").unwrap());
        let mut shell = std::process::Command::new("sh");
        let done =
            shell.args(["-c", line]).env("PATH", path).current_dir(&self.0).output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        (done.status.code(), text(&done.stdout), text(&done.stderr))
    }

    /// The output of a line that must succeed without a message.
    #[track_caller]
    pub fn assert_success(&self, line: &str) -> String {
        let (status, output, messages) = self.run_shell(line);
        assert_eq!((status, messages.as_str()), (Some(0), ""), "{line}");
        output
    }

    /// Checks that a line fails with a message that holds `cause`.
    #[track_caller]
    pub fn assert_failure(&self, line: &str, cause: &str) {
        let (status, _, messages) = self.run_shell(line);
        assert!(
            matches!(status, Some(1 | 2)) && messages.contains(cause),
            "{line}: {status:?} {messages}"
        );
    }
}

/// The cells of each row under the header of a CSV without quotes.
#[cfg(feature = "cli")]
pub fn parse_rows(csv: &str) -> Vec<Vec<&str>> {
    csv.lines().skip(1).map(|line| line.split(',').collect()).collect()
}
