//! Ops that apply once, and the name that each is recorded under.

use super::verdict::{Refusal, Ruling, require};
use crate::books::{BadName, Books, Tag};
use crate::record::Op;
use crate::value::{Packed, View};

/// The name that an applied op is recorded under.
pub struct Naming<'a> {
    tag: Tag,
    key: Packed,
    time: View<'a>,
    fingerprint: View<'a>,
}

impl<'a> Naming<'a> {
    #[inline(always)]
    fn new(tag: Tag, name: View<'_>, time: View<'a>, fingerprint: View<'a>) -> Result<Self, BadName> {
        Ok(Self { tag, key: tag.key(name)?, time, fingerprint })
    }

    pub fn of(op: View<'a>) -> Result<Option<Self>, BadName> {
        let [sticky, tx_at, terms, once, once_at] = op.get_all(["TxSticky", "TxAt", "TxTerms", "Once", "OnceAt"]);
        match (sticky, once) {
            (View::String(_), _) => Self::new(Tag::Transaction, sticky, tx_at, terms).map(Some),
            (_, View::String(_)) => Self::new(Tag::Once, once, once_at, View::Nil).map(Some),
            _ => Ok(None),
        }
    }

    /// As [`of`](Self::of), and quicker for an op with no name.
    #[inline]
    pub fn of_op(op: &'a Op) -> Result<Option<Self>, BadName> {
        if op.is_named() { Self::of(op.view()) } else { Ok(None) }
    }

    /// The name of the transfer that `op` delivers.
    pub fn of_delivery(op: View<'a>) -> Result<Self, BadName> {
        let [id, time, fingerprint] = op.get_all(["Tid", "At", "Print"]);
        Self::new(Tag::Delivered, id, time, fingerprint)
    }

    pub fn is_known(&self, books: &Books) -> bool {
        books.look_up_key(&self.key).is_some()
    }

    pub fn record(self, books: &mut Books) {
        books.record_name(self.key, self.time, self.fingerprint);
    }
}

/// The name of `op`, unless it is bad or a known `Once`.
#[inline]
pub fn new_name<'a>(books: &Books, op: &'a Op) -> Ruling<Option<Naming<'a>>> {
    let Some(naming) = Naming::of_op(op)? else { return Ok(None) };
    match naming.tag {
        Tag::Once => require(!naming.is_known(books), || Refusal::NameKnown)?,
        _ => refuse_known_once(books, op)?,
    }
    Ok(Some(naming))
}

/// A `TxSticky` is not checked in this way: writers look for it before they park a leg.
pub fn refuse_known_once(books: &Books, op: &Op) -> Ruling {
    let once = if op.is_named() { op.get("Once") } else { View::Nil };
    require(once.as_bytes().is_none() || books.look_up(Tag::Once, once)?.is_none(), || Refusal::NameKnown)
}
