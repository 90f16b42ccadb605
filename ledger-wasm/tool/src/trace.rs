//! Learns the shape of serde types by deserialising made-up values.
//!
//! serde-reflection works the same way, but knows a type only by its bare name, and the messages hold many `Result`s.

use std::any::type_name;
use std::collections::BTreeMap;

use serde::de::value::{Error, U32Deserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Visitor};

/// The shape of a value.
#[derive(Clone, Default)]
pub enum Shape {
    #[default]
    Unit,
    /// A method of the postcard reader and writer, and the TypeScript type that it takes.
    Scalar(&'static str, &'static str),
    Option(Box<Shape>),
    List(Box<Shape>),
    Tuple(Vec<Shape>),
    /// A struct or an enum, by its full Rust name.
    Named(&'static str),
}

/// Names and shapes. The one field of a newtype variant is `value`.
pub type Fields = Vec<(&'static str, Shape)>;

/// The structs and enums met so far, by their full Rust names.
#[derive(Default)]
pub struct Types {
    pub structs: BTreeMap<&'static str, Fields>,
    /// A variant has no fields until it has been visited.
    pub enums: BTreeMap<&'static str, Vec<(&'static str, Option<Fields>)>>,
    random: u64,
}

impl Types {
    /// Adds `T` and all that it holds. It must not be recursive.
    pub fn trace<T: DeserializeOwned>(&mut self) -> Result<(), Error> {
        loop {
            T::deserialize(Tracer { types: self, shape: &mut Shape::Unit })?;
            if self.enums.values().flatten().all(|(_, fields)| fields.is_some()) {
                return Ok(());
            }
        }
    }

    /// Taking variants in turn could fall in step with an enclosing enum, and never reach some.
    fn pick(&mut self, count: usize) -> usize {
        self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.random >> 33) as usize % count
    }

    fn visit_items<'de, V: Visitor<'de>>(&mut self, count: usize, visitor: V) -> Result<(V::Value, Vec<Shape>), Error> {
        let mut shapes = vec![Shape::Unit; count];
        Ok((visitor.visit_seq(Items { types: self, shapes: shapes.iter_mut() })?, shapes))
    }
}

struct Tracer<'a> {
    types: &'a mut Types,
    shape: &'a mut Shape,
}

macro_rules! scalars {
    ($($method:ident => $visit:ident($sample:expr), $codec:literal, $typescript:literal;)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            *self.shape = Shape::Scalar($codec, $typescript);
            visitor.$visit($sample)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Tracer<'_> {
    type Error = Error;

    scalars! {
        deserialize_bool => visit_bool(true), "bool", "boolean";
        deserialize_u16 => visit_u16(1), "varint", "number";
        deserialize_u32 => visit_u32(1), "varint", "number";
        deserialize_u64 => visit_u64(1), "varint", "number";
        deserialize_u8 => visit_u8(1), "u8", "number";
        deserialize_f64 => visit_f64(1.0), "f64", "number";
        deserialize_string => visit_str(""), "string", "string";
        deserialize_byte_buf => visit_bytes(&[]), "blob", "Uint8Array";
        // A record's text asks for its bytes, to check them itself.
        deserialize_bytes => visit_borrowed_bytes(&[]), "string", "string";
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 f32 char str unit_struct tuple_struct map identifier ignored_any
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(de::Error::custom(format!("{} has no TypeScript form yet", type_name::<V::Value>())))
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let mut inner = Shape::Unit;
        let value = visitor.visit_some(Tracer { types: self.types, shape: &mut inner })?;
        *self.shape = Shape::Option(inner.into());
        Ok(value)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let (value, mut shapes) = self.types.visit_items(1, visitor)?;
        *self.shape = Shape::List(shapes.remove(0).into());
        Ok(value)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, count: usize, visitor: V) -> Result<V::Value, Error> {
        let (value, shapes) = self.types.visit_items(count, visitor)?;
        *self.shape = Shape::Tuple(shapes);
        Ok(value)
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, names: Names, visitor: V) -> Result<V::Value, Error> {
        let (value, shapes) = self.types.visit_items(names.len(), visitor)?;
        self.types.structs.insert(type_name::<V::Value>(), names.iter().copied().zip(shapes).collect());
        *self.shape = Shape::Named(type_name::<V::Value>());
        Ok(value)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, names: Names, visitor: V) -> Result<V::Value, Error> {
        let (index, mut fields) = (self.types.pick(names.len()), Fields::new());
        let value = visitor.visit_enum(Variant { types: self.types, index, fields: &mut fields })?;
        let unvisited = || names.iter().map(|name| (*name, None)).collect();
        self.types.enums.entry(type_name::<V::Value>()).or_insert_with(unvisited)[index].1 = Some(fields);
        *self.shape = Shape::Named(type_name::<V::Value>());
        Ok(value)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

type Names = &'static [&'static str];

struct Items<'a> {
    types: &'a mut Types,
    shapes: std::slice::IterMut<'a, Shape>,
}

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        self.shapes.next().map(|shape| seed.deserialize(Tracer { types: self.types, shape })).transpose()
    }
}

struct Variant<'a> {
    types: &'a mut Types,
    index: usize,
    fields: &'a mut Fields,
}

impl<'de> de::EnumAccess<'de> for Variant<'_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        Ok((seed.deserialize(U32Deserializer::<Error>::new(self.index as u32))?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Variant<'_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        self.fields.push(("value", Shape::Unit));
        seed.deserialize(Tracer { types: self.types, shape: &mut self.fields[0].1 })
    }

    fn tuple_variant<V: Visitor<'de>>(self, count: usize, visitor: V) -> Result<V::Value, Error> {
        let (value, shapes) = self.types.visit_items(count, visitor)?;
        self.fields.push(("value", Shape::Tuple(shapes)));
        Ok(value)
    }

    fn struct_variant<V: Visitor<'de>>(self, names: Names, visitor: V) -> Result<V::Value, Error> {
        let (value, shapes) = self.types.visit_items(names.len(), visitor)?;
        self.fields.extend(names.iter().copied().zip(shapes));
        Ok(value)
    }
}
