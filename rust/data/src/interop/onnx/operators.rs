//! The operators that need nothing but their own inputs.

use super::flow::{Column, Flow, Tail};
use super::proto::{self, Attribute, Node};
use super::value::{Fixed, Value};
use anyhow::{Context, Result, bail, ensure};
use std::rc::Rc;

pub struct Call<'a> {
    pub node: &'a Node,
    pub inputs: Vec<Option<Value>>,
}

impl Call<'_> {
    pub fn input(&self, index: usize) -> Result<&Value> {
        self.inputs.get(index).and_then(Option::as_ref).context("an input is missing")
    }

    pub fn int(&self, name: &str, default: i64) -> i64 {
        let attribute = self.node.attribute.iter().find(|attribute| attribute.name == name);
        attribute.map_or(default, |attribute| attribute.int.unwrap_or(0))
    }

    /// What older operator sets give as the attribute `name`, and newer ones as input `index`.
    pub fn numbers(&self, name: &str, index: usize) -> Result<Vec<f64>> {
        if let Ok(input) = self.input(index) {
            return Ok(input.fixed()?.values.clone());
        }
        let of = |attribute: &Attribute| -> Vec<_> {
            let floats = attribute.float.iter().chain(&attribute.floats).map(|&x| f64::from(x));
            floats.chain(attribute.int.iter().chain(&attribute.ints).map(|&x| x as f64)).collect()
        };
        Ok(self.node.attribute.iter().find(|it| it.name == name).map(of).unwrap_or_default())
    }

    pub fn number(&self, name: &str, index: usize) -> Result<Option<f64>> {
        let numbers = self.numbers(name, index)?;
        ensure!(numbers.len() <= 1, "its {name} is a list");
        Ok(numbers.first().copied())
    }

    pub fn cast(&self) -> Result<Value> {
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

    pub fn shape(&self) -> Result<Value> {
        let dims = match self.input(0)? {
            Value::Fixed(fixed) => fixed.dims.iter().map(|&size| size as f64).collect(),
            flow => vec![1.0, flow.len() as f64],
        };
        let ends = [self.int("start", 0), self.int("end", i64::MAX)];
        let range = range_within(ends.map(|end| end as f64), dims.len());
        Ok(Value::list(dims[range].to_vec(), true))
    }

    pub fn follow_with(&self, tail: Tail) -> Result<Value> {
        if let (Value::Fixed(fixed), Tail::Clamp(low, high)) = (self.input(0)?, tail) {
            let values = fixed.values.iter().map(|x| x.max(low).min(high));
            return Ok(Value::list(values.collect(), fixed.is_integer));
        }
        let mut flow = self.input(0)?.flow()?;
        flow.columns.iter_mut().try_for_each(|column| column.follow_with(tail))?;
        Ok(flow.into())
    }

    pub fn transposed(&self) -> Result<Value> {
        let Value::Fixed(fixed) = self.input(0)? else { bail!("it transposes the observation") };
        let [rows, columns] = fixed.dims[..] else { bail!("its input is no matrix") };
        ensure!(self.numbers("perm", usize::MAX)? != [0.0, 1.0], "it keeps the order of its axes");
        let at = |index: i64| fixed.values[(index % rows * columns + index / rows) as usize];
        let (dims, values) = (vec![columns, rows], (0..rows * columns).map(at).collect());
        Ok(Value::Fixed(Rc::new(Fixed { dims, values, is_integer: fixed.is_integer })))
    }

    pub fn concatenated(&self) -> Result<Value> {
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

    pub fn sliced(&self) -> Result<Value> {
        let source = self.input(0)?;
        let [start, end] = [self.number("starts", 1)?, self.number("ends", 2)?];
        let (start, end) = start.zip(end).context("it has no bounds")?;
        ensure!(self.number("steps", 4)?.is_none_or(|step| step == 1.0), "it skips columns");
        let axis = self.number("axes", 3)?.unwrap_or(0.0) as i64;
        source.pick(range_within([start, end], source.len()), axis)
    }

    pub fn split(&self) -> Result<Vec<Value>> {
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

pub fn arithmetic(operator: &str, left: &Value, right: &Value) -> Result<Value> {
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
