//! Goes through a table that may have thousands of fields, with most dealt with in a loop that calls nothing.
//!
//! In a WebAssembly module, a loop with a call in it keeps its state on the stack, however rare the call is.

use core::hint::select_unpredictable;

use super::view::{sized, tag, take, take_key};
use super::{TableView, View};

impl<'a> TableView<'a> {
    /// Offers `quick` most fields that have a string for their key, and a number or a string for their value. Those that
    /// it gives `false` for go to `slow`, as do all others. Both are given `work` and the field's offset first.
    #[inline(always)]
    pub(crate) fn skim<W>(
        self,
        work: &mut W,
        quick: impl Fn(&mut W, u32, &'a [u8], View<'a>) -> bool + Copy,
        slow: impl Fn(&mut W, u32, View<'a>, View<'a>),
    ) {
        let (mut rest, end) = (&self.bytes[self.field_offsets().start as usize..], self.bytes.len());
        let mut may_be_quick = true;
        loop {
            if may_be_quick {
                rest = run(rest, end, work, quick);
            }
            let offset = (end - rest.len()) as u32;
            let Some((key, value)) = take_key(&mut rest).zip(take(&mut rest)) else { return };
            slow(work, offset, key, value);
            // One table is usually followed by another.
            may_be_quick = value.as_table().is_none();
        }
    }
}

/// What is left of `fields`, which end at the offset `end`, at the first that `quick` does not deal with.
#[inline(never)]
fn run<'a, W>(
    mut fields: &'a [u8],
    end: usize,
    work: &mut W,
    quick: impl Fn(&mut W, u32, &'a [u8], View<'a>) -> bool,
) -> &'a [u8] {
    while let [tag::STRING, key @ ..] = fields
        && let Some((key, value)) = sized(key)
        && let Some((value, rest)) = scalar(value)
        && quick(work, (end - fields.len()) as u32, key, value)
    {
        fields = rest;
    }
    fields
}

/// The number or string at the start of `bytes`, and what follows it.
#[inline(always)]
fn scalar(bytes: &[u8]) -> Option<(View<'_>, &[u8])> {
    let (&[tag @ (tag::NUMBER | tag::STRING), ref word @ ..], rest) = bytes.split_first_chunk::<5>()? else {
        return None;
    };
    // A book of names has the two in no order, so a branch between them would often be guessed wrong.
    let len = select_unpredictable(tag == tag::NUMBER, 4, u32::from_le_bytes(*word));
    let (text, rest) = rest.split_at_checked(len as usize)?;
    let number = bytes[1..].first_chunk().map_or(0.0, |bits| f64::from_le_bytes(*bits));
    Some((if tag == tag::NUMBER { View::Number(number) } else { View::String(text) }, rest))
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    use super::*;
    use crate::value::Packed;

    #[test]
    fn each_field_is_met_once_and_in_order_whichever_way_it_goes() {
        let kinds = ["", "abc", "a longer string"].map(View::from).into_iter();
        let kinds = Vec::from_iter(kinds.chain([2.5.into(), true.into(), View::EMPTY_TABLE, View::Buffer(b"bytes")]));
        let fields = Vec::from_iter(kinds.iter().flat_map(|key| kinds.iter().map(move |value| (*key, *value))));
        for count in 0..=fields.len() {
            let table = Packed::table([View::Number(1.0)], fields[..count].iter().copied());
            let mut met = Vec::new();
            table.as_table().skim(
                &mut met,
                |met, offset, key, value| {
                    (key != b"abc").then(|| met.push((offset, View::String(key), value))).is_some()
                },
                |met, offset, key, value| met.push((offset, key, value)),
            );
            assert_eq!(met, Vec::from_iter(table.as_table().located_fields()));
        }
    }
}
