//! The statistics of `labels stats`.

use gmmvad::labels::{ClassDurations, DurationSummary, Labels, Segment};

#[test]
fn class_statistics_count_recordings_without_the_class() {
    // One pass over the recordings for each class would take 2^32 steps.
    const RECORDING_COUNT: usize = 1 << 16;
    let mut labels = Labels::default();
    for index in 0..RECORDING_COUNT {
        let segments =
            vec![Segment::new(0.0, 1.0, format!("word{index}")), Segment::new(1.0, 4.0, "all")];
        labels.insert(format!("recording{index}"), segments);
    }
    let durations = ClassDurations::new(&labels, None);
    let (summaries, count) = (durations.summarize_classes(), RECORDING_COUNT as f64);
    assert_eq!(summaries.len(), RECORDING_COUNT + 1);
    let mean = 0.25 / count;
    assert_eq!(
        summaries["word7"],
        DurationSummary { seconds: 1.0, pooled: mean, minimum: 0.0, mean, maximum: 0.25 }
    );
    assert_eq!(
        summaries["all"],
        DurationSummary {
            seconds: 3.0 * count,
            pooled: 0.75,
            minimum: 0.75,
            mean: 0.75,
            maximum: 0.75
        }
    );
}
