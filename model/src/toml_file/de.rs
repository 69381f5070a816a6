//! An [`Entry`] as a serde deserialiser. A struct's field may be renamed in two ways:
//!
//! - `"policy|policies"` gives its key several spellings, of which the first is documented;
//! - `"..sampling"` makes it a struct whose keys stand among those of the struct around it.

use std::cell::RefCell;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use serde::de::value::{SeqDeserializer, StrDeserializer};
use serde::de::{self, DeserializeSeed, Deserializer, IntoDeserializer, Visitor};
use serde::{Deserialize, Serialize, forward_to_deserialize_any};

use super::{Entry, Error, Place, Value, canonical, count, period};

/// A file that a run reads. A TOML file names it from its own folder, and it must be there.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct InputFile(#[serde(deserialize_with = "path")] pub PathBuf);

fn path<'de, D: Deserializer<'de>>(bytes: D) -> Result<PathBuf, D::Error> {
    Ok(OsString::from_vec(Vec::deserialize(bytes)?).into())
}

impl From<OsString> for InputFile {
    fn from(path: OsString) -> InputFile {
        InputFile(path.into())
    }
}

/// As `{ "file": PATH }`, so that it can be found in whatever holds it.
impl Serialize for InputFile {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map([("file", self.0.as_os_str())])
    }
}

impl de::Error for Error {
    fn custom<T: std::fmt::Display>(cause: T) -> Error {
        Place::default().error(cause)
    }
}

impl Entry {
    fn text(&self) -> Result<&str, Error> {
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
        i8 i16 i32 i64 u8 u16 f32 char str string bytes byte_buf unit unit_struct tuple tuple_struct
        map identifier ignored_any
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_str(self.text()?)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let truth = canonical(self.text()?).parse();
        visitor.visit_bool(truth.map_err(|_| self.error("give true or false"))?)
    }

    fn deserialize_u32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let number = count(self.text()?).ok().and_then(|count| count.try_into().ok());
        visitor.visit_u32(number.ok_or_else(|| self.error("expected a whole number under 2^32"))?)
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_u64(count(self.text()?).map_err(|cause| self.error(cause))?)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_f64(period(self.text()?).map_err(|cause| self.error(cause))?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(SeqDeserializer::new(self.items().iter()))
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        if name != "InputFile" {
            return visitor.visit_newtype_struct(self);
        }
        let path = self.place.folder().join(self.text()?.trim());
        if !path.is_file() {
            return Err(self.error(format!("{} is no file", path.display())));
        }
        visitor.visit_newtype_struct(path.into_os_string().into_vec().into_deserializer())
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: Names,
        visitor: V,
    ) -> Result<V::Value, Error> {
        let text = self.text()?;
        let variant = variants.iter().find(|variant| canonical(variant) == canonical(text));
        visitor.visit_enum(StrDeserializer::new(variant.map_or(text, |variant| variant)))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: Names,
        visitor: V,
    ) -> Result<V::Value, Error> {
        let Value::Table(entries) = &self.value else {
            return Err(self.error("give a table, with keys of its own"));
        };
        let known = RefCell::default();
        let read = Group { table: self, known: &known }.deserialize_struct(name, fields, visitor);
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
}

impl<'de> Deserializer<'de> for Group<'de, '_> {
    type Error = Error;

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.table.deserialize_any(visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: Names,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.known.borrow_mut().extend(fields.iter().filter(|field| !field.starts_with("..")));
        visitor.visit_map(Fields { group: self, fields: fields.iter(), entry: None })
    }
}

/// Those of a struct's fields that a table sets, and its groups.
struct Fields<'de, 'a> {
    group: Group<'de, 'a>,
    fields: std::slice::Iter<'static, &'static str>,
    /// The value of the field that was named last; none for a group.
    entry: Option<&'de Entry>,
}

impl<'de> de::MapAccess<'de> for Fields<'de, '_> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Error> {
        for &field in &mut self.fields {
            let mut found = self.group.table.fields().iter().filter(|entry| entry.is(field));
            self.entry = found.next();
            if let Some((first, second)) = self.entry.zip(found.next()) {
                return Err(second.repeats(first));
            } else if self.entry.is_some() || field.starts_with("..") {
                return seed.deserialize(StrDeserializer::new(field)).map(Some);
            }
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Error> {
        match self.entry {
            Some(entry) => entry.locate(seed.deserialize(entry)),
            None => seed.deserialize(self.group),
        }
    }
}
