//! Numbers in text: a list on the command line, or a file as a spreadsheet or `numpy.savetxt` writes it.

use anyhow::{Context, Result, ensure};

use super::array::{Array, LARGEST};
use super::number;
use crate::base::types::Scalar;

/// Numbers and ranges, with commas between them.
pub fn list(text: &str, scalar: Scalar) -> Result<Array> {
    let mut array = Array::empty(scalar);
    for item in text.split(',').map(str::trim) {
        let Some((from, to)) = item.split_once("..") else {
            array.push(number::parse(item, scalar)?)?;
            continue;
        };
        let ends = from.parse::<i32>().ok().zip(to.parse::<i32>().ok());
        let range = ends
            .map(|(from, to)| from..to)
            .filter(|range| (1..LARGEST / 8).contains(&range.len()))
            .with_context(|| format!("`{item}` is not a range of whole numbers, such as 0..16"))?;
        for value in range {
            let wrong = || format!("`{value}` is not a value of the type {}", scalar.c_name());
            array.push(number::from_integer(value.into(), scalar).with_context(wrong)?)?;
        }
    }
    Ok(array)
}

/// Rows of numbers. One separator serves the whole file, so that a decimal comma beside another is never taken for one.
pub fn table(bytes: &[u8], scalar: Scalar) -> Result<Array> {
    let text = encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n");
    let lines = || {
        let uncommented = text.split(['\n', '\r']).map(without_comment);
        (1..)
            .zip(uncommented)
            .filter(|(_, line)| !line.trim().is_empty())
    };
    let is_used = |separator: &char| lines().any(|(_, line)| line.trim().contains(*separator));
    let has_tabs_beside_commas = || lines().any(|(_, line)| line.contains(",\t"));
    let mut separators = [';', '\t', ','].into_iter();
    let separator =
        separators.find(|each| is_used(each) && !(*each == '\t' && has_tabs_beside_commas()));

    let mut array = Array::empty(scalar);
    let mut rows = Vec::new();
    for (at, line) in lines() {
        let cells = cells(line, separator);
        for cell in &cells {
            let bits = number_in(cell, scalar).with_context(|| format!("line {at}"))?;
            array.push(bits)?;
        }
        rows.extend((!cells.is_empty()).then_some((at, cells.len())));
    }
    let &(first, width) = rows.first().context("it has no numbers")?;
    match rows.iter().find(|&&(_, count)| count != width) {
        Some((at, count)) => ensure!(
            separator.is_none(),
            "line {at} has {count} numbers, and line {first} has {width}; fill any empty cell, and write a decimal comma as a point"
        ),
        None if width > 1 && rows.len() > 1 => array.shape = Some(vec![rows.len(), width]),
        None => {}
    }
    Ok(array)
}

/// A comment's `#` starts the line or follows a space. A spreadsheet's `#N/A`, `#NUM!` or `#NAME?` is none.
fn without_comment(line: &str) -> &str {
    let is_error = |rest: &str| {
        let word = rest.split([',', ';', '\t', ' ']).next().unwrap_or_default();
        word == "#N/A" || word.len() > 2 && word.ends_with(['!', '?'])
    };
    match line.find('#').map(|at| line.split_at(at)) {
        Some((before, rest))
            if (before.is_empty() || before.ends_with([' ', '\t'])) && !is_error(rest) =>
        {
            before
        }
        _ => line,
    }
}

/// Without the empty ones at its end.
fn cells(line: &str, separator: Option<char>) -> Vec<&str> {
    let mut cells: Vec<_> = match separator {
        Some(separator) => line.split(separator).map(str::trim).collect(),
        None => line.split_whitespace().collect(),
    };
    while cells.pop_if(|cell| cell.is_empty()).is_some() {}
    cells
}

fn number_in(cell: &str, scalar: Scalar) -> Result<u64> {
    let unquoted = cell
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'));
    let text = unquoted.unwrap_or(cell).trim();
    ensure!(!text.is_empty(), "a cell is empty");
    number::parse(text, scalar).map_err(|error| {
        let hint = if text.contains([',', '"']) {
            "; write a number with a decimal point, and with no commas in it"
        } else if text.starts_with(char::is_alphabetic) {
            "; put # before a heading, or write bytes@FILE for the file's bytes"
        } else {
            ""
        };
        anyhow::anyhow!("{error}{hint}")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_is_read_in_every_usual_form() {
        let utf_16 = "\u{feff}1\t2\r\n3\t4\r\n".encode_utf16();
        let utf_16: Vec<u8> = utf_16.flat_map(u16::to_le_bytes).collect();
        for text in [
            &b"1,2\n3,4"[..],
            b"\xef\xbb\xbf1;2\r\n;\r\n3;4\r\n",
            b"# caf\xe9, x; y\n 1  2\n\n3 4 # last\n",
            b"\"1\", \"2\",\r3,\t4,\r",
            b"1.000000e+00\n2\n3\n4\n",
            b"1 2 3\n4",
            &utf_16,
        ] {
            assert_eq!(table(text, Scalar::U8).unwrap().bytes, [1, 2, 3, 4]);
        }
    }

    #[test]
    fn what_could_be_misread_is_refused_with_its_line() {
        for (text, message) in [
            (
                "x,y\n1,2",
                "line 1: `x` is not a value of the type float; put #",
            ),
            ("1,5;2,5", "decimal point"),
            ("1,5\t2,5", "decimal point"),
            ("1,5 2,5", "`5 2` is not"),
            ("\"1,5\"", "decimal point"),
            ("1,5\n2\n", "line 2 has 1 numbers, and line 1 has 2"),
            ("1,,3", "line 1: a cell is empty"),
            ("1\n\"\"\n3", "line 2: a cell is empty"),
            ("1\n#N/A\n3", "line 2: `#N/A`"),
            (
                "1\n\n1e50",
                "line 3: `1e50` is not a value of the type float: it is out of range",
            ),
            ("1, 2\n#SPILL!, 3", "line 2: `#SPILL!`"),
            ("# nothing", "it has no numbers"),
        ] {
            let said = format!("{:#}", table(text.as_bytes(), Scalar::F32).err().unwrap());
            assert!(said.contains(message), "{said}");
        }
    }
}
