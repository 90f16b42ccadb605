//! One entry of the log.

use core::cell::OnceCell;

use crate::value::{Packed, View};

macro_rules! built_ins {
    ($($(#[$doc:meta])* $variant:ident $kind:literal $prefix:expr,)*) => {
        /// The kinds of op that Ledger writes for itself.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum BuiltIn {
            $($(#[$doc])* $variant,)*
        }

        impl BuiltIn {
            /// Every kind.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The stored `Kind`.
            pub fn kind(self) -> &'static str {
                match self { $(Self::$variant => $kind,)* }
            }

            /// What its `Id` starts with. Other servers rely on these to avoid repeating a step.
            pub fn id_prefix(self) -> &'static str {
                match self { $(Self::$variant => $prefix,)* }
            }

            /// The built-in with this `Kind`.
            pub fn named(kind: &[u8]) -> Option<Self> {
                $(if kind == $kind.as_bytes() { return Some(Self::$variant); })*
                None
            }
        }
    };
}

built_ins! {
    /// Sets an amount aside on the sender.
    TransferReserve "__TransferReserve" "res:",
    /// Pays it in on the receiver.
    TransferDeliver "__TransferDeliver" "del:",
    /// Lets go of a delivered hold.
    TransferSettle "__TransferSettle" "set:",
    /// Refunds a hold.
    TransferExpire "__TransferExpire" "exp:",
    /// Sweeps old names.
    TransferPrune "__TransferPrune" "prn:",
    /// Sets units of a field aside.
    Book "__Book" "bk:",
    /// Spends a booking.
    Take "__Take" "tk:",
    /// Lets go of a booking that was granted.
    Sent "__Sent" "sn:",
    /// Marks a booking as on its way to another key.
    Hand "__Hand" "hd:",
    /// Gives a booking back, marked or not.
    Unhand "__Unhand" "uh:",
    /// Gives an unmarked booking back.
    Free "__Free" "fr:",
    /// Pays a booking in on the receiver.
    Given "__Given" "gv:",
    /// Adds to a tally.
    Bump "__Bump" "",
    /// Goes back to the default state.
    Reset "__Reset" "",
}

impl BuiltIn {
    /// Whether it is a step of a transfer. A store with no `Balance` hands those to the game's reducer.
    pub fn is_transfer(self) -> bool {
        self.kind().starts_with("__Transfer")
    }
}

/// A well-formed op: a table whose `Id` and `Kind` are strings, and whose `Tx` is absent or a string.
#[derive(Clone, Debug)]
pub struct Op {
    fields: Packed,
    size: OnceCell<u64>,
    /// The offset of the field `Id`.
    id_at: u32,
    built_in: Option<BuiltIn>,
    reserved: bool,
    parked: bool,
    named: bool,
}

impl Op {
    /// The op, if `fields` is a well-formed one.
    #[inline]
    pub fn new(fields: Packed) -> Option<Self> {
        let (mut id_at, mut kind, mut parked, mut named) = (None, None, false, false);
        for (offset, key, value) in fields.as_table().located_fields() {
            match (key.as_bytes(), value.as_bytes()) {
                (Some(b"Id"), Some(_)) => id_at = Some(offset),
                (Some(b"Kind"), text) => kind = text,
                (Some(b"Tx"), Some(_)) => parked = true,
                (Some(b"Tx"), None) if !value.is_nil() => return None,
                (Some(b"Once" | b"TxSticky"), Some(_)) => named = true,
                _ => {}
            }
        }
        let (id_at, kind) = (id_at?, kind?);
        let reserved = Self::is_reserved_kind(kind);
        let built_in = if reserved { BuiltIn::named(kind) } else { None };
        Some(Self { fields, size: OnceCell::new(), id_at, built_in, reserved, parked, named })
    }

    /// Whether `kind` is one that only Ledger may write.
    pub fn is_reserved_kind(kind: &[u8]) -> bool {
        kind.starts_with(b"__")
    }

    /// Its `Id`.
    pub fn id(&self) -> &str {
        self.id_value().as_str().unwrap_or_default()
    }

    /// Its `Id`, which may not be UTF-8.
    #[inline]
    pub(crate) fn id_value(&self) -> View<'_> {
        self.fields.as_table().field_at(self.id_at).1
    }

    /// Its `Kind`.
    pub fn kind(&self) -> &str {
        self.get("Kind").as_str().unwrap_or_default()
    }

    /// Which of Ledger's own ops it is, if any.
    pub fn built_in(&self) -> Option<BuiltIn> {
        self.built_in
    }

    /// Whether its `Kind` starts with `__`.
    pub fn is_reserved(&self) -> bool {
        self.reserved
    }

    /// Whether it is a transaction leg that is not decided yet.
    pub fn is_parked(&self) -> bool {
        self.parked
    }

    /// Whether it has a `Once` or a `TxSticky`.
    pub fn is_named(&self) -> bool {
        self.named
    }

    /// One of its fields.
    #[inline(always)]
    pub fn get(&self, field: &str) -> View<'_> {
        self.view().get(field)
    }

    /// All of its fields.
    pub fn fields(&self) -> &Packed {
        &self.fields
    }

    /// All of its fields, borrowed.
    #[inline]
    pub fn view(&self) -> View<'_> {
        self.fields.view()
    }

    /// Its size.
    pub fn size(&self) -> u64 {
        *self.size.get_or_init(|| self.view().size())
    }
}
