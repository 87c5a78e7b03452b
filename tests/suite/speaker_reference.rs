//! I-vectors and PLDA against reference formulas in f64, with explicit inverses.

use gmmvad::features::Frames;
use gmmvad::gmm::Gmm;
use gmmvad::speaker::{Aligner, IvectorExtractor, Plda};
use ndarray::{Array1, Array2, Axis, s};
use rand::{Rng, RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256Plus;

type Matrix = Array2<f64>;
type Vector = Array1<f64>;

const COMPONENTS: usize = 3;
const DIM: usize = 4;
const RANK: usize = 5;

/// Values that an `f32` holds exactly.
fn draw_matrix(rng: &mut impl Rng, rows: usize, columns: usize) -> Matrix {
    Matrix::from_shape_simple_fn((rows, columns), || f64::from(rng.random_range(-1.0..1.0f32)))
}

fn convert_to_f32<'a>(values: impl IntoIterator<Item = &'a f64>) -> Vec<f32> {
    values.into_iter().map(|&value| value as f32).collect()
}

fn compute_outer_product(a: &Vector, b: &Vector) -> Matrix {
    Matrix::from_shape_fn((a.len(), b.len()), |(row, column)| a[row] * b[column])
}

/// The inverse and the log-determinant of a positive definite matrix, by Gauss-Jordan elimination.
fn invert_matrix(matrix: &Matrix) -> (Matrix, f64) {
    let size = matrix.nrows();
    let mut augmented = ndarray::concatenate![Axis(1), *matrix, Matrix::eye(size)];
    let mut log_determinant = 0.0;
    for pivot in 0..size {
        log_determinant += augmented[(pivot, pivot)].ln();
        let row = &augmented.row(pivot) / augmented[(pivot, pivot)];
        augmented = &augmented - &compute_outer_product(&augmented.column(pivot).to_owned(), &row);
        augmented.row_mut(pivot).assign(&row);
    }
    (augmented.slice(s![.., size..]).to_owned(), log_determinant)
}

/// Without the constant of the dimension.
fn compute_log_density(offset: &Vector, covariance: &Matrix) -> f64 {
    let (precision, log_determinant) = invert_matrix(covariance);
    -0.5 * (log_determinant + offset.dot(&precision.dot(offset)))
}

fn assert_close(actual: &[f32], expected: &[f32]) {
    assert_eq!(actual.len(), expected.len());
    for (actual, expected) in actual.iter().zip(expected) {
        assert!((actual - expected).abs() < 1e-4, "{actual} is not {expected}");
    }
}

#[test]
fn ivectors_and_an_em_step_match_the_formulas() {
    let rng = &mut Xoshiro256Plus::seed_from_u64(1);
    let (weights, means) = ([0.5, 0.25, 0.25], draw_matrix(rng, COMPONENTS, DIM));
    let mut whiteners = vec![Matrix::eye(DIM) * 2.0; COMPONENTS];
    let mut packed = Vec::new();
    for whitener in &mut whiteners {
        for row in 0..DIM {
            whitener
                .slice_mut(s![row, ..=row])
                .scaled_add(0.5, &draw_matrix(rng, 1, row + 1).row(0));
            packed.extend(convert_to_f32(whitener.slice(s![row, ..=row])));
        }
    }
    let covariances: Vec<_> =
        whiteners.iter().map(|whitener| invert_matrix(&whitener.t().dot(whitener)).0).collect();
    let matrix = draw_matrix(rng, COMPONENTS * DIM, RANK) * 0.5;
    // More than one batch, and some utterances of more than one span.
    let utterances: Vec<_> = (0..70).map(|index| draw_matrix(rng, 1 + 5 * index, DIM)).collect();

    let block = |k: usize| s![k * DIM..(k + 1) * DIM, ..];
    let (mut expected, mut prior) = (Vec::new(), Matrix::zeros((RANK, RANK)));
    let (mut cross_moments, mut second_moments) =
        (Matrix::zeros(matrix.dim()), vec![prior.clone(); COMPONENTS]);
    for frames in &utterances {
        let (mut counts, mut sums) = ([0.0; COMPONENTS], Vector::zeros(COMPONENTS * DIM));
        for frame in frames.outer_iter() {
            let offset = |k: usize| &frame - &means.row(k);
            let density =
                |k: usize| weights[k] * compute_log_density(&offset(k), &covariances[k]).exp();
            for k in 0..COMPONENTS {
                let posterior = density(k) / (0..COMPONENTS).map(density).sum::<f64>();
                counts[k] += posterior;
                let whitened = whiteners[k].dot(&offset(k));
                sums.slice_mut(s![k * DIM..(k + 1) * DIM]).scaled_add(posterior, &whitened);
            }
        }
        let by_row = Matrix::from_diag(&Vector::from_shape_fn(sums.len(), |row| counts[row / DIM]));
        let covariance =
            invert_matrix(&(Matrix::eye(RANK) + matrix.t().dot(&by_row).dot(&matrix))).0;
        let ivector = covariance.dot(&matrix.t().dot(&sums));
        let second = covariance + compute_outer_product(&ivector, &ivector);
        cross_moments += &compute_outer_product(&sums, &ivector);
        second_moments
            .iter_mut()
            .zip(counts)
            .for_each(|(sum, count)| sum.scaled_add(count, &second));
        prior.scaled_add(1.0 / utterances.len() as f64, &second);
        expected.extend(convert_to_f32(&ivector));
    }
    let mut updated = cross_moments.clone();
    for (k, second_moment) in second_moments.iter().enumerate() {
        updated
            .slice_mut(block(k))
            .assign(&cross_moments.slice(block(k)).dot(&invert_matrix(second_moment).0));
    }

    let ubm = Gmm::new(convert_to_f32(&weights), convert_to_f32(&means), packed).unwrap();
    let extractor = IvectorExtractor::new(&ubm, convert_to_f32(&matrix)).unwrap();
    let aligner = Aligner::new(ubm);
    let align = |frames| {
        aligner.compute_statistics(&Frames::from_values(DIM, convert_to_f32(frames)).unwrap())
    };
    let statistics: Vec<_> = utterances.iter().filter_map(align).collect();
    assert_close(&extractor.extract_ivectors(&statistics).unwrap().concat(), &expected);

    // The covariance of the means does not depend on which root of the prior rescales `T`.
    let (next, gain) = extractor.run_em_iteration(&statistics).unwrap();
    let actual = Array2::from_shape_vec(matrix.dim(), next.to_vec()).unwrap();
    let actual: Vec<_> = actual.dot(&actual.t()).into_iter().collect();
    assert_close(&actual, &convert_to_f32(&updated.dot(&prior).dot(&updated.t())));
    assert!(next.run_em_iteration(&statistics).unwrap().1 > gain);
}

#[test]
fn plda_matches_em_and_joint_gaussian_densities() {
    const ITERATIONS: usize = 4;
    let rng = &mut Xoshiro256Plus::seed_from_u64(2);
    let mixing = draw_matrix(rng, DIM, DIM);
    let speakers: Vec<_> = (0..20)
        .map(|index| {
            draw_matrix(rng, 1 + index % 4, DIM).dot(&mixing) + draw_matrix(rng, 1, DIM) * 2.0 + 1.0
        })
        .collect();
    let centre = |vectors: &Matrix| vectors.mean_axis(Axis(0)).unwrap();
    let mean =
        speakers.iter().fold(Vector::zeros(DIM), |sum, vectors| sum + centre(vectors)) / 20.0;
    let (mut between, mut within) = (Matrix::eye(DIM), Matrix::eye(DIM));
    for _ in 0..ITERATIONS {
        let (mut offsets, mut noises) = (Matrix::zeros((DIM, DIM)), Matrix::zeros((DIM, DIM)));
        for vectors in &speakers {
            let precision = invert_matrix(&within).0 * vectors.nrows() as f64;
            let covariance = invert_matrix(&(invert_matrix(&between).0 + &precision)).0;
            let offset = covariance.dot(&precision.dot(&(centre(vectors) - &mean)));
            offsets += &(&covariance + compute_outer_product(&offset, &offset));
            for vector in vectors.outer_iter() {
                let noise = &vector - &mean - &offset;
                noises += &(&covariance + compute_outer_product(&noise, &noise));
            }
        }
        (between, within) = (offsets / 20.0, noises / 50.0);
    }
    let compute_joint_density = |vectors: &Matrix| {
        let covariance = Matrix::from_shape_fn((vectors.len(), vectors.len()), |(row, column)| {
            let index = (row % DIM, column % DIM);
            between[index] + if row / DIM == column / DIM { within[index] } else { 0.0 }
        });
        compute_log_density(&(vectors - &mean).into_iter().collect(), &covariance)
    };

    let plda = Plda::train(&speakers, ITERATIONS).unwrap();
    for count in 1..=4 {
        let (enrolment, test) = (draw_matrix(rng, count, DIM), draw_matrix(rng, 1, DIM));
        let expected = compute_joint_density(&ndarray::concatenate![Axis(0), enrolment, test])
            - compute_joint_density(&enrolment)
            - compute_joint_density(&test);
        let actual = plda.score(&centre(&enrolment), count, &centre(&test));
        assert!((actual - expected).abs() < 1e-8, "{actual} is not {expected}");
    }
}
