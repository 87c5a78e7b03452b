//! Accuracy and confusion matrices, as tables and as JSON.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::{Cell, Table};
use crate::eval::Confusion;

/// The maximum label count on either axis of a dense matrix. AudioSet's 527 classes fit.
const MAX_DENSE_LABEL_COUNT: usize = 600;

/// The confusion matrices of several systems.
#[derive(Debug, Clone)]
pub struct ConfusionSet {
    /// The name and the matrix of each system.
    pub systems: Vec<(String, Confusion)>,
    /// Whether the hypothesis labels are arbitrary cluster names.
    pub are_clusters: bool,
}

impl ConfusionSet {
    fn compute_metrics(&self, confusion: &Confusion) -> Vec<(&'static str, f64)> {
        if self.are_clusters {
            return vec![("purity", confusion.compute_purity()), ("nmi", confusion.compute_nmi())];
        }
        let map_at_3 = confusion.compute_map_at_3().map(|value| ("map_at_3", value));
        [("accuracy", confusion.compute_accuracy())].into_iter().chain(map_at_3).collect()
    }

    fn get_unit_name(confusion: &Confusion) -> &'static str {
        if confusion.compute_map_at_3().is_some() { "clips" } else { "frames" }
    }

    /// Returns a row for each system. Accuracy and purity are in percent; MAP@3 and NMI run from 0
    /// to 1.
    pub fn build_summary_table(&self) -> Table {
        let Some((_, first)) = self.systems.first() else { return Table::default() };
        let names = self.compute_metrics(first).into_iter().map(|(name, _)| name);
        let mut table = Table::new(["system", Self::get_unit_name(first)].into_iter().chain(names));
        for (system, confusion) in &self.systems {
            let metrics = self.compute_metrics(confusion).into_iter().enumerate();
            let cells = metrics.map(|(index, (_, value))| match index {
                0 => Cell::from_fraction(value),
                _ => Cell::Number(value, 4),
            });
            let item_count = Cell::from(confusion.count_items() as usize);
            table.push_named_row(&[system], [item_count].into_iter().chain(cells));
        }
        table
    }

    /// For each system, a row for each reference label and a column for each hypothesis label. With
    /// more than 600 labels on either axis, a row for each non-zero cell instead.
    pub fn build_matrix_table(&self) -> Table {
        let iter_cells = || self.systems.iter().flat_map(|(_, confusion)| confusion.iter_cells());
        let mut columns: BTreeSet<&str> =
            iter_cells().map(|(_, hypothesis, _)| hypothesis).collect();
        columns
            .extend(iter_cells().map(|(reference, ..)| reference).filter(|_| !self.are_clusters));
        let row_labels: BTreeSet<&str> = iter_cells().map(|(reference, ..)| reference).collect();
        if columns.len().max(row_labels.len()) > MAX_DENSE_LABEL_COUNT {
            return self.build_sparse_matrix();
        }
        let mut table =
            Table::new(["system", "reference"].into_iter().chain(columns.iter().copied()));
        for (system, confusion) in &self.systems {
            for (reference, row) in group_cells_by_row(confusion) {
                let get_count = |hypothesis| row.get(hypothesis).map_or(0, |&count| count as usize);
                table.push_named_row(
                    &[system, reference],
                    columns.iter().map(get_count).map(Cell::from),
                );
            }
        }
        table
    }

    fn build_sparse_matrix(&self) -> Table {
        let mut table = Table::new(["system", "reference", "hypothesis", "count"]);
        for (system, confusion) in &self.systems {
            for (reference, hypothesis, count) in confusion.iter_cells() {
                table.push_named_row(&[system, reference, hypothesis], [(count as usize).into()]);
            }
        }
        table
    }

    /// Returns one system's metrics, from 0 to 1, and its matrix; or several under `systems`.
    pub fn to_json(&self) -> Value {
        let to_object = |confusion: &Confusion| {
            let mut object = json!({ Self::get_unit_name(confusion): confusion.count_items(), "confusion": group_cells_by_row(confusion) });
            self.compute_metrics(confusion)
                .into_iter()
                .for_each(|(name, value)| object[name] = value.into());
            object
        };
        match &self.systems[..] {
            [(_, confusion)] => to_object(confusion),
            systems => {
                json!({ "systems": systems.iter().map(|(name, confusion)| (name.clone(), to_object(confusion))).collect::<Map<_, _>>() })
            }
        }
    }
}

fn group_cells_by_row(confusion: &Confusion) -> BTreeMap<&str, BTreeMap<&str, u64>> {
    let mut rows: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
    for (reference, hypothesis, count) in confusion.iter_cells() {
        rows.entry(reference).or_default().insert(hypothesis, count);
    }
    rows
}
