//! The commands' rejection of unreachable thresholds.

use crate::detect_support::TestDirectory;

#[test]
fn commands_reject_unreachable_thresholds() {
    let directory = TestDirectory::with_recordings(&["a.wav"]);
    for command in ["detect", "classify", "tag", "extract -o out.wav", "plot -o out.png", "tune"] {
        let command = format!("gmmvad {command} a.wav --context 0.5 --threshold 0.99");
        directory.assert_failure(&command, "the threshold of speech is unreachable");
    }
    // Tags are always pooled, unless they ignore the threshold.
    directory.assert_failure("gmmvad tag a.wav --threshold 0.99", "is unreachable");
    directory.assert_success("gmmvad tag a.wav --context 0.5 --threshold 0.99 --top 1");
    directory.assert_failure("gmmvad detect a.wav --threshold speech=0.99999999", "rounds to 1");
    // The output of this cascade reads only posteriors, which are bounded.
    let cascade =
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/v1/files/models/cascade.gmmvad");
    let command = format!("gmmvad detect a.wav -m '{cascade}' --priors speech=1e-37");
    directory.assert_failure(&command, "is unreachable");
    directory.assert_failure(
        "gmmvad detect a.wav -m energy --context 0.5 --hysteresis 0.49",
        "hysteresis is too large",
    );
    directory.assert_success("gmmvad detect a.wav -m energy --context 0.5 --hysteresis 0.48");
    let segments = directory.assert_success(
        "gmmvad detect a.wav -m energy --energy-threshold -10 --threshold 0.99999994",
    );
    assert_eq!(segments.lines().count(), 3, "{segments}");
}
