//! The container of every binary format: safetensors with a versioned JSON header and a checksum.

use crate::files;
use anyhow::{Context, Result, anyhow, bail, ensure};
use safetensors::{Dtype, SafeTensors, tensor::TensorView};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::{RawValue, to_raw_value};
use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::io::Read;

/// Most headers fit in one read of this many bytes.
const HEADER_GUESS: u64 = 2048;
const HEADER_KEY: &str = "knack";
/// safetensors stores bytes after wider types and then by name, so this tensor ends the file.
const CHECKSUM: &str = "~crc32c";

#[derive(Clone, Copy)]
pub struct Format {
    pub name: &'static str,
    pub version: u32,
    pub max_bytes: u64,
}

impl Format {
    fn damaged(self, cause: impl std::fmt::Display) -> anyhow::Error {
        anyhow!("it is damaged, or not a Knack {} ({cause})", self.name)
    }

    /// The JSON header, if it is of this format and of a version that can be read.
    fn own_header(self, metadata: Option<&HashMap<String, String>>) -> Result<&str> {
        #[derive(Deserialize)]
        struct FormatTag {
            format: String,
            version: u32,
        }
        let Some(json) = metadata.and_then(|map| map.get(HEADER_KEY)) else {
            bail!("it is a safetensors file, but not a Knack {}", self.name);
        };
        let tag: FormatTag = serde_json::from_str(json).map_err(|error| self.damaged(error))?;
        ensure!(tag.format == self.name, "it is a Knack {}, not a {}", tag.format, self.name);
        check_version(self.name, tag.version, self.version).map(|()| json.as_str())
    }
}

/// Reads no more of a file than its header, which no checksum then vouches for.
pub fn read_header<H: DeserializeOwned>(format: Format, file: &mut impl Read) -> Result<H> {
    #[derive(Deserialize)]
    struct SafetensorsHeader {
        #[serde(rename = "__metadata__")]
        metadata: Option<HashMap<String, String>>,
    }
    let mut bytes = Vec::with_capacity(HEADER_GUESS as usize);
    file.take(HEADER_GUESS).read_to_end(&mut bytes)?;
    files::check_not_lfs_pointer(&bytes)?;
    let length = bytes.first_chunk().map(|length| u64::from_le_bytes(*length));
    let length = length.filter(|&length| length < format.max_bytes);
    let end = 8 + length.ok_or_else(|| format.damaged("it has no header"))?;
    if end > HEADER_GUESS {
        file.take(end - HEADER_GUESS).read_to_end(&mut bytes)?;
    }
    let json = bytes.get(8..end as usize).ok_or_else(|| format.damaged("it is cut off"))?;
    let outer: SafetensorsHeader =
        serde_json::from_slice(json).map_err(|error| format.damaged(error))?;
    serde_json::from_str(format.own_header(outer.metadata.as_ref())?)
        .map_err(|error| format.damaged(error))
}

pub fn check_version(format: &str, version: u32, newest: u32) -> Result<()> {
    ensure!(
        (1..=newest).contains(&version),
        "it has {format} format version {version}, and this Knack reads up to {newest}; update Knack"
    );
    Ok(())
}

/// A JSON object with the version of its format in front.
#[derive(Serialize, Deserialize)]
pub struct Versioned<T> {
    pub version: u32,
    #[serde(flatten)]
    pub content: T,
}

#[derive(Serialize)]
struct Envelope<H> {
    format: String,
    version: u32,
    #[serde(flatten)]
    header: H,
    #[serde(flatten)]
    fields: Fields,
}

/// Kept as text, since a JSON value cannot hold a generator's 128 bits.
type Fields = BTreeMap<String, Box<RawValue>>;

#[derive(Default)]
pub struct TensorWriter<'a> {
    tensors: Vec<Tensor<'a>>,
    fields: Fields,
}

struct Tensor<'a> {
    name: String,
    dtype: Dtype,
    shape: Vec<usize>,
    bytes: Cow<'a, [u8]>,
}

impl<'a> TensorWriter<'a> {
    pub fn floats(&mut self, name: impl Into<String>, shape: &[usize], values: &'a [f32]) {
        let bytes = Cow::Borrowed(bytemuck::cast_slice(values));
        let (name, shape) = (name.into(), shape.to_vec());
        self.tensors.push(Tensor { name, dtype: Dtype::F32, shape, bytes });
    }

    pub fn bytes(&mut self, name: impl Into<String>, bytes: impl Into<Cow<'a, [u8]>>) {
        let (name, bytes) = (name.into(), bytes.into());
        self.tensors.push(Tensor { name, dtype: Dtype::U8, shape: vec![bytes.len()], bytes });
    }

    /// Adds a key to the header.
    pub fn field(&mut self, name: &str, value: &impl Serialize) -> Result<()> {
        let earlier = self.fields.insert(name.to_owned(), to_raw_value(value)?);
        ensure!(earlier.is_none(), "two parts of the file are both called {name}");
        Ok(())
    }

    pub fn finish(mut self, format: Format, header: &impl Serialize) -> Result<Vec<u8>> {
        self.bytes(CHECKSUM, &[0u8; 4][..]);
        let (version, fields) = (format.version, self.fields);
        let envelope = Envelope { format: format.name.into(), version, header, fields };
        let metadata = HashMap::from([(HEADER_KEY.into(), serde_json::to_string(&envelope)?)]);
        let views = self.tensors.iter().map(|Tensor { name, dtype, shape, bytes }| {
            Ok((name.as_str(), TensorView::new(*dtype, shape.clone(), bytes)?))
        });
        let mut file = safetensors::serialize(views.collect::<Result<Vec<_>>>()?, Some(metadata))?;
        files::check_size(file.len() as u64, format.max_bytes).context(format.name)?;
        let end = file.len() - 4;
        let checksum = crc32c::crc32c(&file[..end]);
        file[end..].copy_from_slice(&checksum.to_le_bytes());
        Ok(file)
    }
}

pub struct TensorReader<'a> {
    tensors: SafeTensors<'a>,
    format: Format,
    header: String,
}

impl<'a> TensorReader<'a> {
    pub fn open<H: DeserializeOwned>(format: Format, file: &'a [u8]) -> Result<(Self, H)> {
        files::check_size(file.len() as u64, format.max_bytes)?;
        files::check_not_lfs_pointer(file)?;
        ensure!(!file.is_empty(), "the file is empty");
        let (_, metadata) =
            SafeTensors::read_metadata(file).map_err(|error| format.damaged(error))?;
        let json = format.own_header(metadata.metadata().as_ref())?;
        let (content, checksum) = file.split_at(file.len() - 4);
        ensure!(
            crc32c::crc32c(content).to_le_bytes() == checksum,
            "it is damaged (its checksum does not match)"
        );
        let header = serde_json::from_str(json).map_err(|error| format.damaged(error))?;
        let tensors = SafeTensors::deserialize(file)?;
        Ok((Self { tensors, format, header: json.to_owned() }, header))
    }

    /// A key of the header; `None` if it is missing or null.
    pub fn field<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let fields: HashMap<String, &RawValue> = serde_json::from_str(&self.header)?;
        let json = fields.get(name).map_or("null", |value| value.get());
        serde_json::from_str(json).map_err(|error| self.format.damaged(error))
    }

    /// A tensor of this shape, all of it finite.
    pub fn floats(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let tensor = self.tensor(name, Dtype::F32)?;
        let found = tensor.shape();
        ensure!(found == shape, "it is damaged ({name} has shape {found:?}, not {shape:?})");
        let values: Vec<f32> = bytemuck::pod_collect_to_vec(tensor.data());
        ensure!(values.iter().all(|x| x.is_finite()), "it is damaged ({name} is not finite)");
        Ok(values)
    }

    pub fn bytes(&self, name: &str) -> Result<&'a [u8]> {
        Ok(self.tensor(name, Dtype::U8)?.data())
    }

    fn tensor(&self, name: &str, dtype: Dtype) -> Result<TensorView<'a>> {
        let tensor = self.tensors.tensor(name).ok().filter(|tensor| tensor.dtype() == dtype);
        tensor.with_context(|| format!("it is damaged (it has no {dtype} tensor {name})"))
    }
}
