//! Data as Luau source.

use std::fmt::{self, Display, Formatter, Write};

use serde_json::Value;

/// A Luau expression, on one line, for a value.
pub struct Literal<'a>(pub &'a Value);

/// A Luau string, in ASCII.
pub struct Quoted<'a>(pub &'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        formatter.write_char('"')?;
        self.0.bytes().try_for_each(|byte| match byte {
            b' '..=b'~' if !matches!(byte, b'"' | b'\\') => formatter.write_char(byte.into()),
            _ => write!(formatter, "\\x{byte:02x}"),
        })?;
        formatter.write_char('"')
    }
}

impl Display for Literal<'_> {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            Value::Null => formatter.write_str("nil"),
            Value::Bool(_) | Value::Number(_) => self.0.fmt(formatter),
            Value::String(text) => Quoted(text).fmt(formatter),
            Value::Array(items) => {
                formatter.write_char('{')?;
                items.iter().try_for_each(|item| write!(formatter, "{},", Literal(item)))?;
                formatter.write_char('}')
            }
            Value::Object(fields) => {
                let mut fields = fields.iter().filter(|(_, value)| !value.is_null());
                formatter.write_char('{')?;
                fields.try_for_each(|(key, value)| write!(formatter, "[{}]={},", Quoted(key), Literal(value)))?;
                formatter.write_char('}')
            }
        }
    }
}
