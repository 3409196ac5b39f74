//! What a run asks of Ruby: the methods of `TensorStreamRs::RunCallbacks`.

use magnus::{Error, Exception, RArray, RHash, RObject, Ruby, Value, prelude::*, value::LazyId};
use tensor_stream_core::context::{Purpose, RuntimeValue};
use tensor_stream_core::graph::NodeId;

use crate::data;
use crate::errors::{Failure, Outcome, boundary};

#[derive(Clone, Copy)]
pub struct Callbacks(pub Value);

impl Callbacks {
    /// An identity Hash from each tensor that the engine knows to its node's id.
    pub fn ids(self) -> Outcome<RHash> {
        // Every run asks for these, so the name is looked up once, and no method is called.
        static IDS: LazyId = LazyId::new("@ids");
        Ok(RObject::try_convert(self.0)?.ivar_get(*IDS)?)
    }

    /// Has Ruby export a tensor that the engine does not know yet, and gives its id.
    pub fn find(self, tensor: Value) -> Outcome<NodeId> {
        Ok(self.0.funcall("find", (tensor,))?)
    }

    /// If a feed's value is itself a tensor of the graph, the id of its node.
    pub fn substitute(self, id: NodeId, value: Value) -> Outcome<Option<NodeId>> {
        Ok(if RObject::from_value(value).is_some() { self.0.funcall("substitute", (id, value))? } else { None })
    }

    pub fn serve(
        self,
        ruby: &Ruby,
        purpose: Purpose,
        node: NodeId,
        arguments: &[RuntimeValue],
    ) -> Outcome<RuntimeValue> {
        let arguments = data::list_to_ruby(ruby, arguments, true)?;
        if purpose == Purpose::Observe {
            self.0.funcall::<_, _, Value>("observe", (node, arguments))?;
            return Ok(RuntimeValue::Nil);
        }
        let (outputs, several) = self.0.funcall("run", (node, arguments))?;
        data::from_ruby(ruby, outputs, several).map_err(|failure| match failure {
            Failure::Engine(error) => error.with_note("in the result that Ruby gave").at_node(node).into(),
            raised => raised,
        })
    }

    pub fn add_timings(self, timings: (RArray, RArray)) -> Outcome<Value> {
        Ok(self.0.funcall("add_timings", timings)?)
    }

    /// A [`boundary`] that has Ruby build the exception for a node's failure, as only it knows the node's name and line.
    pub fn blaming<T>(self, ruby: &Ruby, call: impl FnOnce() -> Outcome<T>) -> Result<T, Error> {
        boundary(ruby, || match call() {
            Err(Failure::Engine(error)) if error.node().is_some() => {
                let details = (error.node(), ruby.to_symbol(format!("{:?}", error.kind())), error.to_string());
                Err(Error::from(self.0.funcall::<_, _, Exception>("error_for", details)?).into())
            }
            outcome => outcome,
        })
    }
}
