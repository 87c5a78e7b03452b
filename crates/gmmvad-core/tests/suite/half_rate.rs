//! Cascades that analyse audio at half their sample rate without upsampling it.

use gmmvad_core::Model;
use gmmvad_core::decide::Decision;
use gmmvad_core::resample::Resampler;

use crate::signals::{compute_rms_difference, generate_varied_signal, scale_workload};
use crate::stream_output::{StreamOutput, load_model};

fn load_without_upsampling(name: &str) -> Model {
    let model = load_model(name);
    model.with_decision(Decision { avoid_upsampling: true, ..model.decision().clone() }).unwrap()
}

#[test]
fn half_rate_stream_approximates_upsampled_audio() {
    let samples = generate_varied_signal(3, 8000, scale_workload(24).into(), false);
    let (mut resampler, mut upsampled) = (Resampler::new(8000, 16_000).unwrap(), Vec::new());
    resampler.push(&samples, &mut upsampled);
    resampler.finish(&mut upsampled);
    for name in ["default", "live"] {
        let model = load_without_upsampling(name);
        let actual = StreamOutput::from_samples(&model, 8000, &samples, &[usize::MAX]);
        assert!(actual == StreamOutput::from_samples(&model, 8000, &samples, &[80, 3, 900]));
        let expected = StreamOutput::from_samples(&model, 16_000, &upsampled, &[usize::MAX]);
        assert_eq!(actual.score_bits.len(), expected.score_bits.len());
        let error = compute_rms_difference(&actual.get_scores(), &expected.get_scores());
        assert!(error > 0.0 && error < 0.02, "{name}: {error}");
    }
}

#[test]
fn other_rates_and_models_are_resampled() {
    for (name, rate, expected) in
        [("default", 8000, 8000), ("default", 11_025, 16_000), ("musan", 8000, 16_000)]
    {
        let model = load_without_upsampling(name).adapt_to_rate(rate);
        assert_eq!(model.get_feature_plan().get_sample_rate(), expected, "{name} at {rate} Hz");
    }
}
