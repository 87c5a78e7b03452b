//! Tables and the HTML report.

use gmmvad::report::{Cell, Table, TableFormat};

use crate::eval_command::{run_expecting_failure, run_expecting_success};
use crate::labels_reading::create_directory;

fn format_table(table: &Table, format: TableFormat) -> String {
    let mut bytes = Vec::new();
    table.write(&mut bytes, format).unwrap();
    String::from_utf8(bytes).unwrap()
}

#[test]
fn table_is_written_in_every_format() {
    let mut table = Table::new(["name", "eer"]);
    table.push_row(["=a|b".into(), Cell::from_fraction(0.125)]);
    table.push_row(["é_x".into()]);
    assert_eq!(format_table(&table, TableFormat::Text), "name    eer\n=a|b  12.50\né_x\n");
    assert_eq!(format_table(&table, TableFormat::Csv), "name,eer\n'=a|b,12.50\né_x,\n");
    assert_eq!(
        format_table(&table, TableFormat::Markdown),
        "| name  |   eer |\n| ----- | ----: |\n| =a\\|b | 12.50 |\n| é_x   |       |\n"
    );
    let json: serde_json::Value =
        serde_json::from_str(&format_table(&table, TableFormat::Json)).unwrap();
    assert_eq!(
        json,
        serde_json::json!([{"name": "=a|b", "eer": 12.5}, {"name": "é_x", "eer": null}])
    );
}

#[test]
fn columns_align_by_display_width() {
    let mut table = Table::new(["name", "n"]);
    table.push_row(["音楽室".into(), 1.into()]);
    table.push_row(["e\u{301}".into(), 2.into()]);
    assert_eq!(format_table(&table, TableFormat::Text), "name    n\n音楽室  1\ne\u{301}       2\n");
}

#[test]
fn report_combines_evaluation_and_sweeps_and_escapes_names() {
    let directory = create_directory(&[
        ("truth.csv", "a,0,2,<script>\n<img>,0,9,<script>\nright,0,1,<script>\n"),
        ("scores/a.csv", "time,<script>\n0,0.9\n1,0.2\n2,0.6\n3,0.1\n"),
        ("scores/right.csv", "time,<script>\n0,0.9\n1,0.2\n"),
        ("one.csv", "corpus,test,k,eer\n<b>,radio,8,1.25\n<b>,radio,4,2.5\n"),
        ("two.csv", "corpus,test,k,eer\nother,radio,4,3\n"),
    ]);
    let command = "report --reference truth.csv --scores <u>=scores --sweep one.csv --sweep two.csv --title <em>";
    run_expecting_success(directory.path(), &format!("{command} -o page.html"));
    let page = std::fs::read_to_string(directory.path().join("page.html")).unwrap();
    for forbidden in ["<script", "<img", "<b>", "<u>", "<em>", "http", "src=", "NaN"] {
        assert!(!page.contains(forbidden), "{forbidden}");
    }
    let captions: Vec<&str> = page
        .split("<figcaption>")
        .skip(1)
        .map(|rest| rest.split('<').next().unwrap().trim())
        .collect();
    assert_eq!(
        captions,
        [
            "DET: &lt;script&gt;",
            "Precision and recall: &lt;script&gt;",
            "EER against K",
            "&lt;img&gt;",
            "a"
        ]
    );
    assert_eq!((page.matches("<polyline").count(), page.matches("<circle").count()), (4, 3));
    assert!(
        run_expecting_failure(directory.path(), &format!("{command} -o scores/a.csv"))
            .contains("also an input")
    );
}
