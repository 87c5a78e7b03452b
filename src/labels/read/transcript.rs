//! Transcribed segments, whose class is speech whatever their text.

use crate::labels::{Labels, SPEECH, Segment};

/// Whether `text` contains more than markup, sound descriptions in brackets and musical notes.
pub(super) fn contains_speech(text: &str) -> bool {
    let mut bracket_depth = 0_usize;
    text.chars().any(|character| {
        match character {
            '[' | '(' | '<' | '{' | '（' => bracket_depth += 1,
            ']' | ')' | '>' | '}' | '）' => bracket_depth = bracket_depth.saturating_sub(1),
            '♪' | '♫' | '🎵' | '🎶' | '-' | '"' => {}
            _ => return bracket_depth == 0 && !character.is_whitespace(),
        }
        false
    })
}

/// Adds `segment`, whose label is a transcript, to the recording `id` if it contains speech.
pub(super) fn push_transcribed(labels: &mut Labels, id: &str, segment: Segment) {
    if contains_speech(&segment.label) {
        labels.push(id, Some(Segment { label: SPEECH.to_owned(), ..segment }));
    } else {
        labels.push(id, None);
        let note =
            "skipped segments whose text is empty or only describes a sound, as [music] does";
        labels.add_note(note);
    }
}
