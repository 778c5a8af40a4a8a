//! Follows a graph from its inputs to one output, for a batch of one, and builds up a [`Flow`].

use super::flow::{Column, Flow, Tail};
use super::proto::{self, Attribute, Graph, Node, Tensor};
use anyhow::{Context, Result, bail, ensure};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

/// Numbers made or multiplied on the way: several times what the largest real model needs.
const MAX_WORK: usize = 50_000_000;

/// Reads a file beside the model, by its name.
pub type Sibling<'a> = &'a dyn Fn(&str) -> Result<Vec<u8>>;

#[derive(Clone)]
pub enum Value {
    Fixed(Rc<Fixed>),
    Flowing(Rc<Flow>),
}

pub struct Fixed {
    dims: Vec<i64>,
    values: Vec<f64>,
    is_integer: bool,
}

pub struct Tracer<'a> {
    pub values: HashMap<&'a str, Value>,
    sibling: Sibling<'a>,
    siblings: HashMap<&'a str, Vec<u8>>,
    work: usize,
}

impl Value {
    fn list(values: Vec<f64>, is_integer: bool) -> Self {
        Self::Fixed(Rc::new(Fixed { dims: vec![values.len() as i64], values, is_integer }))
    }

    fn len(&self) -> usize {
        match self {
            Self::Fixed(fixed) => fixed.values.len(),
            Self::Flowing(flow) => flow.columns.len(),
        }
    }

    fn size(&self) -> usize {
        if let Self::Flowing(flow) = self { flow.size() } else { self.len() }
    }

    fn fixed(&self) -> Result<&Fixed> {
        match self {
            Self::Fixed(fixed) => Ok(fixed),
            Self::Flowing(_) => bail!("two of its inputs depend on the observation"),
        }
    }

    fn flow(&self) -> Result<Flow> {
        match self {
            Self::Flowing(flow) => Ok((**flow).clone()),
            Self::Fixed(_) => bail!("its first input does not depend on the observation"),
        }
    }

    /// The entries of a list, or the columns of a flow, at `indices`.
    fn pick(&self, indices: impl Iterator<Item = usize>, axis: i64) -> Result<Self> {
        Ok(match self {
            Self::Fixed(fixed) => {
                ensure!(fixed.dims.iter().filter(|&&it| it != 1).count() <= 1, "it cuts a matrix");
                Self::list(indices.map(|at| fixed.values[at]).collect(), fixed.is_integer)
            }
            Self::Flowing(flow) => {
                ensure!(axis == 1 || axis == -1, "it works along axis {axis}");
                let columns = indices.map(|at| flow.columns[at].clone()).collect();
                Flow { trunk: flow.trunk.clone(), columns }.into()
            }
        })
    }
}

impl From<Flow> for Value {
    fn from(flow: Flow) -> Self {
        Self::Flowing(Rc::new(flow))
    }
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

struct Call<'a> {
    node: &'a Node,
    inputs: Vec<Option<Value>>,
}

impl Call<'_> {
    fn input(&self, index: usize) -> Result<&Value> {
        self.inputs.get(index).and_then(Option::as_ref).context("an input is missing")
    }

    fn int(&self, name: &str, default: i64) -> i64 {
        let attribute = self.node.attribute.iter().find(|attribute| attribute.name == name);
        attribute.map_or(default, |attribute| attribute.int.unwrap_or(0))
    }

    /// What older operator sets give as the attribute `name`, and newer ones as input `index`.
    fn numbers(&self, name: &str, index: usize) -> Result<Vec<f64>> {
        if let Ok(input) = self.input(index) {
            return Ok(input.fixed()?.values.clone());
        }
        let of = |attribute: &Attribute| -> Vec<_> {
            let floats = attribute.float.iter().chain(&attribute.floats).map(|&x| f64::from(x));
            floats.chain(attribute.int.iter().chain(&attribute.ints).map(|&x| x as f64)).collect()
        };
        Ok(self.node.attribute.iter().find(|it| it.name == name).map(of).unwrap_or_default())
    }

    fn number(&self, name: &str, index: usize) -> Result<Option<f64>> {
        let numbers = self.numbers(name, index)?;
        ensure!(numbers.len() <= 1, "its {name} is a list");
        Ok(numbers.first().copied())
    }

    fn cast(&self) -> Result<Value> {
        let to_float = [proto::FLOAT, proto::DOUBLE].contains(&(self.int("to", 0) as i32));
        Ok(match self.input(0)? {
            Value::Fixed(fixed) => {
                let cast = |&x: &f64| if to_float { x } else { x.trunc() };
                let (dims, values) = (fixed.dims.clone(), fixed.values.iter().map(cast).collect());
                Value::Fixed(Rc::new(Fixed { dims, values, is_integer: !to_float }))
            }
            flow if to_float => flow.clone(),
            _ => bail!("it turns the observation into whole numbers"),
        })
    }

    fn shape(&self) -> Result<Value> {
        let dims = match self.input(0)? {
            Value::Fixed(fixed) => fixed.dims.iter().map(|&size| size as f64).collect(),
            flow => vec![1.0, flow.len() as f64],
        };
        let ends = [self.int("start", 0), self.int("end", i64::MAX)];
        let range = range_within(ends.map(|end| end as f64), dims.len());
        Ok(Value::list(dims[range].to_vec(), true))
    }

    fn follow_with(&self, tail: Tail) -> Result<Value> {
        if let (Value::Fixed(fixed), Tail::Clamp(low, high)) = (self.input(0)?, tail) {
            let values = fixed.values.iter().map(|x| x.max(low).min(high));
            return Ok(Value::list(values.collect(), fixed.is_integer));
        }
        let mut flow = self.input(0)?.flow()?;
        flow.columns.iter_mut().try_for_each(|column| column.follow_with(tail))?;
        Ok(flow.into())
    }

    fn transposed(&self) -> Result<Value> {
        let Value::Fixed(fixed) = self.input(0)? else { bail!("it transposes the observation") };
        let [rows, columns] = fixed.dims[..] else { bail!("its input is no matrix") };
        ensure!(self.numbers("perm", usize::MAX)? != [0.0, 1.0], "it keeps the order of its axes");
        let at = |index: i64| fixed.values[(index % rows * columns + index / rows) as usize];
        let (dims, values) = (vec![columns, rows], (0..rows * columns).map(at).collect());
        Ok(Value::Fixed(Rc::new(Fixed { dims, values, is_integer: fixed.is_integer })))
    }

    fn concatenated(&self) -> Result<Value> {
        let (mut trunk, mut columns) = (None, Vec::new());
        for input in self.inputs.iter().flatten() {
            match input {
                Value::Fixed(it) => columns.extend(it.values.iter().map(|&x| Column::constant(x))),
                Value::Flowing(flow) => {
                    let is_shared = *trunk.get_or_insert(&flow.trunk) == &flow.trunk;
                    ensure!(is_shared, "it joins the results of different layers");
                    columns.extend_from_slice(&flow.columns);
                }
            }
        }
        let Some(trunk) = trunk.cloned() else {
            let is_integer = self.input(0)?.fixed()?.is_integer;
            return Ok(Value::list(columns.iter().map(|it| it.bias).collect(), is_integer));
        };
        ensure!([1, -1].contains(&self.int("axis", 0)), "it does not join columns");
        Ok(Flow { trunk, columns }.into())
    }

    fn sliced(&self) -> Result<Value> {
        let source = self.input(0)?;
        let [start, end] = [self.number("starts", 1)?, self.number("ends", 2)?];
        let (start, end) = start.zip(end).context("it has no bounds")?;
        ensure!(self.number("steps", 4)?.is_none_or(|step| step == 1.0), "it skips columns");
        let axis = self.number("axes", 3)?.unwrap_or(0.0) as i64;
        source.pick(range_within([start, end], source.len()), axis)
    }

    fn split(&self) -> Result<Vec<Value>> {
        let (source, count, mut end) = (self.input(0)?, self.node.output.len(), 0.0);
        let mut sizes = self.numbers("split", 1)?;
        if sizes.is_empty() {
            sizes = vec![source.len().div_ceil(count) as f64; count];
        }
        ensure!(sizes.iter().all(|&size| size >= 0.0), "a size is negative");
        let part = |size: f64| {
            end += size;
            source.pick(range_within([end - size, end], source.len()), self.int("axis", 0))
        };
        sizes.into_iter().take(count).map(part).collect()
    }
}

/// As in Python: a negative end counts from the back, and both are held within the length.
fn range_within(ends: [f64; 2], length: usize) -> std::ops::Range<usize> {
    let place =
        |end: f64| ((if end < 0.0 { end + length as f64 } else { end }) as usize).min(length);
    let [start, end] = ends.map(place);
    start..end.max(start)
}

fn arithmetic(operator: &str, left: &Value, right: &Value) -> Result<Value> {
    let length = left.len().max(right.len());
    let fits = [left, right].iter().all(|side| side.len() == length || side.len() == 1);
    ensure!(fits, "its inputs differ in size");
    let at = |fixed: &Fixed, index: usize| fixed.values[index % fixed.values.len()];
    let (mut flow, fixed, is_flow_first) = match (left, right) {
        (Value::Fixed(a), Value::Fixed(b)) => {
            let result = |index| match (operator, at(a, index), at(b, index)) {
                ("Add", a, b) => a + b,
                ("Sub", a, b) => a - b,
                ("Mul", a, b) => a * b,
                (_, x, y) if a.is_integer => (x / y).trunc(),
                (_, x, y) => x / y,
            };
            let dims = if a.values.len() == length { &a.dims } else { &b.dims }.clone();
            let (values, is_integer) = ((0..length).map(result).collect(), a.is_integer);
            return Ok(Value::Fixed(Rc::new(Fixed { dims, values, is_integer })));
        }
        (Value::Fixed(fixed), flow) => (flow.flow()?, &**fixed, false),
        (flow, fixed) => (flow.flow()?, fixed.fixed()?, true),
    };
    ensure!(flow.columns.len() == length, "it spreads one value over many");
    for (index, column) in flow.columns.iter_mut().enumerate() {
        let (scale, shift) = match (operator, at(fixed, index)) {
            ("Add", x) => (1.0, x),
            ("Sub", x) if is_flow_first => (1.0, -x),
            ("Sub", x) => (-1.0, x),
            ("Mul", x) => (x, 0.0),
            (_, x) if is_flow_first => (1.0 / x, 0.0),
            _ => bail!("it divides by the observation"),
        };
        column.scale_and_shift(scale, shift)?;
    }
    Ok(flow.into())
}
