//! The fields of `onnx.proto` that Knack reads and writes.

use anyhow::{Result, anyhow, ensure};
use prost::Message;
use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};

pub const FLOAT: i32 = 1;
pub const INT32: i32 = 6;
pub const INT64: i32 = 7;
pub const DOUBLE: i32 = 11;
/// The type of an attribute that holds one integer.
const INT_ATTRIBUTE: i32 = 2;
const INTS_ATTRIBUTE: i32 = 7;
/// Each costs far more in memory than in the file.
const MAX_ENTRIES: usize = 100_000;

#[derive(Clone, PartialEq, Message)]
pub struct Model {
    #[prost(int64, tag = "1")]
    pub ir_version: i64,
    #[prost(string, tag = "2")]
    pub producer_name: String,
    #[prost(message, optional, tag = "7")]
    pub graph: Option<Graph>,
    #[prost(message, repeated, tag = "8")]
    pub opset_import: Vec<OperatorSet>,
}

#[derive(Clone, PartialEq, Message)]
pub struct OperatorSet {
    #[prost(int64, tag = "2")]
    pub version: i64,
}

#[derive(Clone, PartialEq, Message)]
pub struct Graph {
    #[prost(message, repeated, tag = "1")]
    pub node: Vec<Node>,
    #[prost(string, tag = "2")]
    pub name: String,
    #[prost(message, repeated, tag = "5")]
    pub initializer: Vec<Tensor>,
    #[prost(message, repeated, tag = "11")]
    pub input: Vec<ValueInfo>,
    #[prost(message, repeated, tag = "12")]
    pub output: Vec<ValueInfo>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Node {
    #[prost(string, repeated, tag = "1")]
    pub input: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub output: Vec<String>,
    #[prost(string, tag = "4")]
    pub op_type: String,
    #[prost(message, repeated, tag = "5")]
    pub attribute: Vec<Attribute>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Attribute {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(float, optional, tag = "2")]
    pub float: Option<f32>,
    #[prost(int64, optional, tag = "3")]
    pub int: Option<i64>,
    #[prost(message, optional, tag = "5")]
    pub tensor: Option<Tensor>,
    #[prost(float, repeated, tag = "7")]
    pub floats: Vec<f32>,
    #[prost(int64, repeated, tag = "8")]
    pub ints: Vec<i64>,
    #[prost(int32, tag = "20")]
    pub kind: i32,
}

#[derive(Clone, PartialEq, Message)]
pub struct Tensor {
    #[prost(int64, repeated, tag = "1")]
    pub dims: Vec<i64>,
    #[prost(int32, tag = "2")]
    pub data_type: i32,
    #[prost(float, repeated, tag = "4")]
    pub float_data: Vec<f32>,
    #[prost(int32, repeated, tag = "5")]
    pub int32_data: Vec<i32>,
    #[prost(int64, repeated, tag = "7")]
    pub int64_data: Vec<i64>,
    #[prost(string, tag = "8")]
    pub name: String,
    #[prost(bytes = "vec", tag = "9")]
    pub raw_data: Vec<u8>,
    #[prost(double, repeated, tag = "10")]
    pub double_data: Vec<f64>,
    #[prost(message, repeated, tag = "13")]
    pub external_data: Vec<Entry>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Entry {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(string, tag = "2")]
    pub value: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct ValueInfo {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, optional, tag = "2")]
    pub kind: Option<Type>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Type {
    #[prost(message, optional, tag = "1")]
    pub tensor: Option<TensorType>,
}

#[derive(Clone, PartialEq, Message)]
pub struct TensorType {
    #[prost(int32, tag = "1")]
    pub elem_type: i32,
    #[prost(message, optional, tag = "2")]
    pub shape: Option<Shape>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Shape {
    #[prost(message, repeated, tag = "1")]
    pub dim: Vec<Dimension>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Dimension {
    #[prost(int64, optional, tag = "1")]
    pub value: Option<i64>,
    #[prost(string, optional, tag = "2")]
    pub name: Option<String>,
}

impl Model {
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let damaged = |error| anyhow!("it is damaged, or not an ONNX model ({error})");
        let mut entries = 0;
        count_entries(bytes, &mut Vec::new(), &mut entries).map_err(damaged)?;
        ensure!(entries <= MAX_ENTRIES, "its graph has more than {MAX_ENTRIES} entries");
        Self::decode(bytes).map_err(damaged)
    }
}

/// Counts the texts and messages that decoding would allocate. `path` holds the tags down to here.
fn count_entries(
    mut bytes: &[u8],
    path: &mut Vec<u32>,
    entries: &mut usize,
) -> Result<(), prost::DecodeError> {
    while !bytes.is_empty() && *entries <= MAX_ENTRIES {
        let (tag, kind) = decode_key(&mut bytes)?;
        let mut field = bytes;
        skip_field(kind, tag, &mut bytes, DecodeContext::default())?;
        if kind != WireType::LengthDelimited {
            continue;
        }
        *entries += 1;
        path.push(tag);
        let is_nested = matches!(
            path[..],
            [7] | [7, 1 | 5 | 11 | 12]
                | [7, 1, 5]
                | [7, 1, 5, 5]
                | [7, 11 | 12, 2]
                | [7, 11 | 12, 2, 1]
                | [7, 11 | 12, 2, 1, 2]
        );
        if is_nested {
            let length = decode_varint(&mut field)? as usize;
            count_entries(&field[..length], path, entries)?;
        }
        path.pop();
    }
    Ok(())
}

impl ValueInfo {
    /// Floats of the shape `[batch, sizes...]`.
    pub fn batched(name: &str, sizes: &[usize]) -> Self {
        let batch = Dimension { value: None, name: Some("batch_size".into()) };
        let sizes = sizes.iter().map(|&size| Dimension { value: Some(size as i64), name: None });
        let shape = Some(Shape { dim: [batch].into_iter().chain(sizes).collect() });
        let tensor = Some(TensorType { elem_type: FLOAT, shape });
        Self { name: name.into(), kind: Some(Type { tensor }) }
    }

    pub fn dimensions(&self) -> &[Dimension] {
        let shape = self.kind.as_ref().and_then(|kind| kind.tensor.as_ref()?.shape.as_ref());
        shape.map_or(&[], |shape| &shape.dim)
    }
}

impl Graph {
    /// Adds a constant, and gives its name.
    pub fn constant(&mut self, dims: &[usize], values: &[f32]) -> String {
        self.add_constant(dims, FLOAT, values.iter().flat_map(|x| x.to_le_bytes()).collect())
    }

    /// As [`Self::constant`], for a row of whole numbers such as a shape.
    pub fn integers(&mut self, values: &[i64]) -> String {
        let bytes = values.iter().flat_map(|x| x.to_le_bytes()).collect();
        self.add_constant(&[values.len()], INT64, bytes)
    }

    fn add_constant(&mut self, dims: &[usize], data_type: i32, raw_data: Vec<u8>) -> String {
        let name = format!("constant_{}", self.initializer.len());
        let dims = dims.iter().map(|&size| size as i64).collect();
        self.initializer.push(Tensor {
            dims,
            data_type,
            name: name.clone(),
            raw_data,
            ..Tensor::default()
        });
        name
    }

    /// Adds an operator with integer attributes, and gives the name of its result.
    pub fn apply(&mut self, operator: &str, inputs: &[&str], attributes: &[(&str, i64)]) -> String {
        let name = format!("{}_{}", operator.to_lowercase(), self.node.len());
        let attribute = |&(name, value): &(&str, i64)| Attribute {
            name: name.into(),
            int: Some(value),
            kind: INT_ATTRIBUTE,
            ..Attribute::default()
        };
        self.node.push(Node {
            input: inputs.iter().map(|&name| name.into()).collect(),
            output: vec![name.clone()],
            op_type: operator.into(),
            attribute: attributes.iter().map(attribute).collect(),
        });
        name
    }

    /// As [`Self::apply`], for attributes that are lists.
    pub fn apply_with_lists(
        &mut self,
        operator: &str,
        inputs: &[&str],
        attributes: &[(&str, &[usize])],
    ) -> String {
        let name = self.apply(operator, inputs, &[]);
        let attribute = |&(name, values): &(&str, &[usize])| Attribute {
            name: name.into(),
            ints: values.iter().map(|&value| value as i64).collect(),
            kind: INTS_ATTRIBUTE,
            ..Attribute::default()
        };
        if let Some(node) = self.node.last_mut() {
            node.attribute = attributes.iter().map(attribute).collect();
        }
        name
    }

    /// Makes `value` an output of the shape `[batch, sizes...]`.
    pub fn give(&mut self, value: &str, name: &str, sizes: &[usize]) {
        let (input, output) = (vec![value.into()], vec![name.into()]);
        self.node.push(Node { input, output, op_type: "Identity".into(), attribute: Vec::new() });
        self.output.push(ValueInfo::batched(name, sizes));
    }

    pub fn into_file(self) -> Vec<u8> {
        let opset_import = vec![OperatorSet { version: 17 }];
        Model { ir_version: 8, producer_name: "Knack".into(), graph: Some(self), opset_import }
            .encode_to_vec()
    }
}
