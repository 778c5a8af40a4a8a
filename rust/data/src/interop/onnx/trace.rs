//! Follows a graph from its inputs to one output, for a batch of one, and builds up its layers.

use super::flow::Tail;
use super::operators::{Call, arithmetic};
use super::proto::{self, Attribute, Graph, Node, Tensor};
use super::value::{Fixed, Value};
use anyhow::{Context, Result, bail, ensure};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

/// Numbers made or multiplied on the way: several times what the largest real model needs.
const MAX_WORK: usize = 50_000_000;

/// Reads a file beside the model, by its name.
pub type Sibling<'a> = &'a dyn Fn(&str) -> Result<Vec<u8>>;

pub struct Tracer<'a> {
    pub values: HashMap<&'a str, Value>,
    sibling: Sibling<'a>,
    siblings: HashMap<&'a str, Vec<u8>>,
    work: usize,
}

/// With a batch of one, these leave the numbers of their first input, and their order, as they are.
const RESHAPING: [&str; 7] =
    ["Identity", "Flatten", "Reshape", "Squeeze", "Unsqueeze", "Expand", "Tile"];

fn inputs_that_matter(node: &Node) -> impl Iterator<Item = &String> {
    node.input.iter().take(if RESHAPING.contains(&node.op_type.as_str()) { 1 } else { usize::MAX })
}

/// The operators that `output` depends on, in order, and all the names that they use.
pub fn needed_for<'a>(graph: &'a Graph, output: &'a str) -> (Vec<&'a Node>, HashSet<&'a str>) {
    let (mut nodes, mut names) = (Vec::new(), HashSet::from([output]));
    for node in graph.node.iter().rev() {
        if node.output.iter().any(|name| names.contains(name.as_str())) {
            names.extend(
                inputs_that_matter(node).map(String::as_str).filter(|name| !name.is_empty()),
            );
            nodes.push(node);
        }
    }
    nodes.reverse();
    (nodes, names)
}

impl<'a> Tracer<'a> {
    pub fn new(sibling: Sibling<'a>) -> Self {
        Self { values: HashMap::new(), sibling, siblings: HashMap::new(), work: 0 }
    }

    fn spend(&mut self, work: usize) -> Result<()> {
        self.work = self.work.saturating_add(work);
        ensure!(self.work <= MAX_WORK, "the model is too large");
        Ok(())
    }

    pub fn read(&mut self, tensor: &'a Tensor) -> Result<Value> {
        fn each<const N: usize>(raw: &[u8], number: fn([u8; N]) -> f64) -> Vec<f64> {
            raw.as_chunks().0.iter().map(|&bytes| number(bytes)).collect()
        }
        let raw = self.raw_bytes(tensor)?;
        let mut values = match tensor.data_type {
            proto::FLOAT => each(raw, |bytes| f32::from_le_bytes(bytes).into()),
            proto::DOUBLE => each(raw, f64::from_le_bytes),
            proto::INT32 => each(raw, |bytes| i32::from_le_bytes(bytes).into()),
            proto::INT64 => each(raw, |bytes| i64::from_le_bytes(bytes) as f64),
            other => bail!("it has the unsupported data type {other}; export in 32-bit floats"),
        };
        values.extend(tensor.float_data.iter().map(|&x| f64::from(x)));
        values.extend(&tensor.double_data);
        values.extend(tensor.int32_data.iter().map(|&x| f64::from(x)));
        values.extend(tensor.int64_data.iter().map(|&x| x as f64));
        self.spend(values.len())?;
        let size = |size: usize, &next: &i64| size.checked_mul(usize::try_from(next).ok()?);
        ensure!(
            tensor.dims.iter().try_fold(1, size) == Some(values.len()),
            "it is damaged (its data does not fit its shape)"
        );
        let is_integer = [proto::INT32, proto::INT64].contains(&tensor.data_type);
        Ok(Value::Fixed(Rc::new(Fixed { dims: tensor.dims.clone(), values, is_integer })))
    }

    fn raw_bytes(&mut self, tensor: &'a Tensor) -> Result<&[u8]> {
        let entry = |key: &str| tensor.external_data.iter().find(|entry| entry.key == key);
        let Some(name) = entry("location").map(|entry| entry.value.as_str()) else {
            return Ok(&tensor.raw_data);
        };
        if !self.siblings.contains_key(name) {
            let is_beside = !name.contains(['/', '\\', ':']);
            ensure!(is_beside, "its weights are in {name:?}, which is not beside it");
            let bytes =
                (self.sibling)(name).with_context(|| format!("its weights are in {name}"))?;
            self.spend(bytes.len())?;
            self.siblings.insert(name, bytes);
        }
        let number = |key: &str| entry(key).and_then(|entry| entry.value.parse::<usize>().ok());
        let rest = self.siblings[name].get(number("offset").unwrap_or(0)..);
        rest.and_then(|rest| rest.get(..number("length").unwrap_or(rest.len())))
            .with_context(|| format!("{name} is cut off"))
    }

    pub fn apply(&mut self, node: &'a Node) -> Result<()> {
        let look_up = |name: &String| match name.as_str() {
            "" => Ok(None),
            name => self.values.get(name).cloned().map(Some).context("an input is missing"),
        };
        let operator = format!("the operator {:.40}", node.op_type);
        let inputs = inputs_that_matter(node).map(look_up).collect::<Result<_>>();
        let call = Call { node, inputs: inputs.with_context(|| operator.clone())? };
        call.inputs.iter().flatten().try_for_each(|input| self.spend(input.size()))?;
        let results =
            self.results(&call).with_context(|| format!("{operator} is not supported here"));
        let results = results?.with_context(|| {
            format!("{operator} is not supported; Knack runs plain networks of Gemm, Tanh and Relu")
        })?;
        self.values.extend(node.output.iter().map(String::as_str).zip(results));
        Ok(())
    }

    /// `None` for an unknown operator.
    fn results(&mut self, call: &Call<'a>) -> Result<Option<Vec<Value>>> {
        let operator = call.node.op_type.as_str();
        let result = match operator {
            "Constant" => match call.node.attribute.first().context("it has no value")? {
                Attribute { tensor: Some(tensor), .. } => self.read(tensor)?,
                Attribute { name, .. } => {
                    Value::list(call.numbers(name, usize::MAX)?, name.contains("int"))
                }
            },
            _ if RESHAPING.contains(&operator) => call.input(0)?.clone(),
            "Cast" => call.cast()?,
            "Shape" => call.shape()?,
            "Tanh" => call.follow_with(Tail::Tanh)?,
            "Relu" => call.follow_with(Tail::Relu)?,
            "Clip" => {
                let [low, high] = [call.number("min", 1)?, call.number("max", 2)?];
                call.follow_with(Tail::Clamp(low.unwrap_or(f64::MIN), high.unwrap_or(f64::MAX)))?
            }
            "Add" | "Sub" | "Mul" | "Div" => arithmetic(operator, call.input(0)?, call.input(1)?)?,
            "Gemm" | "MatMul" => self.product(call)?,
            "Transpose" => call.transposed()?,
            "Concat" => call.concatenated()?,
            "Gather" => self.gathered(call)?,
            "Slice" => call.sliced()?,
            "Split" => return call.split().map(Some),
            _ => return Ok(None),
        };
        Ok(Some(vec![result]))
    }

    fn product(&mut self, call: &Call) -> Result<Value> {
        let (flow, matrix) = (call.input(0)?.flow()?.settled()?, call.input(1)?.fixed()?);
        let [rows, columns] = matrix.dims[..] else { bail!("its weights are no matrix") };
        let (rows, columns, is_turned) =
            (rows as usize, columns as usize, call.int("transB", 0) != 0);
        let (inputs, outputs) = if is_turned { (columns, rows) } else { (rows, columns) };
        let given = flow.columns.len();
        ensure!(call.int("transA", 0) == 0, "it transposes the observation");
        ensure!(inputs == given && given > 0, "it takes {inputs} values, and is given {given}");
        self.spend(outputs.saturating_mul(flow.size() / 4 + flow.trunk.width()))?;
        self.spend(outputs.saturating_mul(flow.size() - 4 * given))?;
        let [alpha, beta] = ["alpha", "beta"].map(|name| call.number(name, usize::MAX));
        let (alpha, beta) = (alpha?.unwrap_or(1.0), beta?.unwrap_or(1.0));
        let at =
            |row, column| if is_turned { column * inputs + row } else { row * outputs + column };
        let product = flow.times(outputs, |row, column| alpha * matrix.values[at(row, column)]);
        let bias: Vec<_> = call.numbers("", 2)?.iter().map(|bias| beta * bias).collect();
        match bias.is_empty() {
            true => Ok(product.into()),
            false => arithmetic("Add", &product.into(), &Value::list(bias, false)),
        }
    }

    fn gathered(&mut self, call: &Call) -> Result<Value> {
        let (source, indices) = (call.input(0)?, &call.input(1)?.fixed()?.values);
        let length = source.len() as f64;
        ensure!(
            indices.iter().all(|at| (-length..length).contains(at)),
            "an index is out of range"
        );
        self.spend(indices.len().saturating_mul(source.size()))?;
        source.pick(indices.iter().map(|at| at.rem_euclid(length) as usize), call.int("axis", 0))
    }
}
