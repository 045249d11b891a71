//! Rows in aligned columns.

use console::{Alignment, measure_text_width, pad_str};

use super::printable;

pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let rows = rows
        .into_iter()
        .map(|row| row.map(|cell| if cell.is_empty() { "-".into() } else { printable(&cell) }));
    let rows: Vec<_> = [header.map(String::from)].into_iter().chain(rows).collect();
    let widths: [usize; N] = std::array::from_fn(|at| {
        rows.iter().map(|row| measure_text_width(&row[at])).max().unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let cells =
            row.iter().zip(widths).map(|(cell, width)| pad_str(cell, width, Alignment::Left, None));
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
