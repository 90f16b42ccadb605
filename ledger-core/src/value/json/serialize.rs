//! The stored form of a value, for JSON serializers.

use alloc::vec::Vec;

use serde::ser::{Error, Serialize, Serializer};

use super::wrapper;
use crate::value::number::as_whole;
use crate::value::{Flaw, View};

/// The stored form, for JSON serializers. An empty table is `[]`.
impl Serialize for View<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Json::<false>(*self).serialize(serializer)
    }
}

impl<'a> View<'a> {
    /// The stored form with every table's fields sorted by name, for output that people read or compare.
    pub fn sorted(self) -> impl Serialize + 'a {
        Json::<true>(self)
    }
}

struct Json<'a, const SORTED: bool>(View<'a>);

impl<const SORTED: bool> Serialize for Json<'_, SORTED> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let member = |(key, value)| (Text(key), Self(value));
        match self.0 {
            View::Nil => serializer.serialize_unit(),
            View::Boolean(flag) => serializer.serialize_bool(flag),
            View::Number(number) => match as_whole(number) {
                Some(whole) if whole != 0 || number.is_sign_positive() => serializer.serialize_i64(whole),
                _ if number.is_finite() => serializer.serialize_f64(number),
                _ => wrapper::serialize_not_finite(number, serializer),
            },
            View::String(_) => Text(self.0).serialize(serializer),
            View::Buffer(contents) => wrapper::serialize_buffer(contents, serializer),
            View::Table(table) if table.field_count() == 0 => serializer.collect_seq(table.list().map(Self)),
            View::Table(table) if table.list_len() > 0 => Err(Error::custom(Flaw::MixedKeys)),
            View::Table(table) if SORTED => {
                let mut fields: Vec<_> = table.fields().collect();
                fields.sort_unstable_by_key(|(key, _)| key.as_bytes());
                serializer.collect_map(fields.into_iter().map(member))
            }
            View::Table(table) => serializer.collect_map(table.fields().map(member)),
            View::Unstorable(_) | View::Measured(_) | View::Edited(_) => Err(Error::custom(self.0.describe())),
        }
    }
}

/// A value that has to be text. Left to itself, a serializer would turn a number key into a string.
pub struct Text<'a>(pub View<'a>);

impl Serialize for Text<'_> {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.0.as_str().ok_or_else(|| Error::custom(Flaw::NotUtf8))?)
    }
}
