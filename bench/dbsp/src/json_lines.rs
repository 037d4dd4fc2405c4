//! Writes the bytes that livejoin's `jsonLines` does for a table without a key.

use dbsp::utils::Tup5;
use dbsp::{IndexedZSetReader, OrdZSet};
use std::io::Result;

/// An order's key, name, cents and product, and that product's name if it exists.
pub type Joined = Tup5<u32, String, u32, u32, Option<String>>;

/// One line for each insert and each delete.
pub fn lines_of(changes: &OrdZSet<Joined>) -> Result<Vec<u8>> {
    let mut lines = Vec::new();
    for (row, (), weight) in changes.iter() {
        let (before, after) = if weight > 0 {
            (r#"{"op":"c","before":null,"after":"#, "}\n")
        } else {
            (r#"{"op":"d","before":"#, ",\"after\":null}\n")
        };
        for _ in 0..weight.abs() {
            lines.extend_from_slice(before.as_bytes());
            write_row(&mut lines, &row)?;
            lines.extend_from_slice(after.as_bytes());
        }
    }
    Ok(lines)
}

fn write_row(lines: &mut Vec<u8>, Tup5(id, name, cents, product, product_name): &Joined) -> Result<()> {
    let mut digits = itoa::Buffer::new();
    lines.extend_from_slice(br#"{"order_id":"#);
    lines.extend_from_slice(digits.format(*id).as_bytes());
    lines.extend_from_slice(br#","order_name":"#);
    serde_json::to_writer(&mut *lines, name)?;
    lines.extend_from_slice(br#","cents":"#);
    lines.extend_from_slice(digits.format(*cents).as_bytes());
    lines.extend_from_slice(br#","product_id":"#);
    lines.extend_from_slice(digits.format(*product).as_bytes());
    lines.extend_from_slice(br#","product_name":"#);
    serde_json::to_writer(&mut *lines, product_name)?;
    lines.push(b'}');
    Ok(())
}
