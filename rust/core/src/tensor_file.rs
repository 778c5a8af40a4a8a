//! The container of every binary format: safetensors with a versioned JSON header and a checksum.

use crate::files;
use anyhow::{Context, Result, anyhow, bail, ensure};
use safetensors::{Dtype, SafeTensors, tensor::TensorView};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::borrow::Cow;
use std::collections::HashMap;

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
    pub fn check_version(self, version: u32) -> Result<()> {
        check_version(self.name, version, self.version)
    }
}

pub fn check_version(format: &str, version: u32, newest: u32) -> Result<()> {
    ensure!(
        (1..=newest).contains(&version),
        "it has {format} format version {version}, and this Knack reads up to {newest}; update Knack"
    );
    Ok(())
}

#[derive(Serialize, Deserialize)]
struct Envelope<H> {
    format: String,
    version: u32,
    #[serde(flatten)]
    header: H,
}

#[derive(Default)]
pub struct TensorWriter<'a> {
    tensors: Vec<Tensor<'a>>,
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
        self.tensors.push(Tensor {
            name: name.into(),
            dtype: Dtype::F32,
            shape: shape.to_vec(),
            bytes,
        });
    }

    pub fn bytes(&mut self, name: impl Into<String>, bytes: impl Into<Cow<'a, [u8]>>) {
        let bytes = bytes.into();
        self.tensors.push(Tensor {
            name: name.into(),
            dtype: Dtype::U8,
            shape: vec![bytes.len()],
            bytes,
        });
    }

    pub fn finish(mut self, format: Format, header: &impl Serialize) -> Result<Vec<u8>> {
        self.bytes(CHECKSUM, &[0u8; 4][..]);
        let envelope = Envelope { format: format.name.into(), version: format.version, header };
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
}

impl<'a> TensorReader<'a> {
    pub fn open<H: DeserializeOwned>(format: Format, file: &'a [u8]) -> Result<(Self, H)> {
        #[derive(Deserialize)]
        struct Nothing {}

        let name = format.name;
        files::check_size(file.len() as u64, format.max_bytes)?;
        files::check_not_lfs_pointer(file)?;
        ensure!(!file.is_empty(), "the file is empty");
        let damaged = |cause| anyhow!("it is damaged, or not a Knack {name} ({cause})");
        let (_, metadata) = SafeTensors::read_metadata(file).map_err(|e| damaged(e.to_string()))?;
        let Some(json) = metadata.metadata().as_ref().and_then(|map| map.get(HEADER_KEY)) else {
            bail!("it is a safetensors file, but not a Knack {name}");
        };
        let envelope: Envelope<Nothing> =
            serde_json::from_str(json).map_err(|e| damaged(e.to_string()))?;
        ensure!(envelope.format == name, "it is a Knack {}, not a {name}", envelope.format);
        format.check_version(envelope.version)?;
        let (content, checksum) = file.split_at(file.len() - 4);
        ensure!(
            crc32c::crc32c(content).to_le_bytes() == checksum,
            "it is damaged (its checksum does not match)"
        );
        let header = serde_json::from_str(json).map_err(|e| damaged(e.to_string()))?;
        Ok((Self { tensors: SafeTensors::deserialize(file)? }, header))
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
