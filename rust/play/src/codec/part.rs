//! `KnackPart`, and images: the parts of an observation that are not plain vectors.

use super::numbers::{Flaw, flatten, type_name};
use crate::rendering;
use godot::classes::Image;
use godot::classes::image::Format;
use godot::prelude::*;
use knack_infer::part::{DEFAULT_LIST_LIMIT, GridShape, ListShape, PartKind};
use knack_infer::space::ObservationSpace;

/// A part of an observation that is a list of things, or a grid.
///
/// Make one in `_observe()`, and return it under a key of a Dictionary:
/// `return {"health": health, "enemies": KnackPart.list(offsets, Vector2())}`. An `Image` or a `SubViewport`
/// can be a part as it is.
#[derive(GodotClass)]
#[class(no_init, base = RefCounted)]
pub struct KnackPart {
    /// What is wrong is told when the observation is read, since only then has the part a name.
    content: Result<(PartKind, Vec<f32>), Flaw>,
}

#[godot_api]
impl KnackPart {
    /// A list that may be of any length up to `limit`, and empty too. Its order does not matter.
    ///
    /// An item is a number, a vector, or an array of those. `example` shows what each is like, such as
    /// `[Vector2(), 0.0]`. For things in the world, start with the offset from the agent, as a `Vector2`
    /// or a `Vector3`: the policy then knows which are near.
    #[func]
    fn list(
        items: Variant,
        example: Variant,
        #[opt(default = DEFAULT_LIST_LIMIT as i64)] limit: i64,
    ) -> Gd<Self> {
        let content =
            shape_like(&example, size_of(limit)).and_then(|it| read_list(&items, it, &example));
        Gd::from_object(Self { content })
    }

    /// A grid of `cells.x` by `cells.y`. `values` has them row by row, each cell with the same number
    /// of values: a number, a vector, or an array of those.
    #[func]
    fn grid(values: Variant, cells: Vector2i) -> Gd<Self> {
        Gd::from_object(Self { content: read_grid(&values, cells) })
    }
}

impl KnackPart {
    pub fn of(kind: PartKind, values: Vec<f32>) -> Variant {
        Gd::from_object(Self { content: checked(kind).map(|kind| (kind, values)) }).to_variant()
    }
}

fn size_of(number: impl TryInto<usize>) -> usize {
    number.try_into().unwrap_or(0)
}

fn checked(kind: PartKind) -> Result<PartKind, Flaw> {
    kind.check().map(|()| kind).map_err(|error| Flaw::new(format!("cannot be used: {error}")))
}

fn shape_like(example: &Variant, limit: usize) -> Result<ListShape, Flaw> {
    let mut values = Vec::new();
    let no_item = |_| {
        Flaw::new(
            "has an example that is no item; give a number, a vector, or an array of those".into(),
        )
    };
    flatten(example, &mut values, 1).map_err(no_item)?;
    let first = example.try_to::<AnyArray>().ok().and_then(|array| array.get(0));
    let axes = match first.as_ref().unwrap_or(example).get_type() {
        VariantType::VECTOR2 | VariantType::VECTOR2I => 2,
        VariantType::VECTOR3 | VariantType::VECTOR3I => 3,
        _ => 0,
    };
    Ok(ListShape { limit, width: values.len(), axes })
}

fn read_list(
    items: &Variant,
    shape: ListShape,
    example: &Variant,
) -> Result<(PartKind, Vec<f32>), Flaw> {
    let (kind, ListShape { limit, width, .. }) = (checked(PartKind::List(shape))?, shape);
    let too_many = |count: usize| {
        Flaw::new(format!(
            "has {count} items, past its limit of {limit}; give KnackPart.list() a higher limit, or only the nearest"
        ))
    };
    let mut numbers = Vec::new();
    if let Ok(items) = items.try_to::<AnyArray>() {
        let expected = sizes_in(example);
        if items.len() > limit {
            return Err(too_many(items.len()));
        }
        for (index, item) in items.iter_shared().enumerate() {
            flatten(&item, &mut numbers, 1).map_err(|flaw| flaw.at(index))?;
            let size = numbers.len() - index * width;
            // Only where an element of the example is more than a number can the order be told.
            if expected.len() < width && expected.len() > 1 && size == width {
                let found = sizes_in(&item);
                if found.len() == expected.len() && found != expected {
                    return Err(Flaw::new(
                        "has its elements in another order than the list's example".into(),
                    )
                    .at(index));
                }
            }
            if size != width {
                return Err(Flaw::new(format!(
                    "has {size} values, and the list's example has {width}"
                ))
                .at(index));
            }
        }
    } else if items.get_type().ord() >= VariantType::PACKED_BYTE_ARRAY.ord() {
        flatten(items, &mut numbers, 1)?;
    } else {
        return Err(Flaw::new(format!("has items of type {}; give an array", type_name(items))));
    }
    match (numbers.len() / width, numbers.len() % width) {
        (count, 0) if count > limit => return Err(too_many(count)),
        (_, 0) => {}
        _ => {
            return Err(Flaw::new(format!(
                "has {} values, which make no whole items of {width}, as its example has",
                numbers.len()
            )));
        }
    }
    let mut values = vec![0.0; shape.size()];
    for (slot, item) in values.chunks_exact_mut(shape.slot_size()).zip(numbers.chunks_exact(width))
    {
        slot[0] = 1.0;
        slot[1..].copy_from_slice(item);
    }
    Ok((kind, values))
}

/// How many values each element of an Array has. Empty for anything else.
fn sizes_in(value: &Variant) -> Vec<usize> {
    let (array, mut values) = (value.try_to::<AnyArray>().ok(), Vec::new());
    let size = |element: Variant| {
        values.clear();
        flatten(&element, &mut values, 1).map_or(0, |()| values.len())
    };
    array.iter().flat_map(|array| array.iter_shared()).map(size).collect()
}

/// An Array has numbers, or one element for each of `counts`: a cell or a row. All are of one size.
fn check_nesting(given: &Variant, counts: [usize; 2]) -> Result<(), Flaw> {
    let sizes = sizes_in(given);
    if let Some(at) = sizes.iter().position(|&size| size != sizes[0]) {
        return Err(
            Flaw::new(format!("has {} values, and the first has {}", sizes[at], sizes[0])).at(at)
        );
    }
    if sizes.first().is_some_and(|&size| size > 1) && !counts.contains(&sizes.len()) {
        let ([cells, rows], count) = (counts, sizes.len());
        return Err(Flaw::new(format!(
            "has {count} elements, for {cells} cells in {rows} rows; cells is (columns, rows)"
        )));
    }
    Ok(())
}

fn read_grid(given: &Variant, cells: Vector2i) -> Result<(PartKind, Vec<f32>), Flaw> {
    let plane = GridShape { height: size_of(cells.y), width: size_of(cells.x), channels: 1 };
    checked(PartKind::Grid(plane))?;
    let mut values = Vec::new();
    flatten(given, &mut values, 1)?;
    check_nesting(given, [plane.cells(), plane.height])?;
    let (count, cells) = (values.len(), plane.cells());
    if count == 0 || !count.is_multiple_of(cells) {
        return Err(Flaw::new(format!(
            "has {count} values, which do not fill its {cells} cells evenly"
        )));
    }
    Ok((checked(PartKind::Grid(GridShape { channels: count / cells, ..plane }))?, values))
}

/// Appends its pixels as bytes: grey or colour, and alpha only from a grey image that has it.
pub fn read_image(image: &Gd<Image>, out: &mut Vec<f32>) -> Result<PartKind, Flaw> {
    if image.is_empty() || image.is_compressed() {
        return Err(Flaw::new("is an image that is empty or compressed".into()));
    }
    let format = image.get_format();
    let (stored, channels) = match format {
        Format::L8 | Format::R8 => (1, 1),
        Format::LA8 | Format::RG8 => (2, 2),
        Format::RGB8 => (3, 3),
        _ => (4, 3),
    };
    let shape = GridShape {
        height: size_of(image.get_height()),
        width: size_of(image.get_width()),
        channels,
    };
    let kind = checked(PartKind::Image(shape))?;
    let mut data = image.get_data();
    if stored == 4 && format != Format::RGBA8 {
        let mut copy = Image::new_gd();
        copy.copy_from(image);
        copy.convert(Format::RGBA8);
        data = copy.get_data();
    }
    // Any mipmaps follow the pixels.
    let bytes = &data.as_slice()[..shape.cells() * stored];
    match stored {
        4 => out
            .extend(bytes.as_chunks().0.iter().flat_map(|&[r, g, b, _]| [r, g, b].map(f32::from))),
        _ => out.extend(bytes.iter().copied().map(f32::from)),
    }
    Ok(kind)
}

/// `None` for an object that is no `KnackPart`, `Image` or `SubViewport`.
pub fn read_object(value: &Variant, out: &mut Vec<f32>) -> Option<Result<PartKind, Flaw>> {
    if let Ok(viewport) = value.try_to() {
        let unseen = |error| Flaw::new(format!("cannot be seen: {error}"));
        return Some(
            rendering::picture_of(&viewport).map_err(unseen).and_then(|it| read_image(&it, out)),
        );
    }
    let Ok(part) = value.try_to::<Gd<KnackPart>>() else {
        return Some(read_image(&value.try_to().ok()?, out));
    };
    let content = &part.bind().content;
    Some(content.as_ref().map_err(Flaw::clone).map(|(kind, values)| {
        out.extend_from_slice(values);
        *kind
    }))
}

/// For a person: each image of an observation as an `Image`, and each list as an Array of its items.
pub fn views(space: &ObservationSpace, observation: &[f32]) -> VarDictionary {
    let mut views = VarDictionary::new();
    for (name, columns, kind) in space.layout() {
        match (kind, observation.get(columns)) {
            (Some(PartKind::List(shape)), Some(values)) => views
                .set(name, &Array::from_iter(shape.items(values).map(PackedFloat32Array::from))),
            (Some(PartKind::Image(shape)), Some(values)) => {
                picture(shape, values).into_iter().for_each(|image| views.set(name, &image))
            }
            _ => {}
        }
    }
    views
}

fn picture(GridShape { height, width, channels }: GridShape, values: &[f32]) -> Option<Gd<Image>> {
    let format = [Format::L8, Format::LA8, Format::RGB8, Format::RGBA8].get(channels - 1)?;
    let bytes = PackedByteArray::from_iter(values.iter().map(|&value| value as u8));
    Image::create_from_data(width as i32, height as i32, false, *format, &bytes)
}
