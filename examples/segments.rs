//! Prints the segments of an audio file: `cargo run --example segments -- talk.mp3`

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: segments AUDIO")?;
    let model = gmmvad::Model::load("default")?;
    // `model.detect_file(path)` does both steps without holding the samples.
    let samples = gmmvad::audio::read_mono(path, 16_000)?;
    for segment in model.detect(&samples, 16_000)? {
        println!("{:.2} to {:.2}: {}", segment.start, segment.end, segment.label);
    }
    Ok(())
}
