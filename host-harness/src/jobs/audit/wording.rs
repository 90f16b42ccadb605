//! Phrases that findings share.

use ledger_core::value::Value;

/// The first few of `names`, and how many more there are.
pub(super) fn listed(names: &[impl AsRef<str>]) -> String {
    const SHOWN_MAX: usize = 10;
    let shown: Vec<_> = names.iter().take(SHOWN_MAX).map(|name| format!("{:?}", name.as_ref())).collect();
    let more = if names.len() > SHOWN_MAX { format!(" and {} more", names.len() - SHOWN_MAX) } else { String::new() };
    shown.join(", ") + &more
}

/// A length of time, roughly.
pub(super) fn span(seconds: f64) -> String {
    let units = [(86_400.0, "days"), (3_600.0, "hours"), (60.0, "minutes")];
    let (size, unit) = units.into_iter().find(|(size, _)| seconds >= 2.0 * size).unwrap_or((1.0, "seconds"));
    format!("{} {unit}", Value::Number((seconds / size).floor()))
}
