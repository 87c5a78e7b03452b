//! Frame probabilities as CSV: `time,speech,music,...`, one row per frame.

use std::f64::consts::LOG10_E;
use std::io::{self, Write};

use super::escape::write_csv_row;

/// Log-odds of a larger magnitude are compressed logarithmically. That preserves their order, bounds
/// the length of a cell, and keeps every probability and its complement within the range of `f64`.
const MAX_EXACT_LOG_ODDS: f64 = 600.0;
/// Scales a probability to the nine digits that distinguish adjacent `f32` log-odds.
const DIGIT_SCALE: u64 = 1_000_000_000;

/// Writes frame probabilities incrementally, with enough digits to preserve the order of their log-odds.
#[derive(Debug)]
pub struct ScoreWriter<W: Write> {
    out: W,
    text: Vec<u8>,
    column_count: usize,
    frame_shift: f64,
    decimal_count: u32,
    frame_count: u64,
}

impl<W: Write> ScoreWriter<W> {
    const BUFFER_BYTES: usize = 1 << 16;

    /// Starts a file with a column for each of `names` and a row every `frame_shift` seconds.
    pub fn new(out: W, names: &[String], frame_shift: f64) -> Self {
        let mut text = Vec::new();
        let header = ["time"].into_iter().chain(names.iter().map(String::as_str));
        write_csv_row(&mut text, header).expect("writing to memory cannot fail");
        let is_whole_milliseconds = ((frame_shift * 1e3).round() - frame_shift * 1e3).abs() < 1e-9;
        let decimal_count = if is_whole_milliseconds { 3 } else { 6 };
        Self { out, text, column_count: names.len(), frame_shift, decimal_count, frame_count: 0 }
    }

    /// Adds whole frames; `log_odds` holds all columns of one frame, then those of the next.
    pub fn write_log_odds(&mut self, log_odds: &[f32]) -> io::Result<()> {
        let scale = 10u64.pow(self.decimal_count);
        for frame in log_odds.chunks_exact(self.column_count.max(1)) {
            let ticks = (self.frame_count as f64 * self.frame_shift * scale as f64 + 0.5) as u64;
            push_integer(&mut self.text, ticks / scale);
            self.text.push(b'.');
            push_padded_integer(&mut self.text, ticks % scale, scale);
            for &value in frame {
                self.text.push(b',');
                push_probability(&mut self.text, value);
            }
            self.text.push(b'\n');
            self.frame_count += 1;
            if self.text.len() >= Self::BUFFER_BYTES {
                self.out.write_all(&self.text)?;
                self.text.clear();
            }
        }
        Ok(())
    }

    /// Writes the buffered rows, flushes and returns the destination.
    pub fn finish(mut self) -> io::Result<W> {
        self.out.write_all(&self.text)?;
        self.out.flush()?;
        Ok(self.out)
    }
}

#[inline]
fn push_integer(text: &mut Vec<u8>, value: u64) {
    text.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// Appends `value` with leading zeros, in as many digits as the power of ten `scale` has zeros.
#[inline]
fn push_padded_integer(text: &mut Vec<u8>, value: u64, scale: u64) {
    text.extend_from_slice(&itoa::Buffer::new().format(scale + value).as_bytes()[1..]);
}

/// Appends the probability of `log_odds`, in nine digits after its leading zeros or nines.
fn push_probability(text: &mut Vec<u8>, log_odds: f32) {
    if !log_odds.is_finite() {
        return text.extend_from_slice(if log_odds > 0.0 { b"1.0" } else { b"0.0" });
    }
    let mut magnitude = f64::from(log_odds.abs());
    if magnitude > MAX_EXACT_LOG_ODDS {
        magnitude = MAX_EXACT_LOG_ODDS + (magnitude / MAX_EXACT_LOG_ODDS).ln();
    }
    // The smaller of the probability and its complement is `digits / DIGIT_SCALE / 10^exponent`.
    let exponent = (magnitude * LOG10_E) as usize;
    let scaled = DIGIT_SCALE as f64 * 10f64.powi(exponent as i32) / (1.0 + magnitude.exp());
    let digits = ((scaled + 0.5) as u64).min(DIGIT_SCALE - 1);
    if log_odds < 0.0 && exponent > 4 {
        let mut buffer = itoa::Buffer::new();
        let (first, fraction) = buffer.format(digits).as_bytes().split_at(1);
        text.extend_from_slice(&[first[0], b'.']);
        text.extend_from_slice(fraction);
        text.extend_from_slice(b"e-");
        return push_integer(text, (exponent + 9 - fraction.len()) as u64);
    }
    let (leading_digit, digits) =
        if log_odds < 0.0 { (b'0', digits) } else { (b'9', DIGIT_SCALE - digits) };
    text.extend_from_slice(b"0.");
    text.resize(text.len() + exponent, leading_digit);
    push_padded_integer(text, digits, DIGIT_SCALE);
}
