//! `gmmvad speaker`

use std::fs;
use std::path::Path;

use crate::common::create_command;

/// Standard output and standard error.
fn run_speaker(directory: &Path, arguments: &str, expects_success: bool) -> (String, String) {
    let run =
        create_command().current_dir(directory).arg("speaker").args(arguments.split(' ')).output();
    let run = run.unwrap();
    let [stdout, stderr] = [run.stdout, run.stderr].map(|text| String::from_utf8(text).unwrap());
    assert_eq!(run.status.success(), expects_success, "{arguments}: {stderr}");
    (stdout, stderr)
}

/// A data directory of four utterances by each of two speakers, cut from two recordings.
fn write_data(directory: &Path) {
    let audio = Path::new(env!("CARGO_MANIFEST_DIR")).join("data/speech/asterisk");
    let [mut list, mut segments, mut speakers] = [const { String::new() }; 3];
    for (name, number) in [("ann", "0000"), ("bob", "0015")] {
        list += &format!("{name} {}/speech-asterisk-{number}.ogg\n", audio.display());
        for index in 0..4 {
            segments += &format!("{name}{index} {name} {} {}\n", 3 * index, 3 * index + 3);
            speakers += &format!("{name}{index} {name}\n");
        }
    }
    for (name, text) in [("wav.scp", list), ("segments", segments), ("utt2spk", speakers)] {
        fs::write(directory.join(name), text).unwrap();
    }
}

#[test]
fn pipeline_scores_trials_and_reports_unscorable_ones() {
    let directory = tempfile::tempdir().unwrap();
    let directory = directory.path();
    let read = |name| fs::read(directory.join(name)).unwrap();
    write_data(directory);
    run_speaker(directory, "train . -k 4 --ivector-dim 3 -o system --threads 1", true);
    run_speaker(directory, "train . -k 4 --ivector-dim 3 -o again --threads 3", true);
    assert!(read("system") == read("again"), "the threads changed the system");
    run_speaker(directory, "extract . --system system -o enrol.ark", true);

    let extract = |speech: &str, options: &str| {
        fs::write(directory.join("speech.csv"), format!("file,start,end,label\n{speech}")).unwrap();
        let arguments = format!("extract . --system system --segments speech.csv {options}");
        run_speaker(directory, &arguments, true).1
    };
    extract("ann,0.5,1,speech\nann,1.5,2,speech\n", "-o first.ark");
    let longer = "ann,0,0.5,music\nann,0.5,1,speech\nann,1.5,3,speech\n";
    extract(longer, "--seconds 1 -o limited.ark");
    assert_eq!(read("first.ark"), read("limited.ark"));
    let stderr = extract("ann,0,12,speech\nbob,0,9,speech\n", "-o test.ark");
    assert!(stderr.contains("1 of 8 utterances have no speech: bob3"), "{stderr}");

    let trials =
        "ann ann0 target\r\n\r\nbob\tann0\tNONTARGET\nbob bob3 target\neve ann0 nontarget\n";
    fs::write(directory.join("trials"), trials).unwrap();
    let score = "score trials --system system --enrol enrol.ark --utt2spk utt2spk --test test.ark";
    for method in ["plda", "cosine"] {
        let (stdout, stderr) = run_speaker(directory, &format!("{score} --method {method}"), true);
        let scores: Vec<f32> =
            stdout.lines().map(|line| line.split(' ').nth(2).unwrap().parse().unwrap()).collect();
        assert!(
            matches!(scores[..], [target, other, f32::NEG_INFINITY] if target > other),
            "{stdout}"
        );
        assert!(stderr.contains("1 of 4 trials name a speaker who is not enrolled"), "{stderr}");
        assert!(stderr.contains("1 of 4 trials name a test with no i-vector"), "{stderr}");
    }

    let self_test = score.replace("test.ark", "enrol.ark");
    assert!(run_speaker(directory, &self_test, true).1.contains("their speaker was enrolled on"));
    run_speaker(directory, "train . -k 4 --ivector-dim 3 --seed 1 -o another", true);
    let mismatched = score.replace("system system", "system another");
    assert!(run_speaker(directory, &mismatched, false).1.contains("another system made these"));
    run_speaker(directory, &format!("{score} -o trials"), false);
    assert_eq!(read("trials"), trials.as_bytes());
    fs::write(directory.join("trials"), "ann ann0 target\nann ann1 maybe\n").unwrap();
    assert!(run_speaker(directory, score, false).1.contains("trials: line 2"));
    fs::write(directory.join("utt2spk"), "ann0 ann\n").unwrap();
    assert!(run_speaker(directory, "train . -o other", false).1.contains("no line for ann1"));
}

#[test]
fn compare_uses_paired_resamples() {
    let directory = tempfile::tempdir().unwrap();
    // Of 20 targets, `missed` score below every non-target, which makes the EER their fraction.
    for (vad, missed) in [("base", 8), ("same", 8), ("better", 2)] {
        let lines = (0..400).map(|index| match (index / 20, index % 20) {
            (one, other) if one != other => format!("s{one} t{other} 0.{index:03} nontarget\n"),
            (one, _) => format!("s{one} t{one} {} target\n", if one < missed { -1 } else { 1 }),
        });
        fs::create_dir(directory.path().join(vad)).unwrap();
        fs::write(directory.path().join(vad).join("5.txt"), lines.collect::<String>()).unwrap();
    }
    run_speaker(directory.path(), "compare base/5.txt same/5.txt better/5.txt --csv out.csv", true);
    let csv = fs::read_to_string(directory.path().join("out.csv")).unwrap();
    let rows: Vec<Vec<&str>> = csv.lines().map(|line| line.split(',').collect()).collect();
    // The 2.5% and 97.5% points of a binomial of 20 draws at 0.4 are 4 and 12.
    assert_eq!(rows[1][..3], ["base", "5", "40.00"]);
    for (actual, expected) in rows[1][3..5].iter().zip([20.0, 60.0]) {
        assert!((actual.parse::<f64>().unwrap() - expected).abs() <= 5.0, "{csv}");
    }
    assert_eq!(rows[2][5..8], ["0.00"; 3]);
    assert_eq!([rows[3][2], rows[3][5]], ["10.00", "75.00"]);
}
