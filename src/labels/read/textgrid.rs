//! Praat's TextGrid, in its long, short and chronological text forms.
//!
//! Each form is a sequence of numbers and quoted strings; any other text is a comment.

use super::text_file::{TextFile, quote_text};
use super::times::build_segment;
use crate::labels::{LabelError, Labels, Segment};

const CHRONOLOGICAL_FILE_TYPE: &str = "praat chronological textgrid text file";

pub(super) fn is_textgrid(input: &TextFile) -> bool {
    let prefix = input.text.trim_start().chars().take(64).collect::<String>().to_lowercase();
    prefix.starts_with("file type = \"ootextfile") || prefix.contains(CHRONOLOGICAL_FILE_TYPE)
}

enum Value {
    Number(f64),
    Text(String),
}

struct Tokenizer<'a> {
    input: &'a TextFile,
    rest: &'a str,
    /// The byte offset of the last value.
    offset: usize,
}

impl Tokenizer<'_> {
    fn read_value(&mut self) -> Result<Option<Value>, LabelError> {
        let is_separator = |c: char| c.is_whitespace() || c == '=';
        loop {
            self.rest = self.rest.trim_start_matches(is_separator);
            self.offset = self.input.text.len() - self.rest.len();
            let length = match self.rest.chars().next() {
                None => return Ok(None),
                Some('"') => return self.read_quoted().map(Some),
                Some('!') => self.rest.find(['\n', '\r']),
                Some('[') => self.rest.find(']'),
                Some(_) => self.rest.find(is_separator),
            };
            let word;
            (word, self.rest) = self.rest.split_at(length.unwrap_or(self.rest.len()));
            if word.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) {
                let number = word.parse().ok().filter(|number: &f64| number.is_finite());
                let number = number.ok_or_else(|| {
                    self.make_error(format!("{} is not a number", quote_text(word)))
                })?;
                return Ok(Some(Value::Number(number)));
            }
        }
    }

    /// Reads a string, in which a quote is escaped by doubling.
    fn read_quoted(&mut self) -> Result<Value, LabelError> {
        let mut pieces = Vec::new();
        while let Some(remainder) = self.rest.strip_prefix('"') {
            let (piece, rest) = remainder
                .split_once('"')
                .ok_or_else(|| self.make_error("a quote is not closed"))?;
            pieces.push(piece);
            self.rest = rest;
        }
        Ok(Value::Text(pieces.join("\"")))
    }

    fn read_number(&mut self, expected: &str) -> Result<f64, LabelError> {
        match self.read_value()? {
            Some(Value::Number(number)) => Ok(number),
            actual => Err(self.make_mismatch_error(expected, actual.is_none())),
        }
    }

    fn read_text(&mut self, expected: &str) -> Result<String, LabelError> {
        match self.read_value()? {
            Some(Value::Text(text)) => Ok(text),
            actual => Err(self.make_mismatch_error(expected, actual.is_none())),
        }
    }

    fn make_mismatch_error(&self, expected: &str, is_at_end: bool) -> LabelError {
        let suffix = if is_at_end { ", but the file ends" } else { "" };
        self.make_error(format!("expected {expected}{suffix}"))
    }

    fn make_error(&self, message: impl Into<String>) -> LabelError {
        self.input.make_error_at(self.offset, message)
    }
}

struct Tier {
    name: String,
    has_intervals: bool,
    is_selected: bool,
}

impl Tokenizer<'_> {
    fn read_tier_header(&mut self, requested: Option<&str>) -> Result<Tier, LabelError> {
        let has_intervals = self.read_text("a tier's class")?.eq_ignore_ascii_case("IntervalTier");
        let name = self.read_text("a tier's name")?;
        self.read_number("a tier's start")?;
        self.read_number("a tier's end")?;
        let is_selected = requested.is_none_or(|requested| requested == name);
        Ok(Tier { name, has_intervals, is_selected })
    }

    /// Reads an interval or a point of `tier`, and returns it if it is a selected interval with text.
    fn read_item(&mut self, tier: &Tier) -> Result<Option<Segment>, LabelError> {
        let start = self.read_number("a time")?;
        let end =
            if tier.has_intervals { Some(self.read_number("an interval's end")?) } else { None };
        let text = self.read_text("a text in quotes")?;
        let end = end.filter(|_| tier.is_selected && !text.trim().is_empty());
        let segment = end.map(|end| build_segment([start, end], text.trim()));
        segment.transpose().map_err(|message| self.make_error(message))
    }
}

/// Parses the intervals that have text, under the id "": those of the tier `requested`, or of all.
pub(super) fn parse_textgrid(
    input: &TextFile,
    requested: Option<&str>,
) -> Result<Labels, LabelError> {
    let mut tokenizer = Tokenizer { input, rest: &input.text, offset: 0 };
    let file_type = tokenizer.read_text("the file type \"ooTextFile\"")?;
    let is_chronological = file_type.eq_ignore_ascii_case(CHRONOLOGICAL_FILE_TYPE);
    if !is_chronological
        && !tokenizer.read_text("the object class")?.eq_ignore_ascii_case("TextGrid")
    {
        return Err(tokenizer.make_error("this Praat file is not a TextGrid"));
    }
    let mut labels = Labels::with_unnamed_recording();
    tokenizer.read_number("the grid's start")?;
    labels.durations.insert(String::new(), tokenizer.read_number("the grid's end")?);
    let has_tiers = !tokenizer.rest.trim_end().ends_with("<absent>");
    let tier_count = if has_tiers { tokenizer.read_number("the number of tiers")? } else { 0.0 };
    let mut tiers = Vec::new();
    for _ in 0..tier_count as usize {
        let tier = tokenizer.read_tier_header(requested)?;
        let item_count =
            if is_chronological { 0.0 } else { tokenizer.read_number("a tier's size")? };
        for _ in 0..item_count as usize {
            labels.push("", tokenizer.read_item(&tier)?);
        }
        if tier.is_selected && !tier.has_intervals {
            labels.add_note(format!("skipped the point tier {}", quote_text(&tier.name)));
        }
        tiers.push(tier);
    }
    // In the chronological form the items follow, each after the number of its tier.
    while let Some(value) = tokenizer.read_value()? {
        if !is_chronological {
            return Err(tokenizer.make_error("unexpected data after the stated number of items"));
        }
        let tier = match value {
            Value::Number(number @ 1.0..) if number.fract() == 0.0 => {
                tiers.get(number as usize - 1)
            }
            _ => None,
        };
        let tier = tier.ok_or_else(|| {
            tokenizer.make_error(format!("expected a tier number from 1 to {tier_count}"))
        })?;
        labels.push("", tokenizer.read_item(tier)?);
    }
    let names: Vec<&str> = tiers.iter().map(|tier| tier.name.as_str()).collect();
    match requested.filter(|requested| !names.contains(requested)) {
        Some(name) => {
            Err(input.make_error(format!("has no tier {}, only {names:?}", quote_text(name))))
        }
        None => Ok(labels),
    }
}
