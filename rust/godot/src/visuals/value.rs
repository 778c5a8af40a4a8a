//! A property's value as data: it can name a resource of its own file, but holds no object.

use super::wire::{Reader, Wire, Writer};
use anyhow::{Context, Result, bail, ensure};
use godot::global::{bytes_to_var, var_to_bytes};
use godot::prelude::*;

#[derive(Clone, PartialEq)]
pub enum Value {
    Nil,
    /// `var_to_bytes()` of a value that holds no others.
    Plain(Vec<u8>),
    Resource(usize),
    List(Vec<Value>),
    Map(Vec<(Value, Value)>),
    /// The transform of a node or a bone. One in 2D lies in the XY plane.
    Pose(Transform3D),
}

impl Value {
    pub fn plain(variant: &Variant) -> Option<Self> {
        is_plain(variant.get_type().ord).then(|| Self::Plain(var_to_bytes(variant).to_vec()))
    }

    pub fn resources(&self, visit: &mut impl FnMut(usize)) {
        match self {
            Self::Resource(index) => visit(*index),
            Self::List(items) => items.iter().for_each(|item| item.resources(visit)),
            Self::Map(pairs) => pairs.iter().for_each(|(key, value)| {
                key.resources(visit);
                value.resources(visit);
            }),
            _ => {}
        }
    }

    pub fn has_resources(&self) -> bool {
        let mut found = false;
        self.resources(&mut |_| found = true);
        found
    }

    pub fn to_variant(&self, resources: &[Gd<Resource>]) -> Result<Variant> {
        Ok(match self {
            Self::Nil => Variant::nil(),
            Self::Plain(bytes) => {
                let kind = bytes.first_chunk::<4>().map(|header| i32::from(header[0]));
                ensure!(kind.is_some_and(is_plain), "a value is not plain data");
                let variant = bytes_to_var(&PackedByteArray::from(bytes.as_slice()));
                ensure!(!variant.is_nil(), "a value is damaged");
                variant
            }
            Self::Resource(index) => {
                resources.get(*index).context("a value names no resource")?.to_variant()
            }
            Self::List(items) => {
                let items = items.iter().map(|item| item.to_variant(resources));
                items.collect::<Result<VarArray>>()?.to_variant()
            }
            Self::Map(pairs) => {
                let mut map = VarDictionary::new();
                for (key, value) in pairs {
                    map.set(&key.to_variant(resources)?, &value.to_variant(resources)?);
                }
                map.to_variant()
            }
            Self::Pose(pose) => pose.to_variant(),
        })
    }
}

fn is_plain(kind: i32) -> bool {
    (VariantType::BOOL.ord..=VariantType::NODE_PATH.ord).contains(&kind)
        || (VariantType::PACKED_BYTE_ARRAY.ord..=VariantType::PACKED_VECTOR4_ARRAY.ord)
            .contains(&kind)
}

pub fn lift(point: Vector2) -> Vector3 {
    Vector3::new(point.x, point.y, 0.0)
}

fn flatten(point: Vector3) -> Vector2 {
    Vector2::new(point.x, point.y)
}

pub fn lift_pose(pose: Transform2D) -> Transform3D {
    Transform3D::from_cols(lift(pose.a), lift(pose.b), Vector3::BACK, lift(pose.origin))
}

pub fn flatten_pose(pose: Transform3D) -> Transform2D {
    let Transform3D { basis, origin } = pose;
    Transform2D::from_cols(flatten(basis.col_a()), flatten(basis.col_b()), flatten(origin))
}

impl Wire for Value {
    fn put(&self, writer: &mut Writer) {
        fn tagged(tag: u8, content: &impl Wire, writer: &mut Writer) {
            tag.put(writer);
            content.put(writer);
        }
        match self {
            Self::Nil => 0u8.put(writer),
            Self::Plain(bytes) => {
                1u8.put(writer);
                writer.blob(bytes);
            }
            Self::Resource(index) => tagged(2, index, writer),
            Self::List(items) => tagged(3, items, writer),
            Self::Map(pairs) => tagged(4, pairs, writer),
            Self::Pose(pose) => tagged(5, pose, writer),
        }
    }

    fn take(reader: &mut Reader) -> Result<Self> {
        Ok(match u8::take(reader)? {
            0 => Self::Nil,
            1 => Self::Plain(reader.blob()?.to_vec()),
            2 => Self::Resource(Wire::take(reader)?),
            3 => Self::List(Wire::take(reader)?),
            4 => Self::Map(Wire::take(reader)?),
            5 => Self::Pose(Wire::take(reader)?),
            tag => bail!("it holds a value of the unknown kind {tag}"),
        })
    }
}
