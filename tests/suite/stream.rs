//! Detection on a file against detection on a stream of its samples.

use gmmvad::Model;
use gmmvad::audio::{ReadOptions, Source};
use gmmvad::model::BUNDLED;

use crate::detect_support::{StreamOutput, generate_varied_signal, write_wav};

#[test]
fn file_and_stream_give_identical_events_and_scores() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("signal.wav");
    let source = Source::File(path.clone());
    for (rate, seconds) in
        [(8_000, 9.0), (16_000, 5.0), (22_050, 0.05), (44_100, 3.0), (48_000, 2.0)]
    {
        let samples = generate_varied_signal(rate.into(), rate, seconds, true);
        write_wav(&path, rate, 1, 32, &samples);
        for name in BUNDLED {
            let (model, mut actual) = (Model::load(name).unwrap(), StreamOutput::default());
            model.detect_source(&source, &ReadOptions::default(), &mut actual).unwrap();
            let expected = StreamOutput::from_samples(&model, rate, &samples, &[161, 0, 7000]);
            assert!(!actual.score_bits.is_empty() && actual == expected, "{name} at {rate} Hz");
        }
    }
}
