//! SRT and WebVTT subtitles.

use super::rows::PREVIEW_ROW_COUNT;
use super::text_file::{TextFile, quote_text};
use super::times::{add_times, build_segment, is_integer, parse_seconds};
use super::transcript::push_transcribed;
use crate::labels::{LabelError, Labels, SPEECH, Segment};

const ARROW: &str = "-->";
/// The keywords of WebVTT blocks that are not cues.
const BLOCK_KEYWORDS: [&str; 4] = ["WEBVTT", "NOTE", "STYLE", "REGION"];
/// A file whose cues have only these texts holds detected classes, not a transcript.
const CLASS_NAMES: [&str; 3] = [SPEECH, "music", "noise"];

/// A line that is not blank.
struct Line<'a> {
    offset: usize,
    text: &'a str,
    follows_blank_line: bool,
}

fn split_lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let terminator = if text.contains('\n') { '\n' } else { '\r' };
    let (mut next_offset, mut is_blank) = (0, true);
    text.split_inclusive(terminator).filter_map(move |line| {
        let (offset, text, follows_blank_line) = (next_offset, line.trim(), is_blank);
        (next_offset, is_blank) = (offset + line.len(), text.is_empty());
        (!is_blank).then_some(Line { offset, text, follows_blank_line })
    })
}

/// Parses the first word of `text` as `[hours:]minutes:seconds`.
fn parse_timestamp(text: &str) -> Option<f64> {
    let word = text.split_whitespace().next().filter(|word| word.contains(':'))?;
    parse_seconds(word).map(|time| add_times(0.0, time))
}

fn parse_timing(line: &str) -> Option<[f64; 2]> {
    let (start, end) = line.split_once(ARROW)?;
    Some([parse_timestamp(start)?, parse_timestamp(end)?])
}

/// Whether `line` is a cue timing, valid or not. Dialogue may contain an arrow or a time of day.
fn is_timing_line(line: &str) -> bool {
    match line.split_once(ARROW) {
        Some((start, end)) => parse_timestamp(start).or(parse_timestamp(end)).is_some(),
        None => line.split_whitespace().next().is_some_and(|word| {
            word.trim_end_matches([',', '.']).contains([',', '.'])
                && parse_timestamp(word).is_some()
        }),
    }
}

fn starts_with_keyword(line: &str, keyword: &str) -> bool {
    line.split_whitespace().next().is_some_and(|word| word.eq_ignore_ascii_case(keyword))
}

fn has_webvtt_signature(input: &TextFile) -> bool {
    starts_with_keyword(&input.text, BLOCK_KEYWORDS[0])
}

pub(super) fn is_subtitles(input: &TextFile) -> bool {
    has_webvtt_signature(input)
        || split_lines(&input.text)
            .take(PREVIEW_ROW_COUNT)
            .any(|line| parse_timing(line.text).is_some())
}

/// Returns the text of a cue, from the `lines` between its timing and `next_timing`.
fn join_cue_text(mut lines: &[Line], next_timing: Option<&Line>, is_webvtt: bool) -> String {
    if let (Some(next_timing), [text @ .., last]) = (next_timing, lines) {
        let is_cue_number = is_integer(last.text);
        let is_cue_id = match is_webvtt {
            true => last.follows_blank_line && (is_cue_number || !next_timing.follows_blank_line),
            false => is_cue_number,
        };
        if is_cue_id {
            lines = text;
        }
    }
    let starts_block = |line: &Line| {
        let first_word = line.text.split_whitespace().next().unwrap_or_default();
        is_webvtt && line.follows_blank_line && BLOCK_KEYWORDS.contains(&first_word)
    };
    let texts = lines.iter().take_while(|line| !starts_block(line)).map(|line| line.text);
    texts.collect::<Vec<_>>().join(" ")
}

/// Parses the cues as speech, under the id "".
pub(super) fn parse_subtitles(input: &TextFile) -> Result<Labels, LabelError> {
    let lines: Vec<Line> = split_lines(&input.text).collect();
    let is_webvtt = has_webvtt_signature(input);
    let mut blocks = lines
        .chunk_by(|_, next| !is_timing_line(next.text))
        .filter(|block| is_timing_line(block[0].text))
        .peekable();
    let mut cues: Vec<Segment> = Vec::new();
    while let Some([timing, text_lines @ ..]) = blocks.next() {
        let text = join_cue_text(text_lines, blocks.peek().map(|block| &block[0]), is_webvtt);
        let cue = parse_timing(timing.text)
            .ok_or_else(|| {
                format!("expected `hh:mm:ss,mmm --> hh:mm:ss,mmm`, got {}", quote_text(timing.text))
            })
            .and_then(|span| build_segment(span, &text));
        cues.push(cue.map_err(|message| input.make_error_at(timing.offset, message))?);
    }
    if cues.is_empty() && !lines.is_empty() && !is_webvtt {
        return Err(input.make_error("no cue timing such as `00:00:01,000 --> 00:00:02,500`"));
    }
    let mut labels = Labels::default();
    if cues.iter().all(|cue| CLASS_NAMES.contains(&&*cue.label.to_lowercase())) {
        cues.iter_mut().for_each(|cue| cue.label.make_ascii_lowercase());
        labels.insert(String::new(), cues);
    } else {
        cues.into_iter().for_each(|cue| push_transcribed(&mut labels, "", cue));
    }
    Ok(labels)
}
