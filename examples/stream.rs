//! Reports starts and ends as raw 16-bit samples arrive on standard input:
//! `arecord -t raw -f S16_LE -r 16000 | cargo run --example stream`

use std::io::{self, Read};

use gmmvad::{Detector, Event, Model};

const RATE: u32 = 16_000;
/// 20 ms; any other size gives the same events.
const CHUNK_BYTES: u64 = 640;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut detector = Detector::new(&Model::load("default")?, RATE)?;
    match detector.look_ahead() {
        Some(seconds) => eprintln!("events come within {seconds:.2} s"),
        None => eprintln!("this model decides when the stream ends"),
    }
    let mut bytes = Vec::new();
    while io::stdin().take(CHUNK_BYTES).read_to_end(&mut bytes)? > 0 {
        let to_sample = |&pair| f32::from(i16::from_le_bytes(pair)) / 32768.0;
        let chunk: Vec<f32> = bytes.as_chunks().0.iter().map(to_sample).collect();
        detector.push(&chunk)?.into_iter().for_each(report);
        bytes.clear();
    }
    detector.finish().into_iter().for_each(report);
    Ok(())
}

fn report(event: Event) {
    match event {
        Event::Start { label, time } => println!("{time:8.2} {label} starts"),
        Event::End(segment) => println!("{:8.2} {} ends", segment.end, segment.label),
    }
}
