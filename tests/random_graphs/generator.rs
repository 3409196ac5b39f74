//! Grows a graph one node at a time. Each op is tried on its inputs' values first, so most nodes can be computed.

use std::sync::{Arc, LazyLock};

use tensor_stream_core::context::{Context, Numerics, RuntimeValue, Variable};
use tensor_stream_core::graph::NodeId;
use tensor_stream_core::ops::{self, Attribute, Attributes, Literal, Role};
use tensor_stream_core::runtime::Executable;
use tensor_stream_core::tensor::{DType, Tensor, TensorType};

use crate::dice::Dice;
use crate::options::{describe, plausible, spoil};
use crate::signatures::{adjoint, signatures};

static OPS: LazyLock<Vec<&str>> =
    LazyLock::new(|| std::collections::BTreeSet::from_iter(ops::names()).into_iter().collect());

/// What the optimiser looks for, and so what is drawn more often.
const COMMON: [&str; 12] = [
    "add",
    "add",
    "mul",
    "sub",
    "max",
    "mat_mul",
    "transpose",
    "reshape",
    "sum",
    "variable_v2",
    "assign",
    "assign_add",
];

pub type Options = Vec<(String, Attribute)>;

/// A node, and a value that it may have.
#[derive(Clone)]
pub struct Sample {
    pub id: NodeId,
    pub value: RuntimeValue,
}

impl Sample {
    pub fn tensor_type(&self) -> Option<TensorType> {
        if let RuntimeValue::Tensor(tensor) = &self.value { Some(tensor.tensor_type()) } else { None }
    }
}

pub struct Case {
    pub graph: Executable,
    pub fetches: Vec<NodeId>,
    pub feeds: Vec<(NodeId, Tensor)>,
    pub substitutes: Vec<(NodeId, NodeId)>,
    /// With their values before the first run.
    pub variables: Vec<(Arc<Variable>, Option<Tensor>)>,
    pub numerics: Numerics,
    pub threads: usize,
    pub ops: Vec<&'static str>,
    /// False if its results may differ from one plan to another, as when it draws unseeded random numbers.
    pub repeats: bool,
    /// The size of the largest terms that a sum may cancel, which bounds what adding them in another order changes.
    pub term_size: f64,
}

pub struct Generator {
    pub dice: Dice,
    pub case: Case,
    /// The nodes that a new one may use.
    pub visible: Vec<Sample>,
    /// The loops that are being built, outermost first.
    pub frames: Vec<String>,
    pub finite_rates: Vec<NodeId>,
    /// Whether it makes mistakes on purpose.
    careless: bool,
    shown: bool,
}

impl Generator {
    pub fn new(seed: u64, shown: bool) -> Self {
        let mut dice = Dice::new(seed);
        let case = Case {
            graph: Executable::default(),
            fetches: Vec::new(),
            feeds: Vec::new(),
            substitutes: Vec::new(),
            variables: Vec::new(),
            numerics: dice.pick(&[Numerics::Ruby, Numerics::TensorFlow]),
            threads: dice.pick(&[1, 1, 1, 1, 1, 1, 1, 3]),
            ops: Vec::new(),
            repeats: true,
            term_size: 0.0,
        };
        if shown {
            eprintln!("graph {seed}, {:?} numerics", case.numerics);
        }
        Self {
            careless: dice.percent(45),
            dice,
            case,
            visible: Vec::new(),
            frames: Vec::new(),
            finite_rates: Vec::new(),
            shown,
        }
    }

    pub fn case(mut self) -> Case {
        for _ in 0..=self.dice.below(10) {
            let node = self.grow();
            if self.dice.percent(40) {
                self.case.fetches.push(node.id);
            }
        }
        self.case.fetches.push(self.case.ops.len() as NodeId - 1);
        if self.errs(10) {
            let (stray, fed, other) = (self.stray(), self.stray(), self.stray());
            self.case.fetches.push(stray);
            self.case.substitutes.push((fed, other));
        }
        if self.shown {
            eprintln!("fetches {:?}, substitutes {:?}", self.case.fetches, self.case.substitutes);
        }
        self.case
    }

    pub fn errs(&mut self, chance: usize) -> bool {
        self.careless && self.dice.percent(chance)
    }

    /// Any node, even one inside a loop that has ended.
    fn stray(&mut self) -> NodeId {
        self.dice.below(self.case.ops.len()) as NodeId
    }

    pub fn grow(&mut self) -> Sample {
        loop {
            let name = match self.dice.below(100) {
                0..6 => "while_loop",
                6..12 => "case",
                12..14 => "apply_gradient_descent",
                14..40 => self.dice.pick(&COMMON),
                _ => self.dice.pick(&OPS),
            };
            let grown = match ops::find(name).unwrap().role {
                Role::Case => Some(self.branches(name)),
                Role::Loop => (self.frames.len() < 3).then(|| self.loops()),
                Role::Placeholder | Role::LoopVariable if !self.errs(20) => None,
                _ => (0..4).find_map(|_| self.attempt(name)),
            };
            if let Some(node) = grown {
                return node;
            }
        }
    }

    fn attempt(&mut self, name: &'static str) -> Option<Sample> {
        let (mut inputs, mut options) = self.arguments(name)?;
        if !options.is_empty() && self.errs(25) {
            let at = self.dice.below(options.len());
            spoil(&mut self.dice, &mut options[at].1);
        }
        if !inputs.is_empty() && self.errs(15) {
            let at = self.dice.below(inputs.len());
            match self.dice.below(5) {
                0 => inputs.truncate(at),
                1 => inputs[at] = None,
                2 if !self.visible.is_empty() => inputs[at] = Some(self.dice.pick(&self.visible)),
                _ => inputs[at] = Some(self.any(None)),
            }
        }
        let value = self.evaluate(name, &inputs, &options).or_else(|| self.errs(15).then_some(RuntimeValue::Nil))?;
        self.note_terms(name, &inputs);
        let node = self.add(name, inputs.iter().map(|input| Some(input.as_ref()?.id)).collect(), options, value);
        Some(self.output_of(node))
    }

    /// The terms of a softmax's gradient are the incoming one's, weighted by shares that add up to one.
    fn note_terms(&mut self, name: &str, inputs: &[Option<Sample>]) {
        let (terms, combine): (_, fn(f64, f64) -> f64) = match (name, inputs) {
            ("sum", [Some(terms), ..]) => (terms, |total, term| total + term),
            ("softmax_grad", [_, Some(terms), ..]) => (terms, f64::max),
            _ => return,
        };
        if let RuntimeValue::Tensor(terms) = &terms.value {
            let sizes = terms.to_vec::<f64>().unwrap_or_default().into_iter().map(f64::abs);
            self.case.term_size = self.case.term_size.max(sizes.filter(|size| size.is_finite()).fold(0.0, combine));
        }
    }

    fn evaluate(&self, name: &str, inputs: &[Option<Sample>], options: &Options) -> Option<RuntimeValue> {
        let op = ops::find(name).unwrap();
        let values: Vec<RuntimeValue> =
            inputs.iter().map(|it| it.as_ref().map_or(RuntimeValue::Nil, |it| it.value.clone())).collect();
        if self.shown {
            eprintln!(
                "    try {name} {:?} {}",
                Vec::from_iter(values.iter().map(RuntimeValue::to_string)),
                describe(options)
            );
        }
        if op.role == Role::RunsInRuby {
            return Some(RuntimeValue::Nil);
        }
        op.run(values, &Attributes(options.clone()), &Context::detached(self.case.numerics)).ok()
    }

    fn arguments(&mut self, name: &str) -> Option<(Vec<Option<Sample>>, Options)> {
        if let Some((forward, letters)) = adjoint(name) {
            let (given, options) = self.arguments(forward)?;
            let RuntimeValue::Tensor(result) = self.evaluate(forward, &given, &options)? else { return None };
            let input = |letter: u8| match letter {
                b'y' => Some(self.typed(result.dtype(), result.shape())),
                b'A'.. => Some(self.sizes(&given[usize::from(letter - b'A')].as_ref()?.tensor_type()?.shape)),
                _ => given[usize::from(letter - b'0')].clone(),
            };
            return Some((letters.bytes().map(input).collect(), options));
        }
        let (letters, names) = self.dice.pick(&signatures(name));
        let mut options: Options =
            names.split_whitespace().map(|it| (it.into(), plausible(&mut self.dice, it))).collect();
        let (mut inputs, mut variables, mut first) = (Vec::<Option<Sample>>::new(), Vec::new(), None);
        for letter in letters.chars() {
            let input = match letter {
                // A variable that is also an input, and one that is not.
                'V' | 'W' => {
                    let (variable, held) = self.variable(first.as_ref());
                    first.get_or_insert(held);
                    variables.push(variable.clone());
                    if letter == 'W' {
                        continue;
                    }
                    let read = vec![("variables".into(), Attribute::List(vec![variable]))];
                    let value = self.evaluate("variable_v2", &[], &read).unwrap_or_default();
                    Some(self.add("variable_v2", Vec::new(), read, value))
                }
                '=' if name.starts_with("apply_") && self.dice.percent(50) => self.scattered_rows(first.as_ref()?),
                '_' => None,
                '!' => inputs[0].clone(),
                _ => Some(self.argument(letter, first.as_ref())),
            };
            if first.is_none() && letter != 'z' {
                first = input.as_ref().and_then(Sample::tensor_type);
            }
            inputs.push(input);
        }
        if !variables.is_empty() {
            options.push(("variables".into(), Attribute::List(variables)));
        }
        Some((inputs, options))
    }

    /// The gradient of an embedding, which is applied sparsely.
    fn scattered_rows(&mut self, table: &TensorType) -> Option<Sample> {
        let (rows, mut shape) = (*table.shape.first()?, table.shape.clone());
        shape[0] = self.dice.size();
        let inputs =
            [self.typed(table.dtype, &shape), self.integers(&shape[..1], 0, rows as i64 - 1), self.sizes(&table.shape)];
        if let RuntimeValue::Tensor(values) = &inputs[0].value {
            // Rows that are added one by one round differently from their sum, and a huge one makes that show.
            self.case.repeats &=
                values.to_vec::<f64>().is_ok_and(|all| all.iter().all(|x| !x.is_finite() || x.abs() < 1e6));
        }
        let value = self.evaluate("gather_grad", &inputs.clone().map(Some), &Options::new())?;
        Some(self.add("gather_grad", inputs.iter().map(|input| Some(input.id)).collect(), Options::new(), value))
    }

    fn variable(&mut self, like: Option<&TensorType>) -> (Attribute, TensorType) {
        if self.case.variables.is_empty() || (like.is_some() && !self.errs(20)) || self.dice.percent(20) {
            let wanted = like.cloned().unwrap_or_else(|| TensorType::new(self.dice.dtype(), &self.dice.shape()));
            let value = Some(self.dice.tensor(wanted.dtype, &wanted.shape)).filter(|_| self.dice.percent(93));
            let variable = Arc::new(Variable::new(format!("v{}", self.case.variables.len())));
            variable.set(value.clone());
            self.case.variables.push((variable.clone(), value));
            return (Attribute::Variable(variable, Some(wanted.dtype)), wanted);
        }
        let variable = self.dice.pick(&self.case.variables).0;
        let held = variable.tensor_type().unwrap_or_else(|| TensorType::new(DType::F32, &self.dice.shape()));
        let declared = if self.errs(10) { self.dice.dtype() } else { held.dtype };
        (Attribute::Variable(variable, Some(declared)), held)
    }

    /// One of a multi-output node's outputs, as a rule.
    fn output_of(&mut self, node: Sample) -> Sample {
        match &node.value {
            RuntimeValue::Tuple(items) if !items.is_empty() && self.dice.percent(85) => {
                let at = self.dice.below(items.len());
                self.index(&node, at, items[at].clone())
            }
            _ => node,
        }
    }

    pub fn index(&mut self, node: &Sample, at: usize, value: RuntimeValue) -> Sample {
        let position = self.constant(Tensor::scalar(at as i32).unwrap());
        self.add("index", vec![Some(node.id), Some(position.id)], Options::new(), value)
    }

    pub fn add(
        &mut self,
        name: &'static str,
        mut inputs: Vec<Option<NodeId>>,
        mut options: Options,
        value: RuntimeValue,
    ) -> Sample {
        if !inputs.is_empty() && self.errs(2) {
            let at = self.dice.below(inputs.len());
            inputs[at] = Some(self.stray());
            // A stray limit or condition may leave a loop with no iteration to tell the shape of its stacks.
            self.case.repeats &= name != "less" || self.frames.is_empty();
            self.case.repeats &= !options.iter().any(|it| it.0 == "stacked" && !matches!(it.1, Attribute::Int(0)));
        }
        if !matches!(name, "placeholder" | "variable" | "variable_v2") {
            options.extend(self.frames.last().map(|frame| ("frame".into(), Attribute::Text(frame.clone()))));
        }
        if let ("apply_gradient_descent", [_, Some(rate), ..]) = (name, &inputs[..]) {
            // A sparse update leaves alone the rows that an infinite rate would turn into NaN.
            self.case.repeats &= self.finite_rates.contains(rate);
        }
        let attributes = Attributes(options);
        if attributes.0.iter().any(|option| option.0 == "stream") {
            self.case.repeats &=
                attributes.options().text("stream").is_some() && attributes.options().get("seed_words").is_some();
        }
        if self.shown {
            eprintln!("{}: {name} {inputs:?} {} => {value}", self.case.ops.len(), describe(&attributes.0));
        }
        let node = Sample { id: self.case.graph.add(ops::find(name), inputs, attributes).unwrap(), value };
        self.case.ops.push(name);
        if name != "const" {
            self.visible.push(node.clone());
        }
        node
    }

    pub fn constant(&mut self, tensor: Tensor) -> Sample {
        let declared = ("declared".into(), Attribute::Text(tensor.dtype().name().into()));
        let options = vec![declared, ("value".into(), Attribute::Literal(Arc::new(Literal::new(tensor.clone()))))];
        self.add("const", Vec::new(), options, RuntimeValue::Tensor(tensor))
    }

    /// A constant, which may be folded, or a feed, which may not.
    pub fn source(&mut self, tensor: Tensor) -> Sample {
        if self.shown && tensor.len() <= 12 {
            eprintln!("    holding {:?}", tensor.to_vec::<f64>().unwrap_or_default());
        }
        if self.dice.percent(if tensor.dtype() == DType::I64 { 80 } else { 40 }) {
            return self.constant(tensor);
        }
        let tensor = tensor.cast(self.case.numerics.storage(tensor.dtype())).unwrap();
        let node = self.add("placeholder", Vec::new(), Options::new(), RuntimeValue::Tensor(tensor.clone()));
        self.case.feeds.push((node.id, tensor));
        node
    }

    /// A visible node that suits, and preferably a recent one.
    pub fn existing(&mut self, suits: impl Fn(&TensorType) -> bool) -> Option<Sample> {
        let mut fitting = self.visible.iter().rev().filter(|it| it.tensor_type().is_some_and(|it| suits(&it)));
        fitting.find(|_| self.dice.percent(55)).cloned()
    }

    pub fn typed(&mut self, dtype: DType, shape: &[usize]) -> Sample {
        self.existing(|it| it.dtype == dtype && it.shape[..] == *shape).unwrap_or_else(|| {
            let tensor = self.dice.tensor(dtype, shape);
            self.source(tensor)
        })
    }

    pub fn any(&mut self, rank: Option<usize>) -> Sample {
        let reused = self.existing(|it| rank.is_none_or(|rank| rank == it.shape.len()));
        reused.filter(|_| self.dice.percent(80)).unwrap_or_else(|| {
            let (dtype, rank) = (self.dice.dtype(), rank.unwrap_or_else(|| self.dice.shape().len()));
            let shape = if self.errs(20) { self.dice.odd_shape(rank) } else { self.dice.shape_of_rank(rank) };
            let tensor = self.dice.tensor(dtype, &shape);
            self.source(tensor)
        })
    }
}
