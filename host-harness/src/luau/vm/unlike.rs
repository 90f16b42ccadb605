//! Finds where two tables differ. A clone is its original bit for bit, so the rest is passed over unread.

use std::ffi::{c_int, c_void};
use std::ptr;

use mlua::ffi;

use super::layout::{Node, RawTable, RawValue, Value};

unsafe extern "C" {
    fn memcmp(left: *const c_void, right: *const c_void, len: usize) -> c_int;
}

/// What each side has at the places where their bits differ.
#[inline(always)]
fn unlike<'vm, T>(left: &'vm [T], right: &'vm [T]) -> impl Iterator<Item = [Option<&'vm T>; 2]> {
    // SAFETY: each reference is to that many bytes. Luau leaves some of them unset, so Rust may not read them itself.
    let is_same = |(left, right): (&T, &T)| unsafe {
        memcmp(ptr::from_ref(left).cast(), ptr::from_ref(right).cast(), size_of::<T>()) == 0
    };
    let mut next = 0;
    std::iter::from_fn(move || {
        while left.get(next).zip(right.get(next)).is_some_and(is_same) {
            next += 1;
        }
        next += 1;
        (next <= left.len().max(right.len())).then(|| [left.get(next - 1), right.get(next - 1)])
    })
}

impl<'vm> RawTable<'vm> {
    /// How many entries it has room for.
    pub fn capacity(self) -> usize {
        self.array().len() + self.nodes().len()
    }

    /// Whether all its entries are at the front of its array part.
    pub fn is_dense_list(self) -> bool {
        !self.nodes().iter().any(|node| node.value.is_set())
            && !self.array().iter().skip_while(|item| item.is_set()).any(Value::is_set)
    }

    /// The positions of the array part that may differ, each as its value in `other` and its value here.
    #[inline]
    pub fn items_unlike(self, other: Self) -> impl Iterator<Item = [RawValue<'vm>; 2]> {
        let value = |item: Option<&'vm Value>| item.map_or(RawValue::Nil, Value::read);
        unlike(other.array(), self.array()).map(move |[theirs, ours]| [value(theirs), value(ours)])
    }

    /// Whether its array part is empty and its first key is a string.
    pub fn starts_with_a_name(self) -> bool {
        let first = self.nodes().iter().find(|node| node.value.is_set());
        first.is_some_and(|node| node.key.tag() == ffi::LUA_TSTRING) && !self.array().iter().any(Value::is_set)
    }

    /// The nodes that may differ, each as its entry in `other` and its entry here.
    #[inline]
    pub fn nodes_unlike(self, other: Self) -> impl Iterator<Item = [Option<(RawValue<'vm>, RawValue<'vm>)>; 2]> {
        let entry = |node: &'vm Node| node.value.is_set().then(|| (node.key.read(), node.value.read()));
        unlike(other.nodes(), self.nodes()).map(move |[theirs, ours]| [theirs.and_then(entry), ours.and_then(entry)])
    }
}
