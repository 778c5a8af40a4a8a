//! What passes from one operator to the next.

use super::flow::Flow;
use anyhow::{Result, bail, ensure};
use std::rc::Rc;

#[derive(Clone)]
pub enum Value {
    Fixed(Rc<Fixed>),
    Flowing(Rc<Flow>),
}

pub struct Fixed {
    pub dims: Vec<i64>,
    pub values: Vec<f64>,
    pub is_integer: bool,
}

impl Value {
    pub fn list(values: Vec<f64>, is_integer: bool) -> Self {
        Self::Fixed(Rc::new(Fixed { dims: vec![values.len() as i64], values, is_integer }))
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Fixed(fixed) => fixed.values.len(),
            Self::Flowing(flow) => flow.columns.len(),
        }
    }

    pub fn size(&self) -> usize {
        if let Self::Flowing(flow) = self { flow.size() } else { self.len() }
    }

    pub fn fixed(&self) -> Result<&Fixed> {
        match self {
            Self::Fixed(fixed) => Ok(fixed),
            Self::Flowing(_) => bail!("two of its inputs depend on the observation"),
        }
    }

    pub fn flow(&self) -> Result<Flow> {
        match self {
            Self::Flowing(flow) => Ok((**flow).clone()),
            Self::Fixed(_) => bail!("its first input does not depend on the observation"),
        }
    }

    /// The entries of a list, or the columns of a flow, at `indices`.
    pub fn pick(&self, indices: impl Iterator<Item = usize>, axis: i64) -> Result<Self> {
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
