//! Times the library's own interfaces for `benches/run.sh`, and prints the figures as JSON.
//!
//!     library em FRAMES.ark K        one iteration, with and without preselection
//!     library linfa FRAMES.ark K     one iteration of linfa's mixture
//!     library kernel FRAMES.ark      the scoring kernel, and the processor's multiply-add peak
//!     library stream AUDIO.wav MODEL a detector that gets 10 ms at a time

use std::hint::black_box;
use std::time::Instant;

use gmmvad::features::Frames;
use gmmvad::gmm::{ComponentScores, Gmm, Scorer};
use gmmvad::train::em::{self, EmSettings, Shard};
use gmmvad::{Detector, Model};
use linfa::DatasetBase;
use linfa::traits::Fit;
use linfa_clustering::{GaussianMixtureModel, GmmInitMethod};
use linfa_ndarray::ArrayView2;
use pulp::{Arch, Simd, WithSimd};
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// linfa is slow enough that part of the frames gives a steady figure.
const PEER_FRAMES: usize = 20_000;

/// The least processor time, which other load changes less than it does the clock, and the least
/// time by the clock.
fn measure_fastest<T>(runs: usize, mut work: impl FnMut() -> T) -> (f64, f64) {
    let time = |_| {
        let (processor, clock) = (cpu_time::ProcessTime::now(), Instant::now());
        black_box(work());
        (processor.elapsed().as_secs_f64(), clock.elapsed().as_secs_f64())
    };
    (0..runs).map(time).fold((f64::MAX, f64::MAX), |a, b| (a.0.min(b.0), a.1.min(b.1)))
}

fn read_frames(ark: &str) -> Result<Frames> {
    Ok(gmmvad::kaldi::read_ark(ark.as_ref())?.pop().ok_or("the ark is empty")?.1)
}

/// Trains on every second frame, so that the others show what preselection loses on new audio.
fn train_gmm(frames: &Frames, components: usize) -> Result<Gmm> {
    let mut half = frames.clone();
    half.retain(|index| index % 2 == 0);
    Ok(em::fit_gmm(
        &half,
        &EmSettings { components, iterations: 3, ..Default::default() },
        |_, _| {},
    )?)
}

/// Seconds a frame for the E and M steps, from a mixture that is already trained.
fn benchmark_em(frames: &Frames, components: usize) -> Result<Value> {
    let (start, default_settings) = (train_gmm(frames, components)?, EmSettings::default());
    let step = |settings: &EmSettings| -> Result<f64> {
        let statistics = em::accumulate(&start, frames, Shard::WHOLE, settings)?;
        black_box(em::update_gmm(&statistics, settings.covariance_floor)?);
        Ok(statistics.get_mean_log_likelihood())
    };
    let time_on_threads = |threads| -> Result<(f64, f64)> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
        Ok(pool.install(|| {
            measure_fastest(3.max(80 / components), || step(&default_settings).is_ok())
        }))
    };
    let (one, two) = (time_on_threads(1)?, time_on_threads(2)?);
    let mut exact = Ok(0.0);
    let all =
        measure_fastest(1, || exact = step(&EmSettings { preselect: 0, ..default_settings })).0;
    let count = frames.len() as f64;
    Ok(json!({
        "seconds": one.0 / count,
        "two-cores": one.1 / two.1,
        "seconds-without-preselection": all / count,
        "loss": exact? - step(&default_settings)?,
    }))
}

/// linfa has no single step, so this is the difference between a longer and a shorter fit.
fn benchmark_linfa(frames: &Frames, components: usize) -> Result<Value> {
    let count = frames.len().min(PEER_FRAMES);
    let records = ArrayView2::from_shape(
        (count, frames.get_dim()),
        &frames.as_slice()[..count * frames.get_dim()],
    )?;
    let dataset = DatasetBase::from(records);
    let fit = |iterations| {
        let parameters = GaussianMixtureModel::<f32>::params(components)
            .init_method(GmmInitMethod::Random)
            .reg_covariance(1e-3)
            .tolerance(f32::MIN_POSITIVE)
            .n_runs(1)
            .max_n_iterations(iterations);
        measure_fastest(2, || parameters.fit(&dataset).is_ok()).0
    };
    Ok(json!({ "seconds": (fit(4) - fit(1)) / 3.0 / count as f64 }))
}

/// Multiply-adds on enough independent registers to hide their latency. Returns how many.
struct MultiplyAdds;

impl WithSimd for MultiplyAdds {
    type Output = usize;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> usize {
        const ROUNDS: usize = 2_000_000;
        let (factor, term) = black_box((simd.splat_f32s(0.5), simd.splat_f32s(1.0)));
        let mut sums = black_box([term; 12]);
        for _ in 0..ROUNDS {
            for sum in &mut sums {
                *sum = simd.mul_add_e_f32s(*sum, factor, term);
            }
        }
        ROUNDS * black_box(sums).len() * S::F32_LANES
    }
}

/// Multiply-adds a second. Only those of the triangle and the squares count for the kernel, and its
/// time includes laying the frames out.
fn benchmark_kernel(frames: &Frames) -> Result<Value> {
    const COMPONENTS: usize = 24;
    let arch = match gmmvad::get_vector_instructions() {
        #[cfg(target_arch = "x86_64")]
        "AVX2" => pulp::x86::V3::try_new().map_or(Arch::Scalar, Arch::V3),
        "scalar" => Arch::Scalar,
        _ => Arch::new(),
    };
    let peak =
        arch.dispatch(MultiplyAdds) as f64 / measure_fastest(50, || arch.dispatch(MultiplyAdds)).0;
    let (dim, count) = (frames.get_dim(), frames.len().min(8192));
    let values = &frames.as_slice()[..count * dim];
    let sample = Frames::from_values(dim, values.to_vec()).ok_or("no frames")?;
    let (scorer, mut scores) =
        (Scorer::new(&[&train_gmm(&sample, COMPONENTS)?])?, ComponentScores::default());
    let score = || values.chunks(256 * dim).for_each(|span| scorer.score_frames(span, &mut scores));
    let work = count * COMPONENTS * (dim * (dim + 1) / 2 + dim);
    let throughput = work as f64 / measure_fastest(50, score).0;
    Ok(json!({ "vectors": gmmvad::get_vector_instructions(), "peak": peak, "kernel": throughput }))
}

fn benchmark_stream(wav: &str, model: &str) -> Result<Value> {
    let mut reader = hound::WavReader::open(wav)?;
    let samples = reader.samples::<i16>().map(|sample| Ok(f32::from(sample?) / 32768.0));
    let (samples, model) = (samples.collect::<Result<Vec<f32>>>()?, Model::load(model)?);
    let rate = reader.spec().sample_rate;
    let run = || -> Result<usize> {
        let (mut detector, mut events) = (Detector::new(&model, rate)?, 0);
        for chunk in samples.chunks(rate as usize / 100) {
            events += detector.push(chunk)?.len();
        }
        Ok(events + detector.finish().len())
    };
    run()?;
    Ok(json!({ "seconds": measure_fastest(5, run).0 }))
}

fn main() -> Result<()> {
    let arguments: Vec<String> =
        std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let results = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["em", ark, components] => benchmark_em(&read_frames(ark)?, components.parse()?)?,
        ["linfa", ark, components] => benchmark_linfa(&read_frames(ark)?, components.parse()?)?,
        ["kernel", ark] => benchmark_kernel(&read_frames(ark)?)?,
        ["stream", wav, model] => benchmark_stream(wav, model)?,
        _ => return Err("benches/run.sh runs this program".into()),
    };
    println!("{results}");
    Ok(())
}
