//! Counts of tokens and amounts of money, as people read them.

/// With a comma between the thousands.
pub fn grouped(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", grouped(count / 1000), count % 1000),
    }
}

/// A small amount keeps more digits, so that it is not taken for nothing.
pub fn dollars(amount: f64) -> String {
    match amount {
        _ if amount == 0.0 || amount >= 0.1 => format!("${amount:.2}"),
        _ if amount >= 0.0001 => format!("${amount:.4}"),
        _ => "<$0.0001".into(),
    }
}
