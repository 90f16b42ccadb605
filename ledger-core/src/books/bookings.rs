//! `_Booked`: units of a numeric field, set aside under a name.

use super::{BookField, Books};
use crate::limits::{BOOKING_HOLD, BOOKING_MARGIN};
use crate::value::View;

/// One reservation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Booking<'a> {
    id: View<'a>,
    field: View<'a>,
    /// The units.
    pub amount: f64,
    /// When it was made.
    pub at: Option<f64>,
    /// How long it is held for.
    pub hold: f64,
    /// The key it may be granted to.
    pub to: View<'a>,
    /// Whether it may already have reached that key.
    pub handing: bool,
}

impl<'a> Booking<'a> {
    /// The booking that `entry` is, if it is one.
    #[inline]
    pub(crate) fn read(id: View<'a>, entry: View<'a>) -> Option<Self> {
        let [field, amount, at, hold, to, handing] = entry.get_all(["Field", "Amount", "At", "Hold", "To", "Handing"]);
        id.as_bytes().and(field.as_bytes())?;
        let hold = hold.as_number().filter(|hold| *hold > 0.0).unwrap_or(BOOKING_HOLD);
        Some(Self {
            id,
            field,
            amount: amount.as_number()?,
            at: at.as_number(),
            hold,
            to,
            handing: handing.is_truthy(),
        })
    }

    /// Its id.
    pub fn id(&self) -> &'a str {
        self.id.as_str().unwrap_or_default()
    }

    /// The field that the units came from.
    pub fn field(&self) -> &'a str {
        self.field.as_str().unwrap_or_default()
    }

    /// The time after which it may not be handed over.
    pub fn late_at(&self) -> Option<f64> {
        Some(self.at? + self.hold)
    }

    /// The time after which its units go back.
    pub fn lapses_at(&self) -> Option<f64> {
        Some(self.late_at()? + BOOKING_MARGIN)
    }
}

impl Books {
    /// The booking `id`.
    pub fn booking<'a>(&'a self, id: impl Into<View<'a>>) -> Option<Booking<'a>> {
        let id = id.into();
        Booking::read(id, self[BookField::Booked].get(id))
    }

    /// Every booking.
    pub fn bookings(&self) -> impl Iterator<Item = Booking<'_>> {
        self[BookField::Booked].entries().filter_map(|(id, entry)| Booking::read(id, entry))
    }
}
