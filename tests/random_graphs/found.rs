//! Faults that random graphs have found, cut down to a few nodes.

use std::sync::Arc;

use tensor_stream_core::context::{Context, Numerics, RuntimeValue, Variable};
use tensor_stream_core::graph::NodeId;
use tensor_stream_core::ir::Passes;
use tensor_stream_core::ops::{self, Attribute, Attributes, Literal};
use tensor_stream_core::plan::{Feed, Request};
use tensor_stream_core::runtime::Executable;
use tensor_stream_core::tensor::{Bool, DType, Element, Tensor};

use crate::options::list;

#[derive(Default)]
struct Graph(Executable);

impl Graph {
    fn add(&self, op: &str, inputs: &[NodeId], options: &[(&str, Attribute)]) -> NodeId {
        let options = options.iter().map(|(name, value)| (name.to_string(), value.clone())).collect();
        self.0.add(ops::find(op), inputs.iter().copied().map(Some).collect(), Attributes(options)).unwrap()
    }

    fn constant<T: Element>(&self, shape: &[usize], values: &[T]) -> NodeId {
        let literal = Literal::new(Tensor::from_slice(shape, values).unwrap());
        self.add("const", &[], &[("value", Attribute::Literal(literal.into()))])
    }

    /// A loop with one variable that starts at zero. It follows `forward`, or else makes two iterations.
    fn looping(
        &self,
        frame: &str,
        outer: Option<&str>,
        forward: Option<NodeId>,
        body: impl Fn(NodeId) -> NodeId,
    ) -> NodeId {
        let (start, variable) = (self.constant(&[], &[0]), self.add("loop_variable", &[], &[("frame", text(frame))]));
        let options = [
            ("loop", text(frame)),
            ("frame", outer.map_or(Attribute::Nil, text)),
            ("carried", Attribute::Int(1)),
            ("sequences", Attribute::Int(0)),
            ("stacked", Attribute::Int(0)),
            ("limit", Attribute::Bool(forward.is_none())),
            ("control", text(if forward.is_some() { "forward" } else { "none" })),
        ];
        let control = forward.unwrap_or_else(|| self.constant(&[], &[2]));
        self.add("while_loop", &[start, control, body(variable), variable], &options)
    }

    fn run(&self, fetch: NodeId) -> RuntimeValue {
        self.run_with(Passes::NONE, fetch)
    }

    fn run_with(&self, passes: Passes, fetch: NodeId) -> RuntimeValue {
        let (fetches, numerics) = ([fetch][..].into(), Numerics::Ruby);
        let request = Request { fetches, feeds: Default::default(), numerics, passes, observe: false };
        let (prepared, context) =
            (self.0.plan(&request, 1).unwrap(), Context { loop_limit: 9, ..Context::detached(numerics) });
        prepared.run(prepared.plan().claims.try_turn(None).unwrap(), [], &context, None).unwrap().remove(0)
    }
}

fn text(text: &str) -> Attribute {
    Attribute::Text(text.into())
}

#[test]
fn a_backward_loop_makes_no_iteration_if_its_forward_loop_was_in_a_branch_not_taken() {
    let (graph, inner) = (Graph::default(), std::cell::Cell::new(0));
    let [zero, one] = [0, 1].map(|number| graph.constant(&[], &[number]));
    let within = |frame, op, inputs: &[NodeId]| graph.add(op, inputs, &[("frame", text(frame))]);
    let outer = graph.looping("outer", None, None, |count| {
        inner.set(graph.looping("inner", Some("outer"), None, |count| within("inner", "add", &[count, one])));
        let never = within("outer", "logical_not", &[graph.constant(&[], &[Bool(1)])]);
        within("outer", "case", &[never, count, within("outer", "index", &[inner.get(), zero])])
    });
    let backward = graph.looping("back", None, Some(outer), |_| {
        let counted =
            graph.looping("both", Some("back"), Some(inner.get()), |count| within("both", "add", &[count, one]));
        within("back", "index", &[counted, zero])
    });
    assert_eq!(
        graph.run(graph.add("index", &[backward, zero], &[])),
        RuntimeValue::Tensor(Tensor::scalar(0i64).unwrap())
    );
}

#[test]
fn a_backward_loop_reads_the_value_of_a_node_whose_branch_was_not_taken() {
    let (graph, skipped) = (Graph::default(), std::cell::Cell::new(0));
    let [zero, one, ten] = [0, 1, 10].map(|number| graph.constant(&[], &[number]));
    let within = |frame, op, inputs: &[NodeId]| graph.add(op, inputs, &[("frame", text(frame))]);
    let forward = graph.looping("forward", None, None, |count| {
        skipped.set(within("forward", "mul", &[within("forward", "add", &[count, ten]), ten]));
        let never = within("forward", "less", &[count, zero]);
        within("forward", "case", &[never, within("forward", "add", &[count, one]), skipped.get()])
    });
    let backward = graph.looping("back", None, Some(forward), |sum| within("back", "add", &[sum, skipped.get()]));
    let total = graph.add("index", &[backward, zero], &[]);
    assert_eq!(graph.run(total), RuntimeValue::Tensor(Tensor::scalar(100i64 + 110).unwrap()));
}

#[test]
fn a_backward_loop_does_not_make_an_assignment_whose_branch_was_not_taken() {
    let (graph, skipped, variable) = (Graph::default(), std::cell::Cell::new(0), Arc::new(Variable::new("v".into())));
    variable.set(Tensor::scalar(5i64).ok());
    let [zero, one] = [0, 1].map(|number| graph.constant(&[], &[number]));
    let within = |frame, op, inputs: &[NodeId]| graph.add(op, inputs, &[("frame", text(frame))]);
    let forward = graph.looping("forward", None, None, |count| {
        let target = Attribute::List(vec![Attribute::Variable(variable.clone(), Some(DType::I32))]);
        skipped.set(graph.add("assign", &[count], &[("frame", text("forward")), ("variables", target)]));
        let never = within("forward", "less", &[count, zero]);
        within("forward", "case", &[never, within("forward", "add", &[count, one]), skipped.get()])
    });
    let backward = graph.looping("back", None, Some(forward), |sum| within("back", "add", &[sum, skipped.get()]));
    assert_eq!(
        graph.run(graph.add("index", &[backward, zero], &[])),
        RuntimeValue::Tensor(Tensor::scalar(1i64).unwrap())
    );
    assert_eq!(variable.get(), Tensor::scalar(5i64).ok());
}

#[test]
fn a_backward_loop_does_not_make_an_inner_loop_s_assignment_whose_branch_was_not_taken() {
    let (graph, skipped, variable) = (Graph::default(), std::cell::Cell::new(0), Arc::new(Variable::new("v".into())));
    variable.set(Tensor::scalar(5).ok());
    let ([zero, one], never) = ([0, 1].map(|number| graph.constant(&[], &[number])), graph.constant(&[], &[Bool(0)]));
    let within = |frame, op, inputs: &[NodeId]| graph.add(op, inputs, &[("frame", text(frame))]);
    let forward = graph.looping("forward", None, None, |count| {
        let target = Attribute::List(vec![Attribute::Variable(variable.clone(), Some(DType::I32))]);
        let inner = graph.looping("inner", Some("forward"), None, |_| {
            graph.add("assign", &[one], &[("frame", text("inner")), ("variables", target.clone())])
        });
        skipped.set(within("forward", "index", &[inner, zero]));
        within("forward", "case", &[never, within("forward", "add", &[count, one]), skipped.get()])
    });
    let backward = graph.looping("back", None, Some(forward), |sum| within("back", "add", &[sum, skipped.get()]));
    graph.run_with(Passes::ALL, graph.add("index", &[backward, zero], &[]));
    assert_eq!(variable.get(), Tensor::scalar(5).ok());
}

#[test]
fn the_filter_gradient_of_very_many_empty_images_is_zero() {
    let graph = Graph::default();
    let (images, shape) = (graph.constant::<f64>(&[1 << 40, 2, 0, 1], &[]), graph.constant(&[4], &[1; 4]));
    let options = [("padding", text("SAME")), ("strides", list([1]))];
    let gradient = graph.add("depthwise_conv2d_backprop_filter", &[images, shape, images], &options);
    assert_eq!(graph.run(gradient), RuntimeValue::Tensor(Tensor::from_slice(&[1; 4], &[0.0f64]).unwrap()));
}

#[test]
fn a_lazy_op_keeps_the_buffer_of_an_output_that_nothing_reads() {
    let graph = Graph::default();
    let (x, zero, yes) = (graph.constant(&[1, 2], &[3.0, 3.0]), graph.constant(&[], &[0]), graph.constant(&[], &[1]));
    let losses = graph.add("index", &[graph.add("softmax_cross_entropy_with_logits", &[x, x], &[]), zero], &[]);
    let twice = graph.add("add", &[x, x], &[]);
    // The first branch has the losses lowered, and does not run; they are computed after `twice`.
    let skipped = graph.add("case", &[graph.add("less", &[yes, zero], &[]), yes, losses], &[]);
    let all = graph.add("no_op", &[skipped, twice, losses, graph.add("negate", &[twice], &[])], &[]);
    assert_eq!(graph.run_with(Passes { reuse: true, ..Passes::NONE }, all), graph.run(all));
}

#[test]
fn an_empty_tile_is_no_transpose() {
    let graph = Graph::default();
    let (empty, times) = (graph.constant::<f32>(&[4, 2, 0, 3], &[]), graph.constant(&[4], &[2, 1, 1, 1]));
    let product =
        graph.add("mat_mul", &[graph.add("tile", &[empty, times], &[]), graph.constant(&[3, 1], &[1.0; 3])], &[]);
    let RuntimeValue::Tensor(product) = graph.run_with(Passes { fold: false, ..Passes::ALL }, product) else {
        panic!()
    };
    assert_eq!(product.shape(), [8, 2, 0, 1]);
}

#[test]
fn an_empty_tile_may_have_axes_whose_product_overflows() {
    let graph = Graph::default();
    let (empty, times) = (graph.constant::<f32>(&[1 << 40, 0], &[]), graph.constant(&[2], &[1i64, 1 << 40]));
    let RuntimeValue::Tensor(tiled) = graph.run(graph.add("tile", &[empty, times], &[])) else { panic!() };
    assert_eq!(tiled.shape(), [1 << 40, 0]);
}

#[test]
fn a_guess_about_a_growing_feed_is_checked_though_only_its_shape_is_used() {
    let (graph, passes, numerics) = (Graph::default(), Passes::ALL, Numerics::TensorFlow);
    let cache = graph.add("placeholder", &[], &[]);
    let first_two = graph.add("truncate", &[cache, graph.constant(&[1], &[2])], &[]);
    let size = graph.add("size", &[first_two], &[]);

    let one_element = Tensor::from_slice(&[1], &[0.5f32]).unwrap();
    let feeds = [(cache, Feed::of(&one_element, Some(0), passes))].into_iter().collect();
    let mut request = Request { fetches: [size][..].into(), feeds, numerics, passes, observe: false };
    request.drop_common_length();
    let prepared = graph.0.plan(&request, 1).unwrap();
    let turn = prepared.plan().claims.try_turn(None).unwrap();
    let results = prepared.run(turn, [RuntimeValue::Tensor(one_element)], &Context::detached(numerics), None).unwrap();

    let RuntimeValue::Tensor(size) = &results[0] else { panic!() };
    assert_eq!(size.to_vec::<i64>().unwrap(), [1]);
}
