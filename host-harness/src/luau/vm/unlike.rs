//! Finds where two tables differ. A clone is its original bit for bit, so the rest is passed over unread.

use std::ffi::{c_int, c_void};
use std::ptr;

use mlua::ffi;

use super::layout::{RawTable, RawValue, Value};

unsafe extern "C" {
    fn memcmp(left: *const c_void, right: *const c_void, len: usize) -> c_int;
}

/// Equal values may differ in bits that Luau leaves unset, which Rust may not read as bytes.
#[inline(always)]
fn has_same_bits<T>(ours: &T, theirs: Option<&T>) -> bool {
    // SAFETY: each reference is to that many bytes.
    theirs.is_some_and(|theirs| unsafe {
        memcmp(ptr::from_ref(ours).cast(), ptr::from_ref(theirs).cast(), size_of::<T>()) == 0
    })
}

impl RawValue<'_> {
    /// Whether the two are one value. Unlike `==`, it tells equal buffers apart, and never reads them.
    #[inline]
    pub fn is(self, other: Self) -> bool {
        if let (Self::Buffer(ours), Self::Buffer(theirs)) = (self, other) {
            ptr::eq(ours, theirs)
        } else {
            self == other
        }
    }
}

impl<'vm> RawTable<'vm> {
    /// How many entries it has room for.
    pub fn capacity(self) -> usize {
        self.array().len() + self.nodes().len()
    }

    /// Whether all its entries are at the front of its array part.
    pub fn is_dense_list(self) -> bool {
        let is_nil = |value: &Value| value.tag() == ffi::LUA_TNIL;
        self.nodes().iter().all(|node| is_nil(&node.value))
            && self.array().iter().skip_while(|item| !is_nil(item)).all(is_nil)
    }

    /// At least the positions of the array parts that differ, each with the value in `other` and the value here.
    #[inline]
    pub fn items_unlike(self, other: Self) -> impl Iterator<Item = (RawValue<'vm>, RawValue<'vm>, RawValue<'vm>)> {
        let (ours, theirs) = (self.array(), other.array());
        let is_unlike =
            move |&index: &usize| ours.get(index).is_none_or(|item| !has_same_bits(item, theirs.get(index)));
        (0..ours.len().max(theirs.len())).filter(is_unlike).map(move |index| {
            let [before, after] = [theirs, ours].map(|items| items.get(index).map_or(RawValue::Nil, Value::read));
            (RawValue::Number(index as f64 + 1.0), before, after)
        })
    }

    /// At least the keys and values outside the array part that `other` lacks.
    #[inline]
    pub fn fields_unlike(self, other: Self) -> impl Iterator<Item = (RawValue<'vm>, RawValue<'vm>)> {
        let theirs = other.nodes();
        let unlike =
            self.nodes().iter().enumerate().filter(move |(index, node)| !has_same_bits(*node, theirs.get(*index)));
        unlike
            .filter(|(_, node)| node.value.tag() != ffi::LUA_TNIL)
            .map(|(_, node)| (node.key.read(), node.value.read()))
    }
}
