//! Branches, loops and backward loops.

use tensor_stream_core::context::RuntimeValue;
use tensor_stream_core::ops::Attribute::{Bool, Int, Text};
use tensor_stream_core::tensor::{DType, Tensor, TensorType};

use crate::generator::{Generator, Options, Sample};
use crate::options::spoil;

/// A loop's node, and the inner nodes that its backward loop may use.
struct Built {
    node: Sample,
    inner: Vec<Sample>,
    iterations: usize,
    iterates: bool,
}

impl Generator {
    pub fn branches(&mut self, name: &'static str) -> Sample {
        let count = 1 + self.dice.below(2);
        let shape = if count == 1 && self.dice.percent(70) { vec![] } else { vec![count] };
        let predicates =
            if shape.is_empty() && self.dice.percent(60) { self.comparison() } else { self.typed(DType::Bool, &shape) };
        let default = self.grow();
        let mut inputs = vec![Some(predicates.id), Some(default.id)];
        for _ in 0..count {
            let grown = self.grow();
            let alike = default.tensor_type().filter(|_| self.dice.percent(75));
            inputs.push(Some(alike.map_or(grown, |it| self.typed(it.dtype, &it.shape)).id));
        }
        if self.errs(10) {
            inputs.truncate(self.dice.below(inputs.len()));
        }
        let options = vec![("exclusive".into(), Bool(self.dice.percent(10)))];
        self.add(name, inputs, options, default.value)
    }

    fn comparison(&mut self) -> Sample {
        let (a, b) = (self.typed(DType::I32, &[]), self.typed(DType::I32, &[]));
        self.combine("less", &a, &b, RuntimeValue::Tensor(Tensor::zeros(DType::Bool, &[]).unwrap()))
    }

    fn combine(&mut self, name: &'static str, a: &Sample, b: &Sample, value: RuntimeValue) -> Sample {
        self.add(name, vec![Some(a.id), Some(b.id)], Options::new(), value)
    }

    pub fn loops(&mut self) -> Sample {
        let forward = self.one_loop(None);
        if self.dice.percent(40) {
            self.one_loop(Some(&forward));
        }
        self.visible[self.visible.len() - 1].clone()
    }

    fn one_loop(&mut self, forward: Option<&Built>) -> Built {
        let iterations = forward.map_or_else(|| self.dice.pick(&[0, 1, 1, 2, 2, 2, 3, 3, 3, 5]), |it| it.iterations);
        let mut starts = vec![self.constant(Tensor::scalar(0).unwrap())];
        let rank = self.dice.pick(&[None, None, Some(0)]);
        starts.extend((0..self.dice.below(3)).map(|_| self.any(rank)));
        let rows =
            Vec::from_iter((0..self.dice.below(2)).map(|_| TensorType::new(self.dice.dtype(), &self.dice.shape())));
        let with_iterations = |row: &TensorType| [&[iterations], &row.shape[..]].concat();
        let sequences = Vec::from_iter(rows.iter().map(|row| self.typed(row.dtype, &with_iterations(row))));
        let tested = forward.is_none() && self.dice.percent(60);
        let limited = forward.is_none() && (self.dice.percent(20) || (!tested && rows.is_empty()));
        let most = if self.errs(10) { self.dice.pick(&[-1, 0, 30, i64::MIN]) } else { iterations as i64 };
        let limit = limited.then(|| self.source(Tensor::scalar(most).unwrap()));

        let (frame, outer) = (format!("loop {}", self.case.ops.len()), self.visible.len());
        self.frames.push(frame.clone());
        self.visible.extend(forward.iter().flat_map(|it| it.inner.clone()));
        let mut values = Vec::from_iter(starts.iter().map(|start| start.value.clone()));
        values.extend(rows.iter().map(|row| RuntimeValue::Tensor(self.dice.tensor(row.dtype, &row.shape))));
        let parameters =
            Vec::from_iter(values.into_iter().map(|it| self.add("loop_variable", Vec::new(), Options::new(), it)));
        let [one, end] = [1, iterations as i32].map(|number| self.constant(Tensor::scalar(number).unwrap()));
        let condition = tested.then(|| self.combine("less", &parameters[0], &end, RuntimeValue::Nil));
        let mut results = vec![self.combine("add", &parameters[0], &one, one.value.clone())];
        let grown = Vec::from_iter((0..=self.dice.below(3)).map(|_| self.grow()));
        for parameter in &parameters[1..starts.len()] {
            results.push(self.next_value(parameter, &grown));
        }
        let stacked =
            Vec::from_iter(grown.into_iter().filter(|it| it.tensor_type().is_some() && self.dice.percent(50)));
        // With no iteration to go by, a stack has the type that the plan could tell, and folding tells more.
        let iterates = iterations > 0 && most > 0 && forward.is_none_or(|it| it.iterates);
        self.case.repeats &= stacked.is_empty() || iterates;
        self.frames.pop();
        let inner = self.visible.split_off(outer);

        let control = condition.or(forward.map(|it| it.node.clone()));
        let inputs = starts.iter().chain(&sequences).chain(&limit).chain(&control).chain(&results).chain(&stacked);
        let inputs = inputs.chain(&parameters).map(|input| Some(input.id)).collect();
        let kind = forward.map_or(if tested { "condition" } else { "none" }, |_| "forward");
        let counts = [("carried", starts.len()), ("sequences", rows.len()), ("stacked", stacked.len())];
        let mut options: Options = counts.map(|(name, count)| (name.into(), Int(count as i64))).into();
        options.extend([
            ("loop".into(), Text(frame)),
            ("limit".into(), Bool(limited)),
            ("control".into(), Text(kind.into())),
        ]);
        if self.errs(8) {
            let at = self.dice.below(options.len());
            spoil(&mut self.dice, &mut options[at].1);
        }
        let node = self.add("while_loop", inputs, options, RuntimeValue::Nil);
        let stacks = stacked
            .iter()
            .filter_map(Sample::tensor_type)
            .map(|row| self.dice.tensor(row.dtype, &with_iterations(&row)));
        let outputs =
            Vec::from_iter(starts.iter().map(|start| start.value.clone()).chain(stacks.map(RuntimeValue::Tensor)));
        for (at, value) in outputs.into_iter().enumerate() {
            self.index(&node, at, value);
        }
        Built { node, inner, iterations, iterates }
    }

    fn next_value(&mut self, parameter: &Sample, grown: &[Sample]) -> Sample {
        let Some(wanted) = parameter.tensor_type().filter(|_| self.dice.percent(90)) else {
            return self.dice.pick(grown);
        };
        let alike = self.typed(wanted.dtype, &wanted.shape);
        if matches!(wanted.dtype, DType::Bool | DType::Text) || self.dice.percent(40) {
            return alike;
        }
        let name = self.dice.pick(&["add", "sub", "mul", "max"]);
        self.combine(name, parameter, &alike, parameter.value.clone())
    }
}
