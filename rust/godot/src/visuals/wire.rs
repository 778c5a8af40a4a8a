//! The bytes of stages and tracks. They come from other people, so every size read is bounded.

use anyhow::{Context, Result, anyhow, ensure};
use godot::classes::file_access::CompressionMode;
use godot::prelude::*;

const MAX_BYTES: usize = 128 << 20;
/// Over all lists of a file. An item takes more room in memory than in the file.
const MAX_ITEMS: usize = 4_000_000;
pub const MAX_NESTING: usize = 16;

pub trait Wire: Sized {
    fn put(&self, writer: &mut Writer);
    fn take(reader: &mut Reader) -> Result<Self>;
}

#[derive(Default)]
pub struct Writer {
    pub bytes: Vec<u8>,
    items: usize,
}

impl Writer {
    pub fn blob(&mut self, bytes: &[u8]) {
        bytes.len().put(self);
        self.bytes.extend_from_slice(bytes);
    }
}

pub struct Reader<'a> {
    rest: &'a [u8],
    items: usize,
    nesting: usize,
}

impl<'a> Reader<'a> {
    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (bytes, rest) = self.rest.split_first_chunk().context("it ends too soon")?;
        self.rest = rest;
        Ok(*bytes)
    }

    pub fn blob(&mut self) -> Result<&'a [u8]> {
        let length = usize::take(self)?;
        let (bytes, rest) = self.rest.split_at_checked(length).context("it ends too soon")?;
        self.rest = rest;
        Ok(bytes)
    }
}

pub fn bytes_of(content: &impl Wire) -> Vec<u8> {
    let mut writer = Writer::default();
    content.put(&mut writer);
    writer.bytes
}

/// A kind of file: its mark, its version, the size of its content, then that content in Zstandard.
pub struct Envelope {
    pub mark: [u8; 4],
    pub version: usize,
}

impl Envelope {
    pub fn seal(&self, content: &impl Wire) -> Result<Vec<u8>> {
        let mut body = Writer::default();
        content.put(&mut body);
        check_size(body.bytes.len(), body.items)?;
        let mut file = Writer { bytes: self.mark.into(), items: 0 };
        (self.version, body.bytes.len()).put(&mut file);
        let packed = PackedByteArray::from(body.bytes).compress(CompressionMode::ZSTD);
        file.bytes.extend(packed.map_err(|_| anyhow!("it cannot be compressed"))?.as_slice());
        Ok(file.bytes)
    }

    pub fn open<T: Wire>(&self, file: &[u8]) -> Result<T> {
        let mut header = Reader { rest: file, items: 0, nesting: 0 };
        ensure!(header.array()? == self.mark, "it is some other kind of data");
        let (version, size) = <(usize, usize)>::take(&mut header)?;
        ensure!(
            version <= self.version,
            "it has format {version}, and this Knack reads up to {}; update Knack",
            self.version
        );
        check_size(size, 0)?;
        ensure!(size > 0 && !header.rest.is_empty(), "it is empty");
        let body = PackedByteArray::from(header.rest).decompress(size, CompressionMode::ZSTD);
        let body = body.map_err(|_| anyhow!("it is damaged"))?;
        let mut reader = Reader { rest: body.as_slice(), items: 0, nesting: 0 };
        let content = T::take(&mut reader)?;
        ensure!(reader.rest.is_empty(), "it goes on past its end");
        Ok(content)
    }
}

fn check_size(bytes: usize, items: usize) -> Result<()> {
    ensure!(bytes <= MAX_BYTES, "it is larger than {} MB", MAX_BYTES >> 20);
    ensure!(items <= MAX_ITEMS, "it has more than {MAX_ITEMS} parts");
    Ok(())
}

impl Wire for usize {
    fn put(&self, writer: &mut Writer) {
        writer.bytes.extend((*self as u32).to_le_bytes());
    }

    fn take(reader: &mut Reader) -> Result<Self> {
        Ok(u32::from_le_bytes(reader.array()?) as usize)
    }
}

impl Wire for u8 {
    fn put(&self, writer: &mut Writer) {
        writer.bytes.push(*self);
    }

    fn take(reader: &mut Reader) -> Result<Self> {
        Ok(reader.array::<1>()?[0])
    }
}

impl Wire for bool {
    fn put(&self, writer: &mut Writer) {
        u8::from(*self).put(writer);
    }

    fn take(reader: &mut Reader) -> Result<Self> {
        Ok(u8::take(reader)? != 0)
    }
}

impl Wire for f32 {
    fn put(&self, writer: &mut Writer) {
        // A body that physics has flung to infinity must not cost the whole clip.
        writer.bytes.extend(if self.is_finite() { *self } else { 0.0 }.to_le_bytes());
    }

    fn take(reader: &mut Reader) -> Result<Self> {
        let number = f32::from_le_bytes(reader.array()?);
        ensure!(number.is_finite(), "it holds a number that is not finite");
        Ok(number)
    }
}

impl Wire for String {
    fn put(&self, writer: &mut Writer) {
        writer.blob(self.as_bytes());
    }

    fn take(reader: &mut Reader) -> Result<Self> {
        let text = str::from_utf8(reader.blob()?).ok();
        // The engine would cut a name at a zero, and so see another name than the one checked.
        let text = text.filter(|text| text.len() <= 1024 && !text.contains(['\0', '\u{feff}']));
        Ok(text.context("it holds a name that is not valid")?.to_owned())
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, writer: &mut Writer) {
        writer.items += self.len();
        self.len().put(writer);
        self.iter().for_each(|item| item.put(writer));
    }

    fn take(reader: &mut Reader) -> Result<Self> {
        let count = usize::take(reader)?;
        reader.items = reader.items.saturating_add(count);
        check_size(0, reader.items)?;
        reader.nesting += 1;
        ensure!(reader.nesting <= MAX_NESTING, "it is nested too deeply");
        let items = (0..count).map(|_| T::take(reader)).collect();
        reader.nesting -= 1;
        items
    }
}

impl<T: Wire> Wire for Option<T> {
    fn put(&self, writer: &mut Writer) {
        self.is_some().put(writer);
        self.iter().for_each(|item| item.put(writer));
    }

    fn take(reader: &mut Reader) -> Result<Self> {
        bool::take(reader)?.then(|| T::take(reader)).transpose()
    }
}

impl<A: Wire, B: Wire> Wire for (A, B) {
    fn put(&self, writer: &mut Writer) {
        self.0.put(writer);
        self.1.put(writer);
    }

    fn take(reader: &mut Reader) -> Result<Self> {
        Ok((A::take(reader)?, B::take(reader)?))
    }
}

impl Wire for Basis {
    fn put(&self, writer: &mut Writer) {
        self.rows.iter().for_each(|row| row.put(writer));
    }

    fn take(reader: &mut Reader) -> Result<Self> {
        Ok(Self::from_rows(Wire::take(reader)?, Wire::take(reader)?, Wire::take(reader)?))
    }
}

/// Writes a struct as these fields, in this order.
macro_rules! wire_fields {
    ($name:ty: $($field:ident),*) => {
        impl Wire for $name {
            fn put(&self, writer: &mut Writer) {
                $(self.$field.put(writer);)*
            }

            fn take(reader: &mut Reader) -> Result<Self> {
                Ok(Self { $($field: Wire::take(reader)?),* })
            }
        }
    };
}
pub(super) use wire_fields;

wire_fields!(Vector2: x, y);
wire_fields!(Vector3: x, y, z);
wire_fields!(Color: r, g, b, a);
wire_fields!(Transform3D: basis, origin);
