//! The class names that are neither speech nor a speaker, and their RTTM subtypes.

/// The class of an RTTM `NON-SPEECH` record of the subtype `other`.
const NON_SPEECH: &str = "non-speech";

/// The subtype of the RTTM `NON-SPEECH` record for `class`, or `None` if it may name a speaker.
pub(super) fn get_non_speech_subtype(class: &str) -> Option<&'static str> {
    match class.to_lowercase().as_str() {
        "music" => Some("music"),
        "noise" => Some("noise"),
        NON_SPEECH | "nonspeech" | "non_speech" | "no_speech" | "silence" | "singing" => {
            Some("other")
        }
        _ => None,
    }
}

/// The class of a `NON-SPEECH` record that has only a `subtype`, or `None` for an invalid subtype.
pub(super) fn get_subtype_class(subtype: &str) -> Option<&'static str> {
    match subtype.to_lowercase().as_str() {
        "music" => Some("music"),
        "noise" => Some("noise"),
        "other" | "<na>" => Some(NON_SPEECH),
        _ => None,
    }
}

/// Whether `class` is known to be neither speech nor the name of a speaker.
pub(crate) fn is_non_speech(class: &str) -> bool {
    get_non_speech_subtype(class).is_some()
}
