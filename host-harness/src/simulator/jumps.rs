//! Leaps of the clock that land just past one of Ledger's deadlines.

use ledger_core::limits::{
    BOOKING_HOLD, BOOKING_MARGIN, HOLD_DELIVERY, HOLD_REFUND, LEG_TIMEOUT, LEGS_MAX, LEGS_MIN, MARKER_LIFE, NAME_LIFE,
    TOMB,
};

pub const SHORTEST_TX_DEAD: f64 = LEG_TIMEOUT * LEGS_MIN as f64 + 1.0;
pub const LONGEST_TX_DEAD: f64 = LEG_TIMEOUT * LEGS_MAX as f64 + 1.0;
pub const BOOKING_LATE: f64 = BOOKING_HOLD + 1.0;
pub const BOOKING_LAPSED: f64 = BOOKING_LATE + BOOKING_MARGIN;
pub const MARKER_OLD: f64 = MARKER_LIFE + 1.0;
pub const HOLD_UNDELIVERABLE: f64 = HOLD_DELIVERY + 1.0;
/// After [`HOLD_UNDELIVERABLE`].
pub const THEN_REFUNDED: f64 = HOLD_REFUND - HOLD_DELIVERY;
pub const TOMB_GONE: f64 = TOMB + 1.0;
pub const NAME_GONE: f64 = NAME_LIFE + 1.0;
