//! An [`Entry`] as a serde deserialiser. A struct's field may be renamed in two ways:
//!
//! - `"policy|policies"` gives its key several spellings, of which the first is documented;
//! - `"..sampling"` makes it a struct whose keys stand among those of the struct around it.

use std::cell::RefCell;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use serde::de::value::{MapDeserializer, SeqDeserializer, StrDeserializer};
use serde::de::{self, DeserializeSeed, Deserializer, IntoDeserializer, Visitor};
use serde::forward_to_deserialize_any;

use super::{Entry, Error, Place, Result, Value, canonical, count, period};

impl de::Error for Error {
    fn custom<T: std::fmt::Display>(cause: T) -> Error {
        Place::default().error(cause)
    }
}

impl Entry {
    fn text(&self) -> Result<&str> {
        let Value::Text(text) = &self.value else { return Err(self.error("give one value")) };
        Ok(text)
    }
}

impl<'de> IntoDeserializer<'de, Error> for &'de Entry {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

type Names = &'static [&'static str];

impl<'de> Deserializer<'de> for &'de Entry {
    type Error = Error;

    forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 f32 char str bytes byte_buf unit unit_struct tuple tuple_struct
        map identifier ignored_any
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match &self.value {
            Value::Text(text) => visitor.visit_str(text),
            Value::List(_) => self.deserialize_seq(visitor),
            Value::Table(fields) => {
                visitor.visit_map(MapDeserializer::new(fields.iter().map(|it| (&*it.typed, it))))
            }
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_str(self.text()?)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let truth = canonical(self.text()?).parse();
        visitor.visit_bool(truth.map_err(|_| self.error("give true or false"))?)
    }

    fn deserialize_u32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let number = count(self.text()?).ok().and_then(|count| count.try_into().ok());
        visitor.visit_u32(number.ok_or_else(|| self.error("expected a whole number under 2^32"))?)
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_u64(count(self.text()?).map_err(|cause| self.error(cause))?)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_f64(period(self.text()?).map_err(|cause| self.error(cause))?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_some(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_seq(SeqDeserializer::new(self.items().iter()))
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &str,
        visitor: V,
    ) -> Result<V::Value> {
        let (what, exists): (_, fn(&Path) -> bool) = match name {
            "InputFile" => ("file", Path::is_file),
            "InputFolder" => ("folder", Path::is_dir),
            _ => return visitor.visit_newtype_struct(self),
        };
        let path = self.place.folder().join(self.text()?.trim());
        if !exists(&path) {
            return Err(self.error(format!("{} is no {what}", path.display())));
        }
        visitor.visit_newtype_struct(path.into_os_string().into_vec().into_deserializer())
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: Names,
        visitor: V,
    ) -> Result<V::Value> {
        let text = self.text()?;
        let variant = variants.iter().find(|variant| canonical(variant) == canonical(text));
        visitor.visit_enum(StrDeserializer::new(variant.map_or(text, |variant| variant)))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: Names,
        visitor: V,
    ) -> Result<V::Value> {
        let Value::Table(entries) = &self.value else {
            return Err(self.error("give a table, with keys of its own"));
        };
        let known = RefCell::default();
        let read = Group { table: self, known: &known, fields: &[] }
            .deserialize_struct(name, fields, visitor);
        let known: Vec<&str> = known.into_inner();
        match entries.iter().find(|entry| !known.iter().any(|key| entry.is(key))) {
            // After another error, the keys of later groups are not known yet.
            Some(entry) if read.is_ok() => {
                let known: Vec<_> = known.iter().filter_map(|key| key.split('|').next()).collect();
                let (key, known) = (entry.key.escape_debug(), known.join(", "));
                Err(entry.place.error(format!("unknown key `{key}`; choose from {known}")))
            }
            _ => read,
        }
    }
}

/// Some of a table's keys. It adds them to those that are `known`.
#[derive(Clone, Copy)]
struct Group<'de, 'a> {
    table: &'de Entry,
    known: &'a RefCell<Vec<&'static str>>,
    /// The struct's fields that are still to be read.
    fields: Names,
}

impl<'de> Deserializer<'de> for Group<'de, '_> {
    type Error = Error;

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.table.deserialize_any(visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: Names,
        visitor: V,
    ) -> Result<V::Value> {
        self.known.borrow_mut().extend(fields.iter().filter(|field| !field.starts_with("..")));
        visitor.visit_map(Group { fields, ..self })
    }
}

impl<'de> de::MapAccess<'de> for Group<'de, '_> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, key: K) -> Result<Option<K::Value>> {
        let absent = |field: &&&str| !field.starts_with("..") && self.table.get(field).is_none();
        self.fields = &self.fields[self.fields.iter().take_while(absent).count()..];
        self.fields.first().map(|field| key.deserialize(StrDeserializer::new(field))).transpose()
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, value: V) -> Result<V::Value> {
        let field = self.fields.split_off_first().map_or("", |field| field);
        let mut entries = self.table.fields().iter().filter(|entry| entry.is(field));
        match (entries.next(), entries.next()) {
            (Some(first), Some(second)) => Err(second.repeats(first)),
            (Some(entry), None) => entry.locate(value.deserialize(entry)),
            (None, _) => value.deserialize(*self),
        }
    }
}
