//! Runs a stream for each file, each on its own thread and all on one model:
//! `cargo run --example many_streams -- a.wav b.mp3 c.flac`

use std::error::Error;
use std::path::PathBuf;

use gmmvad::audio::{MonoReader, ReadOptions, Source};
use gmmvad::{Detector, Event, Model};

const RATE: u32 = 16_000;

fn main() -> Result<(), Box<dyn Error>> {
    let model = &Model::load("default")?;
    std::thread::scope(|scope| {
        for path in std::env::args_os().skip(1) {
            let source = Source::File(PathBuf::from(path));
            scope.spawn(move || match measure_speech(model, &source) {
                Ok(seconds) => println!("{source}: {seconds:.1} s of speech"),
                Err(error) => eprintln!("{}", gmmvad::format_error_chain(&*error)),
            });
        }
    });
    Ok(())
}

fn measure_speech(model: &Model, source: &Source) -> Result<f64, Box<dyn Error>> {
    let mut reader = MonoReader::open(source, RATE, &ReadOptions::default())?;
    // A detector holds one stream's state; the model's parameters are shared, not copied.
    let mut detector = Detector::new(model, RATE)?;
    let get_duration = |event| match event {
        Event::End(segment) if segment.label == "speech" => segment.end - segment.start,
        _ => 0.0,
    };
    let mut seconds = 0.0;
    while let Some(chunk) = reader.next_block()? {
        seconds += detector.push(chunk)?.into_iter().map(get_duration).sum::<f64>();
    }
    Ok(seconds + detector.finish().into_iter().map(get_duration).sum::<f64>())
}
