//! Model serialisation, and sizes that would overflow a 32-bit `usize`.

use gmmvad_core::Model;
use gmmvad_core::decide::cascade::{Signal, Tap};
use gmmvad_core::gmm::{Gmm, GmmError};
use gmmvad_core::model::{BUNDLED, Backend, FormatError, ModelError};

use crate::stream_output::load_model;

#[test]
fn bundled_models_round_trip() {
    for name in BUNDLED {
        let expected = load_model(name);
        let actual = Model::from_bytes(&expected.to_bytes(), name).unwrap();
        assert!(actual.get_acoustic_model() == expected.get_acoustic_model(), "{name}");
        assert_eq!(actual.decision(), expected.decision());
    }
}

#[test]
fn format_errors_are_typed() {
    let decode_error = |bytes: &[u8]| match Model::from_bytes(bytes, "test") {
        Err(ModelError::Unreadable { source, .. }) => source,
        result => panic!("expected a format error, got {result:?}"),
    };
    let mut bytes = load_model("energy").to_bytes();
    assert!(matches!(decode_error(&bytes[1..]), FormatError::Magic));
    assert!(matches!(decode_error(&bytes[..bytes.len() - 1]), FormatError::Corrupt));
    bytes[8] = 2;
    assert!(matches!(decode_error(&bytes), FormatError::Version { actual: 2, max: 1 }));
}

#[test]
fn whitener_size_above_32_bits_is_reported() {
    let error = Gmm::new(vec![1.0], vec![0.0; 1 << 17], vec![1.0; 1 << 16]).unwrap_err();
    assert!(matches!(error, GmmError::WhitenerSize { expected: 8_590_000_128, .. }), "{error}");
}

#[test]
fn cascade_input_count_above_32_bits_is_rejected() {
    let model = load_model("default");
    let mut acoustic_model = model.get_acoustic_model().clone();
    let Backend::Cascade(layout) = &mut acoustic_model.backend else {
        panic!("expected a cascade")
    };
    // The total is 2^32 + 2048 inputs, which would wrap to a valid count.
    (layout.stages[0].mixtures, layout.stages[0].dim) = (256, 8);
    let spans = vec![(0, 0); (1 << 21) + 1];
    layout.stages[1].taps = vec![Tap { signal: Signal::Projection(0), spans }];
    let error = Model::new(acoustic_model, model.decision().clone()).unwrap_err().to_string();
    assert!(error.starts_with("stage 1: the number of inputs must be"), "{error}");
}
