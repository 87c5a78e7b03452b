//! Accuracy, MAP@3, confusion matrices, purity and NMI, against analytically derived values.

use serde_json::{Value, json};

use crate::detect_support::{TestDirectory, write_wav};
use crate::eval_command::{assert_near, run_json};

fn run_eval(directory: &TestDirectory, options: &str) -> Value {
    run_json(&directory.get_path(""), &format!("eval {options}"))
}

#[test]
fn clips_score_by_the_rank_of_their_true_label() {
    let directory = TestDirectory::with_recordings(&[]);
    directory.write_file("truth.csv", "Clips\r\n\r\nFilename;Category\r\na.wav;dog\r\nb.wav;dog\r\nc.wav;rain\r\nd.wav;rain\r\ne.wav;cat\r\n");
    // The reference label ranks first, second, third and fourth, and the last clip has no
    // prediction.
    let predictions = "a,dog,.9\nb,dog,.2\nb,cat,.7\nc,dog,.5\nc,cat,.3\nc,rain,.2\nd,dog,.4\nd,cat,.3\nd,owl,.2\nd,rain,.1\n";
    directory.write_file("tags.csv", format!("file,label,probability\n{predictions}"));
    let result = run_eval(&directory, "--reference truth.csv --hypothesis tags.csv");
    assert_near(&result["accuracy"], 0.2, 1e-6);
    assert_near(&result["map_at_3"], (1.0 + 1.0 / 2.0 + 1.0 / 3.0) / 5.0, 1e-6);
    let matrix = json!({"cat": {"(none)": 1}, "dog": {"cat": 1, "dog": 1}, "rain": {"dog": 2}});
    assert_eq!(result["confusion"], matrix);

    directory.write_file("two.csv", "file,label\nc,dog\nc,rain\n");
    let result =
        run_eval(&directory, "--reference two.csv --hypothesis tags.csv --files reference");
    assert_near(&result["map_at_3"], (1.0 + 2.0 / 3.0) / 2.0, 1e-6);
    directory.write_file("bad.csv", "file,label,score\na,dog,high\n");
    directory.assert_failure(
        "gmmvad eval --reference truth.csv --hypothesis bad.csv",
        "bad.csv: line 2",
    );
}

#[test]
fn frames_are_scored_within_regions_and_clusters_ignore_names() {
    let directory = TestDirectory::with_recordings(&[]);
    directory.write_file("truth.csv", "file,start,end,label\na,0,2,dog\na,2,4,cat\n");
    directory.write_file("found.csv", "file,start,end,label\na,0,3,dog\na,3,5,cat\n");
    directory.write_file("scored.uem", "a 1 1 7\n");
    let result = run_eval(
        &directory,
        "--reference truth.csv --hypothesis found.csv --uem scored.uem --accuracy",
    );
    let matrix = json!({
        "(none)": {"(none)": 200, "cat": 100}, "cat": {"cat": 100, "dog": 100}, "dog": {"dog": 100}
    });
    assert_eq!(result["confusion"], matrix);
    assert_near(&result["accuracy"], 4.0 / 6.0, 1e-6);

    let result = run_eval(&directory, "--reference truth.csv --hypothesis found.csv --clusters");
    assert_near(&result["purity"], 0.75, 1e-6);
    // scikit-learn's normalized_mutual_info_score([0, 0, 1, 1], [0, 0, 0, 1]).
    assert_near(&result["nmi"], 0.343_711_018, 1e-6);
}

#[test]
fn hypothesis_selects_neither_clips_nor_cluster_frames() {
    let directory = TestDirectory::with_recordings(&[]);
    directory.write_file("clips.csv", "file,label\na,dog\nb,cat\n");
    directory.write_file("tags.csv", "file,label\na,dog\nextra,(none)\n");
    let result = run_eval(&directory, "--reference clips.csv --hypothesis tags.csv");
    assert_eq!([&result["clips"], &result["accuracy"]], [&json!(2), &json!(0.5)]);

    directory.write_file("reference.csv", "a,0,2,dog\na,2,4,cat\n");
    directory.write_file("clusters.csv", "a,0,1,x\na,2,3,y\n");
    let result =
        run_eval(&directory, "--reference reference.csv --hypothesis clusters.csv --clusters");
    assert_near(&result["purity"], 0.75, 1e-6);
}

#[test]
fn unlabelled_clips_have_one_name() {
    let directory = TestDirectory::with_recordings(&[]);
    write_wav(&directory.get_path("silence.wav"), 16_000, 1, 16, &[0.0; 16_000]);
    for command in ["classify", "tag --top 2 --model musan"] {
        let output = directory.assert_success(&format!("gmmvad {command} silence.wav"));
        assert!(output.ends_with("\nsilence,(none),0.0000\n"), "{output}");
        directory.write_file("hypothesis.csv", output);
        for label in ["(none)", "none"] {
            directory.write_file("reference.csv", format!("file,label\nsilence,{label}\n"));
            let result =
                run_eval(&directory, "--reference reference.csv --hypothesis hypothesis.csv");
            assert_eq!(result["confusion"], json!({"(none)": {"(none)": 1}}));
        }
    }
}

#[test]
fn matrix_is_sparse_above_600_labels() {
    let directory = TestDirectory::with_recordings(&[]);
    for (label_count, column_count) in [(600, 602), (601, 4)] {
        let rows = (0..label_count).map(|index| format!("rec,{index},{},w{index}\n", index + 1));
        directory.write_file("words.csv", rows.collect::<String>());
        let output = directory.assert_success(
            "gmmvad eval --reference words.csv --hypothesis words.csv --confusion --format csv",
        );
        assert_eq!(output.lines().count(), label_count + 1);
        assert!(output.lines().all(|line| line.split(',').count() == column_count));
        assert_eq!(output.contains("\nwords,w7,w7,100\n"), column_count == 4);
    }
}
